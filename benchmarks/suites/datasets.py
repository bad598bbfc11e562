"""Whole datasets: verify against a file copy, repair of noise, and a one-record fix among 100 shards."""

from __future__ import annotations

import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks import workloads
from benchmarks.harness import Bench, Table, tfredit

_SHARDS = 100


def run(bench: Bench) -> Iterator[Table]:
    yield _verify(bench)
    yield _repair(bench)
    yield _one_fix(bench)


def _verify(bench: Bench) -> Table:
    rows = []
    for name in workloads.NAMES:
        source = bench.workload(name)
        copy, count = bench.time_copy(source), bench.time(tfredit("count", source))
        verify = bench.time(tfredit("verify", "--json", source))
        if json.loads(verify.output)["records"] != int(count.output):
            raise RuntimeError(f"verify and count disagree on {source}")
        ratios = (f"{verify.seconds / other.seconds:.1f}×" for other in (copy, count))
        rows.append([name, f"{verify.seconds:.2f} s", *ratios, f"{verify.megabytes:.0f} MB"])
    note = "The time of `verify`, also as a multiple of a file copy and of `count`, which checks only the checksums."
    return Table("Verifying", note, ["Workload", "Time", "Of a copy", "Of `count`", "Memory"], rows)


def _repair(bench: Bench) -> Table:
    source, output, rows = bench.scratch / "noise", bench.scratch / "saved", []
    for size in (bench.size // 10, bench.size):
        _write_noise(source, size)
        timing = bench.time(tfredit("repair", "--json", source, "-o", output), output, code=1)
        if json.loads(timing.output)["bytes_lost"] != size:
            raise RuntimeError("repair did not account for every byte of the noise")
        seconds = (f"{each:.2f} s" for each in (timing.seconds, timing.seconds * workloads.GB / size))
        rows.append([f"{size / 1e6:,.0f} MB", *seconds, f"{timing.megabytes:.0f} MB"])
    bench.clear()
    note = "`repair` searches random bytes for records, at a tenth of the size and at all of it. Start-up is included."
    return Table("Repairing noise", note, ["Noise", "Time", "For each GB", "Memory"], rows)


def _write_noise(path: Path, size: int) -> None:
    generator = random.Random("noise")
    with path.open("wb") as file:
        while rest := size - file.tell():
            file.write(generator.randbytes(min(rest, 1 << 22)))


def _one_fix(bench: Bench) -> Table:
    source, folder = bench.workload("images"), bench.scratch / "shards"
    bench.time(tfredit("reshard", source, "--shards", _SHARDS, "-o", folder / "train.tfrecord"), runs=1)
    before = _versions(folder)
    fix = bench.time(
        tfredit("set", "label=33", "--where", f"filename={workloads.TARGET_FILENAME}", folder, "-i"), runs=1
    )
    written = sum(version != before.get(name) for name, version in _versions(folder).items())
    copy = bench.time_copy(source)
    bench.clear()
    row = [f"{written} of {len(before)}", f"{fix.seconds:.2f} s", f"{fix.seconds / copy.seconds:.1f}×"]
    note = "`set -i` changes one record of the images. A shard counts as written if its inode or its time has changed."
    return Table("One record among 100 shards", note, ["Shards written", "Time", "Of a copy of all"], [row])


def _versions(folder: Path) -> dict[str, tuple[int, int]]:
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}
