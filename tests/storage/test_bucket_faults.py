"""With a fault at each request in turn, a bucket ends up with the whole old or the whole new dataset."""

import itertools
import os
import signal
import threading
import time

import pytest

from tests.servers.fixtures import on
from tests.servers.proxy import DELAY, DROP, LOSE_REPLY
from tests.storage.helpers import replace_all
from tfredit.errors import Error
from tfredit.storage.commit.recovery import recover
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset
from tfredit.storage.files import find_file
from tfredit.storage.remote import s3

OLD = {"a.tfrecord": b"old a", ".a.tfrecord.crc": b"sum"}
NEW = {"a.tfrecord": b"new a", "a.idx": b"index"}
PAIR = {"a.tfrecord": b"old a", "b.tfrecord": b"old b"}

pytestmark = pytest.mark.filterwarnings("ignore:copies or unfinished uploads")


def edit(url):
    """Replaces, creates and removes."""
    (shard,) = find_dataset(f"{url}/a.tfrecord").shards
    with Transaction([shard]) as transaction:
        transaction.write(transaction.replace(shard), NEW["a.tfrecord"])
        transaction.write(transaction.create(f"{url}/a.idx"), NEW["a.idx"])
        transaction.remove(find_file(f"{url}/.a.tfrecord.crc"))
        transaction.commit()


def is_write(request):
    return request.method not in ("GET", "HEAD")


def outage(at):
    """Write number `at` takes effect unanswered, and nothing gets through after it, as if the client had died."""
    writes, down = itertools.count(), threading.Event()

    def rule(request):
        if down.is_set():
            return 403
        if is_write(request) and next(writes) == at:
            down.set()
            return LOSE_REPLY
        return None

    return rule, down


@on("seaweedfs", "gcs")
def test_every_request_fails_once(bucket, proxy):
    """In one run for each kind of fault, every request meets it, and its repeat gets through."""
    for number, fault in enumerate([503, 500, DROP, LOSE_REPLY]):
        failed = set()

        def rule(request, fault=fault, failed=failed):
            kind = request.method, request.path, request.headers.get("Content-Range")
            failed ^= {kind}
            return fault if kind in failed else None

        bucket.fill(OLD, f"{number}/")
        proxy.follow(rule)
        edit(f"{bucket.url}/{number}")
        assert (bucket.contents(f"{number}/"), bucket.unfinished_uploads()) == (NEW, [])


@on("seaweedfs", "gcs")
def test_a_refusal_of_each_request_in_turn(bucket, proxy, record_property):
    for at in itertools.count():
        url = f"{bucket.url}/{at}"
        bucket.fill(OLD, f"{at}/")
        proxy.follow(lambda request, at=at: 400 if request.number == at else None)
        try:
            edit(url)
            allowed = [NEW]
        except Error as error:
            allowed = [OLD, NEW] if "tfredit recover" in str(error) else [OLD]
        requests = len(proxy.requests)
        proxy.follow()
        recover(url)
        assert bucket.contents(f"{at}/") in allowed
        if requests <= at:
            break
    assert at > 25 and bucket.unfinished_uploads() == []
    record_property("requests", at)


@on("seaweedfs", "gcs")
def test_the_driver_dies_after_each_write_in_turn(bucket, proxy, record_property):
    actions = set()

    def die_and_recover(at, roll_back):
        prefix = f"{at}-{roll_back}/"
        url = f"{bucket.url}/{prefix[:-1]}"
        bucket.fill(OLD, prefix)
        rule, down = outage(at)
        proxy.follow(rule)
        try:
            edit(url)
        except Error:
            assert down.is_set()
        proxy.follow()
        if {name: data for name, data in bucket.contents(prefix).items() if "/" not in name} not in (OLD, NEW):
            with pytest.raises(Error, match="tfredit recover"):
                find_dataset(f"{url}/a.tfrecord")
        action = recover(url, roll_back=roll_back).action
        actions.add(action)
        assert bucket.contents(prefix) in {"finished": [NEW], "rolled back": [OLD], "nothing": [OLD, NEW]}[action]
        assert bucket.unfinished_uploads() == []
        return action, down.is_set()

    for at in itertools.count():
        action, died = die_and_recover(at, roll_back=False)
        if action != "nothing":
            die_and_recover(at, roll_back=True)
        if not died:
            break
    assert actions == {"nothing", "rolled back", "finished"}
    record_property("writes", at)


@on("seaweedfs", "gcs")
def test_a_roll_back_dies_after_each_write_in_turn(bucket, proxy):
    for at in itertools.count():
        url = f"{bucket.url}/{at}"
        bucket.fill(OLD, f"{at}/")
        proxy.follow(lambda request: 403 if request.method == "DELETE" and "journal" in request.path else None)
        with pytest.raises(Error, match="tfredit recover"):
            edit(url)
        rule, down = outage(at)
        proxy.follow(rule)
        try:
            recover(url, roll_back=True)
        except Error:
            assert down.is_set()
        proxy.follow()
        assert recover(url).left_alone == ()
        assert (bucket.contents(f"{at}/"), bucket.unfinished_uploads()) == (OLD, [])
        if not down.is_set():
            break
    assert at > 4


@on("seaweedfs")
def test_another_writer_before_each_write_in_turn_is_never_overwritten(bucket, proxy):
    for at in itertools.count():
        writes = itertools.count()

        def rule(request, at=at, writes=writes):
            if is_write(request) and next(writes) == at:
                bucket.put(f"{at}/a.tfrecord", b"theirs")

        bucket.fill(OLD, f"{at}/")
        proxy.follow(rule)
        try:
            edit(f"{bucket.url}/{at}")
            expected = NEW
        except Error as error:
            assert "another program changed" in str(error)
            expected = OLD
        if next(writes) <= at:
            break
        assert bucket.contents(f"{at}/") == {**expected, "a.tfrecord": b"theirs"}
    assert at > 15 and bucket.unfinished_uploads() == []


@pytest.mark.parametrize("part_bytes", [1 << 30, 5 << 20])
@on("moto", "seaweedfs")
def test_a_roll_back_restores_content_and_metadata(bucket, proxy, monkeypatch, part_bytes):
    monkeypatch.setattr("tfredit.storage.remote.s3.COPY_PART_BYTES", part_bytes)
    old = {"a.tfrecord": bytes(range(256)) * (24 << 10), "b.tfrecord": b"old"}
    for key, data in old.items():
        bucket.put(key, data, "application/x-tfrecord", {"origin": "camera"})
    proxy.follow(lambda request: 403 if request.publishes("b.tfrecord") else None)
    with pytest.raises(Error, match="access was denied"):
        replace_all(bucket.url, b"new")
    assert (bucket.contents(), bucket.unfinished_uploads()) == (old, [])
    assert bucket.describe("a.tfrecord") == ("application/x-tfrecord", {"origin": "camera"})


@on("moto", "gcs")
def test_servers_that_ignore_conditions_are_still_sent_them(bucket, proxy):
    bucket.fill(PAIR)
    version, conditions = find_file(f"{bucket.url}/b.tfrecord").version, []

    def rule(request):
        if not request.publishes("b.tfrecord"):
            return None
        conditions.append(
            request.headers.get("If-Match") == f'"{version}"' or f"ifGenerationMatch={version}" in request.path
        )
        bucket.put("b.tfrecord", b"theirs")
        return 412

    proxy.follow(rule)
    with pytest.raises(Error, match="another program changed"):
        replace_all(bucket.url, b"new")
    assert conditions == [True]
    assert bucket.contents() == {"a.tfrecord": b"old a", "b.tfrecord": b"theirs"}


@on("moto")
def test_an_unanswered_replacement_of_one_object_is_reported_as_unknown(bucket, proxy):
    bucket.put("a", b"old")
    proxy.follow(lambda _: DROP if any(request.publishes("/a") for request in proxy.requests) else None)
    with pytest.raises(Error, match="cannot tell whether the object was replaced"):
        replace_all(f"{bucket.url}/a", b"new")


@on("moto", "gcs")
@pytest.mark.parametrize("second_comes_first", [False, True])
def test_of_two_equal_edits_one_commits_and_the_other_does_not_undo_it(bucket, proxy, second_comes_first):
    bucket.fill(PAIR)
    shards, refusals = find_dataset(bucket.url).shards, []

    def commit(transaction):
        try:
            transaction.commit()
        except Error as error:
            refusals.append(error.message)

    def rule(request):
        """Runs the second commit just before the first writes its journal, or just after."""
        has_written = any("journal" in earlier.path for earlier in proxy.requests)
        if ("journal" in request.path) if second_comes_first else (has_written and "prefix=" in request.path):
            proxy.follow()
            commit(second)

    with Transaction(shards) as first, Transaction(shards) as second:
        for transaction, shard in itertools.product((first, second), shards):
            transaction.write(transaction.replace(shard), b"new")
        proxy.follow(rule)
        commit(first)
    assert len(refusals) == 1
    assert (bucket.contents(), bucket.unfinished_uploads()) == ({"a.tfrecord": b"new", "b.tfrecord": b"new"}, [])


@on("seaweedfs", "gcs")
@pytest.mark.parametrize("lands_before", ["", "journal"])
def test_a_replacement_that_lands_late_does_not_escape_the_roll_back(bucket, proxy, lands_before):
    bucket.fill(PAIR)

    def rule(request):
        if request.method == "DELETE" and lands_before in request.path:
            proxy.release()
        is_restoring = ".old/rewriteTo" in request.path
        return DELAY if request.publishes("b.tfrecord") and not is_restoring else None

    proxy.follow(rule)
    with pytest.raises(Error, match="gave up"):
        replace_all(bucket.url, b"new")
    assert (bucket.contents(), bucket.unfinished_uploads(), proxy.delayed) == (PAIR, [], [])


@on("seaweedfs", "gcs")
def test_a_single_replacement_that_lands_late_is_a_success(bucket, proxy):
    bucket.put("a", b"old")
    proxy.follow(lambda it: DELAY if it.publishes("a") else proxy.release() if it.method == "DELETE" else None)
    replace_all(f"{bucket.url}/a", b"new")
    assert bucket.contents() == {"a": b"new"}


@on("seaweedfs")
@pytest.mark.parametrize("theirs", [None, b"any"])
def test_without_a_foreseen_etag_or_a_reply_the_bytes_tell_whose_object_it_is(bucket, proxy, monkeypatch, theirs):
    conclude = s3._Upload._conclude
    monkeypatch.setattr(s3._Upload, "_conclude", lambda upload: f"not-{conclude(upload)}")
    bucket.fill(PAIR)

    def rule(request):
        if not request.publishes("b.tfrecord"):
            return None
        if theirs:
            bucket.put("b.tfrecord", theirs)
        return LOSE_REPLY

    proxy.follow(rule)
    if theirs:
        with pytest.raises(Error, match="another program changed"):
            replace_all(bucket.url, b"new")
    else:
        replace_all(bucket.url, b"new")
    assert bucket.contents() == ({**PAIR, "b.tfrecord": theirs} if theirs else dict.fromkeys(PAIR, b"new"))


@on("moto", "gcs")
def test_ctrl_c_while_the_originals_are_copied_commits_nothing(bucket, proxy, request):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    bucket.fill(PAIR)
    is_staged = threading.Event()

    def rule(request):
        if is_write(request) and request.path.partition("?")[0].endswith("0.old"):
            is_staged.wait()
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGINT)

    proxy.follow(rule)
    with pytest.raises(KeyboardInterrupt):
        replace_all(bucket.url, b"new", before_commit=is_staged.set)
    assert (bucket.contents(), bucket.unfinished_uploads()) == (PAIR, [])


@on("moto", "gcs")
def test_copies_that_are_left_behind_are_reported(bucket, proxy):
    bucket.fill(PAIR)
    proxy.follow(lambda request: 403 if request.method == "DELETE" and ".old" in request.path else None)
    with pytest.warns(UserWarning, match=f"tfredit recover {bucket.url}"):
        replace_all(bucket.url, b"new")
    proxy.follow()
    recover(bucket.url)
    assert bucket.contents() == dict.fromkeys(PAIR, b"new")


@on("moto", "gcs")
def test_without_the_right_to_delete_no_journal_is_begun(bucket, proxy):
    bucket.fill(PAIR)
    proxy.follow(lambda request: 403 if request.method == "DELETE" else None)
    with pytest.raises(Error, match="needs the right to delete"):
        replace_all(bucket.url, b"new")
    assert [bucket.get(shard.name) for shard in find_dataset(bucket.url).shards] == list(PAIR.values())
