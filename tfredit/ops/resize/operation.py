"""resize: changing the size and the encoding of images."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

from tfredit.errors import Error, plural
from tfredit.expr.scanner import brace
from tfredit.kernel.types import Role
from tfredit.ops.interfaces import Concludes, ExplainsNoMatch, Findings
from tfredit.ops.operation import Operation, Verdict
from tfredit.ops.options import Options
from tfredit.ops.resize.pixels import Goal, Resized, resize
from tfredit.ops.resize.siblings import sibling, updates
from tfredit.records.boxes import CORNERS, LIKE_PIXELS, OBJECT_PREFIX
from tfredit.records.descriptions import is_mask
from tfredit.records.draft import Draft
from tfredit.records.images import MAX_PIXELS, UnreadableImage, image_format
from tfredit.records.messages import kind_of, store, values_of
from tfredit.records.names import Names, Pattern
from tfredit.records.values import Value

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep

DEFAULT_QUALITY = 95

_FORMATS = {"jpeg": "jpeg", "jpg": "jpeg", "png": "png", "raw": "raw"}
_RIGHT_EDGE = OBJECT_PREFIX + CORNERS[-1]


class _Remark(NamedTuple):
    """A note that becomes a warning."""

    name: str
    text: str


class _RawChannels(NamedTuple):
    """A note: raw pixels were written with this many channels."""

    name: str
    channels: int


class Resize(Operation, Concludes, ExplainsNoMatch):
    """Resizes images `to` (width, height) or "WIDTHxHEIGHT", or shrinks them to `max_side` and keeps the aspect.

    `format` is jpeg, png or raw. With `nearest`, and in a mask, pixel values are never blended.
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
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.names = Names(feature)
        if to is not None and max_side is not None:
            raise Error("--to and --max-side cannot go together", hint="--max-side alone keeps the aspect.")
        if (to, max_side, format, channels) == (None, None, None, None):
            raise Error("resize needs a size", hint="Add --to WIDTHxHEIGHT, such as --to 224x224, or --max-side N.")
        if max_side is not None and (not isinstance(max_side, int) or max_side < 1):
            raise Error(f"the longest side is 1 or more pixels, not {max_side!r}")
        if format is not None and str(format).lower() not in _FORMATS:
            raise Error(f"the format is jpeg, png or raw, not {format!r}")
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
            **step.options(),
        )

    def apply(self, draft: Draft) -> Verdict:
        resized = {name: images for name in draft.names() if name in self.names and (images := self._all(draft, name))}
        notes: list[Any] = []
        # All is worked out first, since two images may share the features that describe them.
        planned: dict[str, list[Value]] = {}
        for name, images in resized.items():
            if self._goal.format == "raw":
                notes += [_RawChannels(name, image.new.channels) for image in images]
            if all(image.new is image.old for image in images):
                continue
            planned[name] = [image.new.data for image in images]
            notes += [_Remark(name, loss) for image in images for loss in image.losses]
            for other, values in updates(draft, name, images, self._is_mask(name)):
                if other in resized:
                    continue
                if values is None:
                    notes.append(_Remark(other, f"was left as it is, since it does not describe {name}"))
                else:
                    planned[other] = values
        if any(image.old[1:3] != image.new[1:3] for images in resized.values() for image in images):
            notes += self._left_behind(draft)
        for name, values in planned.items():
            _replace(draft, name, values)
        return Verdict(bool(resized), notes=tuple(dict.fromkeys(notes)))

    def writes(self, name: str) -> bool:
        return name in self.names or sibling(name) is not None

    def role(self, name: str) -> Role:
        return Role.VALUE if name == _RIGHT_EDGE or self._is_mask(name) else super().role(name)

    def required(self) -> Iterable[Pattern]:
        return [*super().required(), *self.names.patterns]

    def why_no_match(self) -> str | None:
        return f"has a value of {self.names}"

    def conclude(self, findings: Findings) -> Iterator[str]:
        raw: dict[str, list[int]] = {}
        for note, count in findings.notes.items():
            if isinstance(note, _Remark):
                yield f"in {plural(count, 'record')}, {note.name} {note.text}"
            elif isinstance(note, _RawChannels):
                raw.setdefault(note.name, []).append(note.channels)
        for name, counts in raw.items():
            if len(counts) > 1:
                listed = " or ".join(map(str, sorted(counts)))
                yield f"the raw pixels of {name} have {listed} channels. --channels gives them all the same."

    def _is_mask(self, name: str) -> bool:
        return is_mask(name, self.descriptions.get(name))

    def _holds_floats(self, name: str) -> bool:
        """TFDS stores the four bytes of each as one RGBA pixel, and blending those gives nonsense."""
        description = self.descriptions.get(name)
        return description is not None and description.form in ("image", "mask") and description.dtype == "float32"

    def _all(self, draft: Draft, name: str) -> list[Resized]:
        kind, values = draft.read(name)
        if values and kind != "bytes":
            raise Error(f"{name} is {kind}, not an encoded image", hint="`tfredit schema` shows which features are.")
        goal = self._goal
        if self._is_mask(name) or self._holds_floats(name):
            only_masks = all(self._is_mask(pattern.text) for pattern in self.names.patterns)
            goal = goal._replace(is_mask=True, channels=goal.channels if only_masks else None)
        if self._holds_floats(name):
            if self._goal.format not in (None, "png") or (self._goal.channels and str(self.names) == name):
                raise Error(
                    f"{name} has a float32 in each pixel, which only a PNG with its four channels keeps",
                    hint="Resize it without --format and --channels.",
                )
            goal = goal._replace(channels=None)
        try:
            return [resize(value, goal) for value in values]
        except Error as error:
            error.message = f"cannot resize {name}: {error.message}"
            if isinstance(error, UnreadableImage):
                shown = name if re.fullmatch(r"[A-Za-z_][\w/.]*", name, re.ASCII) else brace(name)
                condition = f"not decodes({shown})" if len(values) == 1 else f"not all(decodes({shown}))"
                removal = f"`tfredit delete --where {_quoted(condition)}` removes such records."
                error.hint = removal
                if any(isinstance(value, bytes) and value and not image_format(value) for value in values):
                    error.hint = f"Raw pixels cannot be resized, only encoded images. If it is damage, {removal}"
            raise

    def _left_behind(self, draft: Draft) -> Iterator[_Remark]:
        """What is measured in the image's pixels, and was not resized with it."""
        for name in draft.names():
            if name == _RIGHT_EDGE:
                kind, values = draft.read(name)
                if kind != "bytes" and any(value > LIKE_PIXELS for value in values):
                    yield _Remark(
                        name, "seems to be in pixels, and the boxes were not scaled. `boxes set` can do that."
                    )
            elif self._is_mask(name) and not self.writes(name):
                kind, values = draft.read(name)
                if kind == "bytes" and any(map(image_format, values)):
                    yield _Remark(name, f"kept its size. To resize it too, name both: {self.names},{name}")
                elif kind == "float" and values and name == f"{OBJECT_PREFIX}mask":
                    yield _Remark(name, "has a float for each pixel, and no longer fits the image")


def _parse_size(to: object) -> tuple[int, int]:
    text = "x".join(map(str, to)) if isinstance(to, tuple | list) else str(to)
    found = re.fullmatch(r"\s*([1-9][0-9]{0,17})\s*[xX×]\s*([1-9][0-9]{0,17})\s*", text)
    if not found:
        raise Error(f"{to!r} is not a size", hint="Write WIDTHxHEIGHT, such as 224x224, or use --max-side N.")
    width, height = int(found[1]), int(found[2])
    if width * height > MAX_PIXELS:
        raise Error(f"{width}×{height} pixels is past the limit of {MAX_PIXELS:,}", hint="Choose a smaller size.")
    return width, height


def _quoted(condition: str) -> str:
    import shlex

    return shlex.quote(condition)


def _replace(draft: Draft, name: str, values: Sequence[Value]) -> None:
    """Replace the values of all steps in a row."""
    following = iter(values)
    for step in draft.edit(name):
        if kind := kind_of(step):
            store(step, kind, [next(following) for _ in values_of(step)])
