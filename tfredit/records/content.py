"""What a bytes value holds."""

from __future__ import annotations

import re

from tfredit.kernel import wire
from tfredit.records.images import image_format

_CONTROL = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f\x7f]")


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


def _is_tensor(data: bytes) -> bool:
    """Whether this is a TensorProto, as `tf.io.serialize_tensor` writes it: a dtype, a shape, then the values."""
    if data[:1] != b"\x08" or data[2:3] != b"\x12":
        return False
    try:
        return all(field.number <= 18 for field in wire.fields(data))
    except wire.Malformed:
        return False
