"""Finding repeats: how long it takes, and how well `--similar` tells copies from other photographs."""

from __future__ import annotations

import json
import random
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path

from PIL import Image

import tfredit as library
from benchmarks import photographs, workloads
from benchmarks.harness import Bench, Table, Timing, prepare, tfredit

_PICTURES_IN_A_GB = 100_000


def run(bench: Bench) -> Iterator[Table]:
    rows = [_dedupe_row(bench, name) for name in workloads.NAMES]
    rows += [_dedupe_row(bench, "tiny", is_doubled=True), _similar_row(bench)]
    yield Table(
        "Removing duplicates",
        "`dedupe`, where one record in a hundred is a repeat: time and peak memory, at a tenth and in full. "
        "The targets for images, tabular and tiny are 3, 5 and 12.",
        ["Workload", "A tenth", "Full size", "Ratio of times", "÷ copy", "÷ floor"],
        rows,
    )
    sets = [photographs.whole(), list(photographs.tiles())]
    yield Table(
        "Finding altered copies of photographs",
        f"`--similar` on {len(sets[0])} photographs from {photographs.CREDIT}, and on {len(sets[1])} tiles of 128×128 "
        "pixels cut from them. Recall is the share of copies that were grouped with their original. Precision is the "
        "share of grouped pairs that come from one original; heavy loss can turn different flat tiles into equal ones. "
        "The limits of `--similar` were chosen on these pictures.",
        ["Copy", "Photographs: recall", "precision", "Tiles: recall", "precision"],
        [[name, *(cell for each in sets for cell in _scores(bench, each, name))] for name in photographs.ALTERATIONS],
    )


def _dedupe_row(bench: Bench, name: str, is_doubled: bool = False) -> list[str]:
    timings = []
    for share in (0.1, 1):
        bench.clear()
        distinct = bench.workload(name, share / 2 if is_doubled else share)
        repeats, source = bench.scratch / "repeats.tfrecord", bench.scratch / "source.tfrecord"
        prepare("filter", "--where", f"index() % {1 if is_doubled else 100} = 0", distinct, "-o", repeats)
        prepare("reshard", distinct, repeats, "-o", source)
        timings.append(_time(bench, source, library.count(repeats)))
    return _row(bench, name + ", every record twice" * is_doubled, timings)


def _similar_row(bench: Bench) -> list[str]:
    timings, full = [], round(_PICTURES_IN_A_GB * bench.size / workloads.GB)
    for count in (full // 10, full):
        bench.clear()
        source = _write(bench.scratch / "pictures.tfrecord", _pictures(count))
        timings.append(_time(bench, source, len(range(0, count, 100)), "--similar", "image", "--keep", "first"))
    return _row(bench, f"{full:,} JPEGs of 128×128, `--similar`", timings)


def _pictures(count: int) -> Iterator[bytes]:
    generator = random.Random(0)
    for number in range(count):
        picture = Image.frombytes("RGB", (16, 16), generator.randbytes(16 * 16 * 3)).resize((128, 128))
        yield photographs.encoded(picture)
        if not number % 100:
            yield photographs.encoded(picture.resize((100, 100)))


def _time(bench: Bench, source: Path, repeats: int, *options: str) -> tuple[Timing, Timing]:
    output = bench.scratch / "deduped.tfrecord"
    command = tfredit("dedupe", *options, source, "-o", output, "--json")
    timing, copy = bench.time_beside_copies(command, output, source, bench.peer_runs)
    if (deleted := json.loads(timing.output)["deleted"]) != repeats:
        raise RuntimeError(f"dedupe removed {deleted} records, where there are {repeats} repeats")
    return timing, copy


def _row(bench: Bench, name: str, timings: list[tuple[Timing, Timing]]) -> list[str]:
    (small, _), (full, copy) = timings
    return [
        name,
        str(small),
        str(full),
        f"{full.seconds / small.seconds:.1f}",
        f"{full.seconds / copy.seconds:.1f}",
        f"**{full.seconds / bench.floor(copy):.1f}**",
    ]


def _write(path: Path, pictures: Iterable[bytes]) -> Path:
    with library.Writer(path, force=True) as writer:
        for picture in pictures:
            writer.write({"image": picture})
    return path


def _scores(bench: Bench, originals: list[Image.Image], alteration: str) -> list[str]:
    originals = list({each.tobytes(): each for each in originals}.values())
    pictures = [photographs.encoded(each, "bmp") for each in originals]
    source = _write(
        bench.scratch / "copies.tfrecord", [*pictures, *map(photographs.ALTERATIONS[alteration], originals)]
    )
    groups = library.dedupe(source, similar="image", dry_run=True, limit=2 * len(originals)).groups
    pairs = [pair for group in groups for pair in combinations([each.record for each in group.members], 2)]
    right = sum(one % len(originals) == other % len(originals) for one, other in pairs)
    return [f"{right / len(originals):.0%}", f"{right / len(pairs):.1%}" if pairs else "no pairs"]
