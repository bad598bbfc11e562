"""Fixes from a table, against the TensorFlow script with a dict."""

from __future__ import annotations

import random
from collections.abc import Iterator

import tfredit as library
from benchmarks.harness import Bench, Table, peer, require_same, tfredit
from benchmarks.workloads import GB

ROWS_PER_GB = 100_000


def run(bench: Bench) -> Iterator[Table]:
    source, fixes = bench.workload("tabular"), bench.scratch / "fixes.csv"
    ours, theirs = bench.scratch / "ours.tfrecord", bench.scratch / "theirs.tfrecord"
    generator, rows = random.Random(0), ROWS_PER_GB * bench.size // GB
    numbers = generator.sample(range(int(library.count(source))), rows)
    fixes.write_text("filename,label\n" + "".join(f"{at:08}.jpg,{generator.randrange(10, 20)}\n" for at in numbers))
    update, script = bench.time_in_turn(
        (tfredit("update", "--from", fixes, "--key", "filename", source, "-o", ours), ours),
        (peer("tensorflow_update", fixes, source, theirs), theirs),
    )
    require_same(ours, theirs)
    timings = {
        "`tfredit update`": update,
        "TensorFlow script with a dict": script,
        "File copy": bench.time_copy(source),
    }
    yield Table(
        "Fixes from a table",
        f"A CSV file of {rows:,} new labels, keyed by file name in random order, goes into "
        f"{bench.size / GB:g} GB of tabular records. Every row changes a record.",
        ["Program", "Time", "Against tfredit", "Peak memory"],
        [
            [name, f"{timing.seconds:.2f} s", f"{timing.seconds / update.seconds:.1f}×", f"{timing.megabytes:.0f} MB"]
            for name, timing in timings.items()
        ],
    )
