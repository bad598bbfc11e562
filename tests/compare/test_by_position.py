import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests.support import entry, example, floats, integers, texts
from tfredit import kernel
from tfredit.compare import by_position


def record(name, label, reverse=False):
    entries = [entry("filename", texts(b"%d.jpg" % name)), entry("label", integers(label))]
    return example(*entries[:: -1 if reverse else 1])


def named(count, offset=0, reverse=False):
    return [record(number, number * 7 % 10 + offset, reverse) for number in range(count)]


def labels(values):
    return [example(entry("label", integers(value))) for value in values]


def without(records, start, count=1):
    return records[:start] + records[start + count :]


def compare(old, new, **options):
    for path, records in (("a", old), ("b", new)):
        Path(path).write_bytes(kernel.frame(records))
    return tfredit.diff("a", "b", **options)


def counts(old, new, **options):
    result = compare(old, new, **options)
    assert result.unchanged + result.changed + result.removed == len(old)
    assert result.unchanged + result.changed + result.added == len(new)
    return result.changed, result.added, result.removed


@pytest.fixture(autouse=True)
def small_window(here, monkeypatch):
    monkeypatch.setattr(by_position, "WINDOW_RECORDS", 100)
    monkeypatch.setattr("tfredit.records.frames.reader.CHUNK_SIZE", 3000)


def drawn(count, classes):
    generator = random.Random(classes)
    return [generator.randrange(classes) for _ in range(count)]


DATASETS = {
    "distinct": named(700),
    "identical": labels([1] * 700),
    "alternating": labels([0, 1] * 350),
    "periodic": labels(list(range(7)) * 100),
    "long runs": labels([0] * 300 + [1] * 400),
    "short runs": labels(number // 3 for number in range(700)),
    "two classes": labels(drawn(700, 2)),
    "fifty classes": labels(drawn(700, 50)),
    "not examples": [b"line %d" % number for number in range(700)],
}


@pytest.mark.parametrize("name", DATASETS)
@pytest.mark.parametrize("place", [0, 1, 31, 299, 650, 699])
def test_one_edit_is_one_difference(name, place):
    records = DATASETS[name]
    assert counts(records, without(records, place)) == (0, 0, 1)
    assert counts(without(records, place), records) == (0, 1, 0)
    for other in (record(9999, 1), records[place - 1], records[(place + 1) % 700]):
        changed = [*records[:place], other, *records[place + 1 :]]
        assert counts(records, changed) == (other != records[place], 0, 0)


@pytest.mark.parametrize("neighbour", [-1, 1])
def test_a_removal_next_to_a_change_names_the_right_records(neighbour):
    old, new = named(400), named(400)
    new[200 + neighbour] = record(200 + neighbour, 99)
    result = compare(old, without(new, 200))
    assert {each.kind: each.old.record for each in result.differences} == {"removed": 200, "changed": 200 + neighbour}
    assert result.features == {"label": 1}


@pytest.mark.parametrize("place", [0, 5, 350, 699])
def test_a_removal_is_found_when_every_record_differs(place):
    assert counts(named(700), without(named(700, reverse=True), place)) == (0, 0, 1)
    result = compare(named(700), without(named(700, offset=1, reverse=True), place), limit=700)
    assert [each.old.record for each in result.differences if each.kind == "removed"] == [place]
    assert (result.features, result.added) == ({"label": 699}, 0)


@pytest.mark.parametrize("count", [3, 10, 700])
@pytest.mark.parametrize("classes", [2, 3, 10, 50])
def test_relabelled_records_are_changed_although_some_look_shifted(count, classes):
    old = drawn(count, classes)
    new = [label + 1 for label in old]
    assert counts(labels(old), labels(new)) == (count, 0, 0)


def test_a_renumbered_id_does_not_pass_for_a_shift():
    old, new = ([record(number + offset, number % 3) for number in range(500)] for offset in (0, 1))
    result = compare(old, new)
    assert (result.features, result.added, result.removed) == ({"filename": 500}, 0, 0)


def test_a_run_as_long_as_the_window_is_realigned():
    records = named(900)
    assert counts(records, without(records, 130, 100)) == (0, 0, 100)
    assert counts(without(records, 130, 100), records) == (0, 100, 0)


def test_the_window_is_also_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(by_position, "WINDOW_BYTES", 30_000)
    records = [example(entry("image", texts(bytes([number]) * 2900))) for number in range(120)]
    assert counts(records, without(records, 7, 10)) == (0, 0, 10)
    monkeypatch.setattr(by_position, "WINDOW_BYTES", 100)
    assert counts(records, without(records, 7)) == (0, 0, 1)


@pytest.mark.parametrize("name", ["distinct", "fifty classes", "short runs"])
@pytest.mark.parametrize("share", [0.02, 0.1])
def test_a_filter_only_removes(name, share):
    generator, records = random.Random(1), DATASETS[name]
    kept = [each for each in records if generator.random() > share]
    assert counts(records, kept) == (0, 0, 700 - len(kept))


def test_a_filter_that_keeps_few_only_removes():
    assert counts(named(700), named(700)[3::10]) == (0, 0, 630)
    assert compare(named(700), named(700, offset=1)[3::10]).features == {"label": 70}


def test_a_filter_and_a_relabelling_with_values_that_agree_by_chance():
    def noisy(offset):
        return [
            each + example(entry("n", integers(n)))
            for each, n in zip(named(3000, offset), drawn(3000, 60), strict=True)
        ]

    kept = [each for each, draw in zip(noisy(10), drawn(3000, 5), strict=True) if draw]
    result = compare(noisy(0), kept)
    assert (result.features, result.added) == ({"label": len(kept)}, 0)


def test_a_moved_record_is_removed_and_added():
    records = named(300)
    assert counts(records, [*records[:10], *records[11:60], records[10], *records[60:]]) == (0, 1, 1)


def test_a_removal_among_floats_that_are_only_close():
    old, new = ([example(entry("x", floats(number + noise))) for number in range(700)] for noise in (0, 0.001))
    assert counts(old, without(new, 123), atol=0.01) == (0, 0, 1)


@pytest.mark.parametrize("new", [named(5000, offset=1), named(5000, reverse=True)])
def test_records_that_all_differ_are_aligned_only_at_the_start(new, monkeypatch):
    searched, anchors = [], by_position.anchors
    monkeypatch.setattr(by_position, "anchors", lambda old, *rest: searched.append(len(old)) or anchors(old, *rest))
    assert counts(named(5000), new)[1:] == (0, 0)
    assert sum(searched) < 500


def test_identical_records_are_never_parsed(monkeypatch):
    parsed, layout = [], kernel.Layout
    monkeypatch.setattr("tfredit.kernel.Layout", lambda data, at, *rest: parsed.append(len(at) - 1) or layout(data, at))
    assert counts(named(5000), without(named(5000), 3)) == (0, 0, 1)
    assert 0 < sum(parsed) < 200


@settings(max_examples=25)
@given(st.dictionaries(st.integers(0, 149), st.sampled_from(["change", "remove", "add"]), max_size=25), st.booleans())
def test_scattered_edits_are_found_as_they_were_made(edits, reverse):
    new = []
    for number, original in enumerate(named(450, reverse=reverse)):
        edit = edits.get(number // 3) if number % 3 == 0 else None
        added, changed = record(1000 + number, 77), record(number, 99)
        new += {None: [original], "change": [changed], "remove": [], "add": [added, original]}[edit]
    made = list(edits.values())
    assert counts(named(450), new) == (made.count("change"), made.count("add"), made.count("remove"))
