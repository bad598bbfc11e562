"""Decoding and resizing JPEGs, beside parallel tf.data scripts."""

from __future__ import annotations

import io
import random
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.harness import Bench, Table, peer, tfredit
from benchmarks.workloads import GB
from tfredit import Writer

JPEGS_PER_GB = 10_000
SIDE = 256


def run(bench: Bench) -> Iterator[Table]:
    count = JPEGS_PER_GB * bench.size // GB
    source, ours, theirs = (bench.scratch / f"{name}.tfrecord" for name in ("jpegs", "ours", "theirs"))
    make_jpegs(source, count)
    verify, decode = bench.time_in_turn(
        (tfredit("verify", "--images", source), None),
        (peer("tensorflow_pictures", "verify", source), None),
        runs=bench.peer_runs,
    )
    resize, bicubic, bilinear = bench.time_in_turn(
        (tfredit("resize", "image/encoded", "--max-side", SIDE, source, "-o", ours), ours),
        *((peer("tensorflow_pictures", method, source, theirs, SIDE), theirs) for method in ("bicubic", "bilinear")),
        runs=bench.peer_runs,
    )
    target = "1, under 300 MB"
    rows = [
        ("`verify --images`", verify, decode, target),
        (f"`resize --max-side {SIDE}`", resize, bicubic, target),
        ("The same, beside bilinear with no antialiasing", resize, bilinear, ""),
    ]
    yield Table(
        "Pictures",
        f"{count:,} JPEGs of 500 × 375, imports included. The script resizes as tfredit does: bicubic, antialiased.",
        ["Command", "tfredit", "tf.data script", "÷ script", "Target"],
        [[name, str(own), str(other), f"**{own.seconds / other.seconds:.2f}**", aim] for name, own, other, aim in rows],
    )


def make_jpegs(path: Path, count: int) -> None:
    """With detail at two scales, which makes them as large as ImageNet's."""
    draw, jpegs = random.Random(0), []
    for _ in range(50):
        coarse, fine = (
            Image.frombytes("RGB", size, draw.randbytes(3 * size[0] * size[1])).resize((500, 375))
            for size in ((20, 15), (400, 300))
        )
        Image.blend(coarse, fine, 0.3).save(file := io.BytesIO(), "JPEG", quality=92)
        jpegs.append(file.getvalue())
    with Writer(path) as writer:
        for number in range(count):
            facts = {"image/width": 500, "image/height": 375, "image/format": "jpeg", "image/class/label": number % 10}
            writer.write({"image/encoded": jpegs[number % len(jpegs)], "image/filename": f"{number}.jpg", **facts})
