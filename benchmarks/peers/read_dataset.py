"""Reading in Python: `read_dataset WAY INPUT [COLUMN...]`. It prints its seconds, without the imports."""

import random
import struct
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow  # noqa: F401

import tfredit

READS = 20_000


def batches(source: str, *columns: str) -> Callable[[], object]:
    dataset = tfredit.Dataset(source, columns=columns or None)
    return lambda: sum(map(len, dataset.batches(size=None, format="arrow")))


def items(source: str) -> Callable[[], object]:
    dataset = tfredit.Dataset(source)
    return lambda: _read_at_random(len(dataset), lambda number: dict(dataset[number])["image"][0])


def seek_and_parse(source: str) -> Callable[[], object]:
    """The `tfrecord` package has no call for one record, so this does what its reader does after a seek."""
    from tfrecord.example_pb2 import Example
    from tfrecord.reader import extract_feature_dict

    fields = {"byte": "bytes_list", "float": "float_list", "int": "int64_list"}

    def run() -> None:
        starts = [int(line.split()[0]) for line in Path(f"{source}.idx").read_text().splitlines()]
        with open(source, "rb") as file:

            def image(number: int) -> bytes:
                file.seek(starts[number])
                [length] = struct.unpack("<Q4x", file.read(12))
                return extract_feature_dict(Example.FromString(file.read(length)).features, None, fields)["image"]

            _read_at_random(len(starts), image)

    return run


def _read_at_random(count: int, image: Callable[[int], bytes]) -> None:
    for number in random.Random(0).choices(range(count), k=READS):
        assert image(number).startswith(b"\xff\xd8")


if __name__ == "__main__":
    work = {each.__name__: each for each in (batches, items, seek_and_parse)}[sys.argv[1]](*sys.argv[2:])
    started = time.perf_counter()
    work()
    print(time.perf_counter() - started)
