"""Records from arrays of one length: row N of each becomes a feature of record N."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tfredit.columns.cells import from_cells
from tfredit.convert.imports.npz import Array
from tfredit.convert.imports.request import Findings, Incoming, Request, chunk_of
from tfredit.errors import Error, did_you_mean
from tfredit.kernel.types import CONTEXT, Column
from tfredit.records.arrays.dtypes import DTYPES, LIST_DTYPES
from tfredit.records.descriptions import Description
from tfredit.records.frames.reader import Chunk
from tfredit.records.python.values import KIND_OF_DTYPE
from tfredit.records.values import (
    WHOLE_FLOATS,
    ConversionError,
    Kind,
    Word,
    changes_whole_part,
    fit,
    how_to_round,
    whole_part_error,
)
from tfredit.threads import threaded_map

_BYTES_AT_ONCE = 1024 * 1024
_ROWS_AT_ONCE = 4096


def import_arrays(arrays: Mapping[str, Array], request: Request, findings: Findings) -> Incoming:
    picked = {name: _pick(arrays, key) for name, key in (request.columns or {key: key for key in arrays}).items()}
    request.check_types(picked)
    lengths = {array.shape[0] for array in picked.values()}
    if len(lengths) > 1:
        raise Error(
            f"the arrays differ in length: {_listed(picked)}",
            hint="Pick those that belong together, as in --columns image=x_train,label=y_train.",
        )
    if not any(lengths):
        raise Error("there is no array with a row", hint="Save some with numpy.savez.")
    kinds = {name: request.type.get(name) or KIND_OF_DTYPE[array.dtype.kind] for name, array in picked.items()}
    findings.types.update(kinds)
    findings.dtypes.update((name, array.dtype.name) for name, array in picked.items() if _is_raw(array, kinds[name]))
    for name, array in picked.items():
        if description := _describe(array, kinds[name]):
            findings.features[name,] = description
    return Incoming(_chunks(picked, kinds, request), lengths.pop())


def _describe(array: Array, kind: Kind) -> Description | None:
    """The dtype and the shape of a row, which a flat list does not show, where TFDS can restore them."""
    dtype, shape = array.dtype.name, array.shape[1:]
    if dtype not in DTYPES or 0 in shape:
        return None
    if _is_raw(array, kind):
        return None if dtype == "uint32" else Description("array", "content", dtype, shape, "raw")
    if kind != DTYPES[dtype].kind or dtype == "float64":
        dtype = LIST_DTYPES[kind]
    return Description("array", "content", dtype, shape)


def _is_raw(array: Any, kind: Kind) -> bool:
    return kind == "bytes" and array.dtype.kind not in "SU" and len(array.shape) > 1


def _listed(arrays: Mapping[str, Array]) -> str:
    return f"{', '.join(f'{name} {array.shape}' for name, array in arrays.items()):.400}"


def _pick(arrays: Mapping[str, Array], key: str) -> Array:
    if key not in arrays:
        raise Error(f"there is no array {key!r}", hint=did_you_mean(key, arrays) or f"There are {_listed(arrays)}.")
    array, others = arrays[key], "or pick the others with --columns"
    if array.dtype.hasobject:
        raise Error(
            f"the array {key!r} holds Python objects, and unpickling them could run any code",
            hint=f"Save it as numbers or as text (.astype(str)), {others}.",
        )
    if array.dtype.kind not in KIND_OF_DTYPE:
        raise Error(f"a feature cannot hold {key!r}, which is {array.dtype}", hint=f"Convert it, {others}.")
    if not array.shape:
        raise Error(f"{key!r} is one value, not one for each record", hint=f"Repeat it for each, {others}.")
    return array


def _chunks(arrays: Mapping[str, Array], kinds: Mapping[str, Kind], request: Request) -> Iterator[Chunk]:
    rows = max(1, min(_ROWS_AT_ONCE, _BYTES_AT_ONCE // max(1, sum(array.row_bytes for array in arrays.values()))))

    def encoded(numbered: tuple[int, tuple[Any, ...]]) -> Chunk:
        first, named = numbered[0] * rows, list(zip(arrays, numbered[1], strict=True))
        for name, part in named:
            if kinds[name] == "float" and name not in request.type and part.itemsize > 4:
                _check_whole_parts(name, part, first)
        return chunk_of((_columns(name, kinds[name], part, first) for name, part in named), len(named[0][1]))

    parts = zip(*(array.read(rows) for array in arrays.values()), strict=True)
    return threaded_map(encoded, enumerate(parts), request.threads)


def _check_whole_parts(name: str, part: Any, first: int) -> None:
    large = abs(part) > WHOLE_FLOATS
    for row, number in zip(large.nonzero()[0].tolist(), part[large].tolist(), strict=True):
        if changes_whole_part(number):
            raise Error(f"{name}[{first + row}]: {whole_part_error(number).message}", hint=how_to_round(name))


def _columns(name: str, kind: Kind, part: Any, first: int) -> list[Column]:
    flat, is_numbers = part.reshape(len(part), part.size // len(part)), part.dtype.kind not in "SU"
    if _is_raw(part, kind):
        return from_cells(name, kind, [row.tobytes() for row in flat.astype(flat.dtype.newbyteorder("<"), copy=False)])
    converted = _convert(flat, kind) if is_numbers and kind != "bytes" and flat.size else None
    if converted is not None:
        rows, offsets = np.arange(len(flat), dtype=np.int32), np.arange(len(flat) + 1) * flat.shape[1]
        return [Column(CONTEXT, name, kind, rows.data, offsets.data, converted.ravel().data)]
    cells = []
    for number, row in enumerate(flat.astype(str) if is_numbers and kind == "bytes" else flat, first):
        try:
            cells.append([fit(_as_word(value) if kind != "bytes" else value, kind) for value in row.tolist()])
        except ConversionError as error:
            hint = error.hint or "Choose another type with --type."
            raise Error(f"{name}[{number}]: {error.message}", hint=hint) from None
    return from_cells(name, kind, cells)


def _convert(numbers: Any, kind: Kind) -> Any:
    """The numbers as `kind` stores them; None if one may not fit, which `fit` then decides and words."""
    with np.errstate(all="ignore"):
        converted = numbers.astype("<f4" if kind == "float" else "<i8")
        if kind == "float":
            fits = np.isinf(converted) == np.isinf(numbers)
        else:
            fits = (converted.astype(numbers.dtype) == numbers) & (converted == numbers) & (abs(converted) < 2**62)
    return converted if fits.all() else None


def _as_word(value: object) -> object:
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    return Word(text) if isinstance(text, str) else value
