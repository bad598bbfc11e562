"""NumPy arrays, read a few rows at a time. Nothing in an .npz file is ever unpickled."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

from tfredit.errors import Error, import_extra
from tfredit.tables.sources import Source

_PIECE = 1 << 24


class Array(NamedTuple):
    shape: tuple[int, ...]
    dtype: Any
    read: Callable[[int], Iterator[Any]]  # so many rows at a time

    @property
    def row_bytes(self) -> int:
        return int(math.prod(self.shape[1:]) * self.dtype.itemsize)


def from_memory(arrays: Mapping[Any, Any]) -> dict[str, Array]:
    return {str(name): Array(array.shape, array.dtype, partial(_slices, array)) for name, array in arrays.items()}


def is_npz(source: Source) -> bool:
    """For a zip archive."""
    name_size = int.from_bytes(source.head[26:28], "little")
    return source.suffix == ".npz" or source.head[30 : 30 + name_size].endswith(b".npy")


def from_npz(source: Source) -> dict[str, Array]:
    arrays = {}
    with _archive(source) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    shape, _, dtype = _read_header(file)
                array = Array(shape, dtype, partial(_read_member, source, member))
                size = math.prod(shape) * dtype.itemsize
                if min(shape, default=0) < 0 or (size > archive.getinfo(member).file_size and not dtype.hasobject):
                    raise ValueError(f"{member} is too short for its shape")
                arrays[member.removesuffix(".npy")] = array
    return arrays


@contextmanager
def _archive(source: Source) -> Iterator[zipfile.ZipFile]:
    from tokenize import TokenError

    with source.binary() as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, SyntaxError, TokenError) as error:
            hint = "Copy it again, or save it again with numpy.savez."
            raise Error(f"the .npz file cannot be read: {error}", hint=hint, path=source.path) from None


def _read_header(file: IO[bytes]) -> Any:
    """The shape, whether the order is Fortran's, and the dtype."""
    npy = import_extra("numpy.lib.format", "tables")
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def _read_member(source: Source, member: str, rows: int) -> Iterator[Any]:
    numpy = import_extra("numpy", "tables")
    with _archive(source) as archive, archive.open(member) as file:
        shape, is_fortran, dtype = _read_header(file)

        def take(part: tuple[int, ...]) -> Any:
            size, data = math.prod(part) * dtype.itemsize, bytearray()
            while len(data) < size and (piece := file.read(min(_PIECE, size - len(data)))):
                data += piece
            return numpy.frombuffer(data, dtype).reshape(part) if size else numpy.empty(part, dtype)

        if is_fortran:  # Every row is spread over the whole array.
            yield from _slices(take(shape[::-1]).T, rows)
        else:
            yield from (take((min(rows, shape[0] - start), *shape[1:])) for start in range(0, shape[0], rows))


def _slices(array: Any, rows: int) -> Iterator[Any]:
    return (array[start : start + rows] for start in range(0, len(array), rows))
