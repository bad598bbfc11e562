"""Keeping the class text, the class id and the label map of detection records in step."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tfredit.errors import Error, did_you_mean, plural
from tfredit.ops.items.operation import ItemEdit
from tfredit.records.display import show_value
from tfredit.records.items.boxes import CLASS_ID, CLASS_TEXT, Objects, class_name
from tfredit.records.values import Kind, encode_text

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap


class Classed(NamedTuple):
    """A note, without a label map: an object's (text, id) before the edit, and after it."""

    old: tuple[Any, ...]
    new: tuple[Any, ...]
    is_half: bool  # whether the edit changed one of the two, and said nothing of the other


class Unlisted(NamedTuple):
    """A note: an object that the edit left alone has a class that the label map lacks."""

    shown: str


CLASS_KINDS: dict[str, Kind] = {CLASS_TEXT: "bytes", CLASS_ID: "int64"}

_CORRECTED = "an id was corrected"


def is_background(name: str, number: int) -> bool:
    return number == 0 and bool(re.fullmatch(r"(?i)_*(background|bg)_*|none_of_the_above", name))


class Classes:
    """The label map before an operation, and after it: with exactly the classes of `ids`.

    Expressions read a class that has two spellings in the one that they have `named`.
    """

    def __init__(self, old: LabelMap, ids: Mapping[str, int], compact: bool, named: Collection[str]) -> None:
        if compact:
            real = {name: number for name, number in ids.items() if not is_background(name, number)}
            ranks = {number: rank for rank, number in enumerate(sorted(set(real.values())), 1)}
            ids = {name: ranks[number] if name in real else 0 for name, number in ids.items()}
        self.old, self.new, self.compact = old, old if ids == old.classes else old.renumbered(ids), compact
        self._read_as = {
            encode_text(other): encode_text(text)
            for text in named
            for other in old.spellings(old.name_of(text))
            if other not in named
        }

    def outdates_file(self) -> str | None:
        """A class for which the old map would be wrong."""
        return next((name for name, number in self.new.classes.items() if self.old.classes.get(name) != number), None)

    def map_after(self, label_map: LabelMap, notes: Collection[Hashable], is_saved: bool) -> LabelMap:
        """The new map takes the place of the old, and of any other for these classes whose ids no longer hold."""
        if label_map.classes == self.old.classes:
            return self.new if is_saved else label_map
        has_changed = self.outdates_file() is not None or _CORRECTED in notes
        is_true = self.new.classes.items() <= label_map.ids.items() or self.old.ids.keys().isdisjoint(label_map.ids)
        return self.new if has_changed and not is_true else label_map

    def fill_in(self, objects: Objects) -> None:
        """Let expressions read whichever of the two lists the record lacks."""
        text_list, id_list = objects.prefix + CLASS_TEXT, objects.prefix + CLASS_ID
        for name, wanted in ((text_list, "bytes"), (id_list, "int64")):
            if name in objects.sizes and objects.kind(name) != wanted:
                hint = f"Convert it with `tfredit retype {name}={wanted}`."
                raise Error(f"{name} is {objects.kind(name)}, and a label map needs {wanted}", hint=hint)
        texts = objects.column(CLASS_TEXT)
        if text_list not in objects.sizes:
            names = map(self.old.names.get, objects.column(CLASS_ID))
            texts = [None if name is None else encode_text(name) for name in names]
        elif not objects.is_aligned(text_list):
            return
        elif id_list not in objects.sizes:
            objects.implied[id_list] = [self.old.ids.get(class_name(text)) for text in texts]
        objects.implied[text_list] = [self._read_as.get(text, text) for text in texts]

    def settle(self, objects: Objects, change: ItemEdit) -> ItemEdit:
        """Give each object that stays its id in the new map, and write only the lists that the record has."""
        lists = {objects.prefix + name: kind for name, kind in CLASS_KINDS.items()}
        settled: dict[int, tuple[bytes, int]] = {}
        notes = list(change.notes)
        for number, old, asked in _classes_in(objects, change):
            if (pair := self._settled(old, asked, notes)) and pair != old:
                settled[number] = pair
        values = {name: each for name, each in change.values.items() if name not in lists}
        has_classes = any(name in objects.sizes for name in lists)
        for side, (name, kind) in enumerate(lists.items()):
            if settled and (name in objects.sizes or (name in change.values and not has_classes)):
                values[name] = kind, {number: [pair[side]] for number, pair in settled.items()}
        return change._replace(values=values, notes=notes)

    def _settled(self, old: _Pair, asked: _Pair, notes: list[Hashable]) -> tuple[bytes, int] | None:
        (old_text, old_id), (text, class_id) = old, asked
        if class_id is not None:
            if class_id not in self.old.names:
                raise Error(f"the id {class_id} is not in the label map", hint="Name the class instead.")
            if text is not None and self.old.classes.get(self.old.name_of(class_name(text), class_id)) != class_id:
                raise Error(f"in the label map, {show_value(text)} is not {class_id}", hint="Set just one of them.")
        if text is None and (class_id is not None or old_text is None):
            number = old_id if class_id is None else class_id
            text = self._text_of(number, like=old_text) if number in self.old.names else None
        text = old_text if text is None else text
        name = None if text is None else self.old.name_of(class_name(text), old_id if class_id is None else class_id)
        if text is not None and name in self.new.classes:
            new_id = self.new.classes[name]
            notes += [_CORRECTED] * (asked == _NOTHING and old_id not in (None, self.old.classes.get(name, new_id)))
            return text, new_id
        shown = f"the id {old_id}" if text is None else f"the class {show_value(text)}"
        if asked != _NOTHING or (self.compact and old != _NOTHING):
            similar = None if text is None else did_you_mean(class_name(text), self.new.ids)
            hint = similar or "Add it to the map, or first relabel or delete such objects."
            raise Error(f"{shown} is not in the label map", hint=hint)
        notes += [Unlisted(shown)] * (old != _NOTHING)
        return None

    def _text_of(self, number: int, like: bytes | None) -> bytes:
        """The display name, unless the record holds names."""
        shown = self.old.names[number]
        return encode_text(self.old.name_of(shown) if like and class_name(like) in self.old.classes else shown)


_Pair: TypeAlias = tuple[Any, Any]  # a class text and an id; either may be None
_NOTHING: _Pair = None, None


def _classes_in(objects: Objects, change: ItemEdit) -> Iterator[tuple[int, _Pair, _Pair]]:
    """Each object that stays, with the class that it has and what the change asks for."""
    texts, ids = (change.values.get(objects.prefix + name, (None, {}))[1] for name in CLASS_KINDS)
    for number, old in enumerate(zip(*map(objects.column, CLASS_KINDS), strict=True)):
        if number not in change.removed:
            yield number, old, (texts.get(number, [None])[0], ids.get(number, [None])[0])


def pairs_in(objects: Objects, change: ItemEdit) -> Iterator[Classed]:
    """The notes from which `class_warnings` tells whether an edit without a label map kept text and id in step."""
    for _, old, asked in _classes_in(objects, change):
        new = tuple(before if after is None else after for before, after in zip(old, asked, strict=True))
        if None not in new:
            yield Classed(new if None in old else old, new, None in asked and None not in old and old != new)


def class_warnings(notes: Counter[Hashable]) -> Iterator[str]:
    if count := notes[_CORRECTED]:
        yield f"in {plural(count, 'record')} an id disagreed with the label map, and now follows the class text"
    for note, count in notes.items():
        if isinstance(note, Unlisted):
            yield f"{note.shown} is not in the label map, and was left as it is in {plural(count, 'record')}"
    classed = [note for note in notes if isinstance(note, Classed)]
    clash, had_clash = _clash({note.new for note in classed}), _clash({note.old for note in classed})
    if clash and not had_clash:
        raise Error(f"{clash}, so text and id would be out of step", hint="Add --label-map FILE to change both.")
    texts = {note.old[0] for note in classed}
    for old, new, _ in (note for note in classed if note.is_half):
        if new[0] not in texts:
            yield "the class text changed but the id did not. Rename the class in any label map kept elsewhere."
        elif not had_clash:  # Mending records whose text and id disagree changes just one of them.
            raise Error(
                f"{show_value(old[0])} with the id {old[1]} would become {show_value(new[0])} with the id {new[1]}, "
                "so readers of the text and of the id would see different edits",
                hint="Add --label-map FILE to change both. To renumber, write the new ids into a map, "
                "and run `tfredit boxes relabel --label-map FILE`.",
            )


def _clash(pairs: set[tuple[Any, ...]]) -> str | None:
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
