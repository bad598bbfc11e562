"""What a comparison found, as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfredit.changes.lines import change_lines, more_lines
from tfredit.errors import plural
from tfredit.records.lines import Line

if TYPE_CHECKING:
    from tfredit.compare.result import Diff, Difference

_MAX_LONE_FEATURES = 8
_MAX_TRANSITIONS = 12


def difference_lines(result: Diff) -> Iterator[Line]:
    for difference in result.differences:
        yield from _difference(difference)
    if more := result.changed + result.added + result.removed - len(result.differences):
        yield [(f"… and {more:,} more. --limit shows more of them.", "dim")]
    if not result.same:
        yield ""


def _difference(difference: Difference) -> Iterator[Line]:
    old, new, key = difference.old, difference.new, f" ({difference.key})" if difference.key else ""
    if old and new:
        yield [(f"{old} → {new}{key}", "bold")]
        yield from change_lines(difference.changes, difference.sequences)
        return
    colour = "red" if old else "green"
    yield [(f"{old or new}{key}", "bold"), (f": {difference.kind}", colour)]
    for name, (before, after) in list(difference.changes.items())[:_MAX_LONE_FEATURES]:
        yield [f"  {name}: ", (before if old else after, colour)]
    yield from more_lines("  ", len(difference.changes) - _MAX_LONE_FEATURES, "feature")


def count_lines(result: Diff) -> Iterator[Line]:
    types: dict[str, list[str]] = {}
    for change in result.schema:
        types.setdefault(change.feature, []).append(f"{change.old} → {change.new} in {change.records:,}")
    for name, records in result.features.items():
        note = f" ({', '.join(types[name])})" if name in types else ""
        yield [(name, "cyan"), f" differs in {plural(records, 'record')}{note}"]
        transitions = result.transitions.get(name, [])
        for each in transitions[:_MAX_TRANSITIONS]:
            count = f"{each.count:,}".rjust(len(f"{transitions[0].count:,}"))
            yield [f"  {count} × ", (each.old, "red"), " → ", (each.new, "green")]
        yield from more_lines("  ", len(transitions) - _MAX_TRANSITIONS, "pair")
    if result.same:
        yield f"No differences in {plural(result.unchanged, 'record')}."
    else:
        counts = f"{result.changed:,} changed, {result.added:,} added, {result.removed:,} removed"
        yield [(counts, "bold"), f", {result.unchanged:,} unchanged."]
