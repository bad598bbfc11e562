import json
import os
import random
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

import tfredit
from tests.support import entry, example, integers, payloads, read, snapshot, spawn, steps, texts, write


def random_shards(generator, folder):
    """Records with few distinct values, their features in any order, by shard."""
    os.mkdir(folder)
    shards, most = [], generator.choice([2, 6, 40])
    for number in range(generator.randint(1, 3)):
        shard = [
            {
                "id": [generator.randrange(most)],
                "label": [generator.randrange(2)],
                "name": [b"x" * generator.randrange(2)],
            }
            for _ in range(generator.choice([0, 5, 30]))
        ]
        write(f"{folder}/part-{number}.tfrecord", [dict(generator.sample([*each.items()], 3)) for each in shard])
        shards += shard
    return shards


def identity(record, key):
    return tuple(tuple(record[name]) for name in key or sorted(record))


@pytest.fixture(params=range(24))
def generator(request, here, small_chunks, monkeypatch):
    if request.param % 2:  # The result must not depend on the sieve, which is then full at once.
        monkeypatch.setattr("tfredit.curate.repeats._SEEN_WORDS", 1)
        monkeypatch.setattr("tfredit.curate.repeats._SEEN_AGAIN_WORDS", 1)
    return random.Random(request.param)


def test_dedupe_agrees_with_a_model(generator):
    records, key = random_shards(generator, "a"), generator.choice([[], ["id"], ["name", "id"]])
    keep, where = generator.choice([None, "first", "last", "none"]), generator.choice([None, "id != 1"])
    groups = {}
    for number, record in enumerate(records):
        if not where or record["id"] != [1]:
            groups.setdefault(identity(record, key), []).append(number)
    groups = [group for group in groups.values() if len(group) > 1]
    options = {"key": key, "keep": keep, "where": where, "output": "b/", "rejects": "r/", "allow_empty": True}
    if disputes := not keep and sum(any(records[each] != records[group[0]] for each in group) for group in groups):
        with pytest.raises(tfredit.NotCommitted, match=f"disagree in {disputes} group"):
            tfredit.dedupe("a", **options)
        assert os.listdir() == ["a"]
        return
    report = tfredit.dedupe("a", **options, limit=100)
    gone = {each for group in groups for each in {"last": group[:-1], "none": group}.get(keep, group[1:])}
    assert read("b") == [record for number, record in enumerate(records) if number not in gone]
    assert read("r") == [records[number] for number in sorted(gone)]
    assert (report.deleted, report.groups_found) == (len(gone), len(groups))
    assert sorted(group.size for group in report.groups) == sorted(map(len, groups))


def test_overlap_and_against_agree_with_a_model(generator):
    sets, key = {name: random_shards(generator, name) for name in "abc"}, generator.choice([[], ["id"]])
    counts = {name: Counter(identity(each, key) for each in records) for name, records in sets.items()}
    result = tfredit.overlap(*sets, key=key, jobs=generator.choice([1, 2]))
    for pair, (a, b) in zip(result.pairs, combinations(sets, 2), strict=True):
        shared = counts[a].keys() & counts[b].keys()
        expected = a, b, sum(counts[a][each] for each in shared), sum(counts[b][each] for each in shared), len(shared)
        assert (pair.a, pair.b, pair.a_records, pair.b_records, pair.groups_found) == expected
    assert result.records == {name: len(records) for name, records in sets.items()}
    tfredit.dedupe("a", key=key, against=["b", "c"], in_place=True, allow_empty=True)
    assert read("a") == [each for each in sets["a"] if identity(each, key) not in counts["b"] + counts["c"]]
    assert tfredit.overlap("a", ["b", "c"], key=key).disjoint


def test_many_records_in_worker_processes(here):
    for name in "ab":
        write(f"{name}.tfrecord", (example(entry("n", integers(number // 3))) for number in range(70_000)))
    assert tfredit.dedupe(".", in_place=True, jobs=2, keep="last").written == 23_334
    assert payloads(".") == [example(entry("n", integers(number))) for number in range(23_334)]


def test_disagreement_is_shown_until_keep_is_given(cli):
    write("a", [{"id": 1, "label": 0}] * 9 + [{"id": 1, "label": 7}, {"id": 2, "label": 0}])
    refusal = cli("dedupe --key id a -i --html page.html", code=1).err
    assert "10 records with id 1" in refusal and "a, record 9\n      label: 7" in refusal and "--keep" in refusal
    assert "label: 7" in Path("page.html").read_text()
    assert "a, record 0: removed" in cli("dedupe --key id a --keep last --dry-run").err
    before = snapshot()
    report = json.loads(cli("dedupe --key id a --keep none -i --save-patch p.patch --json").out)
    assert (report["groups_found"], read("a")) == (1, [{"id": [2], "label": [0]}])
    assert "No file changed" in cli("dedupe a -i").err
    cli("patch p.patch --reverse a -i")
    assert snapshot()["a"] == before["a"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dedupe a --key lable -i", "Did you mean 'label'"),
        ("dedupe a --key label,id -i", "a, record 1, offset"),
        ("dedupe a --key empty -i", "no value for 'empty'"),
        ("dedupe a --key '' -i", "name"),
        ("dedupe a --similar label -i", "needs one encoded picture"),
        ("dedupe b --similar label -i", "not an image"),
        ("dedupe a --similar label --key id -i", "Give one of them"),
        ("dedupe a --keep all -i", "first, last or none"),
        ("dedupe a --against b --keep last -i", "--keep"),
        ("dedupe a --against link -i", "on both sides"),
        ("dedupe a --against b -o b --force", "also an input"),
        ("dedupe a --against b -i --html b --force", "also an input"),
        ("dedupe a -o c --html c", "c: "),
        ("dedupe a --against link b -i", "belong to --against"),
        ("dedupe a -o - --html -", "go to a file"),
        ("overlap a ./a", "on both sides"),
        ("overlap a", "needs two datasets"),
        ("overlap a b --key label", "bytes here and int64 in a"),
    ],
)
def test_refusals(cli, line, message):
    rest = entry("label", integers(1)), entry("empty", texts())
    write("a", [example(entry("id", integers(1)), *rest), example(*rest)])
    write("b", [{"label": "1"}])
    os.symlink("a", "link")
    before = snapshot()
    assert message in cli(line, code=2).err
    assert snapshot() == before


def test_feature_lists_and_records_that_are_no_examples(cli):
    write("a", [example(lists=[entry("x", steps(integers(1), integers(last)))]) for last in (2, 3, 2)])
    write("b", [b"one", b"two", b"one"])
    for line in ("dedupe a --key x", "dedupe b"):
        assert "record 2: removed" in cli(f"{line} --dry-run --html page.html --force").err


def test_only_the_input_of_the_edit_cannot_be_a_pipe(here):
    data = write("a", [{"n": 1}]).read_bytes()
    write("b", [{"n": 1}, {"n": 2}])
    for line, code, message in [("dedupe", 2, b"cannot read a pipe"), ("overlap - b --key n", 1, b"1 of 2 records")]:
        process = spawn(line, stdin=-1)
        assert message in b"".join(process.communicate(data)) and process.returncode == code


def test_a_folder_stands_for_its_splits(cli):
    for split, numbers in {"train": [1, 2, 3], "test": [3, 4], "test2": [5]}.items():
        tfredit.import_([{"n": each} for each in numbers], "d/1.0.0/", tfds="d", split=split)
    assert "Shared: 1 of 2 records in test, 1 of 3 records in train" in cli("overlap d/1.0.0", code=1).out
    cli("dedupe 'd/1.0.0/*-train.*' --against 'd/1.0.0/*-test*' -i")
    assert json.loads(cli("overlap d/1.0.0 --json").out)["records"] == {"test": 2, "test2": 1, "train": 2}
    cli("verify d/1.0.0")


def test_a_condition_that_matches_nothing_is_no_proof_that_nothing_is_shared(cli):
    for name in "ab":
        write(f"{name}.tfrecord", [{"label": 1}])
    assert "nothing was compared" in cli("overlap a.tfrecord b.tfrecord --where label=7", code=2).err
