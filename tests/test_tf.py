import struct
import subprocess
import sys
import zlib

import pytest

import tfredit
from tests.support import entry, example, floats, integers, payloads, pets, read, steps, texts, write


def test_map_example_changes_only_what_the_function_did(here, tf):
    odd_nan = floats(struct.pack("<I", 0x7FA00001))

    def record(label):
        return example(entry("z", odd_nan), entry("label", integers(label)), entry("a", b""), entry("m", texts()))

    def fix(message):
        assert type(message) is tf.train.Example
        label = message.features.feature["label"]
        if label.int64_list.value == [2]:
            label.CopyFrom(tf.train.Feature(int64_list=tf.train.Int64List(value=[3])))
        return tfredit.DELETE if label.int64_list.value == [0] else message

    write("a.tfrecord", map(record, range(3)))
    report = tfredit.edit("a.tfrecord", [tfredit.tf.MapExample(fix)], output="b.tfrecord")
    assert (report.changed, report.deleted) == (1, 1)
    assert payloads("b.tfrecord") == [record(1), record(3)]


def test_map_example_gives_a_sequence_example_for_feature_lists(here, tf):
    def add_step(message):
        message.feature_lists.feature_list["x"].feature.add().int64_list.value.append(2)
        return message

    write("a.tfrecord", [example(entry("id", texts(b"a")), lists=[entry("x", steps(integers(1)))])])
    tfredit.edit("a.tfrecord", [tfredit.tf.MapExample(add_step)], in_place=True)
    assert read("a.tfrecord") == [{"id": [b"a"], "x": [[1], [2]]}]


def test_map_example_sees_earlier_steps_and_needs_a_result(here, tf):
    seen = []
    write("a.tfrecord", pets(2))
    plan = [tfredit.ops.Keep("label"), tfredit.tf.MapExample(seen.append, where="label=1")]
    with pytest.raises(tfredit.Error, match=r"record 1.*returned None"):
        tfredit.edit("a.tfrecord", plan, in_place=True)
    assert [list(message.features.feature) for message in seen] == [["label"]]


def test_feature_spec_is_what_the_code_says(here, tf):
    lists = [entry("fixed", steps(floats(1, 2))), entry("ragged", steps(integers(1), integers()))]
    write("a.tfrecord", [example(entry("id", texts(b"a")), lists=lists), example(entry("id", texts(b"b")))])
    namespace = {}
    exec(tfredit.schema("a.tfrecord").code(), namespace)
    specs = tfredit.tf.feature_spec("a.tfrecord")
    assert specs == (namespace["feature_description"], namespace["sequence_description"])
    assert specs[1]["fixed"] == tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True)
    assert [len(lists["fixed"]) for _, lists in tfredit.tf.dataset("a.tfrecord")] == [1, 0]


def test_feature_spec_warns_of_what_it_leaves_out(here, tf):
    write("a.tfrecord", [{"id": 1, "x": 1}, tfredit.Record({"id": 2, "x": "one"})])
    with pytest.warns(UserWarning, match="'x' is left out"):
        assert tfredit.tf.feature_spec("a.tfrecord") == {"id": tf.io.FixedLenFeature([], tf.int64)}


def test_dataset_finds_the_compression_of_each_shard(here, tf):
    for number, compression in enumerate(["gzip", "none", "zlib"]):
        write(f"d/{number}.tfrecord", pets()[2 * number : 2 * number + 2], compression=compression)
    write("d/3.tfrecord", [])
    dataset = tfredit.tf.dataset("d")
    assert len(dataset) == 6
    assert next(iter(dataset.batch(6)))["filename"].numpy().tolist() == [b"%d.jpg" % number for number in range(6)]


def test_dataset_never_silently_reads_less(here, tf):
    (here / "joined").write_bytes(zlib.compress(write("a.tfrecord", pets()).read_bytes()) * 2)
    with pytest.raises(tf.errors.FailedPreconditionError, match="12 elements"):
        list(tfredit.tf.dataset("joined"))
    with pytest.raises(tfredit.Error, match="pipe"):
        tfredit.tf.dataset("-")
    with pytest.raises(tfredit.Error, match="no feature"):
        tfredit.tf.dataset(write("empty.tfrecord", []))


@pytest.mark.parametrize(
    "imports",
    [
        "import tfredit; tfredit.Record({'a': 1}); assert 'tensorflow' not in sys.modules; import tensorflow",
        "import tensorflow; import tfredit.tf",
    ],
)
def test_either_order_of_import(here, imports):
    write("a.tfrecord", pets())
    use = "print(sum(int(record['label']) for record in tfredit.tf.dataset('a.tfrecord')))"
    result = subprocess.run([sys.executable, "-c", f"import sys; {imports}; {use}"], capture_output=True, text=True)
    assert result.stdout == "6\n", result.stderr
