"""Which columns of an `update` are keys, and which features the others set."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tfredit.errors import Error, require
from tfredit.expr import Formula
from tfredit.kernel.types import Place
from tfredit.ops.syntax import split_edit
from tfredit.records.arrays.tensors import wide_numbers
from tfredit.records.draft import Draft
from tfredit.records.names import plain_name
from tfredit.records.values import Kind, natural_kind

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
