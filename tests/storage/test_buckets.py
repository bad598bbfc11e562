import gzip
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers.buckets import KEY_ID, SECRET
from tests.servers.fixtures import on
from tests.servers.proxy import CUT, DROP, LOSE_REPLY, SHORTEN
from tests.storage.helpers import FRAME, replace_all, tree
from tfredit.errors import Error
from tfredit.storage.commit.recovery import recover
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset
from tfredit.storage.files import find_file, open_shard, read_bytes
from tfredit.storage.outputs import output_paths
from tfredit.storage.remote import faults

LARGE = random.Random(0).randbytes(17 << 20)


def is_download(request):
    return request.method == "GET" and ("alt=media" in request.path or "If-Match" in request.headers)


def test_folders_globs_and_sets(bucket):
    shards = ["day=1/odd name+%41?#é", "train-00000-of-00002", "train-00001-of-00002"]
    bucket.fill({**dict.fromkeys(shards, FRAME), "info.json": b"{}"}, "d/")
    bucket.put("d2/other.tfrecord", FRAME)
    dataset = find_dataset(f"{bucket.url}/d")
    assert [shard[:3] for shard in dataset.shards] == [(f"{bucket.url}/d/{name}", name, 21) for name in shards]
    assert [file.name for file in dataset.companions] == ["info.json"]
    for word in ("d/train-*", "d/train@2"):
        assert find_dataset(f"{bucket.url}/{word}").shards == dataset.shards[1:]
    assert len(find_dataset(bucket.url).shards) == 4
    with pytest.raises(Error, match=r"Did you mean 'info\.json'"):
        find_dataset(f"{bucket.url}/d/inf.json")
    for data in (FRAME * 2, b"new"):
        replace_all(f"{bucket.url}/d/", data)
    assert bucket.contents("d/") == {**dict.fromkeys(shards, b"new"), "info.json": b"{}"}


@on("seaweedfs")
def test_a_listing_of_several_pages(bucket):
    names = [f"part-{number:05}" for number in range(1005)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: bucket.put(name, b"x"), names))
    assert [shard.name for shard in find_dataset(f"{bucket.url}/part-*").shards] == names


@pytest.mark.parametrize("size", [0, 8 << 20, len(LARGE)])
def test_content_and_metadata_survive_a_replacement(bucket, size):
    bucket.put("a", b"old", "application/x-tfrecord", {"origin": "camera"})
    for data in (b"between", LARGE[:size]):
        replace_all(f"{bucket.url}/a", data)
    assert bucket.contents() == {"a": LARGE[:size]}
    assert read_bytes(find_file(f"{bucket.url}/a")) == LARGE[:size]
    assert bucket.describe("a") == ("application/x-tfrecord", {"origin": "camera"})


@on("moto")
def test_tags_grants_and_storage_class_survive_a_replacement(bucket):
    extras = {"StorageClass": "STANDARD_IA", "ServerSideEncryption": "AES256", "CacheControl": "no-cache"}
    bucket.call("put_object", Key="a", Body=b"old", Tagging="team=a%20b", ACL="public-read", **extras)
    grants = bucket.call("get_object_acl", Key="a")["Grants"]
    replace_all(f"{bucket.url}/a", b"new")
    assert bucket.call("head_object", Key="a").items() >= extras.items()
    assert bucket.call("get_object_tagging", Key="a")["TagSet"] == [{"Key": "team", "Value": "a b"}]
    after = bucket.call("get_object_acl", Key="a")["Grants"]
    assert sorted(grant["Permission"] for grant in after) == sorted(grant["Permission"] for grant in grants)


@on("moto")
def test_a_lone_grant_survives_amazons_errors(bucket, proxy):
    everyone = "http://acs.amazonaws.com/groups/global/AllUsers"
    bucket.call("put_object", Key="a", Body=b"old", GrantRead=f'uri="{everyone}"')
    proxy.reply_headers["server"] = "AmazonS3"
    proxy.follow(lambda request: 500 if "?acl" in request.path else None)
    with pytest.raises(Error, match="gave up"):
        replace_all(f"{bucket.url}/a", b"new")
    proxy.follow()
    replace_all(f"{bucket.url}/a", b"new")
    assert [grant["Grantee"]["URI"] for grant in bucket.call("get_object_acl", Key="a")["Grants"]] == [everyone]


def test_nothing_shows_or_stays_without_a_commit(bucket):
    bucket.put("a", b"old")
    with Transaction() as transaction:
        transaction.write(transaction.create(f"{bucket.url}/new"), b"new")
        with pytest.raises(KeyError), transaction.replace(find_file(f"{bucket.url}/a")).open() as file:
            file.write(LARGE)
            raise KeyError
        with pytest.raises(Error, match="--force"):
            transaction.create(f"{bucket.url}/a")
        assert [name for name in bucket.names() if not name.startswith(".tfredit/")] == ["a"]
    assert (bucket.contents(), bucket.unfinished_uploads()) == ({"a": b"old"}, [])


@on("moto")
def test_one_commit_spans_disk_and_bucket(bucket, tmp_path):
    with Transaction() as transaction:
        for path in (f"{bucket.url}/out/a", f"{tmp_path}/patch"):
            transaction.write(transaction.create(path), b"new")
        transaction.commit()
    assert (bucket.contents(), tree(tmp_path)) == ({"out/a": b"new"}, {"patch": b"new"})


@on("moto", "gcs")
@pytest.mark.parametrize(("fault", "times"), [(CUT, 3), (SHORTEN, faults.ATTEMPTS + 2)])
def test_a_read_resumes_as_long_as_it_advances(bucket, proxy, fault, times):
    bucket.put("a", LARGE)
    proxy.follow(
        lambda request: fault if is_download(request) and sum(map(is_download, proxy.requests)) <= times else None
    )
    assert read_bytes(find_file(f"{bucket.url}/a")) == LARGE
    assert ["Range" in request.headers for request in proxy.requests if is_download(request)] == [False] + [
        True
    ] * times


def test_a_read_never_mixes_versions_and_its_failure_is_no_end_of_file(bucket, proxy):
    bucket.put("a", b"1" * 1000)
    shard = find_file(f"{bucket.url}/a")
    proxy.follow(lambda request: bucket.put("a", b"2" * 1000) if request.number else SHORTEN)
    with open_shard(shard) as file:
        with pytest.raises(Error, match="another program changed"):
            buffer = bytearray(1000)
            while file.readinto(buffer):
                assert b"2" not in buffer
        with pytest.raises(Error, match="another program changed"):
            file.readinto(buffer)


@on("moto", "gcs")
@pytest.mark.parametrize("fault", [503, DROP, LOSE_REPLY])
def test_each_part_of_an_upload_is_retried(bucket, proxy, fault):
    failed = set()

    def rule(request):
        part = request.path, request.headers.get("Content-Range")
        if int(request.headers.get("Content-Length", 0)) >= 1 << 20 and part not in failed:
            failed.add(part)
            return fault
        return None

    bucket.put("a", b"old")
    proxy.follow(rule)
    replace_all(f"{bucket.url}/a", LARGE)
    assert len(failed) == 3
    assert bucket.contents() == {"a": LARGE}


@on("moto", "gcs")
@pytest.mark.parametrize(
    ("status", "message", "requests"),
    [
        (500, "gave up after 8 attempts", 8),
        (499, "gave up after 8 attempts", 8),
        (503, "gave up after 20 attempts", 20),
        (403, "access was denied", 1),
    ],
)
def test_refusals_are_bounded_and_quote_no_secret(bucket, proxy, status, message, requests):
    proxy.follow(lambda request: status)
    with pytest.raises(Error, match=message) as caught:
        find_dataset(f"{bucket.url}/a")
    assert len(proxy.requests) == requests
    assert KEY_ID not in str(caught.value) and SECRET not in str(caught.value)


@on("gcs")
@pytest.mark.parametrize("status", [308, 499])
def test_what_an_upload_answers_is_no_empty_listing(bucket, proxy, status):
    bucket.fill({"d/test/a.tfrecord": FRAME, "d/train/a.tfrecord": FRAME})
    proxy.follow(lambda request: status if "test" in request.path else None)
    with pytest.raises(Error, match=str(status)):
        find_dataset(f"{bucket.url}/d")


@on("moto", "gcs")
def test_an_object_can_be_read_without_the_right_to_list(bucket, proxy):
    bucket.put("a", b"data")
    proxy.follow(lambda request: 403 if "prefix=" in request.path else None)
    assert read_bytes(*find_dataset(f"{bucket.url}/a").shards) == b"data"


def test_a_missing_bucket(bucket):
    with pytest.raises(Error, match="the bucket does not exist"):
        find_dataset(f"{bucket.url}-typo/a")
    with pytest.raises(Error, match="the bucket does not exist"), Transaction() as transaction:
        transaction.create(f"{bucket.url}-typo/a")


@on("seaweedfs")
def test_wrong_and_missing_aws_credentials(bucket):
    os.environ["AWS_ACCESS_KEY_ID"] = "somebody-else"
    with pytest.raises(Error, match="access was denied"):
        find_dataset(f"{bucket.url}/a")
    del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    with pytest.raises(Error, match="no AWS credentials were found"):
        find_dataset(f"{bucket.url}/a")


@on("gcs")
def test_missing_google_credentials(bucket, proxy):
    proxy.follow(lambda request: 401)
    with pytest.raises(Error, match="no Google credentials were found"):
        find_dataset(f"{bucket.url}/a")


@on("moto")
def test_aws_settings_that_cannot_work_are_named(bucket):
    os.environ["AWS_SESSION_TOKEN"] = "token\r"
    with pytest.raises(Error, match="AWS_SESSION_TOKEN holds a line end"):
        find_dataset(f"{bucket.url}/a")
    os.environ.update(AWS_SESSION_TOKEN="token", AWS_PROFILE="nope")
    with pytest.raises(Error, match="there is no AWS profile 'nope'"):
        find_dataset(f"{bucket.url}/a")


@on("moto", "gcs")
def test_outputs_that_would_land_elsewhere_or_hide_something(bucket, here):
    before = {"d/a.tfrecord": FRAME, "one": FRAME}
    bucket.fill(before)
    refused = {f"{bucket.url}/{key}": "servers disagree" for key in ("d//a", "/a", "d/./a", "d/../a")}
    refused |= {f"{bucket.url}/d": "not a folder", bucket.url.replace("//", "/") + "/a": "one slash"}
    for path, said in refused.items():
        with pytest.raises(Error, match=said), Transaction(force=True) as transaction:
            transaction.create(path)
    with pytest.raises(Error, match="this is a file"):
        output_paths(find_dataset(f"{bucket.url}/d"), f"{bucket.url}/one")
    assert (bucket.contents(), tree(here)) == (before, {})


@on("moto", "gcs")
def test_an_output_prefix_needs_no_right_to_the_key_of_its_name(bucket, proxy):
    bucket.put("d/a.tfrecord", FRAME)
    proxy.follow(lambda request: 403 if request.path.endswith("/out") else None)
    assert output_paths(find_dataset(f"{bucket.url}/d"), f"{bucket.url}/out/") == [f"{bucket.url}/out/a.tfrecord"]


@on("moto")
def test_the_gzip_header_stays_only_on_gzip(bucket):
    bucket.call("put_object", Key="a", Body=gzip.compress(b"old"), ContentEncoding="gzip")
    for data, encoding in ((gzip.compress(b"new"), "gzip"), (b"plain", None)):
        replace_all(f"{bucket.url}/a", data)
        assert bucket.call("head_object", Key="a").get("ContentEncoding") == encoding


@on("moto", "gcs")
def test_a_new_page_has_its_type(bucket):
    with Transaction() as transaction:
        transaction.write(transaction.create(f"{bucket.url}/a.html"), b"<p>")
        transaction.commit()
    assert bucket.describe("a.html")[0] == "text/html; charset=utf-8"


@on("moto", "gcs")
@pytest.mark.parametrize("folder", ["data", "patches"])
def test_recovering_any_folder_clears_what_a_killed_edit_left_in_all(bucket, folder):
    abandoned = Transaction()
    for key in ("data/a", "patches/a"):
        abandoned.write(abandoned.create(f"{bucket.url}/{key}"), b"new")
    assert recover(f"{bucket.url}/{folder}").had_leftovers
    assert (bucket.contents(), bucket.unfinished_uploads()) == ({}, [])
