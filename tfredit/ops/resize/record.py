"""Resizing the named features of one record, and all that goes with them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from shlex import quote
from typing import Any, NamedTuple

from tfredit.errors import Error
from tfredit.expr.scanner import feature_name
from tfredit.ops.resize import companions, coordinates
from tfredit.ops.resize.arrays import resize_arrays
from tfredit.ops.resize.companions import Doubt, holds_floats, is_layer, name_both
from tfredit.ops.resize.content import Content, content_of, is_lossy_mask
from tfredit.ops.resize.pixels import Goal, Resized, Size, resize
from tfredit.ops.resize.stated import updates
from tfredit.records.descriptions import PLAIN, Description, Descriptions, is_mask, spell_array
from tfredit.records.draft import Draft
from tfredit.records.images import UnreadableImage, image_format, open_image
from tfredit.records.images.decoding import stated_size
from tfredit.records.images.facts import facts_of
from tfredit.records.images.headers import any_format
from tfredit.records.items.boxes import OBJECT_PREFIX
from tfredit.records.messages import kind_of, store, values_of
from tfredit.records.names import Names

_INSTANCE_MASKS = f"{OBJECT_PREFIX}mask"  # as numbers: objects × height × width
_AS_NUMBERS = "To scale it too, first make it a list of numbers, with `tfredit retype` or ops.Map."


class Remark(NamedTuple):
    """A note that becomes a warning."""

    name: str
    text: str


class RawChannels(NamedTuple):
    """A note: raw pixels were written with this many channels."""

    name: str
    channels: int


class Guess(NamedTuple):
    """A note: what the pixels of an image that was not named looked like."""

    name: str
    content: Content


class RecordResize:
    """All is worked out before anything is written, since two images may share the features that describe them."""

    def __init__(self, draft: Draft, goal: Goal, descriptions: Descriptions, names: Names) -> None:
        self._draft, self._goal, self._descriptions, self._names = draft, goal, descriptions, names
        self._follower = goal._replace(format=None, channels=None)
        self._images: dict[str, list[Resized]] = {}
        self._sizes: dict[str, dict[Size, Size]] = {}  # what became of those in each feature
        self._planned: dict[str, list[Any]] = {}
        self.notes: list[Hashable] = []

    def run(self, may_change: Callable[[str], bool]) -> bool:
        """Whether the record has anything to resize."""
        named = [name for name in self._draft.names() if name in self._names]
        others = {name: values for name in self._draft.names() if name not in named and (values := self._read(name))}
        free = {name: values for name, values in others.items() if may_change(name)}
        sizes = {name: found for name, values in others.items() if (found := _image_sizes(values))}
        held = {name: values for name in named if (values := self._draft.read(name)[1])}
        arrays = [name for name in held if self._is_array(name, held[name])]
        images = [name for name in held if name not in arrays]
        for name in images:
            self._resize_images(name, held[name], self._goal, is_alone=len(images) == 1)
        for name in arrays:
            self._resize_array(name)
        if any(old != new for sizes in self._sizes.values() for old, new in sizes.items()):
            self._take_along(free, sizes)
        self._restate(free, {*self._images, *sizes})
        for name, values in self._planned.items():
            self._write(name, values)
        return bool(held)

    def _read(self, name: str) -> list[Any]:
        with suppress(Error):  # Steps of several types are no picture.
            return self._draft.read(name)[1]
        return []

    def _described(self, name: str, values: list[Any]) -> Description | None:
        description = self._descriptions.get(name, PLAIN).holding(values)
        return None if description is PLAIN else description

    def _is_array(self, name: str, values: list[Any]) -> bool:
        return not isinstance(values[0], bytes) or (self._described(name, values) or PLAIN).is_packed

    def _resize_images(self, name: str, values: list[bytes], goal: Goal, is_alone: bool = False) -> None:
        """Beside an image, a mask keeps its channels."""
        description = self._descriptions.get(name)
        if holds_floats(description):
            if is_alone and (goal.format not in (None, "png", "decodable") or goal.channels):
                raise Error(
                    f"{name} has a float32 in each pixel, which only a PNG with its four channels keeps",
                    hint="Resize it without --format and --channels.",
                )
            goal = self._follower._replace(is_mask=True)
        elif is_mask(name, description):
            only_masks = all(is_mask(each.text, self._descriptions.get(each.text)) for each in self._names.patterns)
            goal = goal._replace(is_mask=True, channels=goal.channels if only_masks else None)
        elif description and description.source == "user":
            goal = goal._replace(blends=True)
        elif (content := None if is_alone else self._content(values)) == "mask":
            goal = goal._replace(is_mask=True, channels=None)
        elif content == "doubtful" or (is_layer(name, description) and "additional" not in name):
            goal = goal._replace(blends=False)
        with _resizing(name, values):
            images = [resize(value, goal) for value in values if value or name in self._names]
        self._images[name] = images
        self._sizes[name] = {image.old[1:3]: image.new[1:3] for image in images}
        self.notes += [RawChannels(name, image.new.channels) for image in images if goal.format == "raw"]
        self.notes += [Remark(name, loss) for image in images for loss in image.losses]
        if any(image.new is not image.old for image in images):
            following = (image.new.data for image in images)
            self._planned[name] = [value and next(following) for value in values]

    def _resize_array(self, name: str) -> None:
        known = [size for sizes in self._sizes.values() for size in sizes]
        self._sizes[name], steps = {}, []
        for step in self._draft.steps(name):
            description = self._described(name, values := values_of(step))
            if values and not (description and (description.is_packed or len(description.shape or ()) > 1)):
                fitting = [(w, h) for w, h in known if len(values) == w * h or name == _INSTANCE_MASKS]
                if not fitting:
                    hint = f"For an array, state its shape, as in --as {quote(name + '=float32[480,640]')}."
                    raise Error(f"{name} is {kind_of(step)}, not an encoded image", hint=hint)
                description = Description("array", "content", shape=fitting[0][::-1], sequences=("",))
            with _resizing(name, []):
                values, sizes = resize_arrays(values, description, self._goal) if values and description else ([], {})
            self._sizes[name] |= sizes
            steps.append(values)
        self._planned[name] = steps

    def _take_along(self, others: dict[str, list[Any]], sizes: dict[str, set[Size]]) -> None:
        """`sizes` are those of the images that were not named."""
        resized = dict(self._sizes)
        known = {size for each in resized.values() for size in each}
        sideways = {each.old[1:3] for images in self._images.values() for each in images if each.is_sideways}
        turned = {size[::-1] for size in sideways} - known
        everything = {name: set(each) for name, each in resized.items()} | sizes
        layers = {name for name in everything if is_layer(name, self._descriptions.get(name))}
        unknown = [name for name in others if name not in layers and (known | turned) & sizes.get(name, set())]
        guesses = {name: self._guess(name, others[name]) for name in unknown}
        layers |= {name for name, content in guesses.items() if content != "photograph"}
        photographs = [name for name in everything if name not in layers] or list(resized)

        def owners(name: str, among: set[Size] | None = None) -> list[str]:
            fitting = [each for each in photographs if among is None or everything[each] & among]
            return companions.resized_owners(name, fitting, resized)

        numbers, axes, frames = {}, {}, max(map(len, self._images.values()), default=1)
        for name, values in others.items():
            description = self._described(name, values)
            with self._doubting(name):
                if name in sizes:
                    if name in layers and sizes[name] & turned and owners(name):
                        raise Doubt(
                            "has the size of the image as its EXIF tag turns it", hint=name_both(self._names, name)
                        )
                    if name in layers and owners(name, sizes[name] & known):
                        self._follow_image(name, values, guesses.get(name))
                elif size := companions.array_size(name, values, description, known, frames):
                    if owners(name, {size}):
                        self._follow_array(name, values, size)
                elif isinstance(values[0], bytes) and description and description.box_format:
                    raise Doubt("is bytes, which cannot be scaled", hint=_AS_NUMBERS)
                elif isinstance(values[0], bytes) and not (values := coordinates.numbers_in(name, values, description)):
                    continue
                elif found := coordinates.axes_of(name, description):
                    numbers[name], axes[name] = values, found
                elif not description or description.form in ("array", "text"):
                    reach = coordinates.reach_of(name, values, others, max(known), frames)
                    self.notes += [coordinates.Points(name, reach)] if reach else []
        stated = {name for name in axes if name in self._descriptions and self._descriptions[name].box_format}
        large, notes = coordinates.in_pixels(
            {name: numbers[name] for name in axes if name not in stated}, axes, max(known)
        )
        for note in notes:
            with suppress(Doubt):  # Only what is to be scaled needs an owner.
                self.notes += [note] if owners(note.name) else []
        for name in axes:
            is_stated = name in stated
            with self._doubting(name):
                theirs = owners(name) if is_stated or name in large else []
                moves = {old: new for each in theirs for old, new in resized[each].items()}
                if any(old != new for old, new in moves.items()):
                    if isinstance(others[name][0], bytes):
                        raise Doubt("seems to hold pixels, as bytes that cannot be scaled", hint=_AS_NUMBERS)
                    is_sideways = not sideways.isdisjoint(moves)
                    self._planned[name] = coordinates.scaled(
                        name, others[name], axes[name], moves, is_stated, is_sideways
                    )

    def _follow_image(self, name: str, values: list[bytes], guess: Content | None) -> None:
        if guess == "doubtful":
            raise Doubt("has the image's size, and may be a mask", hint=name_both(self._names, name))
        self._resize_images(name, values, self._follower)

    def _follow_array(self, name: str, values: list[Any], size: Size) -> None:
        is_bytes, description = isinstance(values[0], bytes), self._described(name, values)
        depth = len(values[0] if is_bytes else values) // (size[0] * size[1])
        if name == _INSTANCE_MASKS and not (is_bytes or description):
            return self._resize_array(name)
        hint = name_both(self._names, name)
        if not (description and len(description.shape or ()) > 1) and (is_bytes or depth > 1):
            dtype = "uint8" if is_bytes else "int64" if isinstance(values[0], int) else "float32"
            hint += f" State its shape, as in --as {quote(f'{name}={spell_array(dtype, (*size[::-1], depth))}')}."
        raise Doubt("may have a value for each of the image's pixels", hint=hint)

    def _restate(self, others: Iterable[str], images: Collection[str]) -> None:
        names = [name for name in others if name not in self._planned]
        for name in filter(self._planned.__contains__, self._images):
            is_plain = name in self._names and not is_mask(name, self._descriptions.get(name))
            facts = [fact for fact in facts_of(name, names, images) if is_plain or fact.is_sure]
            for other, values in updates(self._draft, facts, self._images[name]):
                if values is None:
                    self.notes.append(Remark(other, f"was left as it is, since it does not describe {name}"))
                else:
                    self._planned[other] = values

    def _guess(self, name: str, values: list[bytes]) -> Content:
        if name in self._descriptions and self._descriptions[name].source == "user":
            return "photograph"
        self.notes.append(Guess(name, content := self._content(values)))
        return content

    def _content(self, values: list[bytes]) -> Content:
        """By the first, the middle and the last. A damaged one is for the resizing to report."""
        found: set[Content] = set()
        for value in {values[0], values[len(values) // 2], values[-1]}:
            with suppress(UnreadableImage):
                image = open_image(value)
                found.add("doubtful" if image.format == "JPEG" and is_lossy_mask(image) else content_of(image))
        return "photograph" if not found or "photograph" in found else "doubtful" if "doubtful" in found else "mask"

    @contextmanager
    def _doubting(self, name: str) -> Iterator[None]:
        try:
            yield
        except Doubt as doubt:
            raise doubt.about(name) from None

    def _write(self, name: str, values: list[Any]) -> None:
        """`values` are a list for each step, or those of all steps in a row."""
        following = iter(values)
        for step in self._draft.edit(name):
            new = next(following) if isinstance(values[0], list) else [next(following) for _ in values_of(step)]
            if kind := kind_of(step):
                store(step, kind, new)


def _image_sizes(values: list[Any]) -> set[Size]:
    """Empty unless the first value that is not empty is an image."""
    first = next(filter(None, values), None)
    is_image = isinstance(first, bytes) and any_format(first)
    return {size[:2] for size in map(stated_size, values) if size} if is_image else set()


@contextmanager
def _resizing(name: str, values: Sequence[bytes]) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.prefixed(f"cannot resize {name}")
        if isinstance(error, UnreadableImage):
            shown = feature_name(name)
            condition = f"not decodes({shown})" if len(values) == 1 else f"not all(decodes({shown}))"
            error.hint = f"`tfredit delete --where {quote(condition)}` removes such records."
            if any(value and not image_format(value) for value in values):
                raw = f"For raw pixels, state their shape, as in --as {quote(name + '=uint8[28,28,3]')}."
                error.hint = f"{raw} If it is damage, {error.hint}"
        raise
