"""The classes of whole images, which the Object Detection API reads with the label map of the objects."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tfredit.errors import Error
from tfredit.ops.boxes.classes import Classes
from tfredit.records.boxes import class_name
from tfredit.records.draft import Draft
from tfredit.records.values import encode_text

_PREFIX = "image/class/"
_TEXTS, _IDS = _PREFIX + "text", _PREFIX + "label"
_ABSENT, _NOT_EXHAUSTIVE = "image/neg_category_ids", "image/not_exhaustive_category_ids"


def is_image_level(name: str) -> bool:
    return name.startswith(_PREFIX) or name in (_ABSENT, _NOT_EXHAUSTIVE)


class ImageClasses(NamedTuple):
    """`moves` has what class texts and ids become; None for a class that leaves the label map."""

    moves: Mapping[Any, Any]
    ids: Mapping[bytes, int] = {}  # of the new label map
    is_renumbered: bool = False

    @classmethod
    def of_moves(cls, moves: Mapping[Any, Any]) -> ImageClasses | None:
        return cls(moves) if moves else None

    @classmethod
    def of_maps(cls, classes: Classes, relabelled: Mapping[str, str], is_saved: bool) -> ImageClasses:
        old, new = classes.old, classes.new
        moves: dict[Any, Any] = {}
        for name, number in reversed(old.classes.items()):
            target = relabelled.get(name, name)
            if target in new.classes:
                moves[number] = new.classes[target]
                spellings = old.spellings(name) if target != name else []
                names = new.spellings(target)
                moves |= {encode_text(text): encode_text(names[-(text != name)]) for text in spellings}
            elif is_saved:
                moves |= {number: moves.get(number), **dict.fromkeys(map(encode_text, old.spellings(name)))}
        return cls(moves, {encode_text(text): number for text, number in new.ids.items()}, classes.compact)

    def follow(self, draft: Draft) -> None:
        lists = {name: draft.read(name) for name in draft.features if is_image_level(name)}
        old = {name: values for name, (_, values) in lists.items()}
        new = dict(old)
        texts = new[_TEXTS] = [self.moves.get(text, text) for text in old.get(_TEXTS, ())]
        if _IDS in old:
            # As for objects, the text overrides the id.
            beside = texts if len(texts) == len(old[_IDS]) else [b""] * len(old[_IDS])
            new[_IDS] = [
                None if text is None else self.ids[text] if text in self.ids else self._moved(_IDS, number)
                for text, number in zip(beside, old[_IDS], strict=True)
            ]
        for name in (_ABSENT, _NOT_EXHAUSTIVE):
            if (moved := [self._moved(name, number) for number in old.get(name, ())]) != old.get(name, []):
                new[name] = list(dict.fromkeys(number for number in moved if number is not None))
        if _ABSENT in old:  # A merged class is known to be absent only if all its parts were.
            unsure = {after for before, after in self.moves.items() if before not in old[_ABSENT]}
            new[_ABSENT] = [number for number in new[_ABSENT] if number not in unsure or not self._is_merged(number)]
        leading = new.get(_IDS) or texts
        for name, (kind, values) in lists.items():
            is_parallel = name.startswith(_PREFIX) and len(values) == len(leading)
            pairs = zip(new[name], leading if is_parallel else new[name], strict=True)
            kept = [value for value, lead in pairs if value is not None and lead is not None]
            if kind and repr(kept) != repr(values):
                draft.write(name, kind, kept)

    def _is_merged(self, number: int) -> bool:
        return sum(after == number for after in self.moves.values()) > 1

    def _moved(self, name: str, number: Any) -> Any:
        if self.is_renumbered and isinstance(number, int) and number > 0 and number not in self.moves:
            hint = f"Add it to the map, or rename {name} if it is about other classes."
            raise Error(f"{name} has the id {class_name(number)}, which is not in the label map", hint=hint)
        return self.moves.get(number, number) if isinstance(number, int) else number
