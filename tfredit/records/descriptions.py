"""What a feature's values stand for, which a record does not say."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

Shape: TypeAlias = tuple[int | None, ...]


class Description(NamedTuple):
    """In a sequence, `dtype` and `shape` are those of one step."""

    form: Literal["array", "image", "mask", "class", "text", "box", "audio", "unknown"]
    source: Literal["user", "tfds", "content"]
    dtype: str | None = None
    shape: Shape | None = None
    storage: Literal["list", "raw", "zlib", "tensor"] = "list"
    class_names: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()  # the names of those that it lies in, the outermost first
    tfds_class: str | None = None


Descriptions: TypeAlias = Mapping[str, Description]
