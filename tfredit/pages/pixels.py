"""Images that are stored as bare pixels, row by row: in a bytes value, or as a list of numbers."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tfredit.errors import Error, import_extra
from tfredit.records.descriptions import PLAIN, Description
from tfredit.records.values import ConversionError

if TYPE_CHECKING:
    from PIL.Image import Image

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_SMALLEST_SIDE = 8  # of an array that is taken for a picture, and not for a matrix
_NUMBER_FORMATS = {2: "H", 4: "fi", 8: "dq"}  # struct's codes, by size and in the order that they are tried


class Shape(NamedTuple):
    width: int
    height: int
    channels: int | None

    @classmethod
    def parse(cls, text: str) -> Shape:
        found = re.fullmatch(r"([1-9]\d{0,4})[x×]([1-9]\d{0,4})(?:[x×]([134]))?", str(text).lower())
        if not found:
            raise Error(f"{text!r} is not a shape", hint="Write WIDTHxHEIGHT, as in 28x28, or add 1, 3 or 4 channels.")
        return cls(int(found[1]), int(found[2]), int(found[3]) if found[3] else None)

    def image_of(self, values: Sequence[Any]) -> Image | None:
        """The image that a feature's values make; None if they are not of this shape."""
        for channels in [self.channels] if self.channels else _MODES:
            count = self.width * self.height * channels
            is_packed = bool(values) and isinstance(values[0], bytes)
            numbers = _unpacked(values[0], count, is_sure=bool(self.channels)) if is_packed else values
            if numbers is not None and len(numbers) == count:
                pillow = import_extra("PIL.Image", "images")
                image: Image = pillow.frombytes(_MODES[channels], (self.width, self.height), _to_bytes(numbers))
                return image
        return None

    def conversion_error(self) -> Error:
        return Error(
            f"no feature of these records has the size of {'x'.join(str(side) for side in self if side)} pixels",
            hint="`tfredit head` shows the sizes. JPEG and PNG images need no --shape.",
        )


def image_of_array(values: Sequence[Any], description: Description | None) -> Image | None:
    """The first array of a feature, if it has the shape of a picture: [height, width, channels], or grey bytes."""
    description = (description or PLAIN).holding(values[:1])
    if description.form != "array" or description.dtype == "string":
        return None
    from tfredit.records.arrays.codec import to_array

    try:
        array = to_array(values[: description.values_per_step], description._replace(sequences=()))
    except ConversionError:
        return None
    is_grey = array.ndim == 2 and (array.dtype.name == "uint8" or description.source == "user")
    sizes = (*array.shape, 1) if is_grey else array.shape
    if len(sizes) != 3 or sizes[2] not in _MODES or min(sizes[:2]) < _SMALLEST_SIDE or array.dtype.kind not in "biuf":
        return None
    pixels = [array.tobytes()] if array.dtype.name == "uint8" else array.ravel().tolist()
    return Shape(sizes[1], sizes[0], sizes[2]).image_of(pixels)


def _unpacked(data: bytes, count: int, is_sure: bool) -> Sequence[float] | None:
    """`data` as `count` numbers. Unless the channels are sure, only if those look like pixels: it may be RGBA."""
    if len(data) == count:
        return data
    for code in _NUMBER_FORMATS.get(len(data) // count, "") if len(data) % count == 0 else "":
        numbers = struct.unpack(f"<{count}{code}", data)
        if all(not number or 1e-30 < abs(number) < 2**16 or (is_sure and code in "iq") for number in numbers):
            return numbers
    return None


def _to_bytes(numbers: Sequence[float]) -> bytes:
    """Floats from 0 to 1 and numbers from 0 to 255 keep their brightness. Any other range is stretched."""
    if isinstance(numbers, bytes):
        return numbers
    finite = [number if math.isfinite(number) else 0.0 for number in numbers]
    low, high = min(finite), max(finite)
    if low >= 0 and high <= 255:
        low, high = 0, 1 if high <= 1 else 255
    scale = 255 / (high - low or 1)
    return bytes(round((number - low) * scale) for number in finite)
