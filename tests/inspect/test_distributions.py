"""Quantiles, histograms, groups and formulas, against plain Python."""

import json
import math
import random
import statistics
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests.inspect import odd_records
from tests.support import entry, example, integers, pets, write
from tfredit.kernel import twin
from tfredit.kernel.wire import delimited
from tfredit.records.arrays.codec import pack
from tfredit.records.display import ANY_TENSOR
from tfredit.records.values import to_float32

NUMBERS = {
    "int64": st.integers(-40, 40) | st.integers(-(2**63), 2**63 - 1) | st.integers(2**60, 2**60 + 2000),
    "float32": st.floats(width=32, allow_nan=False, allow_infinity=False) | st.floats(-1, 1, width=32),
    "float64": st.floats(allow_nan=False, allow_infinity=False) | st.floats(1.7e9, 1.7e9 + 1),
}


def true_quantile(numbers, percent):
    return next(each for each in sorted(numbers) if 100 * sum(x <= each for x in numbers) >= percent * len(numbers))


@settings(max_examples=80)
@given(st.sampled_from(list(NUMBERS)), st.sampled_from([16, 1000]), st.data())
def test_quantiles_and_bins_are_exact_or_say_how_far_off_they_are(here, small_chunks, dtype, room, data):
    lists = data.draw(st.lists(st.lists(NUMBERS[dtype], min_size=1, max_size=12), min_size=2, max_size=12))
    numbers = [number for each in lists for number in each]
    stored = [{"x": pack(np.array(each), ANY_TENSOR) if dtype == "float64" else each} for each in lists]
    paths = [write("a.tfrecord", stored[:1]), write("b.tfrecord", stored[1:])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tfredit.inspect.stats.tally.MAX_DISTRIBUTION", room)
        patch.setattr("tfredit.inspect.stats.numbers._WORTH_COUNTING", data.draw(st.sampled_from([8, 1000])))
        found = tfredit.stats(paths)
    json.dumps(found.to_dict(), allow_nan=False), str(found)
    (feature,), read = found.features, to_float32 if dtype == "float32" else lambda number: number
    assert feature.is_rounded == (len(set(numbers)) > room)
    assert feature.is_rounded or not feature.quantile_error
    for percent, value in feature.quantiles.items():
        assert abs(read(value) - true_quantile(numbers, percent)) <= feature.quantile_error
    margin = 1e-9 * max(map(abs, numbers)) + 1e-320
    assert feature.mean == pytest.approx(statistics.mean(numbers), abs=margin)
    assert feature.std == pytest.approx(statistics.pstdev(numbers), abs=margin)
    bins = feature.histogram
    assert (bins[0].low, bins[-1].high) == (min(numbers), max(numbers)) and len(bins) <= 20
    assert sum(each.count for each in bins) == len(numbers)
    for each in () if feature.is_rounded else bins:
        is_closed = dtype == "int64" or each is bins[-1]
        assert each.count == sum(each.low <= x < each.high or (is_closed and x == each.high) for x in numbers)


@pytest.mark.parametrize("shape", ["uniform", "long tail", "timestamps"])
def test_many_values_keep_three_digits_of_their_spread(here, shape):
    draw = np.random.default_rng(0)
    numbers = {
        "uniform": draw.random(200_000, np.float32),
        "long tail": draw.lognormal(5, 4, 200_000).astype(np.int64),
        "timestamps": 1_700_000_000_000 + draw.integers(10**7, size=200_000),
    }[shape]
    (feature,) = tfredit.stats(write("a.tfrecord", [{"x": part} for part in numbers.reshape(20, -1)])).features
    assert feature.is_rounded
    for percent, value in feature.quantiles.items():
        true = np.percentile(numbers, percent, method="inverted_cdf").item()
        scale = true if shape == "long tail" else np.ptp(numbers)
        assert abs(value - true) <= min(feature.quantile_error + 1e-7, 0.002 * scale)


@settings(max_examples=50)
@given(st.lists(st.lists(st.binary(max_size=2) | st.sampled_from([7, 8, 9, 16, 48, 49, 201]), max_size=5)))
def test_texts_of_every_length_are_counted(here, small_chunks, lists):
    lists = [[b"ab" * 9 + each if isinstance(each, bytes) else b"a" * each for each in values] for values in lists]
    lists = [[value[len(values) % 2 * 18 :] for value in values] for values in lists if values]
    found = tfredit.stats(write("a.tfrecord", [{"x": values} for values in lists]), top=1000)
    counts = Counter(value for values in lists for value in values)
    for feature in found.features:
        assert [each.count for each in feature.top] == sorted(counts.values(), reverse=True)
        assert all(counts[each.value.encode()] == each.count for each in feature.top if each.value is not None)


def test_a_common_text_stands_out_among_too_many(here, small_chunks, monkeypatch):
    monkeypatch.setattr("tfredit.inspect.stats.tally.MAX_DISTINCT", 20)
    monkeypatch.setattr("tfredit.inspect.stats.tally._MAX_WAITING_BYTES", 3000)
    monkeypatch.setattr("tfredit.inspect.stats.tally._MAX_BYTES_SENT", 0)
    draw = random.Random(0)
    texts = [f"t{min(int(draw.paretovariate(0.4)), 9999)}" if at % 2 else f"u{at}" for at in range(1500)]
    paths = [write(f"{at}.tfrecord", [{"x": text} for text in texts[at : at + 500]]) for at in (0, 500, 1000)]
    (feature,), counts = tfredit.stats(paths).features, Counter(texts)
    assert feature.distinct is None and feature.top[0].value == "t1"
    assert all(each.count <= counts[each.value] <= each.count + feature.undercount for each in feature.top)


@settings(max_examples=40)
@given(odd_records.records, st.sampled_from(["i", "f", "mixed"]))
def test_each_group_is_as_its_records_alone(here, small_chunks, records, by):
    records = [(context, None) for context, _ in [*records, ({by: ("int64", [1])}, None)]]
    members = {}
    for record in records:
        kind, values = record[0].get(by, (None, []))
        if kind == "bytes":
            values[:] = [value[:5] for value in values]
        for value in {(kind, repr(value + 0) if kind == "float" else value) for value in values} or [None]:
            members.setdefault(value, []).append(record)
    found = tfredit.stats(path := write("a.tfrecord", map(odd_records.payload, records)), by=by)
    json.dumps(found.to_dict(), allow_nan=False), str(found)
    assert unrounded(found) == unrounded(tfredit.stats(path))
    alone = [tfredit.stats(write("b.tfrecord", map(odd_records.payload, each))) for each in members.values()]
    assert Counter(map(unrounded, found.groups)) == Counter(map(unrounded, alone))


def unrounded(found):
    return repr((found.records, [replace(feature, mean=None, std=None) for feature in found.features]))


def test_groups_in_the_terminal(cli):
    rows = [(1, 2.0, "a"), (1, 4.0, "a"), (1, 9.0, "b"), (0, 1.0, "b")]
    write("a.tfrecord", [{"label": label, "x": x, "kind": kind} for label, x, kind in rows] + [{"x": 0.0}])
    assert cli("stats --by label a.tfrecord").out.splitlines() == [
        "5 records",
        "",
        "by label  3 groups",
        "  0          1   20.0%  " + "█" * 10,
        "  1          3   60.0%  " + "█" * 30,
        "  (missing)  1   20.0%  " + "█" * 10,
        "",
        "kind  bytes, 4 values, 2 distinct, missing in 1 record",
        "  size 1 B",
        "  label  values  distinct  commonest",
        '  0      1       1         "b" 100%',
        '  1      3       2         "a" 67%, "b" 33%',
        "",
        "x  float, 5 values, all distinct",
        "  min 0.0, max 9.0, mean 3.2, std 3.18748",
        "  1% 0.0, 25% 1.0, median 2.0, 75% 4.0, 99% 9.0",
        "  label      values  min  median  max  mean  std",
        "  0          1       1.0  1.0     1.0  1     0",
        "  1          3       2.0  4.0     9.0  5     2.94392",
        "  (missing)  1       0.0  0.0     0.0  0     0",
    ]


@pytest.mark.parametrize("on_columns", [True, False])
def test_formulas(cli, small_chunks, monkeypatch, on_columns):
    if not on_columns:
        monkeypatch.setattr("tfredit.kernel.Layout", twin.Layout)
    records = [{"ids": list(range(at % 4 + 1)), "n": at, "file": f"d/{at % 2}"} for at in range(40)]
    write("d/a.tfrecord", records[:25]), write("d/b.tfrecord", [*records[25:], {"n": 2**62}])
    of = "len(ids),n*4,max(ids),basename({file}),index(),n / 2 > 3"
    found = json.loads(cli(["stats", "--json", "--jobs", "2", "--of", of, "d"]).out)["features"]
    assert [(each["name"], each["type"], each["values"], each["max"]) for each in found] == [
        ("basename({file})", "bytes", 40, 1),
        ("index()", "int64", 41, 40),
        ("len(ids)", "int64", 41, 4),
        ("max(ids)", "int64", 40, 3),
        ("n / 2 > 3", "int64", 41, 1),
        ("n*4", "int64", 40, 156),
        ("n*4", "float", 1, 2.0**64),
    ]
    groups = tfredit.stats("d", of="len(ids)", by="n % 2", where="n < 40").groups
    assert [(each.value, each.records, each.features[0].mean) for each in groups] == [(0, 20, 2), (1, 20, 3)]


def test_a_name_is_never_taken_for_a_formula(here):
    write("a.tfrecord", [{"a": 1, "b": 2, "a-b": 5, "size (cm)": 6, "a b": 7, "a2": 8, "it's": 9, "2": 3}])
    found = tfredit.stats("a.tfrecord", of=["a-b", "size (cm)", "a b", "a*2", "it's", "2", "a - b"])
    maxima = {each.name: each.max for each in found.features}
    assert maxima == {"a-b": 5, "size (cm)": 6, "a b": 7, "a2": 8, "it's": 9, "2": 3, "a - b": -1}


def test_bad_formulas_and_groups(cli, monkeypatch):
    write("a.tfrecord", [*pets(), example(entry("label", delimited(3, b"\x08\x01")), entry("n", integers(1)))])
    assert "Did you mean 'label'" in cli("stats --of 'len(lable)' a.tfrecord", code=2).err
    assert "Did you mean 'label'" in cli("stats --by lable a.tfrecord", code=2).err
    assert "one feature" in cli("stats --by label,score a.tfrecord", code=2).err
    assert "len(label" in cli("stats --of 'len(label' a.tfrecord", code=2).err
    assert "record 0, offset 0: division by zero" in cli("stats --of '1 / label' a.tfrecord", code=2).err
    assert tfredit.stats("a.tfrecord", of="1 / label", where="label > 0").features[0].max == 1
    monkeypatch.setattr("tfredit.inspect.stats.tally.MAX_GROUPS", 3)
    assert "more than 3 groups" in cli("stats --by filename a.tfrecord", code=2).err
    assert len(tfredit.stats("a.tfrecord", by="label").groups) == 3


def test_jobs_never_change_quantiles_or_groups(here):
    draw = np.random.default_rng(0)
    for shard in range(3):
        write(f"d/{shard}.tfrecord", [{"label": at % 2, "x": draw.random(20_000, np.float32)} for at in range(30)])
    alone = tfredit.stats("d", by="label", jobs=1)
    assert tfredit.stats("d", by="label", jobs=2) == alone
    assert alone.groups[1].features[1].is_rounded and math.isclose(alone.features[1].quantiles[50], 0.5, abs_tol=0.01)
