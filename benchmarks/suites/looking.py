"""`schema` and `stats`: their time, and that their memory does not grow with the input."""

from __future__ import annotations

import json
from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.harness import Bench, Table, tfredit

COMMANDS = ("schema", "stats")


def run(bench: Bench) -> Iterator[Table]:
    rows = []
    for name in workloads.NAMES:
        small, large = bench.workload(name, 0.1), bench.workload(name)
        counted = bench.time(tfredit("count", large))
        for command in COMMANDS:
            timings = [bench.time(tfredit(command, "--json", path), runs=bench.peer_runs) for path in (small, large)]
            if json.loads(timings[1].output)["records"] != int(counted.output):
                raise RuntimeError(f"{command} and count disagree on {large}")
            cells = [f"{timing.seconds:.1f} s, {timing.megabytes:.0f} MB" for timing in timings]
            rows.append([f"`{command}`", name, *cells, f"{timings[1].seconds / counted.seconds:.1f}×"])
    yield Table(
        "Looking",
        "Time and peak memory for every feature of every record, at a tenth of the size and at all of it. Each "
        "workload has a text and a float feature that differ in every record. `count` only checks the frames.",
        [
            "Command",
            "Workload",
            *(f"{bench.size * share / workloads.GB:g} GB" for share in (0.1, 1)),
            "Against `count`",
        ],
        rows,
    )
