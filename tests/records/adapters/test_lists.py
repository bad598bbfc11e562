"""Lists of messages that do not all have the same fields. Protobuf is the judge."""

import pytest

import tfredit
from tests.support import payloads, write

PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)


@pytest.fixture
def frames(here, protos):
    car = {"id": "b", "type": "CAR", "box": {"x": 0.5}, "points": [1, 2], "weights": [0.5, 0.25]}
    found = [
        protos.Frame(labels=[{"id": "a"}, car], images=[PNG, PNG], view={}),
        protos.Frame(labels=[{"id": "c", "points": [3]}, {"id": "d", "points": [4]}], images=[PNG], view={"x": 1}),
        protos.Frame(),
    ]
    write("a", [each.SerializeToString() for each in found])
    return found


@pytest.fixture
def run(cli, protos):
    return lambda line, code=0: cli(f"{line} --proto {protos.set} --message Frame", code)


def test_lists_line_up_or_say_how_they_are_shared(frames, protos):
    table = tfredit.Dataset(tfredit.messages("a", protos.Frame)).to_arrow().to_pydict()
    assert table["labels/id"] == [["a", "b"], ["c", "d"], None]
    assert table["labels/type"] == [["UNKNOWN", "CAR"], None, None]
    assert table["labels/box/x"] == [[0, 0.5], None, None]
    assert table["labels/points (counts)"] == [[0, 2], None, None]
    assert "labels/box" not in table


@pytest.mark.parametrize(
    ("where", "count"),
    [
        ("any(labels/type = CAR and labels/id = a)", 0), ("any(labels/box/x > 0 and labels/id = b)", 1),
        ("any(labels/points * labels/weights = 0.5)", 1), ("labels/id = a and labels/points = 1", 1),
        ("len(images) < 2", 2), ("{labels/points (counts)} = 2", 1),
    ],
)  # fmt: skip
def test_conditions(run, frames, where, count):
    assert run(f"count a --where '{where}'").out == f"{count}\n"


def test_values_of_different_messages_are_not_paired(run, frames):
    assert "cannot be paired" in run("count a --where 'any(labels/id = a and labels/points = 1)'", code=2).err
    write("b", payloads("a")[1:])
    assert run("count b --where 'any(labels/id = d and labels/points = 4)'").out == "1\n"


@pytest.mark.parametrize(
    ("edit", "model"),
    [
        ("set 'labels/box/x[*]:=labels/box/x * 2'", lambda labels: setattr(labels[1].box, "x", 1)),
        ("set 'labels/box/x[0]=3'", lambda labels: setattr(labels[0].box, "x", 3)),
        ("relabel labels/type UNKNOWN=CAR", lambda labels: setattr(labels[0], "type", 1)),
        ("relabel labels/type CAR=UNKNOWN", lambda labels: setattr(labels[1], "type", 0)),
        ("drop 'labels/box/*'", lambda labels: labels[1].ClearField("box")),
        ("drop 'labels/w*'", lambda labels: labels[1].ClearField("weights")),
    ],
)
def test_an_edit_leaves_unset_what_it_does_not_change(run, frames, edit, model):
    run(f"{edit} --where 'index() = 0' a -i")
    model(frames[0].labels)
    assert payloads("a") == [each.SerializeToString() for each in frames]


@pytest.mark.parametrize("line", ["count a --where 'has(view)'", "drop view a -i"])
def test_a_message_is_no_feature(run, frames, line):
    assert "such as view/x" in run(line, code=2).err


def test_diff_sees_what_is_unset_and_how_values_are_shared(run, here, protos):
    for one, other in [([{"points": [1]}] * 2, [{"points": [1, 1]}]), ([{"id": "a"}, {"id": ""}], [{"id": "a"}, {}])]:
        for name, labels in (("a", one), ("b", other)):
            write(name, [protos.Frame(labels=labels).SerializeToString()])
        assert "(counts)" in run("diff a b", code=1).out
