"""Edits, `count` and `diff` on the three workloads, against a file copy and the scripts that people write today."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.chart import bar_chart
from benchmarks.harness import Bench, Table, Timing, median, peer, require_same, tfredit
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
    return f"**{ratio:.1f}** ({timing})"


def _measure(bench: Bench, source: Path) -> Iterator[tuple[str, Result]]:
    ours, theirs = bench.scratch / "ours", bench.scratch / "theirs"

    for name, edit in EDITS.items():
        own, copy = bench.time_beside_copies(tfredit(*shlex.split(edit), source, "-o", ours), ours, source)
        script = bench.time(peer("tensorflow_script", name, source, theirs), theirs, runs=bench.peer_runs)
        require_same(ours, theirs)
        yield f"`{edit}`", Result(own, copy, script)
        if name == "set":
            diff = bench.time_beside_copies(tfredit("diff", source, ours), None, source, code=1)
            yield "`diff` after that edit", Result(*diff)
            package = bench.time(peer("tfrecord_package", source, theirs), theirs, runs=bench.peer_runs)
            require_same(ours, theirs)
            last = PACKAGE, Result(package, copy)
        if name == "relabel":
            function = bench.time(peer("python_function", source, theirs), theirs, runs=bench.peer_runs)
            require_same(ours, theirs)
            before_last = FUNCTION, Result(function, copy, script)
    yield "`count`", Result(*bench.time_beside_copies(tfredit("count", source), None, source))
    yield from (before_last, last)
    bench.clear()
