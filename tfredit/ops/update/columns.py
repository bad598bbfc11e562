"""Which columns of an `update` are keys, and which features the others set."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tfredit.errors import Error, require
from tfredit.expr import Formula
from tfredit.kernel.types import Place
from tfredit.ops.operation import Operation
from tfredit.ops.set.assignments import Assignment
from tfredit.ops.set.sequences import FlatSequence, is_for_each_step, put_steps, with_new_members
from tfredit.ops.set.targets import described
from tfredit.ops.syntax import split_edit
from tfredit.records.arrays.tensors import wide_numbers
from tfredit.records.content import as_text
from tfredit.records.draft import Draft
from tfredit.records.messages import Message
from tfredit.records.names import plain_name
from tfredit.records.values import Kind, Word, natural_kind

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Lists
    from tfredit.tables.table import Table

# "label", ["label", "split=new_split"] or {"split": "new_split"}: features, and the columns that hold them.
Columns: TypeAlias = str | Sequence[str] | Mapping[str, str]

PLACES = {f"{place.value}()": place for place in Place}
_PART = re.compile(r".+\[(-?\d{1,18}|[*:])\]", re.DOTALL)


class Key(NamedTuple):
    name: str
    column: int
    formula: Formula | None
    is_wide: bool = False  # No column's type holds a double or a uint64, so they are matched as an export writes them.

    def read(self, draft: Draft) -> tuple[Kind | None, list[Any]]:
        if self.is_wide:
            return "bytes", [str(each).encode() for value in draft.read(self.name)[1] for each in wide_numbers(value)]
        if self.formula is None:
            return draft.read(self.name)
        values = self.formula.values(draft)
        return (natural_kind(values[0]), values) if values else (None, [])

    def read_columns(self, records: ColumnDraft) -> Lists:
        require(not self.is_wide)
        return self.formula.values_in(records) if self.formula else records.read(self.name)


class Target:
    """A feature, or a part of one, and the column that it is set from."""

    def __init__(self, target: str, column: int) -> None:
        self.of_value, self.column = Assignment(target, 0), column
        self.of_list = None if self.of_value.is_partial else Assignment(target, [])
        self.name = self.of_value.name
        self.sequence: FlatSequence | None = None

    def described(self, operation: Operation) -> Target:
        """In a bound operation."""
        target, descriptions = copy.copy(self), with_new_members(operation.descriptions, [self.name])
        target.of_value = described(operation, self.of_value, self.name, descriptions)
        target.of_list = self.of_list and described(operation, self.of_list, self.name, descriptions)
        if is_for_each_step(target.of_value):
            target.sequence = FlatSequence(self.name, descriptions, operation.common_kinds)
        return target

    def put(self, draft: Draft, feature: Message, kind: Kind, value: object) -> None:
        """As in `set`, the values of one step go to each step."""
        description = self.of_value.onto(feature.bytes_list.value).description
        value = _as_typed(value) if description.is_packed and kind == "bytes" else value
        steps = self.sequence.count(draft) if self.sequence and self.name not in draft.lists else 0
        if isinstance(value, list):
            if self.of_list is None:
                raise Error(f"{self.of_value.target} takes one value, not a list", hint="Correct the cell.")
            if steps and 1 < len(value) == description.step_size:
                put_steps(self.of_list, feature, kind, [value] * steps)
            else:
                self.of_list.put(feature, kind, value)
            return
        try:
            if steps:
                put_steps(self.of_value, feature, kind, [[value]] * steps)
            else:
                self.of_value.put(feature, kind, [value])
        except Error as error:
            if self.of_list:
                error.hint = (
                    f"Write the cell as a list, in [ ], to leave just this value, "
                    f"or add --columns '{self.name}[*]' to set each of them."
                )
            raise


def _as_typed(cell: object) -> object:
    """For a packed array, text spells its numbers. Other bytes are an array themselves."""
    if isinstance(cell, list):
        return list(map(_as_typed, cell))
    if not isinstance(cell, bytes) or not (text := (as_text(cell) or "").strip()):
        return cell
    return [Word(each.strip()) for each in text[1:-1].split(",")] if text[0] + text[-1] == "[]" else Word(text)


def named_columns(columns: Columns, what: str) -> list[tuple[str, str]]:
    """(feature, column) for each of `columns`."""
    words: Any = columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    texts = [*words, *words.values()] if isinstance(words, Mapping) else (words := list(words))
    if not texts or not all(isinstance(text, str) and text for text in texts):
        raise Error(f"{what} takes names, not {columns!r:.60}", hint="Give a name, a list, or {feature: column}.")
    if isinstance(words, Mapping):
        return list(words.items())
    return [
        split_edit(word) if "=" in word and plain_name(word) == word else (word, _heading_for(word)) for word in words
    ]


def _heading_for(target: str) -> str:
    return plain_name(target.removesuffix("[*]").removesuffix("[:]"))


def find_key(name: str, heading: str, table: Table) -> Key:
    try:
        column = table.column(heading if heading in table.columns else heading.removesuffix("()"))
    except Error as error:
        error.hint = f"{error.hint} A key from a column of another name is written --key '{name}=COLUMN'."
        raise
    return Key(plain_name(name), column, Formula(name) if re.fullmatch(r"\w+\(.*\)", name) else None)


def target_for(heading: str, known: Iterable[str]) -> str:
    """What a column sets: the feature of its name, in any case, or a part such as `box[0]`."""
    from tfredit.tables.headers import fold

    alike = [heading] if heading in known else sorted(name for name in known if fold(name) == fold(heading))
    if len(alike) > 1:
        hint = f"Say which with --columns '{alike[0]}={heading}'."
        raise Error(f"the column {heading!r} could be {' or '.join(map(repr, alike))}", hint=hint)
    return heading if not alike and _PART.fullmatch(heading) else f"{{{alike[0] if alike else heading}}}"
