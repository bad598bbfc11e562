"""What a bytes value holds."""

from __future__ import annotations

import re
from collections import Counter

from tfredit.kernel import wire
from tfredit.records.images import image_format

_CONTROL = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f\x7f]")
_NEVER_IN_PLAIN_TEXT = bytes({*range(32), 127} - set(b"\t\n\r"))


def as_text(data: bytes) -> str | None:
    """`data` as text, or None if it is binary. Raw numbers are often valid UTF-8, but full of control characters."""
    if b"\0" in data or 4 * len(_CONTROL.findall(data, 0, 1024)) > min(len(data), 1024):
        return None
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def content_of(data: bytes) -> str:
    """An image format such as "JPEG", or "tensor", "text" or "binary"."""
    return image_format(data) or ("tensor" if _is_tensor(data) else "binary" if as_text(data) is None else "text")


def count_contents(values: list[bytes]) -> Counter[str]:
    """How many of `values` are "empty", and how many of the others have each content."""
    empty = values.count(b"")
    if _are_plainly_text(values):
        return +Counter(text=len(values) - empty, empty=empty)
    return Counter(map(content_of, filter(None, values))) + Counter(empty=empty)


def _are_plainly_text(values: list[bytes]) -> bool:
    """A quick check of many values at once, which may miss text but is never wrong."""
    if values and b"\0" in values[0]:
        return False
    joined = b"\n".join(values)
    is_clean = len(joined.translate(None, _NEVER_IN_PLAIN_TEXT)) == len(joined)
    # These two signatures alone are printable.
    return is_clean and b"GIF8" not in joined and b"WEBP" not in joined and as_text(joined) is not None


def _is_tensor(data: bytes) -> bool:
    """Whether this is a TensorProto, as `tf.io.serialize_tensor` writes it: a dtype, a shape, then the values."""
    if data[:1] != b"\x08" or data[2:3] != b"\x12":
        return False
    try:
        return all(field.number <= 18 for field in wire.fields(data))
    except wire.Malformed:
        return False
