"""Edits, `count` and `diff` on the three workloads, against a file copy and the scripts that people write today."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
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
    results = {name: _against_one_copy(dict(_measure(bench, bench.workload(name)))) for name in NAMES}
    rows = list(results[NAMES[0]])

    def table(title: str, note: str, cell: Callable[[Result], str]) -> Table:
        lines = [[row, *(cell(results[name][row]) for name in NAMES)] for row in rows]
        return Table(title, note, ["Work", *NAMES], [line for line in lines if any(line[1:])])

    copies = (results[name]["`count`"].copy.seconds for name in NAMES)
    yield table(
        "Against a file copy",
        f"Time ÷ that of `dd bs=4M conv=fsync` ({', '.join(f'{seconds:.2f}' for seconds in copies)} s), "
        "with the seconds and the peak memory of the largest process.",
        lambda result: _cell(result.own.seconds / result.copy.seconds, result.own),
    )
    yield table(
        "Against the TensorFlow script",
        "Times faster than the script, with the script's seconds and peak memory.",
        lambda result: _cell(result.script.seconds / result.own.seconds, result.script) if result.script else "",
    )
    bars = {}
    for name in NAMES:
        first = results[name][f"`{EDITS['set']}`"]
        timings = {"file copy": first.copy, "tfredit": first.own, "TensorFlow script": first.script}
        bars[name] = {tool: timing.seconds for tool, timing in timings.items() if timing}
        bars[name]["tfrecord package"] = results[name][PACKAGE].own.seconds
    bench.figures["speed.svg"] = bar_chart(f"Changing one label in {bench.size / 1e9:g} GB", bars)


def _against_one_copy(results: dict[str, Result]) -> dict[str, Result]:
    """A copy now and then takes several times as long, which would flatter the command that ran beside it."""
    copy = median([result.copy for result in results.values()])
    return {work: result._replace(copy=copy) for work, result in results.items()}


def _cell(ratio: float, timing: Timing) -> str:
    return f"**{ratio:.1f}** ({timing.seconds:.{1 if timing.seconds >= 10 else 2}f} s, {timing.megabytes:.0f} MB)"


def _measure(bench: Bench, source: Path) -> Iterator[tuple[str, Result]]:
    ours, theirs = bench.scratch / "ours", bench.scratch / "theirs"

    def beside_copies(command: Command, output: Path | None, runs: int, code: int = 0) -> tuple[Timing, Timing]:
        # In turns, so that both meet the disk in the same mood.
        pairs = [(bench.time(command, output, runs=1, code=code), bench.time_copy(source, 1)) for _ in range(runs)]
        return median([own for own, _ in pairs]), median([copy for _, copy in pairs])

    for name, edit in EDITS.items():
        runs = bench.peer_runs if name == "double" and "tiny" in source.name else bench.runs
        bench.time_copy(source, 1)  # Warms the cache, and the memory that the next copy gets.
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
