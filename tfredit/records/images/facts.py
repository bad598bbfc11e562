"""The features that state a fact about an image, such as its height or its digest."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tfredit.records.values import ConversionError, Kind, Value, Word, fit

SIDES = ("height", "width")
DIGESTS = ("sha256", "sha1", "md5")

_FACTS = {
    "h": "height",
    "rows": "height",
    "w": "width",
    "cols": "width",
    "depth": "channels",
    "num_channels": "channels",
}
_FACTS |= {name: name for name in (*SIDES, *DIGESTS, "channels", "shape", "format", "colorspace")}
_ANY_IMAGE = frozenset(["image", "img", "im"])
_FACT_NAME = re.compile(rf"(?:(.*?)[/_.]|(image|img|im))??(?:key/)?({'|'.join(_FACTS)})", re.IGNORECASE | re.DOTALL)
_PAYLOAD_WORD = re.compile(r"[/_.](encoded|raw|bytes|data|jpe?g|png)\Z|\A(encoded|raw)[/_.]")
_COLORSPACES = {1: b"GRAY", 2: b"GRAY", 3: b"RGB", 4: b"RGBA"}
_FORMAT_WORDS = {b"jpg": b"jpeg", b"tif": b"tiff", b"jp2": b"jpeg2000"}


class Picture(NamedTuple):
    data: bytes
    width: int
    height: int
    channels: int
    format: str  # in lower case


class Fact(NamedTuple):
    """Unless it `is_sure`, as a plain `height` is not, the feature may be about something else."""

    name: str
    about: str
    is_sure: bool


@lru_cache(4096)
def parse_fact(name: str) -> tuple[str | None, str] | None:
    """The stem, and what the feature is about."""
    found = _FACT_NAME.fullmatch(name)
    return found and ((found[1] or found[2] or "").lower() or None, _FACTS[found[3].lower()])


def facts_of(image: str, names: Collection[str], images: Collection[str]) -> Iterator[Fact]:
    """Among the `names` of a record that has these `images`."""
    for name in names:
        if name not in images and (parsed := parse_fact(name)):
            stem, about = parsed
            if stem in _stems(image):
                yield Fact(name, about, not name.lower().endswith("depth"))
            elif (stem is None or stem in _ANY_IMAGE) and not any(stem in _stems(other) for other in images):
                yield Fact(name, about, False)


@lru_cache(4096)
def _stems(image: str) -> frozenset[str]:
    stems = frozenset([image.lower(), _PAYLOAD_WORD.sub("", image.lower())])
    return stems | _ANY_IMAGE if stems & _ANY_IMAGE else stems


def is_like(about: str, values: list[Any]) -> bool:
    """Whether values could be a fact of this kind, if a stale one. Any others are data that must not be lost."""
    if about in ("format", "colorspace", *DIGESTS):
        return all(isinstance(value, bytes) and len(value) <= 64 for value in values)
    return all(value.isdigit() if isinstance(value, bytes) else float(value).is_integer() for value in values)


def spelled(about: str, kind: Kind, like: list[Any], pictures: Sequence[Picture]) -> list[Value] | None:
    """The fact about `pictures`, in the manner of the values that the feature has: for each, or once for all."""
    try:
        for each in (len(like) // len(pictures), len(like)):
            lists = [_values(about, kind, like[:each], picture) for picture in pictures] if each else []
            values = [value for one in lists for value in one]
            if len(values) == len(like):
                return values
            if lists and len(lists[0]) == len(like) and lists.count(lists[0]) == len(lists):
                return lists[0]
    except ConversionError:
        pass
    return None


def parts_of(about: str, like: Sequence[Any]) -> Sequence[str]:
    """What each value of a fact tells. A shape may have its channels first."""
    if about != "shape":
        return [about]
    if len(like) == 3 and not isinstance(like[0], bytes) and like[0] in _COLORSPACES and like[2] > max(_COLORSPACES):
        return ["channels", *SIDES]
    return [*SIDES, "channels"][: max(2, len(like))]


def _values(about: str, kind: Kind, like: list[Any], picture: Picture) -> list[Value]:
    if about in (*SIDES, "channels", "shape"):
        numbers = [getattr(picture, part) for part in parts_of(about, like)]
        return [*numbers] if kind == "int64" else [fit(Word(str(number)), kind) for number in numbers]
    if kind != "bytes":
        return []
    text: bytes = like[0]
    if about in DIGESTS:
        import hashlib

        digest = hashlib.new(about, picture.data, usedforsecurity=False)
        if len(text) == digest.digest_size:
            return [digest.digest()]
        new = digest.hexdigest().encode()
    elif about == "colorspace":
        return [_COLORSPACES[picture.channels]]
    else:
        word = re.sub(rb"\A(image/|\.)", b"", text.lower())
        if _FORMAT_WORDS.get(word, word) == picture.format.encode():
            return [text]
        new = text[: len(text) - len(word)] + picture.format.encode()
    return [new.upper() if text.isupper() else new]
