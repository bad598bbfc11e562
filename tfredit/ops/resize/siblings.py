"""The features that describe an image, such as its height and its digest, and their values after a resize."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.ops.resize.pixels import Picture, Resized
from tfredit.records.draft import Draft
from tfredit.records.values import ConversionError, Kind, Value, Word, fit

_FACTS = {"rows": "height", "cols": "width", "depth": "channels", "num_channels": "channels"}
_FACTS |= {name: name for name in ("height", "width", "channels", "shape", "format", "colorspace")}
_DIGESTS = ("sha256", "sha1", "md5")
_SIBLING = re.compile(rf"(?:(.*?)[/_.])??(?:key/)?({'|'.join([*_FACTS, *_DIGESTS])})", re.IGNORECASE | re.DOTALL)
_PAYLOAD_WORD = re.compile(r"[/_.](encoded|raw|bytes|data|jpe?g|png)\Z|\A(encoded|raw)[/_.]", re.IGNORECASE)
_COLORSPACES = {1: b"GRAY", 2: b"GRAY", 3: b"RGB", 4: b"RGBA"}


class Sibling(NamedTuple):
    """Without a `stem`, as in plain `height`, a feature may be about something else."""

    name: str
    stem: str | None
    fact: str


def sibling(name: str) -> Sibling | None:
    found = _SIBLING.fullmatch(name)
    return found and Sibling(name, found[1], _FACTS.get(found[2].lower(), found[2].lower()))


def updates(
    draft: Draft, name: str, images: Sequence[Resized], is_mask: bool
) -> Iterator[tuple[str, list[Value] | None]]:
    """New values for the features that describe the images under `name`; None where a feature cannot be followed.

    One with a plain name, or a `depth`, counts only if it was right about the old image; `height` only with `width`.
    """
    stems = {name, _PAYLOAD_WORD.sub("", name)}
    stems |= {"image", "img"} if stems & {"image", "img"} else set()
    own = [each for each in filter(None, map(sibling, draft.names())) if each.name != name]
    own = [each for each in own if each.stem in stems or (each.stem is None and not is_mask)]
    found = {each: (kind, values) for each in own for kind, values in [draft.read(each.name)] if kind and values}
    for is_plain in (False, True):
        group = {each: held for each, held in found.items() if (each.stem is None) == is_plain}
        sides = {each: held for each, held in group.items() if each.fact in ("height", "width")}
        turned = [_turned(image) for image in images]
        shown = images if _all_right(sides, images) or not _all_right(sides, turned) else turned
        for each, (kind, values) in group.items():
            pictures = shown if each in sides else images
            if all(_told(each.fact, image.old) == _told(each.fact, image.new) for image in pictures):
                continue
            is_named_so = not is_plain and not each.name.lower().endswith("depth") and _is_like(each.fact, values)
            is_sure = is_named_so or _all_right(sides if each in sides else {each: (kind, values)}, pictures)
            yield each.name, _spelled(each.fact, kind, values, [image.new for image in pictures]) if is_sure else None


def _turned(image: Resized) -> Resized:
    """The image as a viewer shows it, which is how some writers give its size."""
    if not image.is_sideways:
        return image
    old, new = (each._replace(width=each.height, height=each.width) for each in (image.old, image.new))
    return Resized(old, new)


def _all_right(held: dict[Sibling, tuple[Kind, list[Any]]], images: Sequence[Resized]) -> bool:
    pictures = [image.old for image in images]
    return all(_spelled(each.fact, kind, values, pictures) == values for each, (kind, values) in held.items())


def _is_like(fact: str, values: list[Any]) -> bool:
    """Whether values could be a fact of this kind, if a stale one. Any others are data that must not be lost."""
    if fact in ("format", "colorspace", *_DIGESTS):
        return all(isinstance(value, bytes) and len(value) <= 64 for value in values)
    return all(value.isdigit() if isinstance(value, bytes) else float(value).is_integer() for value in values)


def _told(fact: str, picture: Picture) -> object:
    if fact == "shape":
        return picture.height, picture.width, picture.channels
    return getattr(picture, "data" if fact in _DIGESTS else "channels" if fact == "colorspace" else fact)


def _spelled(fact: str, kind: Kind, like: list[Any], pictures: Sequence[Picture]) -> list[Value] | None:
    """The fact about `pictures`, in the manner of the values that the feature has: for each, or once for all."""
    try:
        for each in (len(like) // len(pictures), len(like)):
            lists = [_values(fact, kind, like[:each], picture) for picture in pictures] if each else []
            values = [value for one in lists for value in one]
            if len(values) == len(like):
                return values
            if lists and len(lists[0]) == len(like) and lists.count(lists[0]) == len(lists):
                return lists[0]
    except ConversionError:
        pass
    return None


def _values(fact: str, kind: Kind, like: list[Any], picture: Picture) -> list[Value]:
    if fact in ("height", "width", "channels", "shape"):
        shape = [picture.height, picture.width, picture.channels][: max(2, len(like))]
        return [fit(Word(str(number)), kind) for number in (shape if fact == "shape" else [getattr(picture, fact)])]
    if kind != "bytes":
        return []
    text: bytes = like[0]
    if fact in _DIGESTS:
        import hashlib

        digest = hashlib.new(fact, picture.data, usedforsecurity=False)
        if len(text) == digest.digest_size:
            return [digest.digest()]
        new = digest.hexdigest().encode()
    elif fact == "colorspace":
        return [_COLORSPACES[picture.channels]]
    else:
        new = b"jpg" if picture.format == "jpeg" and text.lower() == b"jpg" else picture.format.encode()
    return [new.upper() if text.isupper() else new]
