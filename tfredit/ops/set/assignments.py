"""One `target = value` of a `set`: what it names, and how it changes one Feature."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfredit.errors import Error, Fallback, plural, require
from tfredit.expr import Formula
from tfredit.expr.constants import is_magnitude, is_number, spelled_number
from tfredit.expr.parser import INDEX, parse_index
from tfredit.records.arrays.dtypes import DTYPES, SHORT_FLOATS, integer_range
from tfredit.records.descriptions import PLAIN, Description, Descriptions, Shape, flat_position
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
from tfredit.records.python.values import plain
from tfredit.records.values import (
    WHOLE_FLOATS,
    ConversionError,
    Kind,
    Value,
    Word,
    as_list,
    changes_whole_part,
    check_whole_part,
    common_kind,
    fit,
    fit_all,
    how_to_round,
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
        self._makes_list = bool(self.formula and self.formula.makes_list)
        self.constant: list[Any] = []
        self.may_round = False  # whether a float may change the whole part of a value
        self.description, self.is_typed = PLAIN, False
        if self.formula is None:
            value = plain(value)
            self.constant = as_list(value)
            common_kind(self.constant)  # refuses what no feature can hold
            if isinstance(value, list) and self.is_partial:
                raise Error(f"{self.target} takes one value, not a list", hint=f"Write {self.name}=[...].")
            self.part = AS_LIST if isinstance(value, list) else self.part

    def described(
        self,
        description: Description | None,
        chosen: Kind | None,
        descriptions: Descriptions,
        kinds: Mapping[str, Kind],
    ) -> Assignment:
        """For a target that holds this or has a `chosen` type, and a formula whose features hold those."""
        described = copy.copy(self)
        described.description, described.is_typed = description or PLAIN, chosen is not None
        described.formula = self.formula and self.formula.described(descriptions, kinds)
        described.may_round = chosen == "float" or bool(described.formula and described.formula.is_approximate)
        described.numbered(self.constant)  # refuses a name that is none
        if chosen == "float":
            described.constant = list(map(_rounded, self.constant))
        return described

    def onto(self, old: Sequence[Any]) -> Assignment:
        """For a feature with these values. One whose type the user has chosen is replaced, whatever it holds."""
        if self.is_typed or (description := self.description.holding(old)) is self.description:
            return self
        onto = copy.copy(self)
        onto.description = description
        return onto

    def numbered(self, values: list[Any]) -> list[Any]:
        """With the names of classes, and true and false, as their numbers."""
        if not self.description.value_names:
            return values
        words = map(_word, values)
        return [
            value if word is None else self.description.number_of(word, self.name)
            for value, word in zip(values, words, strict=True)
        ]

    def check_whole_parts(self, values: list[Any], hint: str) -> None:
        """For values that go into floats. A computed integer is left to `fit`, which never rounds one."""
        if self.may_round:
            return
        exact = (value for value in values if not (isinstance(value, Word) and is_magnitude(value.text)))
        numbers = values if self.formula else [spelled_number(value) or 0 for value in exact]
        for number in numbers:
            if (type(number) is float or not self.formula) and abs(number) > WHOLE_FLOATS:
                check_whole_part(number, hint)

    def check_whole_columns(self, lists: Lists) -> None:
        from tfredit.columns.lists import changing_whole_parts

        require(self.may_round or lists.kind in ("int64", "bytes") or not len(changing_whole_parts(lists.values)))

    def fitted(self, values: list[Any], kind: Kind) -> list[Value]:
        """As a list of `kind` stores them."""
        values = self.numbered(values)
        try:
            if kind == "float":
                self.check_whole_parts(values, how_to_round(self.name))
                if self.may_round and self.formula:
                    values = [_rounded(value) if type(value) is int else value for value in values]
            dtype = str(self.description.dtype) if self._has_narrow_dtype(kind) else None
            if dtype == "uint64":
                return _as_signed([spelled_number(value) or value for value in values])
            fitted = fit_all(values, kind)
            return _in_dtype(fitted, dtype) if dtype else fitted
        except ConversionError as error:
            error.prefixed(f"cannot set {self.target}")
            if error.hint:
                raise
            would_fit = self._has_narrow_dtype(kind) or common_kind(values) != kind
            other = common_kind(values) if would_fit else "bytes"
            error.hint = f"To change the feature's type, use `tfredit retype` or --type {self.name}={other}."
            if self.description.source == "schema":
                error.hint = None
            if self.constant and self.name in repr(self.constant[0]):
                error.hint = f"A computed value is written as in {self.name}:='{self.name} + 1'."
            raise

    def put(self, feature: Message, kind: Kind, values: list[Any], steps: int = 1) -> None:
        """Change `feature`, which is to be of `kind`. It has so many `steps`, which share `values` evenly."""
        if kind == "bytes" and (onto := self.onto(feature.bytes_list.value)).description.is_packed:
            from tfredit.ops.set.repacking import repacked

            store(feature, kind, repacked(onto, values_of(feature), values))
            return
        fitted = self.fitted(values, kind)
        if self.is_partial:
            if kind_of(feature) not in (kind, None):
                hint = "Use `tfredit retype` first."
                raise Error(f"{self.target} cannot change the type of {self.name}", hint=hint)
            positions = self.place(getattr(feature, LIST_FIELDS[kind]).value, fitted, self.description.shape, steps)
        else:
            self.check_whole(len(values_of(feature)) // steps, len(fitted) // steps)
            store(feature, kind, fitted)
            positions = range(len(fitted))
        if self.formula and self.formula.is_copy and has_nan(values):
            restore_nans(feature, zip(positions, _stretched(values, len(positions)), strict=True))

    def put_columns(self, records: ColumnDraft, lists: Lists) -> None:
        """`put` for many records, whose lists fit their kind already, unless they are to be packed."""
        name, is_copy = self.name, bool(self.formula and self.formula.is_copy)
        old = records.read(name)
        require(old.kind != "bytes" or self.onto(old.values.tolist()) is self)
        if self.description.is_packed:
            packed = records.packed(name, self.description)
            if packed.dtype in SHORT_FLOATS:
                self.check_whole_columns(lists)
            records.write(name, packed.holding(self._placed_columns(packed.elements(), lists)))
            return
        if self._has_narrow_dtype(lists.kind) and len(lists.values):
            require(lists.kind == "int64")
            _in_dtype([int(lists.values.min()), int(lists.values.max())], str(self.description.dtype))
        require(not self.is_partial or old.kind == lists.kind)
        records.write(name, self._placed_columns(old, lists), exact=is_copy or self.is_partial)

    def _placed_columns(self, old: Lists, new: Lists) -> Lists:
        if not self.is_partial:
            require(
                self.part is not WHOLE
                or self._makes_list
                or old.lengths is None
                or not ((new.sizes() == 1) & (old.lengths > 1)).any()
            )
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

    def place(self, old: Any, new: list[Any], shape: Shape | None, steps: int = 1) -> range:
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
        return (dtype := self.description.narrow_dtype) is not None and DTYPES[dtype].kind == kind

    def check_whole(self, old_count: int, new_count: int) -> None:
        """One value for several could mean each of them, or a list of one."""
        if self.part is WHOLE and not self._makes_list and new_count == 1 and old_count > 1:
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


def _rounded(constant: object) -> object:
    number = spelled_number(constant) or 0
    return float(number) if changes_whole_part(number) else constant


def _word(value: object) -> str | None:
    """The text that a value is, unless it spells a number."""
    if isinstance(value, Word):
        return None if is_number(value.text) else value.text
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else None


def _in_dtype(values: list[Any], dtype: str) -> list[Any]:
    if DTYPES[dtype].kind == "float":
        from tfredit.records.arrays.codec import cast
        from tfredit.records.arrays.elements import as_array

        return list(cast(as_array(values), dtype).tolist())
    for value in (min(values), max(values)) if values else ():
        if value not in integer_range(dtype):
            raise ConversionError(f"{value} does not fit {dtype}")
    return values


def _as_signed(values: list[Any]) -> list[Value]:
    """A list holds a uint64 by its bits."""
    whole = [value if isinstance(value, int) else fit(value, "int64") for value in values]
    return [value - (value >> 63 << 64) for value in _in_dtype(whole, "uint64")]


def _stretched(values: list[Any], count: int) -> list[Any]:
    """Each value repeated, so that they are `count`."""
    return values if len(values) == count else [value for value in values for _ in range(count // len(values))]
