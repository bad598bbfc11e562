"""resize: changing the size and the encoding of images."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Self, Unpack

from tfredit.errors import Error, plural
from tfredit.kernel.types import Role
from tfredit.ops.interfaces import Concludes, ExplainsNoMatch, Findings, Redescribes
from tfredit.ops.operation import Operation, Verdict
from tfredit.ops.options import Options
from tfredit.ops.resize.arrays import resized_shape
from tfredit.ops.resize.companions import Doubt, name_both
from tfredit.ops.resize.coordinates import check_points
from tfredit.ops.resize.pixels import Goal
from tfredit.ops.resize.record import Guess, RawChannels, RecordResize, Remark
from tfredit.records.descriptions import Descriptions, is_mask
from tfredit.records.draft import Draft
from tfredit.records.images import MAX_PIXELS
from tfredit.records.items.steps import FLAT_VALUES
from tfredit.records.names import Names, Pattern

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep

DEFAULT_QUALITY = 95

_FORMATS = {"jpeg": "jpeg", "jpg": "jpeg", "png": "png", "raw": "raw", "decodable": "decodable"}


class Resize(Operation, Concludes, ExplainsNoMatch, Redescribes):
    """Resizes images `to` (width, height) or "WIDTHxHEIGHT", or shrinks them to `max_side` and keeps the aspect.

    `format` is jpeg, png, raw or decodable. With `nearest`, and in a mask, pixel values are never blended.
    What lies in the images' pixels follows them, except the features in `leave`.
    """

    verb = "resize"

    def __init__(
        self,
        feature: str | Iterable[str],
        to: str | tuple[int, int] | None = None,
        *,
        max_side: int | None = None,
        format: str | None = None,
        channels: int | None = None,
        quality: int = DEFAULT_QUALITY,
        nearest: bool = False,
        leave: str | Iterable[str] = (),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.names, self.leave = Names(feature), Names(leave)
        if to is not None and max_side is not None:
            raise Error("--to and --max-side cannot go together", hint="--max-side alone keeps the aspect.")
        if (to, max_side, format, channels) == (None, None, None, None):
            raise Error("resize needs a size", hint="Add --to WIDTHxHEIGHT, such as --to 224x224, or --max-side N.")
        if max_side is not None and (not isinstance(max_side, int) or max_side < 1):
            raise Error(f"the longest side is 1 or more pixels, not {max_side!r}")
        if format is not None and str(format).lower() not in _FORMATS:
            raise Error(f"the format is jpeg, png, raw or decodable, not {format!r}")
        if channels not in (None, 1, 3, 4):
            raise Error(f"an image has 1, 3 or 4 channels, not {channels!r}")
        if not isinstance(quality, int) or quality not in range(1, 101):
            raise Error(f"the quality is from 1 to 100, not {quality!r}")
        size = None if to is None else _parse_size(to)
        self._goal = Goal(size, max_side, format and _FORMATS[format.lower()], channels, quality, nearest)

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        step.unfold()
        quality = step.integer("quality")
        return cls(
            step.names("feature"),
            step.text("to"),
            max_side=step.integer("max_side"),
            format=step.text("format"),
            channels=step.integer("channels"),
            quality=DEFAULT_QUALITY if quality is None else quality,
            nearest=step.flag("nearest"),
            leave=step.names("leave") if "leave" in step else (),
            **step.options(),
        )

    def described(self, descriptions: Descriptions) -> Self:
        described = super().described(descriptions)
        texts = [each.text if len(each.parts) > 1 else f"{{{each.text}}}" for each in self.names.patterns]
        nested = [each.text + FLAT_VALUES for each in self.names.patterns]
        described.names = Names(new if new in descriptions else old for old, new in zip(texts, nested, strict=True))
        return described

    def apply(self, draft: Draft) -> Verdict:
        work = RecordResize(draft, self._goal, self.descriptions, self.names)
        return Verdict(work.run(self.writes), notes=tuple(dict.fromkeys(work.notes)))

    def writes(self, name: str) -> bool:
        """Only its values show whether a feature is in the image's pixels."""
        is_known = name not in self.descriptions or self.descriptions[name].form != "unknown"
        is_left = name in self.leave or name.removesuffix(FLAT_VALUES) in self.leave
        return name in self.names or (is_known and not is_left)

    def role(self, name: str) -> Role:
        return Role.VALUE

    def descriptions_after(self) -> Descriptions:
        after = dict(self.descriptions)
        for name, each in self.descriptions.items():
            if name not in self.names or len(shape := each.shape or ()) < 2:
                continue
            if each.form == "array":
                after[name] = each._replace(shape=resized_shape(shape, self._goal))
            elif self._goal.channels and each.dtype != "float32" and not is_mask(name, each):
                after[name] = each._replace(shape=(*shape[:-1], self._goal.channels))
        return after

    def required(self) -> Iterable[Pattern]:
        return [*super().required(), *self.names.patterns]

    def why_no_match(self) -> str | None:
        return f"has a value of {self.names}"

    def conclude(self, findings: Findings) -> Iterator[str]:
        check_points(findings.notes)
        raw: dict[str, list[int]] = {}
        photographs = {each.name for each in findings.notes if isinstance(each, Guess) and each.content == "photograph"}
        for note, count in findings.notes.items():
            if isinstance(note, Remark):
                yield f"in {plural(count, 'record')}, {note.name} {note.text}"
            elif isinstance(note, Guess) and note.content == "mask" and note.name in photographs:
                cause = f"looks like a mask in {plural(count, 'record')}, and like a photograph in others"
                raise Doubt(cause, hint=name_both(self.names, note.name)).about(note.name)
            elif isinstance(note, RawChannels):
                raw.setdefault(note.name, []).append(note.channels)
        for name, counts in raw.items():
            if len(counts) > 1:
                listed = " or ".join(map(str, sorted(counts)))
                yield f"the raw pixels of {name} have {listed} channels. --channels gives them all the same."


def _parse_size(to: object) -> tuple[int, int]:
    text = "x".join(map(str, to)) if isinstance(to, tuple | list) else str(to)
    found = re.fullmatch(r"\s*([1-9][0-9]{0,17})\s*[xX×]\s*([1-9][0-9]{0,17})\s*", text)
    if not found:
        raise Error(f"{to!r} is not a size", hint="Write WIDTHxHEIGHT, such as 224x224, or use --max-side N.")
    width, height = int(found[1]), int(found[2])
    if width * height > MAX_PIXELS:
        raise Error(f"{width}×{height} pixels is past the limit of {MAX_PIXELS:,}", hint="Choose a smaller size.")
    return width, height
