import tfredit
from tests.servers.fixtures import on
from tests.support import FIXTURES, payloads


@on("moto", "gcs")
def test_shards_of_a_size_replace_old_ones_in_a_bucket(bucket, here):
    source, output = FIXTURES / "a.tfrecord", f"{bucket.url}/d/t.tfrecord"
    tfredit.reshard(source, output, shards=2)
    result = tfredit.reshard(source, output, size="8KB", force=True)
    assert len(bucket.contents("d/")) == len(result.files) > 2
    assert payloads(f"{bucket.url}/d") == payloads(source)
    tfredit.export(f"{bucket.url}/d", f"{bucket.url}/e/a.parquet", blobs=f"{bucket.url}/e/images")
    assert len(bucket.contents("e/")) == 13


@on("moto")
def test_a_dataset_in_a_bucket(bucket, here):
    source, url = FIXTURES / "a.tfrecord", f"{bucket.url}/a.tfrecord"
    tfredit.reshard(source, url)
    tfredit.index(url)
    dataset = tfredit.Dataset(url)
    assert [dataset[at].to_bytes() for at in range(len(dataset))] == payloads(source)
    assert dataset.to_arrow().equals(tfredit.Dataset(source).to_arrow())


@on("moto")
def test_a_sample_and_a_stratified_split_in_a_bucket(bucket, here):
    source, url = FIXTURES / "a.tfrecord", f"{bucket.url}/a.tfrecord"
    tfredit.reshard(source, url)
    for given, folder in ((source, "local"), (url, f"{bucket.url}/out")):
        tfredit.split(given, {"x": 0.5, "y": 0.5}, folder, stratify="label")
        tfredit.sample(given, 5, f"{folder}/z.tfrecord", by="label")
    assert payloads(f"{bucket.url}/out") == payloads("local") and len(payloads("local")) == 17


@on("moto", "gcs")
def test_duplicates_and_leaks_in_a_bucket(bucket, here):
    source, data = FIXTURES / "a.tfrecord", f"{bucket.url}/data"
    for name in "train-0.tfrecord", "train-1.tfrecord.gz":
        tfredit.reshard(source, f"{data}/{name}")
    tfredit.sample(source, 4, f"{data}/test.tfrecord")
    (pair,) = tfredit.overlap(data, key="filename", html=f"{bucket.url}/leaks.html").pairs
    assert (pair.a, pair.a_records, pair.b_records) == ("test", 4, 8)

    tfredit.dedupe(f"{data}/train-*", output=f"{bucket.url}/one.tfrecord")
    tfredit.dedupe(f"{data}/train-*", in_place=True, rejects=f"{bucket.url}/gone.tfrecord")
    for name in "one.tfrecord", "gone.tfrecord", "data/train-*":
        assert payloads(f"{bucket.url}/{name}") == payloads(source)
    assert tfredit.dedupe(f"{data}/train-*", against=f"{data}/test.tfrecord", in_place=True).deleted == 4
    assert tfredit.overlap(data, similar="image").disjoint
