"""What TFDS makes of features that an edit adds or widens, and of values for each step."""

from pathlib import Path

import numpy as np
import pytest

import tfredit
from tests.support import snapshot, write
from tfredit import ops

ARM = "arm/1.0.0"


@pytest.fixture(autouse=True)
def arm(here):
    def episode(length):
        steps = [
            {"is_last": at == length - 1, "pose": np.float32([[at, 1, 2], [3, 4, 5]]), "rgb": np.ones((2, 3, 3), "u1")}
            for at in range(length)
        ]
        return {"steps": steps, "id": np.uint8(length)}

    tfredit.import_(map(episode, [3, 1, 4]), ARM + "/", tfds="arm")


@pytest.fixture
def first(load):
    """A feature of the first episode, with its steps stacked."""

    def feature(name):
        episode, key = load(ARM)[0], name.removeprefix("steps/")
        return episode[name] if key == name else np.stack([step[key] for step in episode["steps"]])

    return feature


def assert_same(found, wanted):
    np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize(
    ("edit", "name", "wanted"),
    [
        ("set steps/x=true --as steps/x=bool", "steps/x", np.ones(3, bool)),
        ("set steps/x=false", "steps/x", np.zeros(3, bool)),
        ("set x=true", "x", np.True_),
        ("set 'steps/x=\"true\"'", "steps/x", np.array([b"true"] * 3)),
        ("steps set 'x:=step() > 0' --as steps/x=bool", "steps/x", np.array([False, True, True])),
        ("set x=[1,2] --as x=int8[2,1]", "x", np.int8([[1], [2]])),
        ("set 'steps/x:=steps/pose * 0' --as steps/x=float16[3,2]:raw", "steps/x", np.zeros((3, 3, 2), "f2")),
        ("set x=[1,2] --as x=int16[2]:zlib", "x", np.int16([1, 2])),
        ("set steps/x:=steps/rgb", "steps/x", np.ones((3, 2, 3, 3), "u1")),
        ("set steps/x:=steps/is_last", "steps/x", np.array([False, False, True])),
        ("set steps/x:=steps/pose", "steps/x", np.float32([[[at, 1, 2], [3, 4, 5]] for at in range(3)])),
        ("set id=300 --type id=int64 --where id=3", "id", np.int64(300)),
        ("retype id=int64", "id", np.int64(3)),
        ("retype steps/is_last=int64", "steps/is_last", np.int64([0, 0, 1])),
    ],
)
def test_dtypes_and_shapes_reach_tfds(cli, first, edit, name, wanted):
    before = snapshot("arm")
    cli(f"{edit} {ARM} -i --save-patch p")
    assert_same(first(name), wanted)
    cli(f"patch p --reverse {ARM} -i")
    assert snapshot("arm") == before


@pytest.mark.parametrize("spec", ["complex64", "image", "uint8[2]", "float32[?,?]"])
def test_a_new_feature_must_be_as_described(cli, spec):
    assert "as --as describes" in cli(f"set x=1 --as x={spec} {ARM} -i", 2).err


def test_a_later_step_knows_a_new_feature_by_its_short_name(first):
    edits = [ops.Set({"steps/flag": ops.Expr("steps/is_last")}), ops.StepsFilter("flag = true")]
    tfredit.edit(ARM, edits, in_place=True)
    assert_same(first("steps/flag"), np.array([True]))


def test_a_function_adds_a_described_feature(first):
    def add(record, value=1):
        record["steps/x"] = record.array("steps/is_last") * value
        return record

    options = {"as_": {"steps/x": "bool"}, "in_place": True}
    with pytest.raises(tfredit.Error, match="steps/x"):
        tfredit.edit(ARM, ops.Map(lambda record: add(record, 2)), **options)
    tfredit.edit(ARM, ops.Map(add), **options)
    assert_same(first("steps/x"), np.array([False, False, True]))


def test_a_function_cannot_scramble_an_array(first):
    def change(to):
        return ops.Map(lambda record: record.update({"steps/pose": to(record.array("steps/pose"))}) or record)

    with pytest.raises(tfredit.Error, match=r"\[3, 3, 2\] would be read back as \[3, 2, 3\]"):
        tfredit.edit(ARM, change(lambda pose: pose.transpose(0, 2, 1)), in_place=True)
    tfredit.edit(ARM, change(lambda pose: pose.reshape(-1, 6) * 0), in_place=True)
    assert_same(first("steps/pose"), np.zeros((3, 2, 3), "f4"))


def test_update_gives_each_step_the_values_of_one(cli, first):
    Path("a.csv").write_text("id,steps/pose,steps/x\n" + "".join(f'{n},"[1,2,3,4,5,6]",{n}\n' for n in (3, 1, 4)))
    cli(f"update --from a.csv --key id {ARM} -i")
    assert_same(first("steps/pose"), np.float32([[[1, 2, 3], [4, 5, 6]]] * 3))
    assert_same(first("steps/x"), np.int64([3, 3, 3]))


def test_set_refuses_a_condition_that_picks_steps(cli):
    for condition in ("steps/is_last=true", "steps/pose[0] > 1 and id > 0"):
        assert "`tfredit steps set`" in cli(f"set 'steps/pose[1]=9' --where '{condition}' {ARM} -i", 2).err
    for condition in ("any(steps/is_last=true)", "steps/is_last[-1]=true", "steps/pose[2]=2", "max(steps/pose) > 0"):
        cli(f"set 'steps/pose[1]=9' --where '{condition}' {ARM} --dry-run")
    cli(f"set 'steps/is_last[0]=true' id=0 --where steps/is_last=false {ARM} --dry-run")
    assert "3 changed" in "".join(cli(f"steps set 'steps/pose[1]=9' --where steps/is_last=true {ARM} -i")[-2:])


def test_verify_lists_a_lost_shard(cli):
    cli(f"reshard {ARM} -o two/1.0.0/ --shards 2")
    Path("two/1.0.0/arm-train.tfrecord-00001-of-00002").unlink()
    assert tfredit.verify("two/1.0.0").counts == {"sidecar": 1}
    write("p-00001-of-00003", [{"x": 1}])
    for inputs in ("p-*", "p@3"):
        report = tfredit.verify(inputs)
        assert (report.records, report.counts) == (1, {"missing shard": 2})
