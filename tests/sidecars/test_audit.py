import gzip
import struct
import zlib
from pathlib import Path

import pytest

import tfredit
from tests.support import pets as some_records
from tests.support import snapshot, write
from tfredit import kernel
from tfredit.records.frames.reader import ShardReader
from tfredit.sidecars.audit import ShardFacts, indexed_shards, mend_sidecars, stale_sidecars
from tfredit.sidecars.indexes import IndexDigest
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset


def facts_of(inputs):
    shards, facts = find_dataset(inputs).shards, []
    with_index = indexed_shards(shards)
    for reader in map(ShardReader, shards):
        chunks, digest = list(reader.chunks()), IndexDigest()
        for chunk in chunks:
            digest.add(kernel.index_lines(chunk.offsets, chunk.offset))
        counts = sum(chunk.records for chunk in chunks), sum(len(chunk.data) for chunk in chunks)
        found = digest.digest() if reader.shard.path in with_index else None
        facts.append(ShardFacts(reader.shard, *counts, reader.compression, found))
    return facts


def messages(inputs):
    return [stale.message for stale in stale_sidecars(facts_of(inputs))]


def mend(inputs):
    with Transaction() as transaction:
        mended = mend_sidecars(facts_of(inputs), transaction)
        transaction.commit()
    return mended


@pytest.fixture
def index(here, small_chunks):
    tfredit.index(write("a.tfrecord", some_records(30)))
    return Path("a.tfrecord.idx")


@pytest.mark.parametrize(
    "respell",
    [bytes, bytes.rstrip, lambda text: text.replace(b"\n", b"\r\n") + b"\n", lambda text: text.replace(b" ", b"\t")],
)
def test_an_index_fits_whatever_its_spacing(index, respell):
    index.write_bytes(respell(index.read_bytes()))
    assert messages(".") == mend(".") == []


@pytest.mark.parametrize(
    "spoil", [lambda text: b"", lambda text: text[:-2], lambda text: text + b"9 9\n", gzip.compress]
)
def test_a_stale_index_is_named_and_mended(index, spoil):
    right = index.read_bytes()
    index.write_bytes(spoil(right))
    assert messages(".") == ["this index does not fit a.tfrecord"]
    assert mend(".") == [str(index)]
    assert index.read_bytes() == right


def test_the_index_of_a_compressed_shard_cannot_be_mended(index):
    write("a.tfrecord", some_records(30), compression="gzip")
    assert mend(".") == []
    assert "is compressed" in messages(".")[0]


@pytest.mark.parametrize("records", [some_records(31), some_records(30)[::-1]])
def test_hadoop_checksums(here, records):
    data = write("a.tfrecord", some_records(30)).read_bytes()
    sums = [zlib.crc32(data[start : start + 512]) for start in range(0, len(data), 512)]
    Path(".a.tfrecord.crc").write_bytes(struct.pack(f">4sI{len(sums)}I", b"crc\0", 512, *sums))
    assert messages(".") == []
    write("a.tfrecord", records)
    assert "Hadoop refuses" in messages(".")[0]
    assert mend(".") == [".a.tfrecord.crc"]
    assert set(snapshot()) == {"a.tfrecord"}


@pytest.mark.parametrize("inputs", ["pets", "pets/pets-train.tfrecord-00000-of-00002"])
def test_tfds_counts_are_named_and_mended(cli, pets, load, inputs):
    assert messages(inputs) == mend(inputs) == []
    cli("delete --where id=1 pets -i --no-sidecars")
    assert messages(inputs)[0] == "shardLengths says 4 for pets-train.tfrecord-00000-of-00002, which has 3 records"
    assert "numBytes" in messages(pets)[1]
    assert mend(inputs) == ["pets/dataset_info.json"]
    assert messages(pets) == []
    assert len(load(pets)) == 7


def test_an_absent_split_is_a_warning_and_half_a_split_a_fault(pets):
    for path, is_warning in zip(pets.glob("*test*"), [False, True], strict=True):
        path.unlink()
        assert [stale.is_warning for stale in stale_sidecars(facts_of("pets/*train*"))] == [is_warning]


def test_unreadable_metadata_is_one_fault(pets):
    (pets / "dataset_info.json").write_text("{")
    (message,) = messages(pets)
    assert "not valid JSON" in message
