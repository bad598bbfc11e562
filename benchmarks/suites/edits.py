"""Edits, `count` and `diff` on the three workloads, against a file copy and the scripts that people write today."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.chart import bar_chart
from benchmarks.harness import Bench, Command, Table, Timing, median, peer, require_same, tfredit
from benchmarks.workloads import NAMES, TARGET_FILENAME

# By the name that the TensorFlow script knows each as.
EDITS = {
    "set": f"set label=33 --where filename={TARGET_FILENAME}",
    "relabel": "relabel label --offset 1",
    "rename": "rename x=z",
    "drop": "drop x",
    "filter": "filter --where label!=3",
    "double": "set x:='x * 2'",
}
FUNCTION = "`ops.Map` that adds 1 to the label"
PACKAGE = "the first edit with the `tfrecord` package"


class Result(NamedTuple):
    own: Timing
    copy: Timing
    script: Timing | None = None


def run(bench: Bench) -> Iterator[Table]:
    results = {name: dict(_measure(bench, bench.workload(name))) for name in NAMES}
    rows = list(results[NAMES[0]])

    def table(title: str, note: str, cell: object) -> Table:
        cells = [[row, *(cell(results[name][row]) for name in NAMES)] for row in rows]  # type: ignore[operator]
        return Table(title, note, ["Work", *NAMES], [line for line in cells if any(line[1:])])

    yield table(
        "Against a file copy",
        "Time ÷ that of `dd bs=4M conv=fsync`, with the seconds and the peak memory of the largest process.",
        lambda it: f"**{it.own.seconds / it.copy.seconds:.1f}** ({it.own.seconds:.2f} s, {it.own.megabytes:.0f} MB)",
    )
    yield table(
        "Against the TensorFlow script",
        "Times faster than the script, with the script's seconds and peak memory.",
        lambda it: (
            it.script
            and f"**{it.script.seconds / it.own.seconds:.1f}** ({it.script.seconds:.1f} s, {it.script.megabytes:.0f} MB)"
        ),
    )
    bars = {}
    for name in NAMES:
        first = results[name][f"`{EDITS['set']}`"]
        timings = {"file copy": first.copy, "tfredit": first.own, "TensorFlow script": first.script}
        bars[name] = {tool: timing.seconds for tool, timing in timings.items() if timing}
        bars[name]["tfrecord package"] = results[name][PACKAGE].own.seconds
    bench.figures["speed.svg"] = bar_chart(f"Changing one label in {bench.size / 1e9:g} GB", bars)


def _measure(bench: Bench, source: Path) -> Iterator[tuple[str, Result]]:
    ours, theirs = bench.scratch / "ours", bench.scratch / "theirs"

    def beside_copies(command: Command, output: Path | None, runs: int, code: int = 0) -> tuple[Timing, Timing]:
        # In turns, so that both meet the disk in the same mood.
        pairs = [(bench.time(command, output, runs=1, code=code), bench.time_copy(source, 1)) for _ in range(runs)]
        return median([own for own, _ in pairs]), median([copy for _, copy in pairs])

    for name, edit in EDITS.items():
        runs = bench.peer_runs if name == "double" and "tiny" in source.name else bench.runs
        own, copy = beside_copies(tfredit(*shlex.split(edit), source, "-o", ours), ours, runs)
        script = bench.time(peer("tensorflow_script", name, source, theirs), theirs, runs=bench.peer_runs)
        require_same(ours, theirs)
        yield f"`{edit}`", Result(own, copy, script)
        if name == "set":
            yield "`diff` after that edit", Result(*beside_copies(tfredit("diff", source, ours), None, runs, code=1))
            package = bench.time(peer("tfrecord_package", source, theirs), theirs, runs=bench.peer_runs)
            require_same(ours, theirs)
            last = PACKAGE, Result(package, copy)
        if name == "relabel":
            function = bench.time(peer("python_function", source, theirs), theirs, runs=bench.peer_runs)
            require_same(ours, theirs)
            before_last = FUNCTION, Result(function, copy, script)
    yield "`count`", Result(*beside_copies(tfredit("count", source), None, bench.runs))
    yield from (before_last, last)
    bench.clear()
