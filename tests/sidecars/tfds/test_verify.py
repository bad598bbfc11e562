"""`verify` fails where TFDS does."""

import os

import pytest

import tfredit
from tfredit import ops


def spoil(folder, key, value):
    def change(record):
        if record["id"] == [2] and value is None:
            del record[key]
        elif record["id"] == [2]:
            record[key] = value
        return record

    tfredit.edit(folder, ops.Map(change), in_place=True, sidecars=False)
    tfredit.verify(folder, fix_sidecars=True)


@pytest.mark.parametrize(
    ("name", "key", "value", "message"),
    [
        ("pets", "label", None, "'label' holds nothing"),
        ("pets", "point", [1.0], "1 value, but its shape is (2,)"),
        ("pets", "image", b"text", "no image"),
        ("robot", "steps/reward", [1.0], "out of step"),
        ("robot", "steps/observation/joints", [1.0] * 8, "8 values"),
        ("robot", "steps/observation/words/ragged_flat_values", [1], "ragged_row_lengths_0"),
    ],
)
def test_a_record_that_does_not_fit(request, tf, load, name, key, value, message):
    folder = request.getfixturevalue(name)
    spoil(folder, key, value)
    with pytest.raises(tf.errors.OpError):
        [list(example.get("steps", ())) for example in load(folder)]
    (fault,) = tfredit.verify(folder).faults
    assert (fault.kind, fault.record) == ("features.json", 2 if name == "pets" else 0)
    assert message in fault.message


def test_a_record_can_be_mended_while_others_do_not_fit(cli, pets):
    cli("set label=7 --where 'id < 2' pets -i --no-sidecars")
    assert "numClasses is 3" in cli("verify pets", code=1).out
    for number in (0, 1):
        cli(f"set label=0 --where id={number} pets -i")
    cli("verify pets")


def test_a_split_may_be_absent_while_another_is_there(cli, pets):
    for path in list(pets.glob("*test*")):
        path.unlink()
    assert "none of its shards" in cli("verify pets").err
    for number, path in enumerate(list(pets.glob("*train*"))):
        path.rename(f"pets/{number}.tfrecord")
    assert "none of its shards" in cli("verify pets", code=1).out


def test_a_split_under_other_names_is_lost(cli, pets):
    os.remove("pets/pets-test.tfrecord-00001-of-00002")
    os.rename("pets/pets-test.tfrecord-00000-of-00002", "pets/pets-test.tfrecord-00000-of-00001")
    assert "'test' is listed" in cli("verify pets", code=1).out


@pytest.mark.parametrize("text", [None, "{"])
def test_a_features_json_that_is_gone_or_broken(cli, tfds, pets, text):
    (pets / "features.json").write_text(text) if text else (pets / "features.json").unlink()
    with pytest.raises(ValueError, match=r"Cannot restore|Expecting"):
        tfds.builder_from_directory(pets).as_dataset("train")
    assert "features.json" in cli("verify pets", code=1).out
