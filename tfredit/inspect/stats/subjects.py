"""What `stats` is about: features by name, and formulas."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tfredit.engine.scan import Picked
from tfredit.errors import Error, Fallback
from tfredit.expr import Formula
from tfredit.kernel.types import Role
from tfredit.records.names import Pattern, exactly

if TYPE_CHECKING:
    from tfredit.columns.lists import Lists

_PIECE = re.compile(r"""\{[^}]*\}|"(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)


def split_subjects(word: str) -> list[str]:
    """The parts of `a,{b,c},min(d, e)`."""
    parts, depth = [""], 0
    for piece in _PIECE.findall(word):
        depth += (piece in "([") - (piece in ")]")
        if piece == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()] or [""]


def parse_subject(text: str, known: Collection[str]) -> Pattern | Formula:
    """A name can hold any character, and `*` is a wildcard. So what fits one of the `known` features is a name."""
    pattern = Pattern(text)
    if any(pattern.match(name) is not None for name in known):
        return pattern
    try:
        formula = Formula(text)
    except Error:
        if "(" in text and not re.fullmatch(r"\{[^}]*\}", text):
            raise
        return pattern
    is_bare = formula.reads in ({pattern.text}, set()) and not formula.functions
    if is_bare or not (re.search(r"[(\[\s]", text) or formula.reads <= set(known)):
        return pattern
    formula.check_names(known)
    return formula


def names_read(formulas: Iterable[Formula]) -> list[Pattern]:
    return [exactly(name) for formula in formulas for name in sorted(formula.reads)]


def computed(formula: Formula, picked: Picked, as_keys: bool = False) -> list[Lists]:
    """A list for each picked record, in one `Lists` for each type that the results have.

    `as_keys`, integers past int64 are not rounded to floats.
    """
    import numpy as np

    from tfredit.columns.draft import ColumnDraft, Verdicts
    from tfredit.columns.sheet import Sheet

    def role(name: str) -> Role:
        return Role.VALUE if formula.reads_all or name in formula.reads else Role.ABSENT

    if not picked.batch.noncanonical:
        with suppress(Fallback, Error), np.errstate(all="ignore"):
            sheet = Sheet(picked.batch, picked.records, role)
            return [formula.values_in(ColumnDraft(sheet, sheet.alive, Verdicts(sheet)))]
    return _record_by_record(formula, picked._replace(features=role), as_keys)


def _record_by_record(formula: Formula, picked: Picked, as_keys: bool) -> list[Lists]:
    import numpy as np

    from tfredit.columns.lists import Lists, array_of

    results: list[list[Any]] = []
    for record, draft in zip(picked.records, picked.drafts(), strict=True):
        try:
            results.append(formula.values(draft) or [])
        except Error as error:
            raise picked.batch.chunk.locate(error, record) from None
    kinds = [_kind_of(values) if values else None for values in results]
    found = []
    for kind in sorted(filter(None, set(kinds))):
        own = [values if other == kind else [] for values, other in zip(results, kinds, strict=True)]
        flat = [value for values in own for value in values]
        try:
            is_exact = as_keys and kind == "float" and all(isinstance(value, int) for value in flat)
            values = np.array(flat, object) if is_exact else array_of(kind, flat)
        except Fallback:
            raise Error(f"a result is too large for a float, in `{formula.text}`") from None
        found.append(Lists(kind, values, np.array(list(map(len, own)), np.int64)))
    return found


def _kind_of(values: list[Any]) -> str:
    if isinstance(values[0], bytes):
        return "bytes"
    return "int64" if all(isinstance(value, int) and -(2**63) <= value < 2**63 for value in values) else "float"
