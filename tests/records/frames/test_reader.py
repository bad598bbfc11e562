import gzip
import random
import struct
import zlib
from pathlib import Path

import pytest

import tfredit
from tests.support import payloads, snapshot, write
from tfredit import kernel, ops
from tfredit.records.frames.reader import ShardReader
from tfredit.storage.discovery.datasets import find_dataset

RECORDS = [b"first", b"", bytes(range(200)) * 2, b"last"]
FRAMES = bytes(kernel.frame(RECORDS))
PACK = {"none": bytes, "gzip": lambda data: gzip.compress(data, mtime=0), "zlib": zlib.compress}


def read_until_error(data):
    Path("a").write_bytes(data)
    found = []
    try:
        for chunk in ShardReader(find_dataset("a").shards[0]).chunks():
            found += map(chunk.payload, range(chunk.records))
    except tfredit.DamageError as error:
        return found, error
    return found, None


def header(length):
    return struct.pack("<QI", length, kernel.checksum(struct.pack("<Q", length)))


@pytest.mark.parametrize("compression", PACK)
def test_a_cut_at_any_byte_never_gives_wrong_records(here, small_chunks, compression):
    data = PACK[compression](FRAMES)
    unseen = {0, *(kernel.scan(FRAMES)[0] if compression == "none" else [len(data)])}
    for size in range(len(data) + 1):
        found, error = read_until_error(data[:size])
        assert found == RECORDS[: len(found)]
        assert (error is None) == (size in unseen)
        assert error is None or (error.path, error.record, error.offset) == ("a", len(found), len(kernel.frame(found)))


@pytest.mark.parametrize("compression", PACK)
def test_any_flipped_bit_never_gives_wrong_records(here, small_chunks, compression):
    data = PACK[compression](FRAMES)
    for bit in range(8 * len(data)):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        found, error = read_until_error(flipped)
        assert found == RECORDS[: len(found)]
        assert error or (compression != "none" and found == RECORDS)  # such as the time in a gzip header


@pytest.mark.parametrize("size", [35_615, 40_056, 376, 559_903])
def test_plain_files_that_begin_like_compressed_ones(here, size):
    assert read_until_error(kernel.frame([bytes(size)])) == ([bytes(size)], None)


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_joined_streams_are_all_read(here, compression):
    large = random.Random(0).randbytes(256 * 1024)
    parts = [FRAMES, b"", bytes(kernel.frame([large])), FRAMES[:30], FRAMES[30:]]
    assert read_until_error(b"".join(map(PACK[compression], parts))) == ([*RECORDS, large, *RECORDS], None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (FRAMES[:-1] + b"?", "record 3, offset 453: the checksum of the record's data is wrong"),
        (FRAMES[:-6], "record 3, offset 453: the file ends 6 bytes before its last record does"),
        (FRAMES + header(5)[:7], "record 4, offset 473: the file ends inside a record's header"),
        (FRAMES + header(2**40), "claims a record of 1,099,511,627,776 bytes"),
        (FRAMES + header(2**31 - 1) + b"a little", "the file ends 2,147,483,643 bytes before"),
        (gzip.compress(FRAMES)[:-8], "the gzip stream is cut short"),
        (gzip.compress(FRAMES) + b"<html>503</html>", "followed by an HTML or XML page"),
        (FRAMES + b"<?xml version='1.0'?><Error/>", "followed by an HTML or XML page"),
        (b"<!DOCTYPE html><html>Sign in</html>", "not a TFRecord file but an HTML or XML page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (gzip.compress(gzip.compress(FRAMES)), "gzip was applied twice"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_refusals_name_the_cause_and_leave_nothing(cli, data, cause):
    Path("a").write_bytes(data)
    before = snapshot()
    for command in ("count a", "delete --where index()=0 a -o b", "delete --where index()=0 a -i"):
        assert cause in cli(command, code=2).err
        assert snapshot() == before


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_compressed_output_is_one_stream_whatever_the_jobs(here, monkeypatch, compression):
    monkeypatch.setattr("tfredit.storage.deflate.BLOCK_SIZE", 40_000)
    monkeypatch.setattr("tfredit.engine.paths.stream._BYTES_WORTH_THREADS", 0)
    generator = random.Random(0)
    source = write("a", [{"text": generator.randbytes(400).hex(), "n": 1} for _ in range(400)])
    outputs = set()
    for jobs, chunk_size in ((1, 1 << 20), (4, 1 << 20), (2, 3000)):
        monkeypatch.setattr("tfredit.records.frames.reader.CHUNK_SIZE", chunk_size)
        tfredit.edit(source, ops.Set({"n": 1}), output="b", compression=compression, jobs=jobs, force=True)
        outputs.add(Path("b").read_bytes())
    [output] = outputs
    inflater = zlib.decompressobj(31 if compression == "gzip" else 15)
    assert inflater.decompress(output) == source.read_bytes()
    assert inflater.eof
    assert not inflater.unused_data


def test_a_record_of_300_megabytes(here):
    image = bytes(300_000_000)
    write("a", [{"label": 1}, {"image": image, "label": 2}])
    tfredit.edit("a", ops.Set({"label": 3}, where="label=2"), in_place=True)
    assert payloads("a")[1] == tfredit.Record({"image": image, "label": 3}).to_bytes()


def test_a_record_past_the_limit_is_not_written(here, monkeypatch):
    write("a", [{"text": "short"}])
    monkeypatch.setattr("tfredit.records.frames.sink.MAX_RECORD_SIZE", 1000)
    monkeypatch.setattr("tfredit.convert.shards.writer.MAX_RECORD_SIZE", 1000)
    with pytest.raises(tfredit.Error, match="2 GiB"):
        tfredit.edit("a", ops.Set({"text": bytes(1000)}), output="b")
    with pytest.raises(tfredit.Error, match="2 GiB"):
        write("b", [bytes(1001)])
    assert list(snapshot()) == ["a"]
