import json
import math
import statistics
from collections import Counter

import pytest
from hypothesis import given

import tfredit
from tests.inspect import odd_records
from tests.support import pets, write
from tfredit.records.values import to_float32


@given(odd_records.records)
def test_agrees_with_a_model(here, small_chunks, records):
    write("a.tfrecord", map(odd_records.payload, records[:3]))
    write("b.tfrecord", map(odd_records.payload, records[3:]))
    found = tfredit.stats(["a.tfrecord", "b.tfrecord"], top=100)
    json.dumps(found.to_dict(), allow_nan=False)
    stored = [
        each for context, lists in records for steps in [context.values(), *(lists or {}).values()] for each in steps
    ]
    assert sum(feature.values for feature in found.features) == sum(len(values) for _, values in stored)
    for feature in found.features:
        seen = odd_records.features_named(records, feature.name, feature.is_list)
        values = [value for kind, values in seen if kind == feature.type for value in values]
        finite = [value for value in values if feature.type != "float" or math.isfinite(value)]
        numbers = list(map(len, values)) if feature.type == "bytes" else finite
        assert sum(feature.not_finite.values()) == len(values) - len(finite)
        assert [each.count for each in feature.top] == sorted(Counter(finite).values(), reverse=True)
        if not feature.is_list:
            assert feature.missing == len(records) - sum(bool(values) for _, values in seen)
        if numbers:
            exact = to_float32 if feature.type == "float" else int
            assert (exact(feature.min), exact(feature.max)) == (min(numbers), max(numbers))
            margin = 1e-9 * max(map(abs, numbers))
            assert feature.mean == pytest.approx(statistics.mean(numbers), abs=margin)
            assert feature.std == pytest.approx(statistics.pstdev(numbers), abs=margin)


def test_bars_show_class_balance(cli):
    write("a.tfrecord", [{"label": label, "other": 1} for label in [2, 2, 2, 0]] + [{"other": 1}])
    assert cli("stats --of label a.tfrecord").out.splitlines() == [
        "5 records",
        "",
        "label  int64, 4 values, 2 distinct, missing in 1 record",
        "  min 0, max 2, mean 1.5, std 0.866025",
        "  0  1   25.0%  " + "█" * 10,
        "  2  3   75.0%  " + "█" * 30,
    ]


def test_not_finite_numbers_stay_out_of_the_range(cli):
    write("a.tfrecord", [{"x": [0.1, math.nan, math.inf, -math.inf, math.nan]}])
    assert "1 -inf, 1 inf, 2 nan\n  min 0.1, max 0.1" in cli("stats a.tfrecord").out
    (feature,) = json.loads(cli("stats --json a.tfrecord").out)["features"]
    assert feature["not_finite"] == {"-inf": 1, "inf": 1, "nan": 2}
    assert feature["top"] == [{"value": 0.1, "shown": "0.1", "count": 1, "class_name": None}]


def test_text_stays_text(cli):
    write("a.tfrecord", [{"[red]\x1b": "\x1b[2J[bold]\n"}] * 2)
    out = cli("stats a.tfrecord").out
    assert "\x1b" not in out and r"[red]\x1b" in out and r'"\x1b[2J[bold]\n"  2' in out


def test_long_values_that_start_alike_are_told_apart(here):
    write("a.tfrecord", [{"text": "x" * 500 + ending} for ending in "aab"])
    assert [each.count for each in tfredit.stats("a.tfrecord").features[0].top] == [2, 1]


def test_too_many_values_give_bounds_that_hold(cli, small_chunks, monkeypatch):
    monkeypatch.setattr("tfredit.inspect.stats.tally.MAX_DISTINCT", 20)
    for shard in range(2):
        numbers = range(600 * shard, 600 * shard + 600)
        write(f"d/{shard}.tfrecord", [{"id": number if number % 3 else -1, "x": number / 2} for number in numbers])
    ids, xs = tfredit.stats("d").features
    assert (ids.distinct, ids.max, xs.distinct, xs.max, xs.top) == (None, 1199, None, 599.5, [])
    assert [each.value for each in ids.top] == [-1]
    assert ids.top[0].count < 400 <= ids.top[0].count + ids.undercount
    out = cli("stats d").out
    assert "too many distinct to count" in out and f"≥{ids.top[0].count}" in out and "inexact" in out


def test_jobs_never_change_the_result(here):
    for shard in range(3):
        write(f"d/{shard}.tfrecord", [{"id": range(shard, 150_000, 3), "x": [shard / 7, 0.3]}, *pets()])
    alone = tfredit.stats("d", jobs=1, where="not label=0")
    assert tfredit.stats("d", jobs=2, where="not label=0") == alone
    assert alone.records == 15 and alone.features[1].undercount


def test_of_and_where(cli):
    write("a.tfrecord", pets())
    found = json.loads(cli("stats --json --of 'label,s*' --where 'score > 0.5' --top 1 a.tfrecord").out)
    assert [(each["name"], each["values"], len(each["top"])) for each in found["features"]] == [
        ("label", 3, 1),
        ("score", 3, 1),
    ]
    assert "Did you mean 'label'" in cli("stats --of lable a.tfrecord", code=2).err
    assert cli("stats --of label --where label=9 a.tfrecord").out == "0 records\n"
