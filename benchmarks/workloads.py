"""Seeded datasets. Each record has a `filename`, a ten-class `label` and a float `x` that differs every time."""

from __future__ import annotations

import random
import shutil
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

import tfredit
from tfredit.kernel import wire
from tfredit.records.python.values import to_entry

GB = 1_000_000_000
NAMES = ("images", "tabular", "tiny")
TARGET_FILENAME = "00000100.jpg"


def _entry(name: str, value: object) -> bytes:
    return wire.entry(name, to_entry(name, value, None).SerializeToString())


def _float_entries(name: str, generator: random.Random) -> Callable[[], bytes]:
    head, pack = _entry(name, 0.0)[:-4], struct.Struct("<f").pack
    return lambda: head + pack(generator.random())


def _drawn_from(name: str, values: list[object], generator: random.Random) -> Callable[[], bytes]:
    entries = [_entry(name, value) for value in values]
    return lambda: entries[int(generator.random() * len(entries))]


def _other_features(name: str, generator: random.Random) -> list[Callable[[], bytes]]:
    if name == "images":  # like JPEGs, these do not compress
        return [lambda: _entry("image", b"\xff\xd8\xff" + generator.randbytes(generator.randrange(90_000, 130_000)))]
    if name == "tiny":
        return [_drawn_from("n", list(range(1000)), generator)]
    if name == "tokens":
        lengths = (generator.randrange(900, 1100) for _ in range(2000))
        return [_drawn_from("ids", [generator.choices(range(32_000), k=length) for length in lengths], generator)]
    words: list[object] = [f"word{number}" for number in range(500)]
    return [
        *(_float_entries(f"f{column:02}", generator) for column in range(13)),
        *(_drawn_from(f"int{column:02}", list(range(10 ** (1 + column % 4))), generator) for column in range(13)),
        *(_drawn_from(f"cat{column:02}", words[: 5 + 45 * column], generator) for column in range(12)),
    ]


def payloads(name: str) -> Iterator[bytes]:
    generator = random.Random(name)
    filename = _entry("filename", TARGET_FILENAME)[: -len(TARGET_FILENAME)]
    features = [_drawn_from("label", list(range(10)), generator), _float_entries("x", generator)]
    features += _other_features(name, generator)
    for number in range(10**8):
        yield wire.delimited(1, b"".join([filename, b"%08d.jpg" % number, *[feature() for feature in features]]))


def workload(folder: Path, name: str, size: int) -> Path:
    """The file of this workload with about `size` bytes, made if it is not there yet."""
    path = folder / f"{name}-{size}.tfrecord"
    if not path.exists():
        with tfredit.Writer(path) as writer:
            for payload in payloads(name):
                writer.write(payload)
                if (size := size - len(payload) - 16) <= 0:
                    break
    return path


def repeated(source: Path, times: int, target: Path) -> Path:
    with target.open("wb") as output:
        for _ in range(times):
            with source.open("rb") as part:
                shutil.copyfileobj(part, output, 1 << 22)
    return target
