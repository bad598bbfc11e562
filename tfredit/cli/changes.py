"""The lines about one changed record, in `diff` and in a dry run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from tfredit.cli.terminal import Line
from tfredit.errors import plural

if TYPE_CHECKING:
    from tfredit.changes.sequences import ItemChange, SequenceChange

_MAX_RUNS = 6
_USUAL_PREFIXES = ("", "steps/", "objects/", "image/object/")
_COLOURS = {"removed": "red", "added": "green"}


def change_lines(changes: Mapping[str, tuple[str, str]], sequences: Sequence[SequenceChange]) -> Iterator[Line]:
    told = {name for sequence in sequences for name in sequence.features}
    yield from _value_lines({name: values for name, values in changes.items() if name not in told}, "  ")
    for sequence in sequences:
        runs = _runs(sequence)[:_MAX_RUNS]
        for run in runs:
            yield [f"  {_subject(sequence, run)}, ", (run[0].kind, _COLOURS.get(run[0].kind, "yellow"))]
            yield from _value_lines(run[0].changes, "    ")
        if more := sequence.differing - sum(map(len, runs)):
            counts = f" ({sequence.old_count:,} → {sequence.new_count:,})" * (sequence.old_count != sequence.new_count)
            yield [(f"  … and {plural(more, f'more {sequence.noun}')}{counts}", "dim")]


def _value_lines(changes: Mapping[str, tuple[str, str]], indent: str) -> Iterator[Line]:
    for name, (old, new) in changes.items():
        yield [f"{indent}{name}: ", (old, "red"), " → ", (new, "green")]


def _runs(sequence: SequenceChange) -> list[list[ItemChange]]:
    """Neighbours to which the same happened."""
    runs: list[list[ItemChange]] = []
    for item in sequence.items:
        if runs and _continues(runs[-1][-1], item):
            runs[-1].append(item)
        else:
            runs.append([item])
    return runs


def _continues(last: ItemChange, item: ItemChange) -> bool:
    following = [None if number is None else number + 1 for number in (last.old, last.new)]
    return [item.old, item.new] == following and (last.label, last.changes) == (item.label, item.changes)


def _subject(sequence: SequenceChange, run: list[ItemChange]) -> str:
    first, last = run[0], run[-1]
    old, new = (" to ".join(map(str, dict.fromkeys(ends))) for ends in ((first.old, last.old), (first.new, last.new)))
    numbers = new if first.old is None else old if first.new in (None, first.old) else f"{old} (now {new})"
    owner = "" if sequence.prefix in _USUAL_PREFIXES else f" of {sequence.prefix.removesuffix('/')}"
    return f"{sequence.noun}{'s' * (len(run) > 1)} {numbers}{owner}" + (f", {first.label}" if first.label else "")
