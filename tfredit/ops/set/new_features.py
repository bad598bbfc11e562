"""The type that an operation gives a new feature, and the checks of that choice after the pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tfredit.errors import Error, Fallback, plural
from tfredit.ops.interfaces import Findings
from tfredit.ops.operation import Operation
from tfredit.records.census import common_kinds, kinds_by_name, names_in
from tfredit.records.draft import Draft
from tfredit.records.names import misspellings
from tfredit.records.values import Kind

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft


class Inferred(NamedTuple):
    """A note: a record did not show the feature's type, so this one was chosen."""

    name: str
    kind: Kind


class LeftAlone(NamedTuple):
    """A note: a formula lacked a feature."""

    target: str


def infer(operation: Operation, draft: Draft, name: str, of_values: Kind | None, notes: list[object]) -> Kind:
    """The type for a Feature that has none, with a note for `check_inferred`."""
    kind = draft.read(name)[0] or operation.common_kinds.get(name) or of_values
    if kind is None:
        raise Error(f"an empty list does not show the type of {name!r}", hint=f"Add --type {name}=TYPE.")
    notes.append(Inferred(name, kind))
    return kind


def kind_for(operation: Operation, records: ColumnDraft, name: str, of_values: Kind | None) -> Kind:
    """The one type that new values get in all these records, with the notes of `infer`."""
    if name in operation.types:
        return operation.types[name]
    kinds = {records.kind(name)} - {None}
    if len(untyped := records.only(~records.is_typed(name))):
        kinds.add(inferred := operation.common_kinds.get(name) or of_values)
        untyped.note(inferred and Inferred(name, inferred))
    if (kind := kinds.pop()) is None or kinds:
        raise Fallback
    return kind


def check_inferred(findings: Findings, prefix: str | None = None) -> Iterator[str]:
    """Refuse a chosen type that other records contradict, and a misspelled new name. Says what was left alone."""
    kinds = kinds_by_name(findings.after)
    inferred = sorted(note for note in findings.notes if isinstance(note, Inferred))
    for name, kind in inferred:
        for other, count in kinds.get(name, {}).items():
            if other != kind and kind in kinds[name]:  # Otherwise a later step has retyped it.
                are_both_new = (name, other) in inferred
                wanted = "float" if are_both_new and {kind, other} == {"int64", "float"} else other
                raise Error(
                    f"{name!r} was added as {kind}, but it is {other} in {plural(count, 'record')}",
                    hint=f"Choose its type with --type {name}={wanted}.",
                )
    check_new_names([name for name, _ in inferred], findings, prefix)
    for note, count in findings.notes.items():
        if isinstance(note, LeftAlone):
            yield f"{note.target} was left alone in {plural(count, 'record')}, where its formula lacks a feature"


def check_new_names(names: Iterable[str], findings: Findings, prefix: str | None = None) -> None:
    """Refuse a new feature that misspells one which stays. A list under `prefix` also goes by its endings."""
    kinds, kept = common_kinds(findings.after), names_in(findings.after)
    new = (set(names) & kept) - names_in(findings.before)
    known = {name: name for name in kept - new}
    for name in list(known) if prefix else ():
        if prefix and name.startswith(prefix):
            parts = name.removeprefix(prefix).split("/")
            known |= {prefix + "/".join(parts[start:]): name for start in range(1, len(parts))}
    for name, meant in sorted(misspellings(new, known).items()):
        raise Error(
            f"no record has a feature {name!r}, and it looks like a misspelling",
            hint=f"Did you mean {known[meant]!r}? To add it as a new feature, "
            f"give its type: --type {name}={kinds.get(name, 'TYPE')}.",
        )
