"""The classes of whole images, which the Object Detection API reads with the label map of the objects."""

from __future__ import annotations

from collections.abc import Collection, Container, Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tfredit.errors import Error
from tfredit.ops.interfaces import Findings
from tfredit.records.census import names_in
from tfredit.records.draft import Draft
from tfredit.records.items.boxes import CLASS_ID, OBJECT_PREFIX
from tfredit.records.values import encode_text

if TYPE_CHECKING:
    from tfredit.ops.boxes.classes import Classes

OBJECT_IDS = OBJECT_PREFIX + CLASS_ID

_PREFIX = "image/class/"
_TEXTS, _IDS = _PREFIX + "text", _PREFIX + "label"
_ABSENT, _NOT_EXHAUSTIVE = "image/neg_category_ids", "image/not_exhaustive_category_ids"
_ID_LISTS = (_IDS, _ABSENT, _NOT_EXHAUSTIVE)
CLASS_LISTS = (_TEXTS, *_ID_LISTS)


def is_image_level(name: str) -> bool:
    return name.startswith(_PREFIX) or name in (_ABSENT, _NOT_EXHAUSTIVE)


class _Target(NamedTuple):
    """A note: an id that others move to was taken for new in a list of absent classes, or else was in use."""

    number: int
    is_in_use: bool


class ImageClasses(NamedTuple):
    """`moves` has what class texts and ids become; None for a class that leaves the label map."""

    moves: Mapping[Any, Any]
    ids: Mapping[bytes, int] = {}  # of the new label map
    is_renumbered: bool = False
    offset: int = 0

    @classmethod
    def of_maps(cls, classes: Classes, relabelled: Mapping[str, str], is_saved: bool) -> ImageClasses:
        old, new = classes.old, classes.new
        moves: dict[Any, Any] = {}
        for name, number in reversed(old.classes.items()):
            target = relabelled.get(name, name)
            texts = [encode_text(text) for text in old.spellings(name)]
            if target not in new.classes:
                if is_saved:
                    moves |= dict.fromkeys(texts)
                    moves.setdefault(number, None)
                continue
            moves[number] = new.classes[target]
            if target != name:  # A name becomes a name, and a display name a display name.
                moves.update(zip(texts, map(encode_text, new.spellings(target) * 2), strict=False))
        return cls(moves, {encode_text(text): number for text, number in new.ids.items()}, classes.compact)

    def doubts(self, draft: Draft) -> tuple[Hashable, ...]:
        """Notes for `check_merges`, before the edit. Without a label map, a merge looks like a renumbering."""
        if self.ids or _ABSENT not in draft:
            return ()
        absent = draft.read(_ABSENT)[1]
        targets = {new for new in self.moves.values() if isinstance(new, int) and new not in self.moves}
        in_use = targets.intersection(each for name in (OBJECT_IDS, *_ID_LISTS) for each in draft.read(name)[1])
        assumed = targets.intersection(map(self.moves.get, absent)).difference(absent)
        return *(_Target(each, True) for each in sorted(in_use)), *(_Target(each, False) for each in sorted(assumed))

    def follow(self, draft: Draft, only: Container[str] | None = None) -> None:
        lists = {
            name: draft.read(name)
            for name in draft.features
            if (is_image_level(name) if only is None else name in only)
        }
        old = {name: values for name, (_, values) in lists.items()}
        new = old | self._classes(old.get(_TEXTS, []), old.get(_IDS, []))
        new |= {name: self._id_set(name, old[name]) for name in (_ABSENT, _NOT_EXHAUSTIVE) if name in old}
        leading = new[_IDS] or new[_TEXTS]
        for name, (kind, values) in lists.items():
            is_parallel = name.startswith(_PREFIX) and len(values) == len(leading)
            pairs = zip(new[name], leading if is_parallel else new[name], strict=True)
            kept = [value for value, lead in pairs if value is not None and lead is not None]
            if kind and kept != values:
                draft.write(name, kind, kept)

    def _classes(self, texts: list[Any], ids: list[Any]) -> dict[str, list[Any]]:
        """As for objects, the text overrides the id."""
        texts = [self.moves.get(text, text) for text in texts]
        pairs = zip(texts if len(texts) == len(ids) else [b""] * len(ids), ids, strict=True)
        ids = [None if text is None else self.ids.get(text) or self._moved(_IDS, number) for text, number in pairs]
        return {_TEXTS: texts, _IDS: ids}

    def _id_set(self, name: str, ids: list[Any]) -> list[Any]:
        moved = [self._moved(name, number) for number in ids]
        if name == _ABSENT:  # A merged class is known to be absent only if all its parts were.
            unsure = {self._moved(name, before) for before in self.moves if before not in ids}
            moved = [number for number in moved if number not in unsure]
        return ids if moved == ids else list(dict.fromkeys(moved))

    def _moved(self, name: str, number: Any) -> Any:
        if self.is_renumbered and isinstance(number, int) and number > 0 and number not in self.moves:
            hint = f"Add it to the map, or rename {name} if it is about other classes."
            raise Error(f"{name} has the id {number}, which is not in the label map", hint=hint)
        moved = self.moves.get(number, number) if isinstance(number, int) else number
        return moved + self.offset if isinstance(moved, int) else moved


def check_merges(notes: Collection[Hashable]) -> None:
    for note in notes:
        if isinstance(note, _Target) and note.is_in_use and _Target(note.number, False) in notes:
            raise Error(
                f"{_ABSENT} would list the merged class {note.number} where only a part of it is known to be absent",
                hint=f"Add the pair {note.number}={note.number}, which shows that it is a class of its own too.",
            )


def check_renumbered(findings: Findings, written: Container[str] = ()) -> None:
    """After a formula that gives objects a new id from its old one."""
    for name in _ID_LISTS if OBJECT_IDS in findings.changed else ():
        if name in names_in(findings.before) & names_in(findings.after) and not (
            name in findings.changed or name in written
        ):
            hint = "Use `tfredit relabel`, with OLD=NEW or --offset, or give each list the formula with `tfredit set`."
            raise Error(f"the formula renumbers the classes, but {name} would keep the old ids", hint=hint)
