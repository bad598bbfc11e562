"""One `target = value` of a `set`: what it names, and how it changes one Feature."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from tfredit.errors import Error, Fallback, plural, require
from tfredit.expr import Formula
from tfredit.expr.constants import is_number
from tfredit.expr.parser import INDEX, parse_index
from tfredit.records.descriptions import PLAIN, Description, Descriptions, Shape, flat_position
from tfredit.records.dtypes import DTYPES, integer_range
from tfredit.records.messages import (
    LIST_FIELDS,
    Message,
    has_nan,
    kind_of,
    restore_nans,
    store,
    values_of,
)
from tfredit.records.names import plain_name
from tfredit.records.python_values import plain
from tfredit.records.values import (
    ConversionError,
    Kind,
    Value,
    Word,
    changes_whole_part,
    common_kind,
    fit_all,
    to_float32,
)

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Lists

_TARGET = re.compile(r"(\{[^}]*\}|.+?)(?:\[([^][]*)\])?", re.DOTALL)

# What a target selects, other than one position.
WHOLE, EACH, AS_LIST = None, "*", ":"


class Expr:
    """A value that is computed for each record: `ops.Set({"label": ops.Expr("label + 1")})`."""

    def __init__(self, text: str | Formula) -> None:
        self.formula = text if isinstance(text, Formula) else Formula(text)


class Assignment:
    def __init__(self, target: object, value: object) -> None:
        found = _TARGET.fullmatch(target) if isinstance(target, str) else None
        if not found or (found[2] is not None and not re.fullmatch(rf"{INDEX}|[*:]", found[2])):
            raise Error(f"cannot set {target!r}", hint="Write name, name[0] or name[*]; {name} takes any name.")
        self.target: str = found[0]
        self.name = plain_name(found[1])
        if found[1] == self.name and (self.name != self.name.strip() or "*" in self.name or self.name[-1] in "+!<>"):
            raise Error(
                f"{self.name!r} does not look like a feature's name",
                hint=f"A computed value is written x:='x + 1'. If this is the name, write {{{self.name}}}.",
            )
        self.part = found[2] if found[2] in (WHOLE, EACH, AS_LIST) else parse_index(found[2])
        self.is_partial = self.part not in (WHOLE, AS_LIST)
        self.formula = value.formula if isinstance(value, Expr) else None
        self.constant: list[Any] = []
        self.loses_whole_part = False
        self.description = PLAIN
        if self.formula is None:
            value = plain(value)
            self.constant = value if isinstance(value, list) else [value]
            common_kind(self.constant)  # refuses what no feature can hold
            if isinstance(value, list) and self.is_partial:
                raise Error(f"{self.target} takes one value, not a list", hint=f"Write {self.name}=[...].")
            self.loses_whole_part = any(changes_whole_part(_number(each)) for each in self.constant)
            self.part = AS_LIST if isinstance(value, list) else self.part

    def described(self, description: Description | None, descriptions: Descriptions) -> Assignment:
        """For a target that holds this, and a formula whose features hold those."""
        described = copy.copy(self)
        described.description = description or PLAIN
        described.formula = self.formula and self.formula.described(descriptions)
        described.numbered(self.constant)  # refuses a name that is none
        return described

    @property
    def is_for_each_step(self) -> bool:
        """Of a TFDS sequence. A list of several whole steps replaces them all, as does anything for `name[:]`."""
        size, count = self.description.step_size, len(self.constant)
        if (
            self.part == AS_LIST
            and size
            and self.description.dtype
            and not count % size
            and (size == 1 or count != size)
        ):
            return False
        return bool(self.description.sequences) and not self.target.endswith("[:]")

    def numbered(self, values: list[Any]) -> list[Any]:
        """With the names of classes, and true and false, as their numbers."""
        if not self.description.value_names:
            return values
        words = map(_word, values)
        return [
            value if word is None else self.description.number_of(word, self.name)
            for value, word in zip(values, words, strict=True)
        ]

    def rounded(self, chosen: Kind | None) -> list[Any]:
        """For a float feature, a constant that `loses_whole_part`: that takes the user's choice of the type."""
        if chosen:
            return [float(number) if (number := _number(value)) else value for value in self.constant]
        value = next(value for value in self.constant if changes_whole_part(_number(value)))
        raise ConversionError(
            f"cannot set {self.target}: a float keeps about 7 digits, and would turn {value} into "
            f"{to_float32(float(_number(value))):.0f}",
            hint=f"Add --type {self.name}=float to round it. An int64 or bytes feature can hold every digit.",
        )

    def fitted(self, values: list[Any], kind: Kind) -> list[Value]:
        """As a list of `kind` stores them."""
        values = self.numbered(values)
        try:
            fitted = fit_all(values, kind)
            if self._has_narrow_dtype(kind):
                fitted = _in_dtype(fitted, str(self.description.dtype))
        except ConversionError as error:
            error.message = f"cannot set {self.target}: {error.message}"
            error.hint = f"To change the feature's type, use `tfredit retype` or --type {self.name}=TYPE."
            if self.constant and self.name in repr(self.constant[0]):
                error.hint = f"A computed value is written with :=, as in {self.name}:='{self.name} + 1'."
            raise
        return fitted

    def put(self, feature: Message, kind: Kind, values: list[Any], steps: int = 1) -> None:
        """Change `feature`, which is to be of `kind`. It has so many `steps`, which share `values` evenly."""
        if self.description.is_packed and kind == "bytes":
            store(feature, kind, self.repacked(values_of(feature), values))
            return
        fitted = self.fitted(values, kind)
        if self.is_partial:
            if kind_of(feature) not in (kind, None):
                hint = "Use `tfredit retype` first."
                raise Error(f"{self.target} cannot change the type of {self.name}", hint=hint)
            positions = self._place(getattr(feature, LIST_FIELDS[kind]).value, fitted, self.description.shape, steps)
        else:
            self._check_whole(len(values_of(feature)) // steps, len(fitted) // steps)
            store(feature, kind, fitted)
            positions = range(len(fitted))
        if self.formula and self.formula.is_copy and has_nan(values):
            restore_nans(feature, zip(positions, _stretched(values, len(positions)), strict=True))

    def put_steps(self, feature: Message, kind: Kind, by_step: Sequence[list[Any]]) -> None:
        """`put` for a feature of a TFDS sequence."""
        widths, size = set(map(len, by_step)), self.description.step_size
        is_whole_array = self.description.is_packed and any(
            isinstance(each, bytes) for row in by_step[:1] for each in row
        )
        if not by_step:
            store(feature, kind, [])
        elif size == 1 and isinstance(self.part, int):
            self.put(feature, kind, by_step[self.part % len(by_step)])
        elif not self.is_partial and self.description.dtype and size and widths != {size} and not is_whole_array:
            raise self._other_width(max(widths - {size}), size)
        elif self.description.is_packed and kind == "bytes":
            old = values_of(feature)
            old = old if len(old) == len(by_step) else [b""] * len(by_step)
            store(feature, kind, [self.repacked([value], new)[0] for value, new in zip(old, by_step, strict=True)])
        elif len(widths) > 1:
            raise Error(f"cannot set {self.target}: its steps would have different numbers of values")
        else:
            self.put(feature, kind, [value for values in by_step for value in values], len(by_step))

    def repacked(self, old: list[bytes], values: list[Any]) -> list[Value]:
        """The packed arrays that take the place of `old`. Bytes, such as a file's, are taken for arrays themselves."""
        from tfredit.records import elements

        description, old = self.description, [value for value in old if value]
        try:
            arrays = [elements.real_array(value, description) for value in old]
            dtype = arrays[0][0] if arrays else description.dtype
            if not self.is_partial and dtype != "string" and all(isinstance(value, bytes) for value in values):
                elements.read_elements(values, description)
                return values
            new = [_element(value, dtype) for value in self.numbered(values)] if self.constant else values
            if self.is_partial:
                shape, placed = arrays[0][1].shape if len(old) == 1 else None, new
                self._place(new := elements.read_elements(old, description)[1], placed, shape)
            else:
                self._check_whole(sum(array.size for _, array in arrays), len(new))
            sizes = [array.size for _, array in arrays] if len(old) > 1 else [len(new)]
            if sum(sizes) != len(new):
                raise ConversionError(f"{len(new):,} values do not fill its {len(old)} arrays")
            parts = (elements.as_array(new[start:end]) for start, end in pairwise(accumulate(sizes, initial=0)))
            return [elements.repack(value, part, description) for value, part in zip(old or [b""], parts, strict=True)]
        except ConversionError as error:
            error.message = f"cannot set {self.target}: {error.message}"
            error.hint = error.hint or "An array keeps its dtype and shape. `tfredit retype` casts or unpacks it."
            raise

    def put_columns(self, records: ColumnDraft, lists: Lists) -> None:
        """`put` for many records, whose lists fit their kind already, unless they are to be packed."""
        name, is_copy = self.name, bool(self.formula and self.formula.is_copy)
        old = records.read(name)
        if self.description.is_packed:
            packed = records.packed(name, self.description)
            records.write(name, packed.holding(self._placed_columns(packed.elements(), lists)))
            return
        if self._has_narrow_dtype(lists.kind) and len(lists.values):
            require(lists.kind == "int64")
            _in_dtype([int(lists.values.min()), int(lists.values.max())], str(self.description.dtype))
        require(not self.is_partial or old.kind == lists.kind)
        records.write(name, self._placed_columns(old, lists), exact=is_copy or self.is_partial)

    def _placed_columns(self, old: Lists, new: Lists) -> Lists:
        if not self.is_partial:
            require(self.part is not WHOLE or old.lengths is None or not ((new.sizes() == 1) & (old.lengths > 1)).any())
            return new
        require(old.filled().all())
        if self.part == EACH:
            return new.stretched(old.sizes())
        if not isinstance(self.part, int) or old.values.dtype.kind != new.values.dtype.kind:
            raise Fallback
        require(new.lengths is None and old.sizes().min() > max(self.part, ~self.part))
        values = old.values.astype(max(old.values.dtype, new.values.dtype))
        values[old.places(self.part)] = new.values
        return old.with_values(old.kind, values)

    def _place(self, old: Any, new: list[Any], shape: Shape | None, steps: int = 1) -> range:
        """Change a part of `old` in each step, and say where."""
        count, width = len(old), len(old) // steps
        if isinstance(self.part, int | tuple):
            if (position := flat_position(self.part, shape, width)) is None:
                raise self._past_the_end(width)
            positions = range(position, count, width)
        else:
            positions = range(count)
        if len(new) not in (steps, len(positions)):
            cause = f"{len(new) // steps} values were computed for {plural(len(positions) // steps, 'place')}"
            raise Error(f"cannot set {self.target}: {cause}")
        for position, value in zip(positions, _stretched(new, len(positions)), strict=True):
            old[position] = value
        return positions

    def _has_narrow_dtype(self, kind: Kind) -> bool:
        """Whether its elements cannot be all that a list of `kind` can."""
        dtype = self.description.dtype if self.description.form == "array" else None
        return dtype in DTYPES and DTYPES[dtype].kind == kind and dtype not in ("int64", "float32", "float64", "string")

    def _other_width(self, width: int, size: int) -> Error:
        if width == 1 and self.part is WHOLE:
            return self._one_onto_several(size)
        return Error(
            f"cannot set {self.target}: {plural(width, 'value')} for a step, which has {size}",
            hint=f"Give the values of one step. To replace the list of all steps, set '{self.name}[:]'.",
        )

    def _check_whole(self, old_count: int, new_count: int) -> None:
        if self.part is WHOLE and new_count == 1 and old_count > 1:
            raise self._one_onto_several(old_count)

    def _past_the_end(self, count: int) -> Error:
        is_per_step = self.description.sequences and self.description.step_size != 1
        cause = f"here {'a step of ' if is_per_step else ''}{self.name} has {plural(count, 'value')}"
        hint = None
        if isinstance(self.part, int) and not is_per_step:
            hint = f"Leave such records out with --where 'len({self.name}) > {max(self.part, ~self.part)}'."
        return Error(f"cannot set {self.target}: {cause}", hint=hint)

    def _one_onto_several(self, count: int) -> Error:
        name = self.name
        if self.formula:
            each, only = f"{name}[*]:={self.formula.text}", f"{name}[:]:={self.formula.text}"
        else:
            value = f"{self.constant[0]!r:.40}"
            each, only = f"{name}[*]={value}", f"{name}=[{value}]"
        return Error(
            f"cannot set one value onto {name}, which has {count}{' in each step' * bool(self.description.sequences)}",
            hint=f"Write '{each}' to set each of them"
            + ("." if self.description.shape else f", or '{only}' to leave just this one."),
        )


def _number(value: object) -> int | float:
    """The number that a constant is or spells; else 0."""
    if isinstance(value, Word) and is_number(value.text):
        return int(value.text) if value.text.lstrip("+-").isdigit() else float(value.text)
    return value if isinstance(value, int | float) else 0


def _word(value: object) -> str | None:
    """The text that a value is, unless it spells a number."""
    if isinstance(value, Word):
        return None if is_number(value.text) else value.text
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else None


def _element(constant: object, dtype: str | None) -> object:
    """For an array, whose dtype may hold more than any list does."""
    if not isinstance(constant, Word):
        return constant
    if dtype in ("string", "float32"):
        return constant.as_kind("bytes" if dtype == "string" else "float")
    return _number(constant) if is_number(constant.text) else constant.as_kind("float")


def _in_dtype(values: list[Any], dtype: str) -> list[Any]:
    if DTYPES[dtype].kind == "float":
        from tfredit.records.arrays import cast
        from tfredit.records.elements import as_array

        return list(cast(as_array(values), dtype).tolist())
    for value in (min(values), max(values)) if values else ():
        if value not in integer_range(dtype):
            raise ConversionError(f"{value} does not fit {dtype}")
    return values


def _stretched(values: list[Any], count: int) -> list[Any]:
    """Each value repeated, so that they are `count`."""
    return values if len(values) == count else [value for value in values for _ in range(count // len(values))]
