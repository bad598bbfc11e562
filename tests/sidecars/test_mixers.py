import json
import os
from pathlib import Path

import pytest

import tfredit
from tests.support import pets, snapshot, write

MIXER = json.dumps({"patchDimensions": [4, 4], "patchesPerRow": 3, "totalPatches": 12})


@pytest.fixture(autouse=True)
def patches(here):
    for number in range(2):
        write(f"d/area-0000{number}.tfrecord.gz", pets())
    Path("d/area-mixer.json").write_text(MIXER)


@pytest.mark.parametrize(
    "line",
    [
        "delete --where label=1 d -i",
        "delete --where label=1 d --dry-run",
        "delete --where label=1 d -o out",
        "delete --where label=1 'd/area*' -o out",
        "filter --where label=1 d/area-00001.tfrecord.gz -i",
        "reshard d --shuffle -o d/area.tfrecord",
        "split area=.5 rest=.5 d -o d",
    ],
)
def test_patches_cannot_move_beside_their_mixer(cli, line):
    before = snapshot()
    assert "d/area-mixer.json: Earth Engine" in cli(line, code=2).err
    assert snapshot() == before


@pytest.mark.parametrize(
    "line",
    [
        "delete --where label=1 d -o out --no-sidecars",
        "delete --where label=1 d/area-00000.tfrecord.gz -o out/a.tfrecord",
        "reshard d --shuffle -o out/",
        "split train=.5 val=.5 d -o out",
        "set label=1 d/area-00000.tfrecord.gz -o out/",
    ],
)
def test_an_output_that_the_mixer_cannot_describe_gets_none(cli, line):
    cli(line)
    assert "area-mixer.json" not in os.listdir("out")


@pytest.mark.parametrize("inputs", ["d", "'d/*.gz'"])
def test_the_mixer_follows_new_values(cli, inputs):
    cli(f"set label=1 {inputs} -o out")
    assert Path("out/area-mixer.json").read_text() == MIXER


def test_other_exports_and_other_mixers_do_not_count(cli):
    write("d/area2-00000.tfrecord.gz", pets())
    Path("d/mixer.json").write_text('{"volume": 11}')
    cli("delete --where label=1 d/area2-00000.tfrecord.gz -i")


def test_a_patch_can_put_back_what_was_removed(cli):
    before = snapshot("d")
    cli("delete --where label=1 d -i --no-sidecars --save-patch p")
    cli("patch p d -i --reverse")
    assert snapshot("d") == before


def test_a_repair_that_loses_patches_leaves_the_mixer_out(cli):
    tfredit.repair("d", "whole")
    os.truncate("d/area-00000.tfrecord.gz", os.path.getsize("d/area-00000.tfrecord.gz") - 30)
    tfredit.repair("d", "part")
    assert [Path(folder, "area-mixer.json").exists() for folder in ("whole", "part")] == [True, False]
