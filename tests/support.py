"""What many tests need: small files, the command, and records built byte by byte."""

import os
import shlex
import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import tfredit
from tfredit.cli.main import run
from tfredit.kernel.wire import delimited
from tfredit.records.frames.reader import ShardReader
from tfredit.storage.discovery.datasets import find_dataset

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
TFREDIT = [sys.executable, "-m", "tfredit"]


class Result(NamedTuple):
    out: str
    err: str


def run_in_process(line, code, capture):
    capture.readouterr()
    actual = run(shlex.split(line) if isinstance(line, str) else [str(word) for word in line])
    out, err = (data.decode(errors="backslashreplace") for data in capture.readouterr())
    assert "Traceback" not in err, err
    assert actual == code, err
    return Result(out, err)


def spawn(line, **options):
    """The command as a process of its own, for what needs real pipes or signals."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*TFREDIT, *shlex.split(line)], **(pipes | options))


def write(path, records, **options):
    """A file of dicts or payloads. Like any other program, it leaves an old index beside the file as it is."""
    Path(path).unlink(missing_ok=True)
    with tfredit.Writer(path, **options) as writer:
        for record in records:
            writer.write(record)
    return Path(path)


def read(inputs):
    return [{name: list(values) for name, values in record.items()} for record in tfredit.read(inputs)]


def payloads(inputs):
    chunks = (chunk for shard in find_dataset(inputs).shards for chunk in ShardReader(shard).chunks())
    return [chunk.payload(record) for chunk in chunks for record in range(chunk.records)]


def snapshot(folder="."):
    """Everything under a folder, hidden or not, to show that nothing changed and nothing was left behind."""
    paths = sorted(Path(folder).rglob("*"))
    return {os.path.relpath(path, folder): path.read_bytes() if path.is_file() else None for path in paths}


def pets(count=6):
    return [{"filename": f"{number}.jpg", "label": number % 3, "score": number / 4} for number in range(count)]


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def texts(*values):
    return delimited(1, b"".join(delimited(1, value) for value in values))


def floats(*values):
    """A Feature of floats, each a number or its four bytes."""
    packed = b"".join(value if isinstance(value, bytes) else struct.pack("<f", value) for value in values)
    return delimited(2, delimited(1, packed) if values else b"")


def integers(*values):
    return delimited(3, delimited(1, b"".join(map(varint, values))) if values else b"")


def steps(*features):
    return b"".join(delimited(1, feature) for feature in features)


def entry(key, value):
    return delimited(1, delimited(1, key.encode() if isinstance(key, str) else key) + delimited(2, value))


def example(*entries, lists=None):
    return delimited(1, b"".join(entries)) + (b"" if lists is None else delimited(2, b"".join(lists)))
