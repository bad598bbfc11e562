import random

import numpy as np
import pytest

import tfredit
from tfredit.ops.places import DeletePlaces, Places


def write(path, count):
    with tfredit.Writer(path, force=True) as writer:
        for number in range(count):
            writer.write({"n": number})


@pytest.mark.parametrize("count", [9, 6000])
def test_deletes_the_places_in_groups_and_on_columns(tmp_path, count):
    gone = sorted(random.Random(1).sample(range(count), count // 3))

    def find(shards):
        places = Places()
        places.add(shards[1].path, np.array(gone))
        return places

    for name in "ab":
        write(tmp_path / f"{name}.tfrecord", count)
    assert tfredit.edit(tmp_path, DeletePlaces("test", find), in_place=True, jobs=2).files_changed == 1
    assert [each["n"][0] for each in tfredit.read(tmp_path / "b.tfrecord")] == sorted(set(range(count)) - set(gone))


def test_places_are_a_set():
    places, chosen = Places(), np.array(sorted(random.Random(1).sample(range(200_000), 3000)))
    places.add("a", chosen[::2])
    places.add("a", chosen[1::2])
    assert places.has_each("a", np.arange(300_000)).nonzero()[0].tolist() == chosen.tolist()
    assert [each for each in range(200_000) if places.has("a", each)] == chosen.tolist()
    assert not places.has_each("b", chosen).any()


def test_an_input_that_changes_between_the_passes_is_refused(tmp_path):
    def find(shards):
        write(tmp_path / "a.tfrecord", 4)
        return Places()

    write(tmp_path / "a.tfrecord", 3)
    with pytest.raises(tfredit.Error, match="changed this file"):
        tfredit.edit(tmp_path / "a.tfrecord", DeletePlaces("test", find), output=tmp_path / "b.tfrecord")
    assert not (tmp_path / "b.tfrecord").exists()
