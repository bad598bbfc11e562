"""Arithmetic on serialised tensors, small and large, beside a copy."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import tfredit as library
from benchmarks.harness import Bench, Table, tfredit
from tfredit.records.arrays.codec import pack
from tfredit.records.descriptions import parse_description

SHAPES = {"Embeddings": (512,), "Spectrograms": (None, 80), "Volumes": (64, 64, 64)}


def run(bench: Bench) -> Iterator[Table]:
    rows = []
    for name, shape in SHAPES.items():
        source, output = bench.scratch / "tensors", bench.scratch / "doubled"
        make(source, shape, bench.size)
        own, copy = bench.time_beside_copies(tfredit("set", "t:=t * 2", source, "-o", output), output, source)
        for old, new in zip(library.read(source), library.read(output), strict=True):
            if not np.array_equal(old.array("t") * 2, new.array("t")):
                raise RuntimeError(f"record {old.position} of {name} was not doubled")
        ratios = [f"{own.seconds / copy.seconds:.1f}", f"**{own.seconds / bench.floor(copy):.1f}**"]
        rows.append([f"{name}, {' × '.join(str(size or 'n') for size in shape)}", str(own), *ratios, "4"])
        bench.clear()
    yield Table(
        "Tensors",
        "`set t:='t * 2'` on float32 tensors as `tf.io.serialize_tensor` writes them. n is from 100 to 400.",
        ["Tensors", "Time", "÷ copy", "÷ floor", "Target"],
        rows,
    )


def make(path: Path, shape: tuple[int | None, ...], size: int) -> None:
    random, description = np.random.default_rng(0), parse_description("float32:tensor")
    with library.Writer(path) as writer:
        while size > 0:
            value = pack(random.random([each or random.integers(100, 400) for each in shape], np.float32), description)
            writer.write({"t": value, "label": size % 10})
            size -= len(value)
