"""Keeping the class text, the class id and the label map of detection records in step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tfredit.errors import Error, did_you_mean, plural
from tfredit.ops.boxes.view import Frame
from tfredit.records.boxes import CLASS_ID, CLASS_TEXT, class_name
from tfredit.records.display import show_value
from tfredit.records.messages import values_of
from tfredit.records.values import Kind, encode_text

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap


class Classed(NamedTuple):
    """A note, without a label map: an object's (text, id) before the edit, and after it."""

    old: tuple[bytes, int]
    new: tuple[bytes, int]


class Unlisted(NamedTuple):
    """A note: an object that the edit left alone has a class that the label map lacks."""

    shown: str


_CORRECTED = "an id was corrected"


class Classes:
    """The label map before an operation, and after it: with exactly the classes of `ids`."""

    def __init__(self, old: LabelMap, ids: Mapping[str, int], compact: bool) -> None:
        if compact:
            ranks = {number: rank for rank, number in enumerate(sorted(set(ids.values()) - {0}), 1)}
            ids = {name: ranks.get(number, 0) for name, number in ids.items()}
        self.old, self.new, self._compact = old, old if ids == old.ids else old.renumbered(ids), compact

    def outdates_file(self) -> str | None:
        """A class for which the old map would be wrong."""
        return next((name for name, number in self.new.ids.items() if self.old.ids.get(name) != number), None)

    def fill_in(self, frame: Frame) -> None:
        """Let expressions read whichever of the two lists the record lacks."""
        for name, wanted in ((CLASS_TEXT, "bytes"), (CLASS_ID, "int64")):
            if name in frame.values and frame.kind(name) != wanted:
                full = frame.objects.prefix + name
                hint = f"Convert it with `tfredit retype {full}={wanted}`."
                raise Error(f"{full} is {frame.kind(name)}, and a label map needs {wanted}", hint=hint)
        values = frame.values
        if CLASS_ID in values and CLASS_TEXT not in values:
            names = map(self.old.names.get, values[CLASS_ID])
            values[CLASS_TEXT] = [None if name is None else encode_text(name) for name in names]
        elif CLASS_TEXT in values and CLASS_ID not in values:
            values[CLASS_ID] = [self.old.ids.get(class_name(text)) for text in values[CLASS_TEXT]]

    def settle(self, frame: Frame, number: int, text: bytes | None, class_id: int | None) -> Iterator[Hashable]:
        """Give an object its id in the new map. `text` and `class_id` are what the edit asked for, if anything."""
        old_text, old_id = (frame.values.get(name, [None] * frame.count)[number] for name in (CLASS_TEXT, CLASS_ID))
        is_asked = text is not None or class_id is not None
        if class_id is not None:
            if class_id not in self.old.names:
                raise Error(f"the id {class_id} is not in the label map", hint="Name the class instead.")
            if text is not None and self.old.ids.get(class_name(text)) != class_id:
                raise Error(f"in the label map, {show_value(text)} is not {class_id}", hint="Set just one of them.")
            text = text or encode_text(self.old.names[class_id])
        text = old_text if text is None else text
        new_id = None if text is None else self.new.ids.get(class_name(text))
        if new_id is None:
            shown = f"the id {old_id}" if text is None else f"the class {show_value(text)}"
            if is_asked or (self._compact and (text, old_id) != (None, None)):
                similar = None if text is None else did_you_mean(class_name(text), self.new.ids)
                hint = similar or "Add it to the map, or first relabel or delete such objects."
                raise Error(f"{shown} is not in the label map", hint=hint)
            yield from [] if (text, old_id) == (None, None) else [Unlisted(shown)]
            return
        if not is_asked and old_id != self.old.ids.get(class_name(text), new_id):
            yield _CORRECTED
        for name, value in ((CLASS_TEXT, text), (CLASS_ID, new_id)):
            if name in frame.objects.values:
                frame.put(name, number, [value])


def pairs_in(frame: Frame, kept: Iterable[int]) -> Iterator[Classed]:
    """The notes from which `class_warnings` tells whether an edit without a label map kept text and id in step."""
    if CLASS_TEXT in frame.values and CLASS_ID in frame.values:
        steps = (frame.draft.steps(frame.objects.prefix + name) for name in (CLASS_TEXT, CLASS_ID))
        texts, ids = (values_of(each[frame.objects.step or 0]) for each in steps)
        for at in kept:
            yield Classed((frame.values[CLASS_TEXT][at], frame.values[CLASS_ID][at]), (texts[at], ids[at]))


def class_warnings(notes: Counter[Hashable]) -> Iterator[str]:
    if count := notes[_CORRECTED]:
        yield f"in {plural(count, 'record')} an id disagreed with the label map, and now follows the class text"
    for note, count in notes.items():
        if isinstance(note, Unlisted):
            yield f"{note.shown} is not in the label map, and was left as it is in {plural(count, 'record')}"
    classed = [note for note in notes if isinstance(note, Classed)]
    halves = [note for note in classed if (note.old[0] == note.new[0]) != (note.old[1] == note.new[1])]
    clash = _clash({note.new for note in classed})
    if clash and not _clash({note.old for note in classed}):
        raise Error(f"{clash}, so text and id would be out of step", hint="Add --label-map FILE to change both.")
    if halves:
        changed, same = ("id", "text") if halves[0].old[0] == halves[0].new[0] else ("text", "id")
        yield (
            f"the class {changed} changed but the {same} did not, so a label map may no longer agree with the records. "
            "--label-map and --save-label-map keep all three in step."
        )


def _clash(pairs: set[tuple[bytes, int]]) -> str | None:
    ids: dict[bytes, int] = {}
    texts: dict[int, bytes] = {}
    for text, number in sorted(pairs, key=repr):
        if ids.setdefault(text, number) != number:
            return f"the class {show_value(text)} would have the ids {ids[text]} and {number}"
        if texts.setdefault(number, text) != text:
            return f"the id {number} would stand for {show_value(texts[number])} and {show_value(text)}"
    return None


class _DependsOnMore(Exception):
    pass


class _ClassView:
    """Any object of one class. All else about it is unknown."""

    def __init__(self, known: Mapping[str, tuple[Kind, list[Any]]], resolve: Callable[[str], str]) -> None:
        self._known, self._resolve = known, resolve

    def read(self, name: str) -> tuple[Kind | None, list[Any]]:
        if self._resolve(name) not in self._known:
            raise _DependsOnMore
        return self._known[self._resolve(name)]

    def __getattr__(self, place: str) -> Any:
        raise _DependsOnMore


def holds_for_class(
    holds: Callable[[Any], bool], name: str, number: int, prefix: str, resolve: Callable[[str], str]
) -> bool | None:
    """Whether a condition holds for every object of a class, or for none. None if the class does not settle it."""
    known: dict[str, tuple[Kind, list[Any]]] = {
        prefix + CLASS_TEXT: ("bytes", [encode_text(name)]),
        prefix + CLASS_ID: ("int64", [number]),
    }
    try:
        return holds(_ClassView(known, resolve))
    except _DependsOnMore:
        return None
