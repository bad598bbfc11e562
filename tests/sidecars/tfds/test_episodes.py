"""`tfredit steps` on datasets that TFDS writes, judged by what TFDS then reads."""

import copy
import shutil

import numpy as np
import pytest

import tfredit
from tests.sidecars.conftest import build
from tests.support import snapshot
from tfredit import ops


def made_up_step(generator, number, count):
    def numbers(dtype, *shape):
        return generator.integers(0, 99, shape).astype(dtype)

    some = int(generator.integers(0, 3))
    return {
        "number": number,
        "is_first": number == 0,
        "is_last": number == count - 1,
        "action": numbers(np.float32, 2, 2),
        "phase": int(generator.integers(2)),
        "text": "x" * some,
        "observation": {
            "image": numbers(np.uint8, 2, 3, 3),
            "video": numbers(np.uint8, some + 1, 2, 2, 3),
            "state": numbers(np.float64, 3) + 0.1,
            "cloud": numbers(np.int16, count),
            "grid": numbers(np.uint8, count, 2),
            "points": [numbers(np.float32, 2) for _ in range(some)],
            "words": [[7] * int(generator.integers(3)) for _ in range(some)],
        },
    }


@pytest.fixture(scope="module")
def built(tfds, tmp_path_factory):
    kinds, generator = tfds.features, np.random.default_rng(0)
    observation = {
        "image": kinds.Image(shape=(2, 3, 3)),
        "video": kinds.Video(shape=(None, 2, 2, 3)),
        "state": kinds.Tensor(shape=(3,), dtype=np.float64, encoding="bytes"),
        "cloud": kinds.Tensor(shape=(None,), dtype=np.int16, encoding="zlib"),
        "grid": kinds.Tensor(shape=(None, None), dtype=np.uint8, encoding="bytes"),
        "points": kinds.Sequence(kinds.Tensor(shape=(2,), dtype=np.float32)),
        "words": kinds.Sequence(kinds.Sequence(np.int64)),
    }
    step = {
        "number": np.int64,
        "is_first": np.bool_,
        "is_last": np.bool_,
        "action": kinds.Tensor(shape=(2, 2), dtype=np.float32),
        "phase": kinds.ClassLabel(names=["reach", "grasp"]),
        "text": kinds.Text(),
        "observation": observation,
    }
    features = {
        "steps": kinds.Sequence(step),
        "clip": kinds.Video(shape=(3, 2, 2, 3)),
        "boxes": kinds.Sequence({"mask": kinds.Image(shape=(1, 1, 1)), "kind": np.int64}, length=3),
    }
    episodes = [
        {
            "steps": [made_up_step(generator, number, count) for number in range(count)],
            "clip": generator.integers(0, 99, (3, 2, 2, 3), np.uint8),
            "boxes": [{"mask": np.full((1, 1, 1), at, np.uint8), "kind": at * count % 2} for at in range(3)],
        }
        for count in (3, 6, 4, 5)
    ]
    return build(tfds, tmp_path_factory.mktemp("tfds"), "arm", features, {"train": episodes}), episodes


@pytest.fixture
def arm(built, here):
    shutil.copytree(built[0], "arm")
    return built[1]


def plain(value):
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    if hasattr(value, "to_list"):
        return value.to_list()
    return value.encode() if isinstance(value, str) else np.asarray(value).tolist()


def stacked(steps):
    if not isinstance(steps[0], dict):
        return plain(steps)
    return {name: stacked([step[name] for step in steps]) for name in steps[0]}


def cut(steps, keeps):
    steps = [dict(step) for step in steps if keeps(step, len(steps))]
    steps[0]["is_first"] = steps[-1]["is_last"] = True
    return steps


@pytest.mark.parametrize(
    ("command", "keeps"),
    [
        ("filter --where 'step() % 2 = 1'", lambda step, count: step["number"] % 2),
        (
            "delete --where 'step() > 0 and (phase = grasp or is_last = true or sum(words) > 14)'",
            lambda step, count: (
                not step["number"]
                or not (step["phase"] or step["is_last"] or sum(map(sum, step["observation"]["words"])) > 14)
            ),
        ),
        (
            "filter --where 'number = number[-1] or state[1] > 50 or len(points) = 2'",
            lambda step, count: (
                step["is_last"] or step["observation"]["state"][1] > 50 or len(step["observation"]["points"]) == 1
            ),
        ),
    ],
)
def test_every_kind_of_feature_stays_aligned(cli, arm, load, command, keeps):
    cli(f"steps {command} arm -i")
    assert [plain(episode["steps"]) for episode in load("arm")] == [stacked(cut(each["steps"], keeps)) for each in arm]


def test_set_keeps_how_each_feature_is_stored(cli, arm, load):
    edits = (
        "'state[2]:=state[0] / 3' 'action[1,0]=7' cloud:='cloud + 1' phase=grasp is_last=true grid[*]=1 words=9 text=hi"
    )
    cli(f"steps set {edits} --where 'step() = 1' arm -i")
    cli("steps set left:='steps() - step()' arm -i")
    expected = copy.deepcopy([episode["steps"] for episode in arm])
    for steps in expected:
        step, seen = steps[1], steps[1]["observation"]
        step |= {"phase": 1, "is_last": True, "text": "hi"}
        step["action"][1, 0], seen["state"][2] = 7, seen["state"][0] / 3
        seen |= {
            "grid": seen["grid"] * 0 + 1,
            "cloud": seen["cloud"] + 1,
            "words": [[9] * len(row) for row in seen["words"]],
        }
        for each in steps:
            each["left"] = len(steps) - each["number"]
    assert [plain(episode["steps"]) for episode in load("arm")] == list(map(stacked, expected))


def test_a_damaged_frame_that_stays_does_not_stop_a_cut(cli, arm):
    def damage(record):
        record["steps/observation/image"][-1] = b"lost"
        return record

    tfredit.edit("arm", ops.Map(damage), in_place=True, sidecars=False)
    cli("steps delete --where 'step() = 0' arm -i")
    cli("steps delete --where 'not decodes(image)' arm -i")
    cli("verify arm")


def test_sequences_of_a_fixed_length(cli, arm, load):
    plan = [ops.StepsDelete("step() = 0", prefix="clip"), ops.StepsFilter("kind = 0", prefix="boxes")]
    tfredit.edit("arm", plan, in_place=True)
    for found, episode in zip(load("arm"), arm, strict=True):
        assert plain(found["clip"]) == plain(episode["clip"][1:])
        assert plain(found["boxes"]) == stacked([box for box in episode["boxes"] if not box["kind"]])
        assert plain(found["steps"]) == stacked(episode["steps"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("delete --where 'step() = 0' --prefix steps/observation", "Use --prefix steps/"),
        ("delete --where 'step() = 0' --prefix clips", "Did you mean 'clip'?"),
        ("set words/ragged_row_lengths_0=1", "shared out"),
        ("set cloud:='cloud / 7'", "does not fit int16"),
        ("set phase=fly", "has no class 'fly'"),
        ("set image=none", "Image"),
    ],
)
def test_what_tfds_could_not_load_is_refused(cli, arm, command, message):
    before = snapshot()
    assert message in cli(f"steps {command} arm -i", 2).err
    assert snapshot() == before
