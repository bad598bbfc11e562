"""TensorFlow runs what `schema --code` prints."""

import json
import os

from hypothesis import assume, given, settings

import tfredit
from tests.inspect import odd_records
from tests.support import entry, example, integers, payloads, pets, write
from tfredit.kernel.wire import delimited


def run(source):
    namespace = {}
    exec(source, namespace)
    return namespace


def count(dataset):
    return int(dataset.reduce(0, lambda total, _: total + 1))


def test_parses_every_record_of_the_corpus(cli, corpus, tf):
    files = [file for file in json.loads((corpus / "manifest.json").read_text()) if file["kind"].endswith("example")]
    assert files
    for file in files:
        printed = cli(["schema", "--code", corpus / file["path"]])
        assert "left out" not in printed.out
        assert count(run(printed.out)["dataset"]) == file["records"], file["path"]


@settings(max_examples=60)
@given(odd_records.records)
def test_parses_every_value_despite_gaps(here, tf, records):
    assume(any(set(features or ()) - {"mixed"} for record in records for features in record))
    write("a.tfrecord", map(odd_records.payload, records))
    parse = run(tfredit.schema("a.tfrecord").code().partition("files = [")[0])["parse"]
    for record in records:
        parsed = parse(tf.constant(odd_records.payload(record)))
        for is_list, tensors in enumerate(parsed if isinstance(parsed, tuple) else [parsed]):
            assert set(record[is_list] or ()) - {"mixed"} <= set(tensors)
            for name, tensor in tensors.items():
                stored = [
                    value for _, values in odd_records.features_named([record], name, is_list) for value in values
                ]
                assert repr(tf.reshape(getattr(tensor, "values", tensor), [-1]).numpy().tolist()) == repr(stored)


def test_any_name_and_any_mix_of_compressions(cli, tf):
    names = ['a"b', "a'b\"", "x\ny", "\\", "é 猫", "\x1b[2J", "\u202e\u2028", "", "{}", "a\0b", "import os # "]
    record = example(*(entry(name, integers(number)) for number, name in enumerate(names)))
    paths = {'it\'s "a"': "gzip", "b\n[*]": "none", os.fsdecode(b"\xff"): "zlib"}
    for path, compression in paths.items():
        write(path, [record], compression=compression)
    dataset = run(cli(["schema", "--code", *paths]).out)["dataset"]
    assert list(dataset.as_numpy_iterator()) == [{name: number for number, name in enumerate(names)}] * 3


def test_fixed_only_where_every_record_fits(here):
    write(
        "a.tfrecord",
        [{"one": 1, "two": [1.0, 2.0], "some": "a", "any": [1]}, {"one": 2, "two": [0.5] * 2, "any": [1, 2]}],
    )
    assert tfredit.schema("a.tfrecord").code().splitlines()[3:7] == [
        '    "any": tf.io.VarLenFeature(tf.int64),',
        '    "one": tf.io.FixedLenFeature([], tf.int64),',
        '    "some": tf.io.VarLenFeature(tf.string),  # missing in 1 record',
        '    "two": tf.io.FixedLenFeature([2], tf.float32),',
    ]


def test_leaves_out_what_tensorflow_would_misread(cli, tf):
    two_runs = delimited(3, delimited(1, b"\1") + delimited(1, b"\2"))
    write("a.tfrecord", pets(2))
    write("a.tfrecord", [*payloads("a.tfrecord"), example(entry("odd", two_runs)), {"label": "cat"}])
    printed = cli("schema --code a.tfrecord")
    assert "# 'label' is left out" in printed.out and "# 'odd' is left out" in printed.out
    assert printed.err.count("warning") == 2
    namespace = run(printed.out)
    assert list(namespace["feature_description"]) == ["filename", "score"]
    assert count(namespace["dataset"]) == 4


def test_no_features(cli, tf):
    write("a.tfrecord", [b"", b""])
    assert count(run(cli("schema --code a.tfrecord").out)["dataset"]) == 2
