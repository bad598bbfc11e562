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
