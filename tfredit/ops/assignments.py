"""One `target = value` of a `set`: what it names, and how it changes one Feature."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

from tfredit.errors import Error, require
from tfredit.expr import Formula
from tfredit.expr.constants import is_number
from tfredit.records.draft import Draft
from tfredit.records.messages import (
    LIST_FIELDS,
    Message,
    exact_values_of,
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
        if not found or (found[2] is not None and not re.fullmatch(r"-?\d{1,18}|[*:]", found[2])):
            raise Error(f"cannot set {target!r}", hint="Write name, name[0] or name[*]; {name} takes any name.")
        self.target: str = found[0]
        self.name = plain_name(found[1])
        if found[1] == self.name and (self.name != self.name.strip() or "*" in self.name or self.name[-1] in "+!<>"):
            raise Error(
                f"{self.name!r} does not look like a feature's name",
                hint=f"A computed value is written x:='x + 1'. If this is the name, write {{{self.name}}}.",
            )
        self.part: int | str | None = found[2] if found[2] in (WHOLE, EACH, AS_LIST) else int(found[2])
        self.is_partial = self.part not in (WHOLE, AS_LIST)
        self.formula = value.formula if isinstance(value, Expr) else None
        self.constant: list[Any] = []
        self.loses_whole_part = False
        if self.formula is None:
            value = plain(value)
            self.constant = value if isinstance(value, list) else [value]
            common_kind(self.constant)  # refuses what no feature can hold
            if isinstance(value, list) and self.is_partial:
                raise Error(f"{self.target} takes one value, not a list", hint=f"Write {self.name}=[...].")
            self.loses_whole_part = any(changes_whole_part(_number(each)) for each in self.constant)
            self.part = AS_LIST if isinstance(value, list) else self.part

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

    def put(self, feature: Message, kind: Kind, values: list[Any]) -> None:
        """Change `feature`, which is to be of `kind`."""
        try:
            fitted = fit_all(values, kind)
        except ConversionError as error:
            error.message = f"cannot set {self.target}: {error.message}"
            error.hint = f"To change the feature's type, use `tfredit retype` or --type {self.name}=TYPE."
            if self.constant and self.name in repr(self.constant[0]):
                error.hint = f"A computed value is written with :=, as in {self.name}:='{self.name} + 1'."
            raise
        if self.is_partial:
            self._put_part(feature, kind, fitted)
        elif self.part is WHOLE and len(fitted) == 1 and (count := len(values_of(feature))) > 1:
            raise self._one_onto_several(count)
        else:
            store(feature, kind, fitted)
        if self.formula and self.formula.is_copy and has_nan(values):
            count = len(values_of(feature))
            positions = [self.part % count] if isinstance(self.part, int) else range(count)
            restore_nans(feature, zip(positions, cycle(values)))

    def put_columns(self, records: ColumnDraft, lists: Lists) -> None:
        """`put` for many records, whose lists fit their kind already."""
        name, is_copy = self.name, bool(self.formula and self.formula.is_copy)
        if not self.is_partial:
            if self.part is WHOLE and (old := records.read(name)).lengths is not None:
                require(not ((lists.sizes() == 1) & (old.lengths > 1)).any())
            records.write(name, lists, exact=is_copy)
            return
        old = records.read(name)
        require(old.kind == lists.kind and old.filled().all())
        if isinstance(self.part, int):
            require(lists.lengths is None and old.sizes().min() > max(self.part, ~self.part))
            values = old.values.copy()
            values[old.places(self.part)] = lists.values
            records.write(name, old.with_values(old.kind, values), exact=True)
        else:
            records.write(name, lists.stretched(old.sizes()), exact=True)

    def _put_part(self, feature: Message, kind: Kind, values: list[Value]) -> None:
        if kind_of(feature) not in (kind, None):
            raise Error(f"{self.target} cannot change the type of {self.name}", hint="Use `tfredit retype` first.")
        count = len(values_of(feature))
        positions = range(count) if self.part == EACH else [int(self.part or 0)]
        if self.part != EACH and not -count <= positions[0] < count:
            raise Error(
                f"cannot set {self.target}: here {self.name} has {count} values",
                hint=f"Leave such records out with --where 'len({self.name}) > {max(positions[0], ~positions[0])}'.",
            )
        if len(values) not in (1, len(positions)):
            raise Error(f"cannot set {self.target}: {len(values)} values were computed for {len(positions)} places")
        for at, position in enumerate(positions):
            getattr(feature, LIST_FIELDS[kind]).value[position] = values[at % len(values)]

    def _one_onto_several(self, count: int) -> Error:
        name = self.name
        if self.formula:
            each, only = f"{name}[*]:={self.formula.text}", f"{name}[:]:={self.formula.text}"
        else:
            value = f"{self.constant[0]!r:.40}"
            each, only = f"{name}[*]={value}", f"{name}=[{value}]"
        return Error(
            f"cannot set one value onto {name}, which has {count}",
            hint=f"Write '{each}' to set each of them, or '{only}' to leave just this one.",
        )


def _number(value: object) -> int | float:
    """The number that a constant is or spells; else 0."""
    if isinstance(value, Word) and is_number(value.text):
        return int(value.text) if value.text.lstrip("+-").isdigit() else float(value.text)
    return value if isinstance(value, int | float) else 0


class StepView:
    """A record for a formula to read: each feature list stands for its `step`, if one is given, and NaNs are exact."""

    def __init__(self, draft: Draft, step: int | None) -> None:
        self._draft, self._step = draft, step
        self.index, self.position, self.file = draft.index, draft.position, draft.file

    def __contains__(self, name: str) -> bool:
        return bool(self._steps(name)) if self._step is not None else name in self._draft

    def read(self, name: str) -> tuple[Kind | None, list[Any]]:
        steps = self._steps(name)
        kind = kind_of(steps[0]) if len(steps) == 1 else self._draft.read(name)[0] if steps else None
        return kind, [value for step in steps for value in exact_values_of(step)]

    def _steps(self, name: str) -> Sequence[Message]:
        if self._step is None or name not in self._draft.lists:
            return self._draft.steps(name)
        steps: Sequence[Message] = self._draft.lists[name].feature[self._step : self._step + 1]
        return steps
