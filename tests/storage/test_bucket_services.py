"""What sync tools, Amazon, Cloudflare and Google expect of a program that replaces objects."""

import itertools

import pytest

from tests.servers.fixtures import on
from tests.storage.helpers import FRAME, replace_all
from tfredit.errors import Error
from tfredit.storage.commit.recovery import recover
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset
from tfredit.storage.files import find_file, read_bytes
from tfredit.storage.remote import s3, schemes
from tfredit.storage.remote.metadata import still_true

PAIR = {"a.tfrecord": b"old a", "b.tfrecord": b"old b"}
SYNCED = {"mtime": "1700000000.5", "md5chksum": "1B2M2Y8A", "goog-reserved-file-mtime": "1700000000", "origin": "lab"}
STALE = """mtime Mtime md5chksum goog-reserved-file-mtime goog-reserved-file-atime gcsfuse_mtime file-mtime ctime md5
    s3cmd-attrs src_last_modified_millis large_file_sha1 s3b-last-modified cb-modifiedtime lastModified sha256 SHA-256
    crc32c checksum content-md5 size fileSize content-length hash"""
LASTING = """origin owner mode uid goog-reserved-posix-mode btime image_size batch-size sequence-length git-sha
    commit-hash modified-by last-modified-by datetime runtime metatag"""


def test_which_keys_describe_the_bytes():
    metadata = dict.fromkeys([*STALE.split(), *LASTING.split()], "1")
    assert list(still_true({"Metadata": metadata}, is_gzip=False)["Metadata"]) == LASTING.split()


@pytest.mark.parametrize("names", [("ContentEncoding", "ContentType"), ("contentEncoding", "contentType")])
def test_headers_say_gzip_only_of_gzip(names):
    headers = dict(zip(names, ("gzip", "application/x-gzip"), strict=True))
    assert (still_true(headers, is_gzip=True), still_true(headers, is_gzip=False)) == (headers, {})


@on("moto", "gcs")
def test_an_edit_drops_them_and_a_roll_back_keeps_them(bucket, proxy):
    for key, data in PAIR.items():
        bucket.put(key, data, metadata=SYNCED)
    proxy.follow(lambda request: 403 if request.publishes("b.tfrecord") else None)
    with pytest.raises(Error, match="access was denied"):
        replace_all(bucket.url, b"new")
    assert bucket.describe("a.tfrecord")[1] == SYNCED
    proxy.follow()
    replace_all(bucket.url, b"new")
    assert [bucket.describe(key)[1] for key in PAIR] == [{"origin": "lab"}] * 2


@on("moto", "gcs")
def test_an_object_under_a_new_name_keeps_its_metadata(bucket):
    bucket.put("a", b"old", "application/x-tfrecord", SYNCED)
    with Transaction() as transaction:
        transaction.write(transaction.create(f"{bucket.url}/b", like=find_file(f"{bucket.url}/a")), b"new")
        transaction.commit()
    assert bucket.describe("b") == ("application/x-tfrecord", {"origin": "lab"})


@on("moto")
def test_an_empty_object_with_the_name_of_a_prefix_marks_a_folder(bucket):
    bucket.fill({"d": b"", "d/x.tfrecord": b"", "d/x.tfrecord/a.tfrecord": FRAME, "d/empty.tfrecord": b""})
    names = [shard.name for shard in find_dataset(f"{bucket.url}/d").shards]
    assert names == ["empty.tfrecord", "x.tfrecord/a.tfrecord"]
    assert find_file(f"{bucket.url}/d/empty.tfrecord").size == 0


@pytest.mark.parametrize(("expected", "size"), [(0, 70 << 30), (100 << 30, 200 << 30), (2 << 40, 4 << 40)])
def test_parts_have_one_size(expected, size):
    first = s3.part_bytes(1, expected)
    assert {s3.part_bytes(number + 1, expected) for number in range(-(-size // first))} == {first}


def test_content_that_outgrows_the_guess_still_fits():
    parts = [s3.part_bytes(number, 0) for number in range(1, 10_001)]
    assert sum(parts) > 1 << 40 and max(parts) <= 5 << 30


@on("moto")
def test_the_size_of_the_original_chooses_that_of_the_parts(bucket, proxy, monkeypatch):
    monkeypatch.setattr("tfredit.storage.remote.transfer.PART_BYTES", 1 << 20)
    monkeypatch.setattr(s3, "_EQUAL_PARTS", 4)
    bucket.put("a", bytes(8 << 20))
    replace_all(f"{bucket.url}/a", bytes(16 << 20))
    parts = [request.headers for request in proxy.requests if "partNumber" in request.path]
    assert sorted(int(headers["Content-Length"]) >> 20 for headers in parts) == [1, 5, 5, 5]


@on("moto")
def test_an_upload_is_not_completed_again_after_a_409(bucket, proxy):
    bucket.fill(PAIR)
    proxy.follow(lambda request: 409 if request.publishes("b.tfrecord") else None)
    with pytest.raises(Error, match=r"(?s)at the same moment.*Run the edit again"):
        replace_all(bucket.url, b"new")
    assert sum(request.publishes("b.tfrecord") for request in proxy.requests) == 1
    assert (bucket.contents(), bucket.unfinished_uploads()) == (PAIR, [])


@on("moto")
def test_recovery_does_not_take_a_409_for_another_writers_object(bucket, proxy):
    bucket.fill(PAIR)
    proxy.follow(lambda it: 403 if it.publishes("b.tfrecord") or "rolling-back" in it.path else None)
    with pytest.raises(Error, match="tfredit recover"):
        replace_all(bucket.url, b"new")
    proxy.follow(lambda request: 409 if request.publishes("b.tfrecord") else None)
    with pytest.raises(Error, match="--roll-back"):
        recover(bucket.url)
    recover(bucket.url, roll_back=True)
    assert (bucket.contents(), bucket.unfinished_uploads()) == (PAIR, [])


@on("moto")
def test_a_copy_in_parts_starts_anew_after_a_409(bucket, proxy, monkeypatch):
    monkeypatch.setattr(s3, "COPY_PART_BYTES", 5 << 20)
    bucket.fill({**PAIR, "a.tfrecord": bytes(6 << 20)})
    tries = itertools.count()
    proxy.follow(lambda request: 409 if request.publishes(".old") and not next(tries) else None)
    replace_all(bucket.url, b"new")
    assert len({request.path for request in proxy.requests if request.publishes(".old")}) == 2
    assert (bucket.contents(), bucket.unfinished_uploads()) == (dict.fromkeys(PAIR, b"new"), [])


@pytest.fixture
def login(proxy):
    """Google credentials whose tokens are numbered, and whose renewals first raise what `failures` holds."""
    from fsspec.config import conf
    from google.auth.credentials import Credentials

    class Login(Credentials):
        renewals, failures = 0, ()

        def refresh(self, request):
            if self.failures:
                raise self.failures.pop()
            self.renewals += 1
            self.token = f"token-{self.renewals}"

    conf["gs"] = {"token": Login()}
    schemes._connect.cache_clear()
    yield conf["gs"]["token"]
    schemes._connect.cache_clear()


@on("gcs")
def test_a_token_may_be_revoked_at_any_request(bucket, proxy, login):
    for at in itertools.count():
        revoked = set()

        def rule(request, at=at, revoked=revoked):
            token = request.headers["authorization"]
            revoked.update([token] * (request.number == at))
            return 401 if token in revoked else None

        bucket.put("a", b"old")
        proxy.follow(rule)
        replace_all(f"{bucket.url}/a", b"new")
        assert read_bytes(find_file(f"{bucket.url}/a")) == b"new"
        if not revoked:
            break
    assert login.renewals == at + 1 > 10


@on("gcs")
@pytest.mark.parametrize(("is_outage", "times"), [(True, 7), (False, 2)])
def test_a_failed_renewal_is_tried_again(bucket, login, is_outage, times):
    from google.auth.exceptions import RefreshError

    bucket.put("a", b"data")
    login.failures = [RefreshError("secret", retryable=is_outage)] * times
    assert find_file(f"{bucket.url}/a").size == 4
    login.token, login.failures = None, [RefreshError("secret", retryable=is_outage)] * (times + 1)
    with pytest.raises(Error, match="the Google token could not be renewed; gave up"):
        find_file(f"{bucket.url}/a")


@on("gcs")
def test_credentials_that_are_always_refused_fail_soon(bucket, proxy, login):
    proxy.follow(lambda request: 401)
    with pytest.raises(Error, match=r"(?s)refused the Google credentials.*gcloud auth"):
        find_file(f"{bucket.url}/a")
    assert len(proxy.requests) == 3
