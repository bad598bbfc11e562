import io
import json
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

import pytest

import tfredit
from tests.support import entry, example, integers, payloads, pets, read, snapshot, spawn, write
from tfredit.kernel.wire import delimited


def ids(inputs):
    return [record["id"][0] for record in read(inputs)]


def labelled(*sizes):
    labels = [label for label, size in enumerate(sizes) for _ in range(size)]
    return [{"id": number, "label": label} for number, label in enumerate(labels)]


@pytest.mark.parametrize("seed", range(18))
def test_against_a_plain_model(here, seed, request, monkeypatch):
    monkeypatch.setattr("tfredit.curate.drawing._BLOCK", 64)
    draw = random.Random(seed)
    names = draw.choice([[0, 1, 2, -7], ["a", "b", "c"], [0.5, 2.0], [[0, 1], [1, 0], [1]]])
    labels = draw.choices(names, [draw.random() + 0.2 for _ in names], k=draw.choice([40, 300, 5000]))
    records = [{"id": number, "label": label} for number, label in enumerate(labels)]
    mode, where = draw.choice(["plain", "by", "balance"]), draw.choice([None, "id >= 5"])
    classes = {each["id"]: str(each["label"]) for each in records[5 if where else 0 :]}
    sizes = Counter(classes.values())
    count = draw.randint(1, min(sizes.values()) * len(sizes) if mode == "balance" else len(classes))
    options = {"by": (mode != "plain" and "label") or None, "balance": mode == "balance", "where": where, "seed": seed}

    report = tfredit.sample(write("a", records), count, "one", rejects="rest", jobs=1, **options)
    chosen = ids("one")
    assert (report.written, report.matched) == (count, count)
    assert chosen == sorted(set(chosen) & set(classes)) and len(chosen) == count
    assert sorted(payloads("one") + payloads("rest")) == sorted(payloads("a"))
    taken = Counter(map(classes.get, chosen))
    for label, size in sizes.items() if mode != "plain" else ():
        due = Fraction(count, len(sizes)) if mode == "balance" else Fraction(count * size, len(classes))
        assert abs(taken[label] - due) < 1

    # Neither shards, compression, chunks nor jobs change the choice.
    if len(records) < 1000:
        request.getfixturevalue("small_chunks")
    ends = [0, *sorted(draw.choices(range(len(records)), k=3)), len(records)]
    shards = [write(f"s-{at}", records[ends[at] : ends[at + 1]], compression="gzip") for at in range(4)]
    tfredit.sample(shards, count, "many/", jobs=2, **options)
    assert ids([f"many/{shard}" for shard in shards]) == chosen


def test_every_choice_is_as_likely(here, monkeypatch):
    from tfredit.columns.classes import ClassNumbers
    from tfredit.curate.drawing import Population
    from tfredit.engine.scan import Scan
    from tfredit.storage.discovery.datasets import find_dataset

    monkeypatch.setattr("tfredit.curate.drawing._BLOCK", 3)
    population = Population(Scan(find_dataset(write("a", pets(5))).shards), ClassNumbers([]), io.BytesIO())
    population.survey(1, lambda size: None)
    drawn = (population.draw([2], seed) for seed in range(1000))
    counts = Counter(tuple(at for at in range(5) if places.has("a", at)) for places in drawn)
    assert set(counts) == set(combinations(range(5), 2)) and 65 < min(counts.values()) <= max(counts.values()) < 135


def test_a_seed_gives_the_same_sample_in_every_version(here):
    write("a", labelled(60, 40))
    tfredit.sample("a", 5, "plain")
    tfredit.sample("a", 5, "by", by="label", seed=2**64 - 1)
    assert (ids("plain"), ids("by")) == ([5, 71, 75, 81, 91], [20, 24, 40, 70, 99])


@pytest.mark.parametrize(
    ("words", "counts"),
    [
        ("10% --by label", [6, 3, 1]),
        ("0.155 --by label", [9, 5, 2]),
        ("100% --by label", [60, 30, 10]),
        ("12 --by label --balance", [4, 4, 4]),
        ("32 --by label --balance", [11, 11, 10]),
        ("--by label --balance", [10, 10, 10]),
        ("40 --by label --balance --where label<2", [20, 20]),
        ("50% --where label=1", [15]),
    ],
)
def test_sizes(cli, words, counts):
    write("a", labelled(60, 30, 10))
    report = json.loads(cli(f"sample {words} a -o b --json").out)
    assert list(Counter(record["label"][0] for record in read("b")).values()) == counts
    assert (report["written"], report["warnings"]) == (sum(counts), [])


def test_a_class_is_its_value_in_any_type_and_wire_form(here):
    odd = example(entry("id", integers(0))) + example(entry("label", integers(1)))
    write("a", [odd, {"id": 1, "label": 1}, {"id": 2, "label": 2}])
    write("b", [{"id": 3, "label": "1"}, {"id": 4, "label": "2"}, {"id": 5, "label": "2"}])
    assert tfredit.sample(["a", "b"], output="out/", by="label", balance=True).written == 6


def test_other_records_can_be_sampled(cli):
    write("a", [b"text %d" % number for number in range(9)])
    cli("sample 4 a -i")
    assert len(payloads("a")) == 4


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("2 --by label", "1 of 3 got no record"),
        ("50 --by id", "id is hardly a class"),
        ("50 --by extra", "without extra count as a class"),
    ],
)
def test_warnings(cli, words, said):
    write("a", [*labelled(60, 30, 9), {"id": 99, "label": 2, "extra": 1}])
    assert said in cli(f"sample {words} a -o b").err


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("101", 2, "cannot take 101 of 100 records"),
        ("0.1%", 2, "0.1% of 100 records is none"),
        ("0", 2, "not the size"),
        ("1.0", 2, "not the size"),
        ("120%", 2, "not the size"),
        ("1,000", 2, "not the size"),
        ("", 2, "needs a size"),
        ("5 --balance", 2, "as in --by label"),
        ("5 --by lable", 2, "Did you mean 'label'"),
        ("33 --by label --balance", 2, "label=2 has 10\n  Give at most 30"),
        ("2 --by extra --balance", 2, "no value in 99 records"),
        ("5 --seed -1", 2, "not a seed"),
        ("5 --where label=7", 1, "no record matches"),
        ("11 --where label=2", 2, "of 10 matching records"),
    ],
)
def test_refusals_change_nothing(cli, words, code, said):
    write("a", [*labelled(60, 30, 9), {"id": 99, "label": 2, "extra": 1}])
    before = snapshot()
    assert said in cli(f"sample {words} a -i", code=code).err
    assert snapshot() == before


def test_the_limit_on_classes(cli, monkeypatch):
    monkeypatch.setattr("tfredit.columns.classes.MAX_CLASSES", 3)
    write("a", labelled(2, 2, 2))
    cli("sample 3 --by label a -o b")
    assert "more than 3 classes" in cli("sample 3 --by id a -o c", code=2).err


def test_a_pipe_is_refused(here):
    with write("a", pets()).open("rb") as file, spawn("sample 2 - -o b", stdin=file) as process:
        assert b"cannot read a pipe" in process.communicate()[1]


def test_tfds_metadata_follows_and_a_patch_undoes_it(cli):
    write("train.tfrecord", labelled(60, 30))
    write("test.tfrecord", labelled(6, 4))
    cli("reshard train.tfrecord test.tfrecord --tfds pets -o pets/1.0.0/")
    before = payloads("pets/1.0.0")
    cli("sample 50% --by label pets/1.0.0 -i --save-patch p.jsonl")
    assert "No faults: 50 records" in cli("verify pets/1.0.0").out
    cli("patch p.jsonl pets/1.0.0 -i --reverse")
    assert payloads("pets/1.0.0") == before


def test_a_log_keeps_its_version_beside_the_sample(here):
    version = delimited(3, b"brain.Event:2")
    events = [b"\x10" + bytes([step]) + delimited(5, delimited(1, delimited(1, b"loss"))) for step in range(1, 4)]
    write("events.out.tfevents.1", [version, *events])
    for seed in range(4):
        tfredit.sample("events.out.tfevents.1", 2, "out", seed=seed, force=True)
        assert payloads("out")[0] == version and len(payloads("out")) == 3
