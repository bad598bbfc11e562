"""The lines about one changed record, in `diff` and in a dry run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from tfredit.errors import plural
from tfredit.records.lines import Line

if TYPE_CHECKING:
    from tfredit.changes.sequences import SequenceChange

_MAX_RUNS = 6
_COLOURS = {"removed": "red", "added": "green"}


def change_lines(changes: Mapping[str, tuple[str, str]], sequences: Sequence[SequenceChange]) -> Iterator[Line]:
    told = {name for sequence in sequences for name in sequence.features}
    yield from _value_lines({name: values for name, values in changes.items() if name not in told}, "  ")
    for sequence in sequences:
        runs = sequence.runs()[:_MAX_RUNS]
        for run in runs:
            yield [f"  {sequence.subject(run)}, ", (run[0].kind, _COLOURS.get(run[0].kind, "yellow"))]
            yield from _value_lines(run[0].changes, "    ")
        counts = f" ({sequence.old_count:,} → {sequence.new_count:,})" * (sequence.old_count != sequence.new_count)
        yield from more_lines("  ", sequence.differing - sum(map(len, runs)), sequence.noun, counts)


def more_lines(indent: str, count: int, noun: str, remark: str = "") -> Iterator[Line]:
    """For the end of a list that leaves out `count` items, if that is any."""
    if count > 0:
        yield [(f"{indent}… and {plural(count, f'more {noun}')}{remark}", "dim")]


def _value_lines(changes: Mapping[str, tuple[str, str]], indent: str) -> Iterator[Line]:
    for name, (old, new) in changes.items():
        yield [f"{indent}{name}: ", (old, "red"), " → ", (new, "green")]
