"""Gzip, the time to start, and what ten times the data does to time and memory."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator

from benchmarks.harness import ROOT, Bench, Table, peer, prepare, require_same, tfredit
from benchmarks.workloads import NAMES, repeated

RELABEL = ("relabel", "label", "--offset", "1")


def run(bench: Bench) -> Iterator[Table]:
    yield Table("Gzip and start-up", "Each against its peer.", ["Work", "tfredit", "Peer", "Ratio"], list(_rows(bench)))
    yield Table(
        "Ten times the size",
        f"`{' '.join(RELABEL)}` on a workload, and on ten copies of it in one file. "
        "Each is beside a copy of that file.",
        ["Workload", "Time", "Time at 10×", "Copy", "Copy at 10×", "Memory", "Memory at 10×"],
        [_scaled(bench, name) for name in NAMES],
    )
    yield Table(
        "Other commands at ten times the size",
        "Time and peak memory on the images, and on ten copies of them. `diff` compares the input with its shuffle.",
        ["Command", f"{bench.size / 1e9:g} GB", f"{bench.size / 1e8:g} GB"],
        _others(bench),
    )


def _rows(bench: Bench) -> Iterator[list[str]]:
    packed, ours, theirs = (bench.scratch / name for name in ("tabular.gz", "ours.gz", "theirs.gz"))
    prepare("keep", "*", bench.workload("tabular"), "-o", packed, "--compression", "gzip", "--level", 6)
    own = bench.time(tfredit(*RELABEL, packed, "-o", ours), ours, runs=bench.peer_runs).seconds
    script = bench.time(
        peer("tensorflow_script", "relabel", packed, theirs, "GZIP"), theirs, runs=bench.peer_runs
    ).seconds
    require_same(ours, theirs)
    yield [
        "`relabel`, tabular, gzip in and out",
        f"{own:.1f} s",
        f"the script: {script:.1f} s",
        f"{script / own:.1f}× faster",
    ]
    own, script = (path.stat().st_size / 1e6 for path in (ours, theirs))
    yield ["Its output", f"{own:.0f} MB", f"the script: {script:.0f} MB", f"{own / script - 1:+.0%}"]

    plain = bench.scratch / "small"
    small = tfredit("set", "label=3", "--where", "filename=x.jpg", ROOT / "fixtures" / "a.tfrecord", "-o", plain)
    own, script = bench.time(small, plain).seconds, bench.time([sys.executable, "-c", "import tensorflow"]).seconds
    yield [
        "One record of a small file",
        f"{own:.2f} s",
        f"`import tensorflow`: {script:.2f} s",
        f"{own / script:.3f} of it",
    ]


def _scaled(bench: Bench, name: str) -> list[str]:
    bench.clear()
    output = bench.scratch / "output"
    own, copies = [], []
    for source in (bench.workload(name), repeated(bench.workload(name), 10, bench.scratch / "large")):
        runs = bench.peer_runs if own else bench.runs
        bench.time_copy(source, 1, output)  # so that neither timing is the first to touch this much memory
        own.append(bench.time(tfredit(*RELABEL, source, "-o", output), output, runs=runs))
        copies.append(bench.time_copy(source, runs, output))
    return [name, *(f"{each.seconds:.1f} s" for each in own + copies), *(f"{each.megabytes:.0f} MB" for each in own)]


def _others(bench: Bench) -> list[list[str]]:
    bench.clear()
    output, cells = bench.scratch / "output", defaultdict(list)
    for source in (bench.workload("images"), repeated(bench.workload("images"), 10, bench.scratch / "large")):
        for label, words, fresh in (
            ("`reshard --shards 8`", ["reshard", source, "--shards", 8, "-o", f"{output}/"], output),
            ("`reshard --shuffle`", ["reshard", source, "--shuffle", "-o", f"{output}/"], output),
            ("`diff --key filename`", ["diff", source, output, "--key", "filename"], None),
            ("`export` to JSON Lines", ["export", source, "-o", output / "a.jsonl"], output),
            ("`stats`", ["stats", source], output),
        ):
            timing = bench.time(tfredit(*words), fresh, runs=1)
            cells[label].append(f"{timing.seconds:.1f} s, {timing.megabytes:.0f} MB")
    return [[label, *row] for label, row in cells.items()]
