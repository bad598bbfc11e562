"""import against the usual script, reshard against a copy, and the memory of reshard and export."""

from __future__ import annotations

import io
import random
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks import workloads
from benchmarks.harness import Bench, Table, peer, require_same, tfredit
from tfredit import count


def run(bench: Bench) -> Iterator[Table]:
    yield _imports(bench)
    yield _reshards(bench)
    yield _memory(bench)


def _make_table(folder: Path, rows: int) -> Path:
    generator, path = random.Random(0), folder / "table.csv"
    draw, whole = generator.random, generator.randrange
    with path.open("w") as file:
        file.write("filename,label,user,x,y,city\n")
        for row in range(rows):
            file.write(f"{row:08}.jpg,{whole(10)},{whole(10**7)},{draw():.6f},{draw() * 360 - 180:.4f},c{whole(500)}\n")
    return path


def _make_images(folder: Path, rows: int) -> Path:
    generator, path, jpegs = random.Random(0), folder / "images.csv", []
    for _ in range(50):
        noise, jpeg = Image.frombytes("RGB", (250, 188), generator.randbytes(250 * 188 * 3)), io.BytesIO()
        noise.resize((500, 375)).save(jpeg, "JPEG", quality=85)
        jpegs.append(jpeg.getvalue())
    for row in range(rows):
        (folder / f"{row:08}.jpg").write_bytes(jpegs[row % len(jpegs)])
    path.write_text("filename,label\n" + "".join(f"{row:08}.jpg,{row % 10}\n" for row in range(rows)))
    return path


def _imports(bench: Bench) -> Table:
    ours, theirs, rows = bench.scratch / "ours.tfrecord", bench.scratch / "theirs.tfrecord", []
    for kind, make, records, what, options in (
        ("table", _make_table, 1_000_000, "rows of 6 columns", []),
        ("images", _make_images, 10_000, "JPEGs", ["--embed", "image=filename"]),
    ):
        bench.clear()
        source = make(bench.scratch, records := records * bench.size // workloads.GB)
        own = bench.time(tfredit("import", source, *options, "-o", ours), ours)
        usual = bench.time(peer("pandas_import", kind, source, theirs), theirs, runs=bench.peer_runs)
        require_same(ours, theirs)
        cells = [f"{ours.stat().st_size / 1e6:,.0f} MB", f"{own.seconds:.2f} s", f"{usual.seconds:.2f} s"]
        rows.append([f"{records:,} {what}", *cells, f"{usual.seconds / own.seconds:.1f}×", f"{own.megabytes:.0f} MB"])
    note = "Whole processes. The script reads with pandas, loops over `itertuples` and writes with `TFRecordWriter`."
    return Table("import", note, ["Source", "Output", "tfredit", "Script", "Speed-up", "Peak memory"], rows)


def _reshards(bench: Bench) -> Table:
    bench.clear()
    output, rows = bench.scratch / "shards", []
    for name in workloads.NAMES:
        source = bench.workload(name)
        copy, records, cells = bench.time_copy(source), count(source), []
        for options in ([], ["--shards", 8], ["--size", f"{bench.size // 7}B"]):
            timing = bench.time(tfredit("reshard", source, *options, "-o", f"{output}/"), output)
            _require_count(output, records)
            cells.append(f"{timing.seconds / copy.seconds:.2f}×")
        rows.append([name, f"{copy.seconds:.2f} s", *cells])
    note = "Time as a multiple of a copy with `dd conv=fsync`. `--shards` reads twice: first it counts."
    return Table("reshard", note, ["Records", "Copy", "One file", "`--shards 8`", "`--size`"], rows)


def _memory(bench: Bench) -> Table:
    output, rows = bench.scratch / "output", []
    shards = ["--shards", 8, "-o", f"{output}/"]
    # Small records cost time by their number, so they are measured on less.
    for label, name, share, command in (
        ("reshard --shuffle", "tiny", 0.2, ["reshard", "--shuffle", *shards]),
        ("export to Parquet", "images", 1, ["export", "-o", output / "a.parquet"]),
        ("export to CSV", "tabular", 0.02, ["export", "-o", output / "a.csv"]),
    ):
        bench.clear()
        cells = []
        for source in (bench.workload(name, share / 10), bench.workload(name, share)):
            timing = bench.time(tfredit(*command, source), output, runs=1)
            if command[0] == "reshard":
                _require_count(output, count(source))
            cells.append(f"{timing.megabytes:.0f} MB")
        rows.append([f"`{label}`", f"{name}, {source.stat().st_size / 1e6:,.0f} MB", *cells, f"{timing.seconds:.1f} s"])
    note = "Peak memory on a tenth of the input and on all of it."
    return Table("Memory of the slower conversions", note, ["Command", "Input", "A tenth", "All", "Time for all"], rows)


def _require_count(output: Path, records: int) -> None:
    if count(output) != records:
        raise RuntimeError(f"{output} does not hold {records} records")
