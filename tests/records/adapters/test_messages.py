"""Messages with a schema. Protobuf is the judge."""

import csv
import json
import pickle
import re
from pathlib import Path

import pytest

import tfredit
from tests.support import payloads, snapshot, write
from tfredit import ops
from tfredit.engine.scan import Scan
from tfredit.kernel.wire import delimited
from tfredit.storage.discovery.datasets import find_dataset

UNKNOWN = b"\xa0\x06\x07"  # 100: 7


def parsed(message_class, path):
    return [message_class.FromString(each) for each in payloads(path)]


def test_head_with_a_proto_file_and_its_imports(cli, trips, protos):
    shown = cli(f"head a --proto {protos.source} --message transit.Trip").out
    for line in [
        "id: 18446744073709551615", "time: 1700000000.123456", 'mode: "BUS"', "paid: true", "stops/wait: [0, 7]",
        'seats/key: ["a", "b"]', "origin/lat: 52.123456789", "track: [0.1, 0.2]",
    ]:  # fmt: skip
        assert f"  {line}\n" in shown


@pytest.mark.parametrize(
    ("where", "count"),
    [
        ("id = 18446744073709551615", 1), ("id > 4", 2), ("time = 1700000000.123457", 1), ("time = 0", 1),
        ("time > 1700000000.123456", 1), ("mode = WALK", 1), ("mode in (BUS, TRAM)", 2), ("paid = true", 1),
        ("stops/wait = 0", 1), ("sum(stops/wait) = 7", 2), ("len(stops/name) < 2", 2), ("has(origin/lat)", 1),
        ("stops/fare = 0.1", 2), ("track[1] = 0.2", 1), ("seats/key = a", 1), ("has(card)", 1),
    ],
)  # fmt: skip
def test_conditions(run, trips, where, count):
    assert run(f"count a --where '{where}'").out == f"{count}\n"
    run(f"filter a --where '{where}' -o b")
    assert len(payloads("b")) == count and set(payloads("b")) <= set(payloads("a"))


def _each(messages, **values):
    for message in messages:
        for name, value in values.items():
            setattr(message, name, value)


@pytest.mark.parametrize(
    ("edit", "model"),
    [
        ("set time=0.1234567890123", lambda t: _each(t, time=0.1234567890123)),
        ("set 'time:=time + 0.000001'", lambda t: [_each([x], time=x.time + 0.000001) for x in t]),
        ("set id=18446744073709551613 --where id=3", lambda t: _each(t[2:], id=2**64 - 3)),
        ("set mode=TRAM paid=false", lambda t: _each(t, mode=70, paid=False)),
        ("set origin/lat=1.000000001", lambda t: _each([x.origin for x in t], lat=1.000000001)),
        ("set 'stops/wait[*]:=stops/wait + 1'", lambda t: [_each([s], wait=s.wait + 1) for x in t for s in x.stops]),
        ("set track=[1.5,0.3,3]", lambda t: [x.track.__setitem__(slice(None), [1.5, 0.3, 3]) for x in t]),
        ("set 'seats/value[0]=5' --where 'has(card)'", lambda t: t[0].seats.update(a=5)),
        ("relabel stops/name Oak=Ash", lambda t: _each([t[0].stops[1], t[2].stops[0]], name="Ash")),
        ("relabel stops/tags y=z", lambda t: t[0].stops[0].tags.__setitem__(1, "z")),
        ("relabel mode BUS=WALK", lambda t: _each(t[:1], mode=0)),
        ("relabel id 18446744073709551615=1", lambda t: _each(t[:1], id=1)),
        ("relabel stops/fare 0.1=0.3", lambda t: _each([t[0].stops[1], t[2].stops[0]], fare=0.3)),
        ("drop stops/fare,time", lambda t: [_each(t, time=0), *(s.ClearField("fare") for x in t for s in x.stops)]),
        ("drop stops/*,origin/*,seats/*", lambda t: [x.ClearField(f) for x in t for f in ("stops", "origin", "seats")]),
    ],
)
def test_edits_and_their_patches(cli, run, trips, protos, edit, model):
    write("a", [each + UNKNOWN for each in payloads("a")])
    before, expected = payloads("a"), parsed(protos.Trip, "a")
    model(expected)
    run(f"{edit} a -i --save-patch p")
    assert parsed(protos.Trip, "a") == expected
    for old, new in zip(before, payloads("a"), strict=True):
        assert new.endswith(UNKNOWN)
        assert old == new or protos.Trip.FromString(old) != protos.Trip.FromString(new)
    cli("patch p a -i --reverse")
    assert payloads("a") == before


def test_keep_takes_the_unknown_fields_too_and_a_zero_is_no_change(run, trips, protos):
    write("a", [each + UNKNOWN for each in payloads("a")])
    run("keep id,stops/wait a -o b")
    kept = [protos.Trip(id=each.id, stops=[{"wait": stop.wait} for stop in each.stops]) for each in trips]
    assert payloads("b") == [each.SerializeToString() for each in kept]
    assert json.loads(run("drop speed a -o c --json").out)["changed"] == 1


def test_many_records_are_edited_on_columns(run, protos, here):
    many = [protos.Trip(id=n, time=n / 7, stops=[{"wait": n}, {}]) for n in range(3000)]
    write("a", [each.SerializeToString() for each in many])
    run("set 'time:=time * 3' 'stops/wait[*]:=stops/wait + 1' --where 'id > 0' a -i")
    run("delete --where 'time > 1000' a -i")
    assert run("count a --where 'id in (5, 18446744073709551615)'").out == "1\n"
    expected = [protos.Trip(id=n, time=n / 7 * 3, stops=[{"wait": n + 1}, {"wait": 1}]) for n in range(1, 2334)]
    assert parsed(protos.Trip, "a") == many[:1] + expected


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ("set 'stops/wait[*]=3000000000'", "3000000000 does not fit int32"),
        ("set account=-1 --where id=3", "-1 does not fit account, a field of type uint32"),
        ("set id=-1", "does not fit uint64"),
        ("set paid=2", "does not fit"),
        ("set mode=BUSS", "Did you mean 'BUS'?"),
        ("delete --where 'mode != BUSS'", "Did you mean 'BUS'?"),
        ("delete --where mode=5", "Write BUS for 5"),
        ("set sped=1", "has no field 'sped'"),
        ("set speed[:]=[1,2]", "speed holds one value"),
        ("set stops/wait=[1,2,3]", "cannot be shared out"),
        ("set account=1", "would erase card"),
        ("set speed=1 --type speed=int64", "int64"),
        ("relabel seats/key a=b", "would have a key twice"),
        ("drop seats/key", "need their keys"),
        ("rename speed=pace", "are in the schema"),
        ("retype speed=int64", "are in the schema"),
    ],
)
def test_refusals(run, trips, edit, said):
    before = snapshot()
    assert said in run(f"{edit} a -i", code=2).err
    assert snapshot() == before


@pytest.mark.parametrize("key", ["id", "time"])
def test_a_wide_field_as_the_key_of_an_update(run, trips, protos, key):
    Path("t.csv").write_text(f"{key},speed\n{getattr(trips[1], key)},9\n")
    run(f"update --from t.csv --key {key} a -i")
    assert [each.speed for each in parsed(protos.Trip, "a")] == [0, 9, 0]


def test_large_ids_make_groups_of_their_own(run, trips):
    shown = run("stats a --by id --of speed").out
    assert str(2**64 - 1) in shown and str(2**64 - 2) in shown


def test_split_by_a_field(run, here, protos):
    write("a", [protos.Trip(id=number % 40, time=number).SerializeToString() for number in range(200)])
    run("split x=0.5 y=0.5 a --key id -o out")
    x, y = ([each.id for each in parsed(protos.Trip, f"out/{name}.tfrecord")] for name in "xy")
    assert x and y and len(x + y) == 200 and set(x).isdisjoint(y)


def test_diff_sees_all_that_differs_and_no_more(run, trips, protos):
    first, _, third = payloads("a")
    trips[0].stops[0].tags.pop()
    trips[0].stops[1].tags.append("y")
    trips[1].time = 1700000000.123458
    write("b", [trips[0].SerializeToString(), trips[1].SerializeToString(), third + UNKNOWN])
    for pairing in ("", "--key id"):
        shown = run(f"diff a b {pairing}", code=1).out
        assert "time: 1700000000.123457 → 1700000000.123458" in shown
        assert "stops/tags (counts): [2, 0] → [1, 1]" in shown
        assert '(unknown fields): (absent) → "100: 7"' in shown
    assert "time" not in run("diff a b --atol 0.001", code=1).out
    seats = [protos.Trip(seats={key: 1}).SerializeToString() for key in "ab"]
    write("b", [first + seats[0] + seats[1]]), write("c", [first + seats[1] + seats[0]])
    run("diff b c")
    assert "time: 1700000000.123456 → 2.5" in run("set time=2.5 a --dry-run").err


def test_digests_go_by_the_fields_that_are_asked_for(trips, protos):
    write("a", [*payloads("a"), payloads("a")[0] + UNKNOWN, b"\x28\x00" + payloads("a")[0]])
    [picked] = Scan(find_dataset(tfredit.messages("a", protos.Trip)).shards).batches()
    for features, firsts in [(None, [0, 1, 2, 3, 0]), ("time".__eq__, [0, 1, 2, 0, 0])]:
        digests = picked.batch.digests(features)
        assert list(map(digests.index, digests)) == firsts


def test_exports_and_python_keep_the_precision(run, trips, protos):
    run("export a -o a.csv"), run("export a -o a.jsonl"), run("export a -o a.parquet")
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert [(int(row["id"]), float(row["time"])) for row in rows] == [(each.id, each.time) for each in trips]
    assert [row["track"] for row in rows] == ["", "", "[0.1, 0.2]"]
    assert json.loads(Path("a.jsonl").read_text().splitlines()[0])["features"]["time"] == {"float64": [trips[0].time]}
    assert json.loads(run("head a -n 1 --json").out)["time"] == [trips[0].time]
    inputs = tfredit.messages("a", protos.Trip)
    dataset = pickle.loads(pickle.dumps(tfredit.Dataset(inputs)))
    table = dataset.to_arrow().to_pydict()
    assert (table["id"], table["time"]) == ([each.id for each in trips], [each.time for each in trips])
    assert table["stops/fare"] == [[0.1], None, [0.1]]
    assert [dataset[1]["id"], next(tfredit.read(inputs))["time"]] == [[2**64 - 2], [trips[0].time]]
    assert "52.123456789" in run("stats a --json").out
    assert re.search(r"\ntrack +float64 +2 +1 \(no key 2\)", run("schema a").out)
    assert "no Examples" in run("schema a --code", code=2).err


def test_functions(trips, protos):
    def later(record):
        record["time"][0] += 1e-6
        return record

    def add_stop(trip):
        if trip.id == 3:
            return tfredit.DELETE
        if trip.stops:
            trip.stops.add(name="End")
        return trip

    tfredit.edit(tfredit.messages("a", protos.Trip), ops.Map(later), output="b")
    assert [each.time for each in parsed(protos.Trip, "b")] == [each.time + 1e-6 for each in trips]
    report = tfredit.edit("a", ops.MapMessage(protos.Trip, add_stop), output="c")
    assert (report.changed, report.deleted) == (1, 1)
    assert parsed(protos.Trip, "c") == [add_stop(each) for each in trips[:2]]
    assert tfredit.edit("a", ops.MapMessage(protos.Trip, add_stop, where="mode=BUS"), dry_run=True).matched == 1
    with pytest.raises(tfredit.Error, match="cannot share an edit with MapMessage"):
        tfredit.edit("a", [ops.MapMessage(protos.Trip, add_stop), ops.Set({"id": 1})], dry_run=True)


def test_wrong_types_and_damage(cli, run, trips, protos):
    assert "its field id is of another type" in cli(f"head a --proto {protos.set} --message Other", code=2).err
    assert "Did you mean 'Trip'" in cli(f"head a --proto {protos.set} --message Trp", code=2).err
    assert "transit.Stop, transit.Trip" in cli(f"head a --proto {protos.set}", code=2).err
    assert "not a descriptor set" in cli("head a --proto a", code=2).err
    Path("bad.proto").write_text('syntax = "proto3"; import "gone.proto";')
    assert "gone.proto: File not found" in cli("head a --proto bad.proto", code=2).err
    write("b", [UNKNOWN])
    assert "none of that message's fields" in run("head b", code=2).err
    write("b", [*payloads("a") * 4, payloads("a")[0][:-1]])
    before = snapshot()
    assert "b, record 12" in run("delete --where id=3 b -i", code=2).err
    assert snapshot() == before


def test_recursion_and_depth(cli, protos):
    def chain(depth):
        return b"\x08\x01" + (delimited(3, chain(depth - 1)) if depth else b"")

    def full(depth):
        return b"\x08\x01" + (delimited(3, inner := full(depth - 1)) + delimited(4, inner) if depth else b"")

    tree = f"--proto {protos.set} --message Tree"
    write("a", [chain(40)])
    assert max(name.count("/") for name in json.loads(cli(f"head a --json {tree}").out)) == 15
    cli(f"set left/left/left/left/left/value=9 a -o b {tree}")
    expected = protos.Tree.FromString(chain(40))
    expected.left.left.left.left.left.value = 9
    assert parsed(protos.Tree, "b") == [expected]
    write("a", [chain(200)]), write("b", [full(14)])
    assert "nested more than 100 deep" in cli(f"head a {tree}", code=2).err
    assert "more than 10,000 paths" in cli(f"head b {tree}", code=2).err
    assert len(cli("head a").out.splitlines()) < 40 and len(cli("head b").out.splitlines()) < 1100
