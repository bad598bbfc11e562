import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import tfredit
from tests.support import entry, example, integers, payloads, pets, read, snapshot, write
from tfredit import ops
from tfredit.errors import import_extra


def test_every_public_name_is_there():
    for module in (tfredit, ops):
        assert all(getattr(module, name) is not None for name in module.__all__)


def test_an_edit_imports_nothing_heavy(here):
    write("a", pets())
    program = """if True:
        import sys, tfredit
        from tfredit.cli.main import run
        assert run(["set", "label=3", "a", "-o", "c", "--expect", "6", "--where", "label<5"]) == 0
        assert "tfredit.ops.registry" not in sys.modules
        tfredit.edit("a", tfredit.ops.Set({"label": 3}, where="filename=1.jpg"), output="b")
        heavy = {"tensorflow", "numpy", "pyarrow", "PIL", "jinja2", "yaml", "rich", "fsspec", "ray"}
        print(*heavy & set(sys.modules), end="")
    """
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout == b""


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("import absent_module", r"pip install 'tfredit\[tables\]'"),
        ("raise ImportError('libz.so is gone')", "broken is installed, but cannot be imported: libz.so is gone"),
        ("raise ImportError('pyarrow requires NumPy 2.0 or newer, found 1.26.4')", "pip install 'pyarrow<26'"),
    ],
)
def test_a_broken_extra_is_told_from_a_missing_one(here, monkeypatch, source, said):
    (here / "broken.py").write_text(source)
    monkeypatch.syspath_prepend(here)
    with pytest.raises(tfredit.Error, match=said):
        import_extra("broken", "tables")


def test_map_with_a_closure(here):
    write("a", pets())
    seen, labels = [], {"1.jpg": 8}

    def fix(record):
        seen.append((record.path, record.index))
        if record.text("filename") == "0.jpg":
            return tfredit.DELETE
        record["label"] = labels.get(record.text("filename"), record["label"])
        return record

    report = tfredit.edit("a", [ops.Map(fix, where=lambda record: record["score"][0] < 1)], in_place=True)
    assert (report.matched, report.changed, report.deleted) == (4, 1, 1)
    assert seen == [("a", index) for index in range(4)]
    assert [record["label"] for record in tfredit.read("a", where="label!=2")] == [[8], [0], [1]]


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda record: None, "returned None"),
        (lambda record: 3, "int is not a record"),
        (lambda record: record["lable"], "Did you mean 'label'?"),
        (lambda record: record["label"] != 3, r"Compare record\['label'\]\[0\]"),
        (lambda record: record.update(label=0.5), "cannot set 'label': 0.5 does not fit int64"),
        (lambda record: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_mistakes_in_a_function(here, function, said):
    write("a", pets())
    before = snapshot()
    with pytest.raises(tfredit.Error, match=said) as raised:
        tfredit.edit("a", ops.Map(function, where="index() = 1"), in_place=True)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.path, error.record, error.offset) == ("a", 1, len(payloads("a")[0]) + 16)
    assert snapshot() == before


def test_a_condition_cannot_edit(here):
    write("a", pets())
    with pytest.raises(tfredit.Error, match="cannot change"):
        tfredit.edit("a", ops.Delete(lambda record: record.pop("label")), in_place=True)


def test_a_condition_that_returns_a_feature_is_refused(here):
    write("a", [{"bad": 1}, {"bad": 0}])
    with pytest.raises(tfredit.Error, match="returned a feature's list"):
        tfredit.edit("a", ops.Delete(lambda record: record.get("bad")), dry_run=True)


def test_an_operations_own_types_are_checked(here):
    with pytest.raises(tfredit.Error, match="Did you mean 'score'"):
        tfredit.edit(write("a", pets()), ops.Set({"score": 1}, types={"scroe": "int64"}), dry_run=True)


def test_no_change_through_a_list_is_lost():
    record = tfredit.Record({"frames": [[1], [2]], "x": [1]})
    record.setdefault("tags", []).append("new")
    frames, x = record["frames"], record["x"]
    frames.append([])
    frames[-1].append(7)
    frames[0] = [5, 6]
    frames[0][1] = 9
    with pytest.raises(tfredit.Error):
        x.append("text")
    assert x == [1]
    assert dict(tfredit.Record(record.to_bytes())) == {"frames": [[5, 9], [2], [7]], "tags": [b"new"], "x": [1]}


def test_threads_can_share_a_writer(here):
    with tfredit.Writer("a") as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: writer.write({"id": number, "blob": bytes(20_000)}), range(600)))
    assert sorted(record["id"][0] for record in tfredit.read("a")) == list(range(600))


def test_a_failed_write_fails_the_block_even_if_it_is_caught(here, small_chunks, monkeypatch):
    monkeypatch.setattr(
        "tfredit.storage.local.open_files.write_all", mock.Mock(side_effect=OSError(28, "No space left"))
    )
    with pytest.raises(tfredit.Error, match="No space left"), tfredit.Writer("a") as writer:
        for record in pets(20):
            with suppress(tfredit.Error):
                writer.write(record)
    assert snapshot() == {}


def test_a_record_behaves_like_a_dict_of_lists():
    record = tfredit.Record({"box": [1.5, 2], "frames": [[1], [2, 3]], "name": "é"})
    record["box"][0] = 4
    record["box"] += [5]
    record["frames"][1].pop()
    record.set("name", 7, type="int64")
    record["copy"] = record.pop("name")
    again = pickle.loads(pickle.dumps(record))
    assert dict(again) == {"box": [4.0, 2.0, 5.0], "frames": [[1], [2]], "copy": [7]}
    assert (again.type("box"), again.get("name"), "name" in again) == ("float", None, False)
    with pytest.raises(KeyError):
        del again["name"]


def test_the_writer_takes_arrays_and_tensorflows_messages(here, tf):
    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[4]))
    message = tf.train.Example(features=tf.train.Features(feature={"n": feature}))
    arrays = {"e": np.ones((2, 2), np.float32), "d": np.array([0.5, 1]), "n": np.uint8(3), "t": tf.constant([b"x"])}
    write("a", [arrays, message, {"n": feature, "e": 2, "d": []}, tfredit.Record(message)])
    first = {"e": [1.0] * 4, "d": [0.5, 1.0], "n": [3], "t": [b"x"]}
    assert read("a") == [first, {"n": [4]}, {"n": [4], "e": [2.0], "d": []}, {"n": [4]}]
    assert [record.type("e") for record in tfredit.read("a", where="has(e)")] == ["float", "float"]
    assert payloads("a")[1] == example(entry("n", integers(4)))


def test_the_writers_file_appears_only_if_the_block_succeeds(here):
    with pytest.raises(tfredit.Error, match=r"record 1: cannot set 'n': 1\.5 does not fit int64"):
        write("a", [{"n": 1}, {"n": 1.5}])
    with pytest.raises(ZeroDivisionError), tfredit.Writer("a") as writer:
        writer.write({"n": 1})
        assert not Path("a").exists()
        raise ZeroDivisionError
    assert snapshot() == {}
    with pytest.raises(tfredit.Error, match="with"):
        writer.write({"n": 1})


def test_the_writer_leaves_no_stale_index(here):
    tfredit.index(write("a.tfrecord", pets()))
    with pytest.warns(UserWarning, match="Removed the old index"), tfredit.Writer("a.tfrecord", force=True) as writer:
        writer.write({"n": 1})
    assert list(snapshot()) == ["a.tfrecord"]


def test_jobs_never_change_the_bytes(here, monkeypatch, small_chunks):
    monkeypatch.setattr("tfredit.engine.paths.pace.Pace.calls_for_workers", lambda pace: True)
    shards = [write(f"part-{number}", pets(50), compression="gzip") for number in range(3)]
    factor, progress = 2, []
    plan = [ops.Set({"score": ops.Expr("score * 2")}), ops.Map(lambda r: {**r, "n": r.position * factor})]
    report = tfredit.edit(shards, plan, output="one/", jobs=1)
    assert tfredit.edit(shards, plan, output="pool/", jobs=2, progress=lambda *done: progress.append(done)) == report
    tfredit.edit(shards[0], plan, output="alone", jobs=2)
    assert snapshot("one") == snapshot("pool")
    assert Path("alone").read_bytes() == Path("one/part-0").read_bytes()
    assert progress[-1] == (sum(shard.stat().st_size for shard in shards),) * 2
