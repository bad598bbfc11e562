"""Comparing datasets in which the order, or every record, differs."""

from __future__ import annotations

import json
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Table, Timing, tfredit
from tfredit.records.frames.reader import ShardReader
from tfredit.storage.discovery.datasets import find_dataset


def run(bench: Bench) -> Iterator[Table]:
    rows = []
    for name in ("images", "tabular"):
        small, full = (_time_keyed(bench, bench.workload(name, share)) for share in (0.1, 1))
        cells = [f"{timing.seconds:.1f} s, {timing.megabytes:.0f} MB" for timing in (small, full)]
        rows.append([name, *cells, f"{full.seconds / small.seconds:.1f}"])
    yield Table(
        "Keyed diff of shuffled datasets",
        "`diff --key filename`, where one label differs: time and peak memory, at a tenth of the size and in full.",
        ["Workload", "A tenth", "Full size", "Ratio of times"],
        rows,
    )
    yield Table(
        "Diff where every record differs",
        "`diff` by position after `relabel label --offset 1`, with start-up included.",
        ["Workload", "Time", "For each record", "Peak memory"],
        [_relabelled_row(bench, name) for name in ("images", "tabular", "tiny")],
    )


def _time_keyed(bench: Bench, source: Path) -> Timing:
    edited = _edited(bench, source, "set", "label=33", "--where", "index()=0")
    shuffled = bench.scratch / "shuffled.tfrecord"
    records = _shuffle(edited, shuffled)
    timing, counts = _time_diff(bench, source, shuffled, "--key", "filename")
    if counts != (records - 1, 1, 0, 0):
        raise RuntimeError(f"diff of {records} records, of which one differs, counted {counts}")
    return timing


def _relabelled_row(bench: Bench, name: str) -> list[str]:
    source = bench.workload(name)
    timing, (unchanged, changed, *lone) = _time_diff(
        bench, source, _edited(bench, source, "relabel", "label", "--offset", 1)
    )
    if unchanged or any(lone):
        raise RuntimeError(f"diff did not find every record changed: {timing.output:.200}")
    return [name, f"{timing.seconds:.1f} s", f"{timing.seconds / changed * 1e6:.1f} µs", f"{timing.megabytes:.0f} MB"]


def _edited(bench: Bench, source: Path, *edit: object) -> Path:
    bench.clear()
    edited = bench.scratch / "edited.tfrecord"
    subprocess.run([*map(str, tfredit(*edit, source, "-o", edited, "-q"))], check=True)
    return edited


def _shuffle(source: Path, target: Path) -> int:
    chunks = ShardReader(find_dataset(source).shards[0]).chunks()
    frames = [bytes(chunk.frames(record, record + 1)) for chunk in chunks for record in range(chunk.records)]
    random.Random(0).shuffle(frames)
    with target.open("wb") as file:
        file.writelines(frames)
    return len(frames)


def _time_diff(bench: Bench, *words: object) -> tuple[Timing, tuple[int, ...]]:
    timing = bench.time(tfredit("diff", "--json", *words), code=1, runs=bench.peer_runs)
    report = json.loads(timing.output)
    return timing, tuple(report[name] for name in ("unchanged", "changed", "added", "removed"))
