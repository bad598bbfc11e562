"""Samples and stratified splits, against a file copy."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.harness import Bench, Table, tfredit
from benchmarks.workloads import GB

TARGETS = {"images": 2, "tabular": 3, "tiny": 4}
SAMPLES = [["10%"], ["10%", "--by", "label"]]
STRATIFY = ["split", "train=0.8", "val=0.2", "--stratify", "label"]


def run(bench: Bench) -> Iterator[Table]:
    output, rows = bench.scratch / "sample.tfrecord", []
    for name, target in TARGETS.items():
        source = bench.workload(name)
        for words in SAMPLES:
            timing, copy = bench.time_beside_copies(tfredit("sample", *words, source, "-o", output), output, source)
            ratios = f"{timing.seconds / copy.seconds:.1f}", f"**{timing.seconds / bench.floor(copy):.1f}**"
            rows.append([f"`sample {' '.join(words)}`", name, str(timing), *ratios, str(target)])
    yield Table(
        "Samples",
        f"A tenth of {bench.size / GB:g} GB. The input is read twice: to count, and to write.",
        ["Command", "Records", "Time", "÷ copy", "÷ floor", "Target"],
        rows,
    )
    rows, folder = [], bench.scratch / "splits"
    for words, name, target in ((["sample", *SAMPLES[1]], "tiny", output), (STRATIFY, "tabular", folder)):
        small, large = (
            bench.time(tfredit(*words, bench.workload(name, share), "-o", target), target, runs=bench.peer_runs)
            for share in (0.1, 1)
        )
        rows.append([f"`{' '.join(words)}`", name, str(small), str(large), f"{large.seconds / small.seconds:.1f}×"])
    yield Table(
        "Samples of ten times the records",
        "Time should grow no faster than the input, and memory should not grow.",
        ["Command", "Records", f"{bench.size / GB / 10:g} GB", f"{bench.size / GB:g} GB", "Time grew"],
        rows,
    )
