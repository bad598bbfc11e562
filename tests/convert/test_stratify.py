import json
import random
from collections import Counter
from pathlib import Path

import pytest

import tfredit
from tests.support import payloads, read, snapshot, spawn, write

SHARES = {"train": 0.7, "val": 0.2, "test": 0.1}


def splits(folder, shares=SHARES):
    return {name: read(f"{folder}/{name}.tfrecord") for name in shares}


def places(folder, feature="id"):
    return {(record[feature][0], name) for name, records in splits(folder).items() for record in records}


@pytest.mark.parametrize("seed", range(12))
def test_against_a_plain_model(here, seed, small_chunks):
    draw = random.Random(seed)
    weights = [draw.randint(1, 9) for _ in range(draw.randint(2, 4))]
    shares = {f"part{at}": weight / sum(weights) for at, weight in enumerate(weights)}
    classes = draw.choice([2, 5, 60])
    records = [{"id": at, "label": int(draw.random() ** 2 * classes)} for at in range(draw.randint(1, 200))]
    result = tfredit.split(write("a", records), shares, "one", stratify="label", seed=seed, jobs=1)
    sizes, parts = Counter(each["label"] for each in records), splits("one", shares)
    assert sorted(payloads([f"one/{name}.tfrecord" for name in shares])) == sorted(payloads("a"))
    for name, part in parts.items():
        taken = Counter(each["label"][0] for each in part)
        assert all(abs(taken[label] - size * shares[name]) < 1 + 1e-9 for label, size in sizes.items())
        assert abs(result.splits[name] - len(records) * shares[name]) < 3
        assert [each["id"] for each in part] == sorted(each["id"] for each in part)

    draw.shuffle(records)
    tfredit.split(
        [write("b", records[:9]), write("c", records[9:])], shares, "two", stratify="label", seed=seed, jobs=2
    )
    again = splits("two", shares)
    assert {name: sorted(part, key=lambda each: each["id"]) for name, part in again.items()} == parts


@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_groups_stay_whole_and_the_shares_are_nearly_met(here, seed, is_mixed):
    draw = random.Random(seed)
    groups = [(group, draw.choices(range(3), [6, 3, 1])[0]) for group in range(300)]
    records = [
        {"patient": group, "label": draw.randrange(3) if is_mixed and draw.random() < 0.3 else label}
        for group, label in groups
        for _ in range(draw.randint(1, 6))
    ]
    result = tfredit.split(write("a", records), SHARES, "out", key="patient", stratify="label", seed=seed)
    assert len(places("out", "patient")) == 300 and not result.warnings
    sizes = Counter(each["label"] for each in records)
    for name, part in splits("out").items():
        taken = Counter(each["label"][0] for each in part)
        assert all(abs(taken[label] - size * SHARES[name]) <= 3 for label, size in sizes.items())


def test_equal_records_do_not_leak(here):
    records = [{"id": at, "label": at % 2} for at in range(100)]
    result = tfredit.split(write("a", records * 2), SHARES, "out", stratify="label")
    assert len(places("out")) == 100 and result.splits == {"train": 140, "val": 40, "test": 20}


def test_few_records_move_when_the_dataset_grows(here):
    records = [{"id": at, "label": at % 2} for at in range(2200)]
    tfredit.split(write("a", records[:2000]), SHARES, "old", stratify="label")
    tfredit.split(write("b", records), SHARES, "new", stratify="label")
    assert len(places("old") - places("new")) < 60


def test_groups_too_large_for_the_shares_are_said(cli):
    write("a", [{"site": at % 2, "label": at % 3, "id": at} for at in range(90)])
    assert "the shares are not met" in cli("split train=.8 val=.2 a --key site --stratify label -o out").err


def test_a_key_that_is_a_class_is_refused(cli):
    write("a", [{"id": at, "label": at % 3} for at in range(90)])
    before, line = snapshot(), "split train=.8 val=.2 a -o out"
    assert "use --stratify label" in cli(f"{line} --key label", code=2).err
    assert "both kept whole and divided" in cli(f"{line} --key label --stratify label", code=2).err
    assert "Did you mean 'label'" in cli(f"{line} --stratify lable", code=2).err
    assert snapshot() == before
    assert "train: 72 records" in cli(f"{line} --stratify label").err
    cli(f"{line} --key label --allow-uneven --force")
    assert tfredit.count("out/val.tfrecord") % 30 == 0


@pytest.mark.parametrize("key", ["label", "class_name", "synset"])
def test_whole_classes_are_refused_though_the_shares_are_met(cli, small_chunks, key):
    records = [{"label": at % 50, "class_name": f"c{at % 50}", "synset": f"n{at % 50}"} for at in range(500)]
    write("a", [{"id": at, "site": at % 3, **record} for at, record in enumerate(records)])
    for options in ("", "--stratify site"):
        assert "whole into one split" in cli(f"split train=.5 val=.5 a --key {key} {options} -o out", code=2).err
    cli(f"split train=.5 val=.5 a --key {key} --allow-uneven -o out")


def test_groups_within_classes_and_labels_of_single_records_are_no_class(cli):
    write("a", [{"patient": at // 10, "label": at // 10 % 2, "text/label": f"word {at}"} for at in range(500)])
    for number, key in enumerate(["patient", "patient --key label", "text/label"]):
        cli(f"split train=.5 val=.5 a --key {key} -o out{number}")


def test_where_the_label_is_divided_other_class_names_are_groups(cli):
    write("a", [{"shop": at // 10, "category_id": at // 10, "label": at % 2} for at in range(500)])
    for key in ("shop", "category_id"):
        cli(f"split train=.5 val=.5 a --key {key} -o {key}")


def test_tfds_says_what_a_class_is(cli):
    write("a", [{"breed": at % 30, "id": at} for at in range(120)])
    cli("reshard a --tfds d -o d/1.0.0/")
    cli("split x=.5 y=.5 d --key breed -o plain/")
    features = json.loads((path := Path("d/1.0.0/features.json")).read_text())
    features["featuresDict"]["features"]["breed"] = {
        "pythonClassName": "tensorflow_datasets.core.features.class_label_feature.ClassLabel",
        "classLabel": {"numClasses": "30"},
    }
    path.write_text(json.dumps(features))
    assert "--stratify breed" in cli("split x=.5 y=.5 d --key breed -o out/", code=2).err


@pytest.mark.parametrize(("keys", "each", "shares"), [(20, 50, (0.99, 0.01)), (3, 9, (0.9, 0.1)), (12, 50, (0.6, 0.4))])
def test_many_keys_small_groups_and_met_shares_are_no_class(here, keys, each, shares):
    write("a", [{"id": key} for key in range(keys) for _ in range(each)])
    assert tfredit.split("a", dict(zip("xy", shares, strict=True)), "out", key="id").records == keys * each


def test_a_pipe_is_refused(here):
    line = "split a=.5 b=.5 - --stratify label -o out"
    with write("a", [{"label": 1}]).open("rb") as file, spawn(line, stdin=file) as process:
        assert b"cannot read a pipe" in process.communicate()[1]


def test_a_tfds_split_is_divided_and_the_others_are_kept(cli):
    write("train.tfrecord", [{"id": at, "label": at % 2} for at in range(100)])
    write("test.tfrecord", [{"id": 100, "label": 0}])
    cli("reshard train.tfrecord test.tfrecord --tfds pets -o pets/1.0.0/")
    result = tfredit.split("pets/1.0.0", {"train": 0.9, "val": 0.1}, "new/pets/1.0.0", stratify="label")
    assert result.splits == {"train": 90, "val": 10, "test": 1} and tfredit.verify("new/pets/1.0.0").ok
