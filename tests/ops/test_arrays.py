"""Arrays, classes and TFDS sequences in expressions, `set`, `retype` and Python."""

import io
import pickle
import wave
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import tfredit
from tests.engine.test_paths import columns_from
from tests.support import read, snapshot, write
from tfredit import ops
from tfredit.records.arrays.codec import pack
from tfredit.records.descriptions import Description, parse_description

GRID = np.arange(6, dtype="f4").reshape(2, 3)


def tensor(values, dtype="float32"):
    return pack(values, parse_description(f"{dtype}:tensor"))


def wav(samples):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(np.array(samples, "<i2").tobytes())
    return file.getvalue()


@pytest.mark.parametrize(
    ("value", "condition", "holds"),
    [
        (tensor([1, np.nan]), "t=nan", True),
        (tensor(GRID), "t=nan", False),
        (tensor(GRID), "t[4]=4 and t[1,-1]=5 and len(t)=6 and sum(t)=15", True),
        (tensor(GRID), "has(t[2,0])", False),
        (tensor(GRID), "size(t)=38 and sha256(t)!=x", True),
        (tensor([0.1], "float16"), "t=0.1 and t * 2 = 0.2", True),
        (tensor([0.1], "bfloat16"), "t=0.1 and not t > 0.1", True),
        (tensor([0.1], "float64"), "t=0.1", True),
        (tensor([0.1 + 1e-12], "float64"), "t=0.1", False),
        (tensor([np.inf], "float16"), "t=1e5", False),
        (tensor([2**64 - 1], "uint64"), "t > 9223372036854775807", True),
        (tensor([True], "bool"), "t=true and t!=False", True),
        (tensor(["cat"], "string"), "t=cat", True),
    ],
)
def test_a_tensor_is_its_numbers_at_its_own_precision(here, value, condition, holds):
    write("a", [{"t": value}])
    assert tfredit.count("a", where=condition) == holds


@pytest.mark.parametrize(
    ("old", "line", "new"),
    [
        (tensor(GRID), "set t:='t / 3'", [tensor(GRID / 3)]),
        (tensor([1, 2], "float64"), "set t:='t / 3'", [tensor([1 / 3, 2 / 3], "float64")]),
        (tensor([1, 2], "bfloat16"), "set t:='t * 3'", [tensor([3, 6], "bfloat16")]),
        (tensor(GRID), "set 't[1,0]=9'", [tensor([[0, 1, 2], [9, 4, 5]])]),
        (tensor(GRID), "set 't[*]=1'", [tensor(np.ones((2, 3)))]),
        (tensor([1, 2]), "set t=[3,4,5]", [tensor([3, 4, 5])]),
        (tensor(1, "float64"), "set t=0.1", [tensor(0.1, "float64")]),
        (tensor([1], "uint64"), f"set t={2**64 - 1}", [tensor([2**64 - 1], "uint64")]),
        ([tensor([1]), tensor([2, 3], "int8")], "set t:='t + 1'", [tensor([2]), tensor([3, 4], "int8")]),
        ([-2, 0], "set t:='t + 1' --as t=uint64[2]", [-1, 1]),
        (b"\1\2\3\4", "set t:='t * 2' --as t=uint8[?,?]", [b"\2\4\6\x08"]),
        (b"\1\2", "set t:='t * 2' --as t=uint8", [b"\2\4"]),
        (zlib.compress(b"\1\2"), "set t:='t * 2' --as t=uint8[2]", [zlib.compress(b"\2\4")]),
        (zlib.compress(b"\1\2", 0), "set t:='t * 1' --as t=uint8[2]", [zlib.compress(b"\1\2", 0)]),
        (tensor(GRID), "set t=gone --as t=bytes", [b"gone"]),
        (tensor([1, 2]), "set t:='t * 2' --type t=float", [2, 4]),
        (tensor(GRID), "retype t=float", GRID.ravel().tolist()),
        (tensor(GRID), "retype t=float --from-raw float32", GRID.ravel().tolist()),
        (tensor([1.5, 2]), "retype t=int64 --lossy", [1, 2]),
        (tensor(GRID), "retype t=bytes --to-tensor bfloat16", [tensor(GRID, "bfloat16")]),
        (tensor([1, 2]), "retype t=bytes --to-raw bfloat16", [b"\x80\x3f\x00\x40"]),
        ([0, 1, 2, 3, 4, 5], "retype t=bytes --to-tensor float16 --as t=int64[2,3]", [tensor(GRID, "float16")]),
        (wav([1, -2]), "retype t=int64 --from-raw int16", [1, -2]),
        (tensor(0.0), "retype t=int64 --from-raw uint8 --as t=bytes", list(tensor(0.0))),
    ],
)
def test_a_result_is_stored_as_the_feature_was(cli, old, line, new):
    write("a", [{"t": old}])
    cli(f"{line} a -i")
    assert read("a") == [{"t": new}]


@pytest.mark.parametrize(
    ("old", "line", "cause"),
    [
        (tensor([200], "uint8"), "set t:='t * 2'", "400 does not fit uint8"),
        (tensor([1], "int32"), "set t:='t / 2'", "0.5 does not fit int32"),
        (tensor([1], "float16"), "set t=70000", "does not fit float16"),
        (tensor(GRID), "set t=0", "t[*]=0"),
        (tensor(GRID), "set t=[1,2]", "do not make a float32[2,3]"),
        (tensor(GRID), "set 't[0,0,0]=1'", "the shape [2, 3]"),
        (tensor([1]), "set t=gone", "does not fit"),
        ([b"none", tensor([1])], "set t=[0,0]", "not a serialised tensor"),
        (b"\xff\xd8\xff\0", "set t=photos/new", "t=@photos/new"),
        (b"\x08\x04\x12\x07\x12\x05\x08\x80\x80\x80\x20", "set t:='t + 1'", "limit of 50,000,000"),
        (tensor([1j], "complex64"), "set t:='t * 2'", "complex"),
        ([200, 1], "set t:='t * 2' --as t=uint8[2]", "400 does not fit uint8"),
        (tensor([1]), "set t=1 --as u=float32", "no record has such a feature"),
        (tensor([1], "float64"), "retype t=float --from-raw float32", "holds float64"),
        (tensor([1001]), "retype t=bytes --to-tensor bfloat16", "would turn 1001.0 into 1000"),
        (tensor([300]), "retype t=bytes --to-tensor uint8 --lossy", "does not fit uint8"),
        (wav([1, 2]), "retype t=float --from-raw float32", "WAV file of int16"),
        (zlib.compress(bytes(8)), "retype t=int64 --from-raw uint8", "compressed"),
        (b"\x93NUMPY\1\0", "retype t=int64 --from-raw uint8", ".npy"),
        (b"\xff\xd8\xff\0", "retype t=int64 --from-raw uint8", "an image"),
    ],
)
def test_what_does_not_fit_is_refused(cli, old, line, cause):
    write("a", [{"t": old}])
    before = snapshot()
    assert cause in cli(f"{line} a -i", code=2).err
    assert snapshot() == before


def test_descriptions_follow_the_steps_of_a_recipe(cli, here):
    write("a", [{"raw": GRID.tobytes(), "list": [1.0, 2.0]}])
    (here / "r.yaml").write_text(
        "steps:\n- filter: raw=5\n  as: raw=float32\n"
        "- rename: {raw: t}\n  as: {raw: 'float32[2,3]'}\n- set: u:=t\n- set: u[1,0]=9\n"
        "- retype: {list: bytes}\n  to_tensor: int8\n- set: list:=list + u[3]\n"
    )
    cli("apply r.yaml a -i")
    changed = np.where(GRID == 3, 9, GRID).astype("f4").tobytes()
    assert read("a") == [{"t": [GRID.tobytes()], "u": [changed], "list": [tensor([10, 11], "int8")]}]


def test_a_record_gives_and_takes_arrays(here):
    write("a", [{"t": tensor(GRID, "float16"), "raw": GRID.tobytes(), "frames": [[tensor([1])], [tensor([2])]]}])

    def change(record):
        assert (record.array("t").dtype, record.array("raw").shape) == (np.float16, (2, 3))
        record["t"], record["raw"] = record.array("t").T.astype(float), record.array("raw") * 2
        record["frames"] = record.array("frames") + 1
        return record

    tfredit.edit("a", ops.Map(change), as_={"raw": "float32[2,3]"}, in_place=True)
    assert read("a") == [
        {"t": [tensor(GRID.T, "float16")], "raw": [(GRID * 2).tobytes()], "frames": [[tensor([2])], [tensor([3])]]}
    ]
    record = pickle.loads(pickle.dumps(next(tfredit.read("a", as_={"raw": "float32[2,3]"}))))
    with pytest.raises(tfredit.Error, match=r"shape \[3, 2\] does not fit"):
        record["raw"] = GRID.T
    with pytest.raises(tfredit.Error, match="it holds bytes"):
        next(tfredit.read("a")).array("raw")


def test_tensorflow_reads_and_writes_the_same_tensors(tf):
    for dtype in ["float16", "bfloat16", "float32", "float64", "int8", "uint16", "int32", "uint32", "int64", "uint64",
                  "bool", "complex64", "complex128", "string"]:  # fmt: skip
        for shape in [(), (0,), (2, 3)]:
            grid = np.arange(np.prod(shape)).reshape(shape) + 1
            value = tf.strings.as_string(grid) if dtype == "string" else tf.cast(grid, dtype)
            record = tfredit.Record({"t": tf.io.serialize_tensor(value)})
            assert record.array("t").tolist() == np.array(value.numpy()).tolist()
            assert tensor(record.array("t"), dtype) == record["t"][0]
        one = b"a" if dtype == "string" else True if dtype == "bool" else 3
        for values in ([one], []):
            listed = tf.make_tensor_proto(values[0] if values else np.zeros(0), dtype, [2, 2] if values else [0])
            listed.tensor_shape.dim[0].size = 2
            assert tfredit.Record({"t": listed.SerializeToString()}).array("t").tolist() == (
                tf.io.parse_tensor(listed.SerializeToString(), dtype).numpy().tolist()
            )


def step(dtype, shape, storage="list"):
    return Description("array", "tfds", dtype, shape, storage, sequences=("steps",))


TFDS = {
    "steps/action": step("float32", (2,)),
    "steps/reward": step("float32", ()),
    "steps/done": step("bool", ()),
    "steps/state": step("uint8", (2,), "raw"),
    "goal": Description("array", "tfds", "float32", (2,)),
    "label": Description("class", "tfds", "int64", (), class_names=("cat", "dog", "7")),
    "odd": Description("unknown", "tfds", tfds_class="Custom"),
}
EPISODE = {
    "steps/action": [1.0, 2.0, 3.0, 4.0, 5.0, 6.0],
    "steps/reward": [1.0, 2.0, 4.0],
    "steps/done": [0, 0, 1],
    "steps/state": [b"\1\2", b"\3\4", b"\5\6"],
    "goal": [10.0, 20.0],
    "label": [1],
    "odd": [0],
}


@pytest.fixture
def episode(here):
    write("a", [EPISODE])
    with mock.patch("tfredit.engine.binding.describing.tfds_descriptions", lambda shards: TFDS):
        yield


@pytest.mark.parametrize(
    ("edit", "values"),
    [
        ("steps/action[1]:=1 - steps/action[1]", [1, -1, 3, -3, 5, -5]),
        ("steps/action=[0,1]", [0, 1] * 3),
        ("steps/action=[6,5,4,3,2,1]", [6, 5, 4, 3, 2, 1]),
        ("steps/action[*]:=steps/reward", [1, 1, 2, 2, 4, 4]),
        ("steps/action:=steps/action * steps/reward + goal", [11, 22, 16, 28, 30, 44]),
        ("steps/reward=0", [0, 0, 0]),
        ("steps/reward[-1]=0", [1, 2, 0]),
        ("steps/reward:=steps/reward / max(steps/reward) + steps/reward[0]", [1.25, 1.5, 2]),
        ("steps/reward:=sum(steps/action) - steps/reward[-1] + len(steps/done)", [2, 6, 10]),
        ("steps/done=true", [1, 1, 1]),
        ("steps/done:=step() = 0", [1, 0, 0]),
        ("steps/state[0]:=steps/state[1] * 2", [b"\4\2", b"\x08\4", b"\x0c\6"]),
        ("steps/new=0.5", [0.5] * 3),
        ("steps/new:=steps/state", EPISODE["steps/state"]),
        ("total:=sum(steps/action[0])", [9]),
        ("label=cat", [0]),
        ('label="7"', [2]),
    ],
)
def test_a_value_applies_to_each_step(cli, episode, edit, values):
    cli(["set", edit, "a", "-i"])
    assert read("a") == [EPISODE | {edit.split("=")[0].split("[")[0].rstrip(":"): values}]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("steps/action=0", "has 2 in each step"),
        ("steps/action=[1,2,3]", "3 values for a step"),
        ("steps/action[2]=0", "a step of steps/action has 2"),
        ("steps/reward:=goal", "2 values for a step"),
        ("steps/done=2", "does not fit bool"),
        ("label=dgo", "Did you mean 'dog'"),
        ("odd=1", "whose layout tfredit does not know"),
    ],
)
def test_what_does_not_fit_a_step_is_refused(cli, episode, edit, cause):
    assert cause in cli(["set", edit, "a", "-i"], code=2).err


def test_a_new_member_keeps_its_steps_in_later_operations(episode):
    computed = {"steps/pair": ops.Expr("steps/action * 2"), "steps/t": ops.Expr("step()")}
    later = {"steps/pair[0]": 0, "steps/reward": ops.Expr("steps/t / max(steps/t)")}
    tfredit.edit("a", [ops.Set(computed), ops.Set(later)], in_place=True)
    assert [read("a")[0][f"steps/{name}"] for name in ("pair", "reward")] == [[0, 4, 0, 8, 0, 12], [0, 0.5, 1]]


def test_a_table_sets_arrays_and_steps(cli, here, episode):
    (here / "fix.csv").write_text("label,steps/action[1],steps/reward,steps/state[0]\n1,0,7,9\n")
    cli("update --from fix.csv --key label a -i")
    changed = {"steps/action": [1, 0, 3, 0, 5, 0], "steps/reward": [7] * 3, "steps/state": [b"\t\2", b"\t\4", b"\t\6"]}
    assert read("a") == [EPISODE | changed]
    write("b", [{"label": 1, "t": tensor([1, 2], "float64")}])
    (here / "fix.csv").write_text('label,t\n1,"[0.1, 2]"\n')
    cli("update --from fix.csv --key label b -i")
    assert read("b") == [{"label": [1], "t": [tensor([0.1, 2], "float64")]}]


def test_conditions_know_steps_classes_and_bools(episode):
    holding = ["steps/action[1]=4", "steps/done[-1]=true", "all(steps/state[0] < 6)", "label in (dog, 0)"]
    failing = ["steps/action[0]=4", "steps/reward[0]=2", "label=cat", 'label="7"']
    assert [tfredit.count("a", where=each) for each in holding + failing] == [1] * 4 + [0] * 4


@pytest.mark.parametrize("first", [{}, {"t": b""}, {"t": b"none"}, None], ids=["missing", "blank", "text", "mixed"])
@pytest.mark.parametrize("count", [3, 12_000])
def test_tensors_that_the_first_records_do_not_show(cli, first, count):
    head = [{"t": b"none"}, {"t": tensor(GRID)}] if first is None else [first] * 1001
    tail = [{"t": tensor(GRID)}] * count + [{"t": tensor([[1, np.nan], [3, 4]])}]
    write("a.tfrecord", [{"id": 0, **each} for each in head] + [{"id": 1, **each} for each in tail])
    assert cli("count --where t=nan a.tfrecord").out == "1\n"
    assert cli("count --where 'id=1 and t[1,0]=3 and t[2]=3 and size(t) > 16' a.tfrecord").out == "1\n"
    cli("set 't:=t * 2' copy:=t --where id=1 a.tfrecord -i")
    assert read("a.tfrecord")[-2] == {"id": [1], "t": [tensor(GRID * 2)], "copy": [tensor(GRID)]}
    cli("set 't[0,1]=5' --where t=nan a.tfrecord -i")
    assert read("a.tfrecord")[-1]["t"] == [tensor([[2, 5], [6, 8]])]
    Path("fix.csv").write_text(f'index(),t\n{len(head + tail) - 1},"[1,2,3,4]"\n')
    cli("update --from fix.csv --key 'index()' a.tfrecord -i")
    assert read("a.tfrecord")[-1]["t"] == [tensor([[1, 2], [3, 4]])]


@pytest.mark.parametrize("groups", [0, 256], ids=["columns", "drafts"])
@pytest.mark.parametrize("first", [b"none", wav([1])], ids=["text", "audio"])
def test_the_order_of_records_does_not_decide_what_is_a_tensor(cli, first, groups):
    head, tail = [{"id": 0, "t": first}] * 1001, [{"id": 1, "t": tensor([7, 8])}]
    for records in (head + tail, tail + head):
        write("a", records)
        with columns_from(groups):
            assert [tfredit.count("a", where=each) for each in ("t=7", "t in (8, 9)", "len(t) = 2")] == [1, 1, 1]
            assert "does not fit" in cli("set t=new --where id=1 a -i", 2).err
            cli("set 't=[1,2]' 'n:=len(t)' --where id=1 a -i")
        assert {"id": [1], "t": [tensor([1, 2])], "n": [2]} in read("a")


def test_a_formula_for_each_step_refuses_a_list_of_other_steps(cli, episode):
    write("a", [EPISODE | {"steps/action": [1.0, 2.0]}])
    assert "does not have the same steps" in cli("set 'steps/reward:=max(steps/action)' a -i", 2).err
