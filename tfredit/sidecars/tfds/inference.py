"""The features with which TFDS can load some plain Examples, found by looking at all of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.errors import Error
from tfredit.kernel.types import CONTEXT, Column
from tfredit.records.arrays.dtypes import LIST_DTYPES
from tfredit.records.content import count_contents
from tfredit.records.descriptions import Description, Descriptions, Shape
from tfredit.records.images import image_format, open_image
from tfredit.records.items.steps import FLAGS, IS_FIRST, RLDS_PREFIX
from tfredit.sidecars.tfds.metadata import Leaves, spell
from tfredit.threads import threaded_map

_CHANNELS = {"1": 1, "L": 1, "I": 1, "I;16": 1, "LA": 4, "RGBA": 4}  # by Pillow's mode; the others have 3
_IS_FIRST = RLDS_PREFIX + IS_FIRST
_PNG_BIT_DEPTH = 24  # its offset


@dataclass
class _Seen:
    kind: str | None = None
    records: int = 0
    lengths: set[int] = field(default_factory=set)  # the least and the greatest of each batch
    contents: set[str] = field(default_factory=set)
    image: Description | None = None
    damage: Error | None = None

    @property
    def is_images(self) -> bool:
        """Of the formats for which TFDS's `Image` gives one picture in every version of TensorFlow."""
        return bool(self.contents) and self.contents <= {"JPEG", "PNG"} and self.lengths == {1}


class Inference:
    """`add` every batch, then ask for the `leaves`. Features that are `declared` stay, or get a wider shape."""

    def __init__(self, declared: Descriptions, threads: int) -> None:
        self._declared, self._threads = declared, threads
        self._seen: dict[str, _Seen] = {}
        self._are_episodes = False
        self.records = 0
        self.warnings: list[str] = []

    def add(self, batch: Batch) -> None:
        try:
            disputed = batch.disputed()
        except Error as error:
            error.hint = "TFDS reads only Examples. Leave out --tfds, or this file."
            raise
        for name, reason in disputed.items():
            hint = "`tfredit verify` lists such records."
            raise Error(f"TFDS would misread {name!r}: {reason}", hint=hint, path=batch.chunk.path)
        columns = list(batch.columns())
        flags = next((each for each in columns if each.name == _IS_FIRST and each.kind == "int64"), None)
        self._are_episodes |= not (self._declared or self.records or flags is None)
        steps = np.zeros(len(batch), int)
        if flags is not None:
            steps[np.asarray(flags.rows)] = np.diff(flags.offsets)
        for column in columns:
            try:
                self._add(column, batch, steps if self._is_in_steps(column.name) else None)
            except Error as error:
                raise batch.chunk.locate(error, column.rows[0] if column.section == CONTEXT else 0) from None
        self.records += len(batch)

    def leaves(self) -> Leaves:
        if not self._seen:
            raise Error("the records have no features, and TFDS needs at least one", hint="Check the input.")
        if not self._declared:
            return dict(map(self._leaf, self._seen))
        return dict(self._widened())

    def _is_in_steps(self, name: str) -> bool:
        return self._are_episodes and name.startswith(RLDS_PREFIX)

    def _leaf(self, name: str) -> tuple[tuple[str, ...], Description]:
        """RLDS nests its features, and counts its steps by their flags."""
        seen, keys = self._seen[name], name.split("/") if self._are_episodes else [name]
        depth = next(depth for depth in range(1, len(keys) + 1) if "/".join(keys[:depth]) in self._seen)
        description = self._describe(name, seen)
        if self._is_in_steps(name):
            if len(seen.lengths) != 1 or 0 in seen.lengths or seen.records < self.records or depth == 1:
                raise Error(
                    f"{name!r} does not have equally many values in every step",
                    hint="Drop it, or give the steps as dicts to `tfredit.import_(episodes, folder, tfds=NAME)`.",
                )
            is_flag = seen.kind == "int64" and name.removeprefix(RLDS_PREFIX) in FLAGS
            description = description._replace(dtype="bool" if is_flag else description.dtype, sequences=(keys[0],))
        return (*keys[: depth - 1], "/".join(keys[depth - 1 :])), description

    def _add(self, column: Column, batch: Batch, steps: NDArray[Any] | None) -> None:
        """With the `steps` of each record, lengths are those of one step."""
        name = column.name
        if column.section != CONTEXT:
            raise Error(
                f"{name!r} is a feature list, and TFDS reads only Examples",
                hint="Drop it, or give the steps as a list of dicts to `tfredit.import_(episodes, folder, tfds=NAME)`.",
            )
        if self._declared and name not in self._declared:
            raise Error(f"the dataset has no feature {name!r}", hint="Drop or rename it, or add it to the dataset.")
        seen = self._seen.setdefault(name, _Seen())
        if column.kind and seen.kind not in (None, column.kind):
            wider = "bytes" if "bytes" in (seen.kind, column.kind) else "float"
            raise Error(
                f"{name!r} is {column.kind} here and {seen.kind} in other records, and TFDS needs one type",
                hint=f"Run `tfredit retype {name}={wider}` first.",
            )
        lengths = np.diff(column.offsets) if column.kind else np.zeros(1, int)
        seen.kind, seen.records = seen.kind or column.kind, seen.records + len(column.rows)
        rows = np.asarray(column.rows)
        if steps is not None:
            counts = steps[rows]
            widths = lengths // np.maximum(counts, 1)
            lengths = np.where(widths * counts == lengths, widths, 0)[(counts > 0) | (lengths > 0)]
            rows = rows.repeat(counts)
        seen.lengths |= {int(lengths.min()), int(lengths.max())} if len(lengths) else set()
        if column.bounds is not None and (not self._declared or is_inferable(self._declared[name])):
            values = kernel.split(column.values, column.bounds)
            seen.contents.update(+count_contents(values))
            if seen.is_images and not seen.damage:
                self._add_images(seen, rows.tolist(), values, column.name, batch)

    def _add_images(self, seen: _Seen, rows: list[int], values: list[bytes], name: str, batch: Batch) -> None:
        found = threaded_map(describe_image, values, self._threads)
        for row in rows:
            try:
                image = next(found)
            except Error as error:
                error.prefixed(f"TFDS could not load {name!r}")
                seen.damage = batch.chunk.locate(error, row)
                return
            seen.image = common_image(seen.image or image, image)

    def _describe(self, name: str, seen: _Seen) -> Description:
        lengths = seen.lengths if seen.records == self.records else {0}
        if lengths == {1} and seen.is_images:
            if seen.damage:
                raise seen.damage
            return cast(Description, seen.image)
        if lengths == {1} and seen.kind == "bytes" and seen.contents <= {"text", "empty"}:
            return Description("text", "content", "string", ())
        if not self._declared and seen.contents & {"JPEG", "PNG"}:
            self.warnings.append(f"TFDS will not decode {name!r}, since not every record has one JPEG or PNG there")
        elif not self._declared and seen.records < self.records and seen.lengths == {1}:
            self.warnings.append(f"some records lack {name!r}, so TFDS will give it as a list, which may be empty")
        shape = () if lengths == {1} else (max(lengths) or None,) if len(lengths) == 1 else (None,)
        return Description("array", "content", LIST_DTYPES[seen.kind or "bytes"], shape)

    def _widened(self) -> Iterator[tuple[tuple[str], Description]]:
        for name, old in self._declared.items():
            if not is_inferable(old):
                continue
            seen = self._seen.get(name)
            if not seen or not seen.kind:
                if old.shape != (None,):
                    raise Error(
                        f"the new records lack {name!r}, which the dataset has",
                        hint="Give them a value for it, with `tfredit set` or a column, or drop it from the dataset.",
                    )
                continue
            new = self._describe(name, seen)
            if old.form == new.form == "image":
                yield (name,), common_image(old, new)
            elif old.form == "image" or old.dtype != LIST_DTYPES[seen.kind or "bytes"]:
                hint = "Make them equal with `tfredit retype`, or with --type in an import."
                raise Error(f"{name!r} is {spell(old)} in the dataset, but {spell(new)} in the new records", hint=hint)
            elif old.shape != (() if new.form == "image" else new.shape):
                yield (name,), old._replace(form="array", shape=(None,))


def is_inferable(description: Description) -> bool:
    """Whether plain Examples could have given it. Only such a feature is widened for new records."""
    if description.sequences or description.is_packed:
        return False
    if description.form == "image":
        return description.dtype != "float32"
    is_list = description.dtype in LIST_DTYPES.values() and len(description.shape or ()) < 2
    return description.form in ("array", "text") and is_list


def describe_image(data: bytes) -> Description:
    """It is decoded, since one damaged image ends TFDS's whole epoch."""
    image = open_image(data)
    is_deep = image_format(data) == "PNG" and data[_PNG_BIT_DEPTH] == 16
    channels = 4 if image.mode == "P" and "transparency" in image.info else _CHANNELS.get(image.mode, 3)
    return Description("image", "content", "uint16" if is_deep else "uint8", (image.height, image.width, channels))


def common_image(one: Description, other: Description) -> Description:
    """TFDS converts each image to the dtype and the channels that are declared, and any can be had as RGB."""
    *sizes, channels = common_shape(one.shape or (), other.shape or ())
    return one._replace(shape=(*sizes, channels or (one.shape and one.shape[-1] and 3) or None))


def common_shape(one: Shape, other: Shape) -> Shape:
    return tuple(size if size == each else None for size, each in zip(one, other, strict=True))
