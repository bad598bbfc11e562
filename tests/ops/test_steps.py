import random
from pathlib import Path

import pytest

import tfredit
from tests.support import entry, example, floats, integers, payloads, read, snapshot, steps, texts, write
from tfredit import ops

IN_PLACE = "a.tfrecord -i"


def episode(count, ends=1, **more):
    lists = {
        "is_first": [int(step == 0) for step in range(count)],
        "is_last": [ends * (step == count - 1) for step in range(count)],
        "is_terminal": [ends * (step == count - 1) for step in range(count)],
        "reward": [float(step) for step in range(count)],
        "action": [float(10 * step + at) for step in range(count) for at in range(2)],
        "observation/image": [b"frame %d" % step for step in range(count)],
    } | {name.replace("__", "/"): values for name, values in more.items()}
    return {"robot": "arm"} | {f"steps/{name}": values for name, values in lists.items() if values is not None}


@pytest.fixture(autouse=True)
def a(here):
    write("a.tfrecord", [episode(4), episode(3, ends=0)])


def lists(name):
    return [record.get(f"steps/{name}") for record in read("a.tfrecord")]


def test_the_ends_move_if_the_old_ends_had_them(cli):
    cli(f"steps delete --where 'step() = 0 or step() = steps() - 1' {IN_PLACE}")
    assert lists("action") == [[10, 11, 20, 21], [10, 11]]
    assert lists("observation/image") == [[b"frame 1", b"frame 2"], [b"frame 1"]]
    assert (lists("is_first"), lists("is_last"), lists("is_terminal")) == ([[1, 0], [1]], [[0, 1], [0]], [[0, 0], [0]])


@pytest.mark.parametrize(
    ("where", "rewards"),
    [
        ("step() % 2 = 0", [[0, 2], [0, 2]]),
        ("action[1] > 15", [[2, 3], [2]]),
        ("max(action) = 11 and robot = arm", [[1], [1]]),
        ("image ~ [02]$ or steps/is_last = 1", [[0, 2, 3], [0, 2]]),
        ("reward + 1 > reward[-1]", [[3], [2]]),
        ("max(reward) - reward = 1 or is_first = true", [[0, 2], [0, 1]]),
        (lambda step: step["steps/action"] == [10, 11], [[1], [1]]),
    ],
)
def test_a_condition_reads_one_step(where, rewards):
    tfredit.edit("a.tfrecord", ops.StepsFilter(where), in_place=True)
    assert lists("reward") == rewards


def test_an_episode_with_no_step_goes_only_if_asked(cli):
    assert "1 deleted" in cli(f"steps delete --where 'step() < 3' --drop-empty {IN_PLACE}").err
    assert lists("reward") == [[3]]


def test_set(cli):
    cli(f"steps set 'action[0]:=action[1]' 'action[1]:=action[0]' reward=9 --where 'step() = 1' {IN_PLACE}")
    assert (lists("action")[1], lists("reward")[1]) == ([0, 1, 11, 10, 20, 21], [0, 9, 2])
    cli(["steps", "set", "time:=step() / 2", "goal=[1,2]", "action=0", "a.tfrecord", "-i"])
    assert (lists("time")[1], lists("goal")[1], lists("action")[1]) == ([0, 0.5, 1], [1, 2] * 3, [0] * 6)


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("delete --where 'step() < 3'", 2, "no step would be left in 1 record"),
        ("filter --where 'rewrd > 0'", 2, "no record has a feature 'rewrd'"),
        ("filter --where 'reward > 9'", 1, "no record matches"),
        ("delete --where 'goal != 1'", 2, "no record has a feature 'goal'"),
        ("delete --where step=0", 2, "the function step()"),
        ("delete", 2, "needs a condition"),
        ("delete --where 'step() = 0' --prefix frames", 1, "has steps under frames/"),
        ("delete --where 'step() = 0' --as 'steps/action=float32[3]'", 2, "steps/action has 8 values for 4 steps"),
        ("delete --where 'step() = 0' --as 'action=float32[2]'", 2, "--as steps/action="),
        ("set 'reward[-1]=1'", 2, "--where picks the steps"),
        ("set 'action[2]=1'", 2, "has 2 values"),
        ("set 'action=[1,2,3]'", 2, "3 values for one step, which has 2"),
        ("set action=0 'action[1]=1'", 2, "set twice"),
        ("set robot=leg", 2, "about the whole record"),
        ("set Reward=1", 2, "Did you mean 'steps/reward'?"),
        ("set discount=1 --where 'step() = 0'", 2, "steps set discount=VALUE"),
        ("set reward=high", 2, "does not fit float"),
    ],
)
def test_mistakes_change_nothing(cli, command, code, message):
    before = snapshot()
    assert message in cli(f"steps {command} {IN_PLACE}", code).err
    assert snapshot() == before


def test_the_number_of_steps_is_never_guessed(cli):
    write("a.tfrecord", [{"steps/action": [0.0, 1, 2, 3], "steps/state": [4.0, 5, 6, 7]}])
    assert "nothing says how many steps" in cli(f"steps delete --where 'step() = 0' {IN_PLACE}", 2).err
    cli(f"steps delete --where 'step() = 0' --as 'steps/action=float32[2]' {IN_PLACE}")
    assert (lists("action"), lists("state")) == ([[2, 3]], [[6, 7]])


def test_a_plain_set_knows_the_steps_of_rlds_without_features_json(cli):
    cli(f"set 'steps/action[1]=0' steps/discount=0.5 {IN_PLACE}")
    assert (lists("action")[1], lists("discount")[1]) == ([0, 0, 10, 0, 20, 0], [0.5] * 3)


def test_a_stored_length_follows(cli):
    write("a.tfrecord", [episode(3) | {"meta/episode_length": 3, "num_cameras": 3, "num_frames": 90}])
    cli(f"steps delete --where 'step() = 0' {IN_PLACE}")
    assert [read("a.tfrecord")[0][name] for name in ("meta/episode_length", "num_cameras", "num_frames")] == [
        [2],
        [3],
        [90],
    ]


def test_the_feature_lists_of_a_sequence_example(cli):
    def record(*frames, **more):
        lists = {"ids": [integers(*ids) for ids in frames], "word": [texts(b"%d" % len(ids)) for ids in frames]} | more
        return example(entry("id", integers(7)), lists=[entry(name, steps(*each)) for name, each in lists.items()])

    write("a.tfrecord", [record([1, 2], [], [3], [4, 5, 6])])
    cli(f"steps delete --where 'ids = 3 and id = 7' {IN_PLACE}")
    cli(f"steps set ids=[8,9] word=2 --where 'step() = 1' {IN_PLACE}")
    cli(f"steps set at:='step()' {IN_PLACE}")
    assert payloads("a.tfrecord") == [record([1, 2], [8, 9], [4, 5, 6], at=map(integers, range(3)))]
    write("a.tfrecord", [record([1], [2], labels=[integers(1)] * 3)])
    assert "labels has 3 steps" in cli(f"steps delete --where ids=1 {IN_PLACE}", 2).err


@pytest.mark.parametrize("count", [9, 900])
def test_the_steps_that_stay_keep_their_bits(count):
    generator = random.Random(count)
    values = generator.choices([b"\x01\x00\xa0\x7f", b"\0\0\0\x80", b"\0\0\x80?"], k=count)

    def records(numbers):
        flags = entry("steps/is_first", integers(*(0 for _ in numbers)))
        words = entry("steps/word", texts(*(b"%d" % at for at in numbers)))
        return [
            example(flags, words, entry("steps/x", floats(*(values[at] for at in numbers)))),
            example(lists=[entry("x", steps(*(floats(values[at]) for at in numbers)))]),
        ]

    write("a.tfrecord", records(range(count)))
    tfredit.edit("a.tfrecord", ops.StepsFilter("step() % 2 = 0"), in_place=True)
    assert payloads("a.tfrecord") == records(range(0, count, 2))


def test_a_recipe(cli):
    Path("r.yaml").write_text(
        "steps:\n- rename: {steps/reward: steps/score}\n- steps delete: score < 3\n  drop_empty: true\n"
        "- steps set: {score: {expr: steps()}}\n  prefix: steps\n"
    )
    cli(f"apply r.yaml {IN_PLACE}")
    assert lists("score") == [[1]]
