import pytest

import tfredit
from tests import forms
from tests.strategies import SIGNALLING_NAN
from tests.support import entry, example, floats, integers, payloads, read, steps, texts, write
from tfredit import ops

OTHER = entry("b", integers(7))


def edited(payload, *operations):
    write("in", [payload])
    tfredit.edit("in", operations, output="out", force=True)
    return payloads("out")[0]


@pytest.mark.parametrize("name", [*forms.AGREED, *forms.DISPUTED])
def test_an_noncanonical_feature_reads_as_in_protobuf_and_keeps_its_bytes(here, name):
    entries, values = (forms.AGREED | forms.DISPUTED)[name]
    assert edited(example(entries, OTHER), ops.Set({"b": 8})) == example(entries, entry("b", integers(8)))
    assert read("out") == [{"a": values, "b": [8]}]


@pytest.mark.parametrize("name", forms.AGREED)
def test_an_edit_writes_the_usual_form(here, tf, name):
    entries, values = forms.AGREED[name]
    payload = example(entries, OTHER)
    kind = tf.int64 if values and isinstance(values[0], int) else tf.float32
    assert list(tf.io.parse_single_example(payload, {"a": tf.io.VarLenFeature(kind)})["a"].values.numpy()) == values
    assert edited(payload, ops.Set({"a": [5]}, types={"a": "int64"})) == example(entry("a", integers(5)), OTHER)
    assert edited(payload, ops.Drop("a")) == example(OTHER)
    assert edited(payload, ops.Set({"a": values})) == payload
    edited(payload, ops.Rename({"a": "z"}))
    assert read("out") == [{"z": values, "b": [7]}]


@pytest.mark.parametrize("operation", [ops.Set({"a": [1]}), ops.Drop("a"), ops.Rename({"a": "z"}), ops.Keep("b")])
@pytest.mark.parametrize("name", forms.DISPUTED)
def test_a_disputed_feature_cannot_be_edited(here, name, operation):
    with pytest.raises(tfredit.Error, match="record 0, offset 0: protobuf and TensorFlow read 'a' differently"):
        edited(example(forms.DISPUTED[name][0], OTHER), operation)


@pytest.mark.parametrize("name", forms.ELSEWHERE)
def test_oddities_elsewhere_survive(here, name):
    odd = forms.ELSEWHERE[name]
    assert edited(example(odd, OTHER), ops.Set({"b": 8})) == example(odd, entry("b", integers(8)))


def test_features_in_several_pieces(here):
    old, new = entry("a", integers(1)), entry("a", integers(3))
    assert edited(example(old, OTHER) + example(old), ops.Set({"a": 3})) == example(OTHER) + example(new)


@pytest.mark.parametrize("name", forms.NOT_EXAMPLES)
def test_other_records_are_refused_but_can_be_counted_and_deleted(cli, name):
    write("in", [example(OTHER), forms.NOT_EXAMPLES[name]])
    assert "in, record 1, offset 30: this record is not an Example" in cli("set b=1 in -o out", code=2).err
    assert cli("count in").out == "2\n"
    cli("delete --where index()=0 in -o out")
    assert payloads("out") == [forms.NOT_EXAMPLES[name]]


def test_the_bits_of_untouched_floats_survive(here):
    payload = example(entry("x", floats(SIGNALLING_NAN, 1, -0.0)))
    expected = example(entry("x", floats(SIGNALLING_NAN, 2, -0.0)))

    def second_to_two(record):
        record["x"][1] = 2
        return record

    for operation in (ops.Set({"x[1]": 2}), ops.Relabel("x", {1: 2}), ops.Map(second_to_two)):
        assert edited(payload, operation) == expected
    raw = edited(payload, ops.Retype({"x": "bytes"}, to_raw="float32"))
    assert edited(raw, ops.Retype({"x": "float"}, from_raw="float32")) == payload


def test_the_four_kinds_of_missing_stay_distinct(here):
    records = [example(OTHER), *(example(OTHER, entry("a", value)) for value in (b"", texts(), texts(b"")))]
    write("in", records)
    for there_and_back in ([ops.Rename({"a": "z"}), ops.Rename({"z": "a"})], [ops.Map(dict)]):
        assert tfredit.edit("in", there_and_back, in_place=True).changed == 0
    assert tfredit.count("in", where="has(a)") == 1
    tfredit.edit("in", ops.Set({"a": "x"}, if_missing=True), in_place=True)
    assert [record["a"] for record in read("in")] == [[b"x"], [b"x"], [b"x"], [b""]]


def test_sequence_examples(here):
    frames = entry("f", steps(integers(1, 2), b"", integers(3)))
    payload = example(OTHER, lists=[frames])
    assert edited(payload, ops.Set({"n": 1})) == example(OTHER, entry("n", integers(1)), lists=[frames])
    for operation, expected in [
        (ops.Set({"f": ops.Expr("f + b")}), {"b": [7], "f": [[8, 9], [], [10]]}),
        (ops.Set({"f": [0]}, if_missing=True), {"b": [7], "f": [[1, 2], [0], [3]]}),
        (ops.Set({"b": ops.Expr("sum(f)")}), {"b": [6], "f": [[1, 2], [], [3]]}),
        (ops.Relabel("f", {1: 3, 3: 1}, where="f=2"), {"b": [7], "f": [[3, 2], [], [1]]}),
        (ops.Retype({"f": "bytes"}), {"b": [7], "f": [[b"1", b"2"], [], [b"3"]]}),
        (ops.Rename({"f": "b", "b": "f"}), {"f": [7], "b": [[1, 2], [], [3]]}),
        (ops.Keep("b"), {"b": [7]}),
    ]:
        edited(payload, operation)
        assert read("out") == [expected]
    with pytest.raises(tfredit.Error, match="both a context feature and a feature list"):
        edited(example(entry("f", integers(1)), lists=[frames]), ops.Drop("f"))
