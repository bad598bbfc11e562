"""Deciding, after the whole pass, whether an edit may be committed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tfredit.changes.schema import census_after
from tfredit.engine.checks.near_misses import near_misses
from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
from tfredit.errors import Error, NotCommitted, did_you_mean, plural
from tfredit.expr.constants import with_spaces
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.ops.filter import Filter
from tfredit.ops.interfaces import Concludes, ExplainsNoMatch, Findings, RemovesNames, sought_by
from tfredit.ops.missing import RemovedForLack
from tfredit.ops.operation import Operation
from tfredit.ops.patch import leading_patch
from tfredit.ops.where import sought_in
from tfredit.records.census import Census, kinds_by_name, names_in
from tfredit.records.frames.reader import ShardReader
from tfredit.records.names import Pattern, exactly

_MAX_NAMES_SHOWN = 12
_MAX_SOUGHT = 40


class Guards(NamedTuple):
    expect: int | None = None
    allow_no_match: bool = False
    allow_empty: bool = False


def check(plan: Plan, tally: Tally, guards: Guards, readers: Sequence[ShardReader]) -> list[str]:
    """The warnings for an edit that may be committed. Otherwise raises the reason."""
    check_names(plan, tally, guards.allow_no_match)
    for (_, note), count in tally.notes.items():
        if isinstance(note, RemovedForLack):
            raise note.refusal(count)
    for number, operation in enumerate(plan.operations):
        matched = tally.by_operation[number, "matched"]
        if not matched and not _may_match_nothing(operation, guards):
            if not tally.totals["read"]:
                raise NotCommitted("the input has no records", hint="Check the input, or add --allow-no-match.")
            raise _no_match(plan, number, readers)
        _check_expected(operation.expect, matched, _label(plan, number))
    _check_expected(guards.expect, tally.totals["matched"], "")
    if tally.totals["deleted"] and tally.written <= tally.totals["protected"] and not guards.allow_empty:
        raise NotCommitted(
            f"the edit would remove every record, all {tally.totals['read'] - tally.written:,} of them",
            hint="Check the condition, or add --allow-empty.",
        )
    warnings = list(dict.fromkeys(_warnings(plan, tally, guards, readers)))
    if plan.spellings and not guards.allow_no_match and guards.expect != 0:
        unsearched = readers if tally.totals["searched"] < tally.totals["read"] else ()
        plan.spellings.check(tally.spellings, unsearched, {name for _, name, kind in tally.census if kind == "bytes"})
    return warnings


def check_names(plan: Plan, tally: Tally, allow_unknown: bool = False) -> None:
    """Refuse a feature that no record has, and a bare word that is also a feature's name."""
    known = names_in(tally.census) | set(tally.touched)
    plan.check_names(known)
    if allow_unknown or not tally.totals["read"]:
        return
    for condition in plan.where.conditions if plan.where else ():
        _require(map(exactly, sorted(condition.reads)), names_in(tally.census), "")
    there = known
    for number, operation in enumerate(plan.operations):
        if not operation.allow_no_match:
            _require(operation.required(), there, _label(plan, number), known)
        there = operation.names_after(there) if isinstance(operation, RemovesNames) else there
        there = there | {name for name in tally.touched if operation.writes(name)}


def _require(patterns: Iterable[Pattern], there: set[str], label: str, earlier: Collection[str] = ()) -> None:
    for pattern in patterns:
        if pattern.text not in there and all(pattern.match(name) is None for name in there):
            since = ", since an earlier step renames or drops it" if pattern.text in earlier else ""
            raise Error(f"{label}no record has a feature {pattern.text!r}{since}", hint=suggest_names(pattern, there))


def suggest_names(pattern: Pattern, known: set[str]) -> str:
    if spaced := with_spaces(pattern.text, known.__contains__):
        return f"Arithmetic needs spaces around its operators: {spaced}."
    names = sorted(known)
    more = f" and {len(names) - _MAX_NAMES_SHOWN:,} more" if len(names) > _MAX_NAMES_SHOWN else ""
    listed = f"The features are {', '.join(map(repr, names[:_MAX_NAMES_SHOWN]))}{more}."
    return did_you_mean(pattern.text, known) or (listed if names else "`tfredit schema` lists the features.")


def _label(plan: Plan, number: int) -> str:
    return f"step {number + 1} ({plan.operations[number].verb}): " if len(plan.operations) > 1 else ""


def _may_match_nothing(operation: Operation, guards: Guards) -> bool:
    asked_for_nothing = 0 in (operation.expect, guards.expect) or (guards.allow_empty and isinstance(operation, Filter))
    return operation.allow_no_match or guards.allow_no_match or asked_for_nothing


def _no_match(plan: Plan, number: int, readers: Sequence[ShardReader]) -> NotCommitted:
    operation = plan.operations[number]
    wheres = [where for where in (plan.where, operation.where) if where]
    needs = [f"matches {' and '.join(map(str, wheres))}"] if wheres else []
    needs += filter(None, [operation.why_no_match()] if isinstance(operation, ExplainsNoMatch) else [])
    sought = sought_in(plan.where) + sought_by(operation)
    similar = near_misses(sought, readers)
    allow = "allow_no_match: true" if len(plan.operations) > 1 else "--allow-no-match"
    hint = f"Did you mean {' or '.join(similar)}?" if similar else f"If that is fine, add {allow}."
    if any(b"*" in text for _, text in sought):
        hint = f"A * is a plain character after =; ~ searches with a regular expression. {hint}"
    return NotCommitted(f"{_label(plan, number)}no record {' and '.join(needs) or 'matches'}", hint=hint)


def _check_expected(expect: int | None, matched: int, label: str) -> None:
    if expect is not None and matched != expect:
        raise NotCommitted(
            f"{label}{plural(matched, 'record')} matched, but {expect:,} {'was' if expect == 1 else 'were'} expected",
            hint="See which with `tfredit head --where`.",
        )


def _warnings(plan: Plan, tally: Tally, guards: Guards, readers: Sequence[ShardReader]) -> Iterator[str]:
    after = census_after(tally.census, tally.schema_changes, tally.deleted_census)
    changed = {new for _, _, _, new, _ in tally.schema_changes if new is not None}
    notes: dict[int, Counter[Hashable]] = {}
    for (number, note), count in sorted(tally.notes.items(), key=repr):  # in one order on every path
        notes.setdefault(number, Counter())[note] = count
    for number, operation in enumerate(plan.operations):
        if not isinstance(operation, Concludes):
            continue
        findings = Findings(
            notes.get(number, Counter()),
            tally.census,
            after,
            changed,
            tally.by_operation[number, "deleted"],
            tally.marks.of(number),
            operation.allow_no_match or guards.allow_no_match,
            lambda sought: near_misses(sought, readers),
        )
        yield from operation.conclude(findings)
    if not leading_patch(plan.operations):  # A patch says exactly what it wants, and must be able to undo a repair.
        _check_sections(tally.census, after)
        yield from _check_types(tally, after)


def _check_sections(before: Census, after: Census) -> None:
    """A parser that asks for the feature list would take the plain feature for missing, and the other way round."""

    def in_both(census: Census) -> set[str]:
        places = {(section, name) for (section, name, _), count in census.items() if count > 0}
        return {name for section, name in places if section == CONTEXT and (LISTS, name) in places}

    old, new = in_both(before), in_both(after)
    if len(new) > len(old):  # One that was both may have been renamed.
        name = min(new - old)
        raise Error(
            f"{name} would be a feature list in some records, and a plain feature in others",
            hint=f"Add --where 'has({name})'. In Python, a list of lists makes a feature list.",
        )


def _check_types(tally: Tally, after: Census) -> Iterator[str]:
    """Refuse to leave a feature with several types, unless it had them already."""
    before = kinds_by_name(tally.census)
    sources: dict[str, set[str]] = {}
    for _, old, _, new, _ in tally.schema_changes:
        if new is not None:
            sources.setdefault(new, {new}).add(old or new)
    for name, kinds in sorted(kinds_by_name(after).items()):
        if name in sources and _is_mixed(kinds):
            counts = " and ".join(f"{kind} in {plural(count, 'record')}" for kind, count in sorted(kinds.items()))
            if not any(_is_mixed(before.get(source, ())) for source in sources[name]):
                hint = f"Give every record the same type first: `tfredit retype {name}=TYPE`, with no --where."
                if sources[name].isdisjoint(before):
                    hint = f"Choose its type with --type {name}={'TYPE' if 'bytes' in kinds else 'float'}."
                raise Error(f"{name} would be {counts}, and tf.io.parse_example reads only one type", hint=hint)
            yield f"{name} is still {counts}, which tf.io.parse_example cannot read. `tfredit retype` unites them."


def _is_mixed(kinds: Collection[str]) -> bool:
    return len(kinds) > 1 or "mixed" in kinds
