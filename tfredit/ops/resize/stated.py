"""The new values of the features that state a resized image's height, digest and so on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tfredit.ops.resize.pixels import Resized
from tfredit.records.draft import Draft
from tfredit.records.images.facts import DIGESTS, SIDES, Fact, Picture, is_like, spelled
from tfredit.records.values import Kind, Value


def updates(draft: Draft, facts: Iterable[Fact], images: Sequence[Resized]) -> Iterator[tuple[str, list[Value] | None]]:
    """None where a feature cannot be followed.

    One that is not sure counts only if it was right about the old image; `height` only with `width`.
    """
    found = {each: (kind, values) for each in facts for kind, values in [draft.read(each.name)] if kind and values}
    for is_sure in (True, False):
        group = {each: held for each, held in found.items() if each.is_sure == is_sure}
        sides = {each: held for each, held in group.items() if each.about in SIDES}
        turned = [_turned(image) for image in images]
        shown = images if turned == images or _all_right(sides, images) or not _all_right(sides, turned) else turned
        for each, (kind, values) in group.items():
            pictures = shown if each in sides else images
            if all(_told(each.about, image.old) == _told(each.about, image.new) for image in pictures):
                continue
            is_named_so = is_sure and is_like(each.about, values)
            counts = is_named_so or _all_right(sides if each in sides else {each: (kind, values)}, pictures)
            yield each.name, spelled(each.about, kind, values, [image.new for image in pictures]) if counts else None


def _turned(image: Resized) -> Resized:
    """The image as a viewer shows it, which is how some writers give its size."""
    if not image.is_sideways:
        return image
    old, new = (each._replace(width=each.height, height=each.width) for each in (image.old, image.new))
    return Resized(old, new)


def _all_right(held: dict[Fact, tuple[Kind, list[Any]]], images: Sequence[Resized]) -> bool:
    pictures = [image.old for image in images]
    return all(spelled(each.about, kind, values, pictures) == values for each, (kind, values) in held.items())


def _told(about: str, picture: Picture) -> object:
    if about == "shape":
        return picture.height, picture.width, picture.channels
    return getattr(picture, "data" if about in DIGESTS else "channels" if about == "colorspace" else about)
