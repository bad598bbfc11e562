"""TensorFlow writes the input, and `tf.data` with `tf.io.parse_example` reads what each operation made of it."""

from pathlib import Path

import pytest

COLUMNS = {"filename": [b"a.jpg", b"x.jpg", b"c.jpg"], "label": [0, 2, 1], "w": [0.5, 1.0, 2.0]}


def feature(tf, value):
    if isinstance(value, bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))
    if isinstance(value, float):
        return tf.train.Feature(float_list=tf.train.FloatList(value=[value]))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("set label=3 --where filename=x.jpg", COLUMNS | {"label": [0, 3, 1]}),
        ("set split=train w:='w * 2'", COLUMNS | {"split": [b"train"] * 3, "w": [1.0, 2.0, 4.0]}),
        ("rename label=w w=label", COLUMNS | {"w": COLUMNS["label"], "label": COLUMNS["w"]}),
        ("drop w,label", {"filename": COLUMNS["filename"]}),
        ("keep w", {"w": COLUMNS["w"]}),
        ("retype label=float w=bytes", COLUMNS | {"label": [0.0, 2.0, 1.0], "w": [b"0.5", b"1.0", b"2.0"]}),
        ("relabel label 0=-1 1=0", COLUMNS | {"label": [-1, 2, 0]}),
        ("filter --where 'w >= 1'", {name: values[1:] for name, values in COLUMNS.items()}),
        ("delete --where label=1", {name: values[:2] for name, values in COLUMNS.items()}),
        ("apply fix.yaml", {"y": [1, 3, 2]}),
    ],
)
def test_examples(cli, tf, compression, edit, expected):
    with tf.io.TFRecordWriter("a", compression) as writer:
        for row in zip(*COLUMNS.values(), strict=True):
            features = {name: feature(tf, value) for name, value in zip(COLUMNS, row, strict=True)}
            writer.write(tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString())
    Path("fix.yaml").write_text("steps: [rename: {label: y}, relabel: {feature: y, offset: 1}, keep: y]")
    cli(f"{edit} a -o b")
    types = {bytes: tf.string, float: tf.float32, int: tf.int64}
    spec = {name: tf.io.FixedLenFeature([], types[type(values[0])]) for name, values in expected.items()}
    [batch] = tf.data.TFRecordDataset("b", compression).batch(10)
    assert {name: list(values.numpy()) for name, values in tf.io.parse_example(batch, spec).items()} == expected
    assert {name for raw in batch.numpy() for name in tf.train.Example.FromString(raw).features.feature} == set(
        expected
    )


def test_sequence_examples(cli, tf):
    frames = tf.train.FeatureList(feature=[feature(tf, 1), feature(tf, 2)])
    with tf.io.TFRecordWriter("a") as writer:
        writer.write(tf.train.SequenceExample(feature_lists={"feature_list": {"f": frames}}).SerializeToString())
    cli("set id=7 f:='f * 10' a -i")
    cli("rename f=frames a -i")
    [raw] = tf.data.TFRecordDataset("a")
    context, lists = tf.io.parse_single_sequence_example(
        raw, {"id": tf.io.FixedLenFeature([], tf.int64)}, {"frames": tf.io.FixedLenSequenceFeature([], tf.int64)}
    )
    assert (context["id"].numpy(), list(lists["frames"].numpy())) == (7, [10, 20])
