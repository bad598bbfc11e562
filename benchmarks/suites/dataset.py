"""`tfredit.Dataset` as a table and as a sequence."""

from __future__ import annotations

import os
from collections.abc import Iterator

from benchmarks.harness import Bench, Table, Timing, peer, prepare, require_same
from benchmarks.peers.read_dataset import READS


def run(bench: Bench) -> Iterator[Table]:
    def read(*ways: tuple[object, ...]) -> list[Timing]:
        return bench.time_in_turn(*((peer("read_dataset", *way), None) for way in ways), self_timed=True)

    tabular, images = bench.workload("tabular"), bench.scratch / "images.tfrecord"
    os.link(bench.workload("images"), images)  # Other suites must not find an index beside theirs.
    prepare("index", images)
    copy = bench.time_copy(tabular)
    all_columns, two_columns = read(("batches", tabular), ("batches", tabular, "x", "label"))
    items, seeking = read(("items", images), ("seek_and_parse", images))
    work = [
        ("All of tabular as Arrow batches", all_columns, "`parse_example`", bench.parser().parsing, 0.5),
        ("Two columns of it", two_columns, "The floor", bench.floor(copy), 2),
        ("Two columns of it", two_columns, "The copy", copy.seconds, ""),
        (f"`ds[i]`, {READS:,} images", items, "Seek and parse", seeking.seconds, 1),
    ]
    yield Table(
        "Reading in Python",
        "Imports are not counted. `ds[i]` reads all features at random, with an index. Its peer seeks in an open file "
        "and parses as the `tfrecord` package does, and checks no checksum.",
        ["Work", "Time", "Peer", "Its time", "Ratio", "Target"],
        [
            [name, str(own), other, f"{theirs:.2f} s", f"**{own.seconds / theirs:.2f}**", str(target)]
            for name, own, other, theirs, target in work
        ],
    )
    yield Table(
        "Editing in batches",
        "`ops.MapBatches` doubles `x`, in a whole process with its imports.",
        ["Workload", "Time", "The copy", "Ratio", "The floor", "Ratio to it", "Target"],
        [_doubling(bench, name, target) for name, target in [("tabular", 5), ("tiny", 8)]],
    )


def _doubling(bench: Bench, name: str, target: int) -> list[str]:
    source, ours, theirs = bench.workload(name), bench.scratch / "batches", bench.scratch / "formula"
    own, copy = bench.time_beside_copies(peer("batch_function", source, ours), ours, source)
    prepare("set", "x:=x * 2", source, "-o", theirs)
    require_same(ours, theirs)
    for output in (ours, theirs):
        output.unlink()
    against = [(f"{each:.2f} s", f"**{own.seconds / each:.2f}**") for each in (copy.seconds, bench.floor(copy))]
    return [name, str(own), *against[0], *against[1], str(target)]
