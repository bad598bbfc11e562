"""Each source of `import` gives the same records from a bucket as from the disk."""

import random
from pathlib import Path

import numpy
import pandas
import pytest

import tfredit
from tests.servers.fixtures import on
from tests.servers.proxy import CUT
from tests.support import FIXTURES, payloads, read, snapshot

JPEG = b"\xff\xd8\xff"
BOXES = "filename,width,height,class,xmin,ymin,xmax,ymax\n" + "".join(
    f"pets/{name}/{number}.jpg,9,9,{name},1,2,3,4\n" for number in (0, 1, 0) for name in ("cat", "dog")
)


@pytest.fixture
def sources(here, bucket):
    """The same files in `in/` and in the bucket."""
    names = [f"pets/{name}/{number}.jpg" for name in ("cat", "dog") for number in range(4)]
    for name in names:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(JPEG + name.encode())
    table = pandas.DataFrame({"filename": names, "label": [0, 1] * 4})
    table.to_csv("in/t.csv", encoding="utf-16")
    table.to_excel("in/t.xlsx")
    table.to_parquet("in/t.parquet")
    table.to_json("in/t.json", orient="records")
    Path("in/boxes.csv").write_text(BOXES)
    numpy.savez("in/t.npz", x=numpy.arange(600).reshape(100, 6), y=numpy.arange(100))
    for suffix in ("jsonl", "csv"):
        tfredit.export(FIXTURES / "a.tfrecord", f"in/{suffix}/export.{suffix}", blobs=f"in/{suffix}-blobs")
    bucket.fill({name: data for name, data in snapshot("in").items() if data is not None}, "in/")
    return f"{bucket.url}/in"


@pytest.fixture
def in_ranges(monkeypatch):
    monkeypatch.setattr("tfredit.tables.sources.MAX_HELD_BYTES", 0)
    monkeypatch.setattr("tfredit.storage.seekable.FIRST_REQUEST_BYTES", 1)


def test_every_source(cli, sources, in_ranges):
    for line in [
        "{}/pets",
        "{}/t.csv --embed image=filename",
        "{}/t.xlsx",
        "{}/t.json",
        "{}/t.parquet --embed image=filename --group-by label",
        "in/t.csv --embed image=filename --root {}",
        "{}/t.csv --embed image=filename --root in",
        "{}/boxes.csv --boxes",
        "{}/t.npz",
        "{}/jsonl/export.jsonl",
        "{}/csv/export.csv",
        "in/jsonl/export.jsonl --root {}/jsonl-blobs",
    ]:
        on_disk = cli(f"import {line.format('in')} -o a --force --json").out
        assert cli(f"import {line.format(sources)} -o b --force --json").out == on_disk.replace('"a"', '"b"'), line
        assert payloads("a") == payloads("b") != [], line


@on("moto")
def test_an_export_comes_back_from_a_bucket(bucket, cli):
    cli(f"export {FIXTURES}/a.tfrecord -o {bucket.url}/a.jsonl --blobs {bucket.url}/blobs")
    cli(f"import {bucket.url}/a.jsonl -o {bucket.url}/a.tfrecord")
    assert payloads(f"{bucket.url}/a.tfrecord") == payloads(FIXTURES / "a.tfrecord")


@on("moto")
def test_splits_in_a_bucket_share_a_label_map(bucket, cli, sources):
    cli(f"import {sources}/boxes.csv --boxes -o {bucket.url}/out/train")
    bucket.put("in/val.csv", "\n".join(line for line in BOXES.splitlines() if "cat" not in line).encode())
    cli(f"import {sources}/val.csv --boxes -o {bucket.url}/out/val")
    assert {record["image/object/class/label"][0] for record in read(f"{bucket.url}/out/val")} == {2}
    bucket.put("in/other/dog/1.jpg", JPEG)
    assert "cat=0, dog=1" in cli(f"import {sources}/other -o a").err


@on("moto")
def test_paths_stay_within_the_root(bucket, cli, sources):
    bucket.put("in-secret/key", b"secret")
    Path("secret").write_text("secret")
    for path in ["../in-secret/key", f"{sources}-secret/key", f"{sources}/../in-secret/key", Path("secret").resolve()]:
        bucket.put("in/bad.csv", f"file,n\n{path},1\n".encode())
        assert "leads out of the root" in cli(f"import {sources}/bad.csv --embed x=file --skip-bad -o a", code=2).err
    Path("urls.csv").write_text(f"file,n\n{sources}/pets/cat/0.jpg,1\npets\\dog\\1.jpg,2\n")
    assert "Give --root a prefix" in cli("import urls.csv --embed x=file -o a", code=2).err
    cli(f"import urls.csv --embed x=file --root {sources} -o a")
    assert [record["x"] for record in read("a")] == [[JPEG + b"pets/cat/0.jpg"], [JPEG + b"pets/dog/1.jpg"]]


@on("moto")
def test_what_is_missing_is_named(bucket, cli, sources):
    assert "No such file" in cli(f"import {sources}/nothing.csv -o a", code=2).err
    assert "not a folder" in cli(f"import in/t.csv --embed x=filename --root {sources}/nothing -o a", code=2).err
    assert "does not hold the class folders" in cli(f"import {sources}/pets --root . -o a", code=2).err
    assert "name says .csv" in cli(f"import {sources}/t.csv -o {sources}/t.csv --force", code=2).err
    bucket.call("delete_object", Key="in/pets/cat/2.jpg")
    line = f"import {sources}/t.csv --embed x=filename -o a"
    assert "row 4, column 'filename': the file 'pets/cat/2.jpg' does not exist" in cli(line, code=2).err
    cli(f"{line} --skip-bad")
    assert len(read("a")) == 7


@on("moto")
@pytest.mark.parametrize("status", [403, 503])
def test_a_failed_request_is_no_bad_row(cli, sources, proxy, status):
    proxy.follow(lambda request: status if request.path.endswith("dog/1.jpg") else None)
    assert str(status) in cli(f"import {sources}/t.csv --embed x=filename --skip-bad -o a", code=2).err
    assert not Path("a").exists()


@on("moto")
@pytest.mark.parametrize("room", [0, 1 << 20])
def test_each_file_is_fetched_once(cli, sources, proxy, monkeypatch, room):
    monkeypatch.setattr("tfredit.convert.imports.embedding._BYTES_AHEAD_A_RECORD", room)
    cli(f"import {sources}/pets -o a")
    assert [request.method for request in proxy.requests if request.path.endswith(".jpg")] == ["GET"] * 8


@on("moto")
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "t.npz"])
def test_a_table_is_read_whole_and_in_one_version(bucket, cli, sources, proxy, in_ranges, name):
    proxy.follow(lambda request: CUT if request.method == "GET" and request.number % 2 else None)
    cli(f"import in/{name} -o a")
    cli(f"import {sources}/{name} -o b")
    assert payloads("a") == payloads("b")
    proxy.follow()
    cli(f"import {sources}/{name} -o c")
    last = max(request.number for request in proxy.requests if request.method == "GET" and name in request.path)
    proxy.follow(lambda request: bucket.put(f"in/{name}", b"other") if request.number == last else None)
    assert "another program changed" in cli(f"import {sources}/{name} -o d", code=2).err


@on("seaweedfs", "gcs")
def test_seeking_agrees_with_a_file(bucket, in_ranges):
    from tfredit.storage.files import find_file
    from tfredit.storage.seekable import open_seekable

    generator = random.Random(0)
    data = generator.randbytes(700_000)
    bucket.put("a", data)
    with open_seekable(find_file(f"{bucket.url}/a")) as file:
        assert file.read() == data
        for _ in range(20):
            start, size = generator.randrange(len(data) + 50_000), generator.randrange(200_000)
            file.seek(start - len(data), 2)
            assert file.read(size) + file.read(5) == data[start : start + size + 5]
