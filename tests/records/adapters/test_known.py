"""Event logs and ranking lists, with TensorBoard and protobuf as the judges."""

import csv
import os
import shutil
from pathlib import Path

import pytest

import tfredit
from tests.support import payloads, snapshot, write
from tfredit import ops
from tfredit.kernel import wire
from tfredit.records.messages import SequenceExample

LOG = "events.out.tfevents.1"


def loaded(path=LOG):
    """The plugin and the (step, value) pairs of each tag."""
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    log = EventAccumulator(str(path), tensor_size_guidance={"scalars": 0})
    log.Reload()
    assert log.file_version == 2
    return {
        tag: (
            log.SummaryMetadata(tag).plugin_data.plugin_name,
            [(e.step, make_ndarray(e.tensor_proto).item()) for e in log.Tensors(tag)],
        )
        for tag in log.Tags()["tensors"]
    }


@pytest.fixture
def log(here):
    """Old scalars, and new ones and a text that have their metadata only at the start."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.util.tensor_util import make_tensor_proto

    events = [Event(wall_time=1700000000.5, file_version="brain.Event:2")]
    for step in range(10):
        events.append(event := Event(wall_time=1700000001.000001 + step, step=step))
        event.summary.value.add(tag="old", simple_value=step / 4)
        for tag, plugin, value in [("los", "scalars", step / 2), ("note", "text", "hi")]:
            metadata = None if step else {"plugin_data": {"plugin_name": plugin}}
            event.summary.value.add(tag=tag, tensor=make_tensor_proto(value), metadata=metadata)
    write(LOG, [each.SerializeToString() for each in events])
    return loaded()


def _steps(log, keep):
    return {tag: (plugin, [each for each in points if keep(each[0])]) for tag, (plugin, points) in log.items()}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("relabel summary/value/tag los=loss", lambda log: {tag.replace("los", "loss"): log[tag] for tag in log}),
        ("delete --where 'step > 6'", lambda log: _steps(log, lambda step: step <= 6)),
        ("delete --where 'step < 6'", lambda log: _steps(log, lambda step: step >= 6)),
        ("delete --where 'index() < 3'", lambda log: _steps(log, lambda step: step >= 2)),
        ("filter --where 'wall_time > 1700000009'", lambda log: _steps(log, lambda step: step >= 8)),
        (
            "relabel summary/value/tag los=late --where 'step > 7'",
            lambda log: log | {"los": ("scalars", log["los"][1][:8]), "late": ("scalars", log["los"][1][8:])},
        ),
    ],
)
def test_a_log_is_edited_and_undone(cli, log, small_chunks, edit, expected):
    before = Path(LOG).read_bytes()
    cli(f"{edit} {LOG} -i --save-patch p")
    assert loaded() == expected(log)
    cli(f"patch p {LOG} -i --reverse")
    assert Path(LOG).read_bytes() == before


def test_a_function_spares_the_version_and_the_metadata(cli, log):
    from tensorboard.compat.proto.event_pb2 import Event

    tfredit.edit(LOG, ops.MapMessage(Event, lambda event: event if event.step > 3 else tfredit.DELETE), in_place=True)
    assert loaded() == _steps(log, lambda step: step > 3)
    assert "would remove every record" in cli(f"delete --where 'step >= 0' {LOG} -i", code=1).err


def test_deleting_by_one_tag_does_not_take_others_along(cli, log):
    assert "several tags, and all would go" in cli(f"delete --where summary/value/tag=old {LOG} -i", code=2).err
    assert "all would go" in cli(f"filter --where 'not summary/value/tag=old' {LOG} -i", code=2).err
    cli(f"delete --where 'step > 8 and not summary/value/tag=x' {LOG} --dry-run")
    cli(f"delete --where 'any(summary/value/tag = old) and step > 0' {LOG} -i")
    assert loaded() == _steps(log, lambda step: step == 0)


def test_a_dataset_of_a_log_s_scalars(log):
    scalars = tfredit.Dataset(LOG, where="tag=los", columns=["step", "value"])
    assert list(scalars.to_pandas().itertuples(index=False, name=None)) == log["los"][1]
    assert (len(scalars), scalars[3]["value"]) == (10, [1.5])


def test_the_values_of_different_examples_are_not_mixed(cli, here):
    examples = [tfredit.Record(each).to_bytes() for each in ({"grade": 0}, {"grade": 2, "sparse": 0.5})]
    write("a", [b"".join(wire.delimited(1, each) for each in examples)])
    assert "cannot be paired" in cli("count a --where 'any(examples/sparse > 0 and examples/grade = 0)'", code=2).err
    assert "tfredit steps set" in cli("set 'examples/new:=examples/grade * 2' a -i", code=2).err
    cli("steps set 'examples/new:=examples/grade * 2' a -i")
    cli("set 'examples/new:=examples/new + examples/grade' 'examples/top:=max(examples/grade)' a -i")
    cli("steps delete --where 'examples/sparse > 0 and examples/grade = 2' a -o b")
    [record], [left] = tfredit.read("a"), tfredit.read("b")
    assert (record["examples/new"], record["examples/top"], left["examples/grade"]) == ([[0], [6]], [[2], [2]], [[0]])


@pytest.mark.parametrize("is_old", [True, False])
def test_the_export_of_a_long_log_with_odd_events(cli, here, is_old):
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.util.tensor_util import make_tensor_proto

    def scalar(number):
        return {"tag": "ab"[number % 2]} | (
            {"simple_value": number} if is_old else {"tensor": make_tensor_proto(number)}
        )

    held = [[number] for number in range(1500)]
    held[600], held[601] = [], [1, 2]  # Together they have as many values as two plain events.
    events = [Event(wall_time=1 + at, step=at, summary={"value": map(scalar, each)}) for at, each in enumerate(held)]
    events[900].summary.value[0].histo.num, held[900] = 1, []
    write(LOG, [each.SerializeToString() for each in [Event(file_version="brain.Event:2"), *events]])
    cli(f"export {LOG} -o s.csv")
    rows = [f"{at + 1.0},{at},{'ab'[number % 2]},{number}.0" for at, each in enumerate(held) for number in each]
    assert Path("s.csv").read_text().splitlines()[1:] == rows


def test_the_export_of_a_log_is_its_scalars(cli, log):
    def exported(options):
        cli(f"export {options} -o s.csv --force")
        return list(csv.reader(Path("s.csv").read_text().splitlines()))

    rows = [
        [repr(1700000001.000001 + n), str(n), tag, repr(n / by)]
        for n in range(10)
        for tag, by in [("old", 4), ("los", 2)]
    ]
    assert exported(LOG) == [["wall_time", "step", "tag", "value"], *rows]
    assert exported(f"{LOG} --where 'tag=los and value > 4' --columns step") == [["step"], ["9"]]
    assert exported(f"{LOG} --where summary/value/tag=old")[1:] == rows[::2]
    for run in ("logs/train", "logs/val"):
        os.makedirs(run), shutil.copy(LOG, run)
    assert exported("logs")[1:] == [[run, *row] for run in ("train", "val") for row in rows]


def test_the_public_log(cli, corpus):
    shutil.copyfile(source := next(corpus.glob("tfx-iris-run/events.*")), LOG)
    tag = next(iter(before := loaded()))
    cli(f"relabel summary/value/tag {tag}=new {LOG} -i --save-patch p")
    cli(f"delete --where 'step < 2' {LOG} -i --save-patch q")
    assert loaded()["new"] == _steps(before, lambda step: step >= 2)[tag]
    cli(f"patch q {LOG} -i --reverse"), cli(f"patch p {LOG} -i --reverse")
    assert Path(LOG).read_bytes() == source.read_bytes()


def lists(path):
    """The context and the examples of each, as dicts."""

    def features(part):
        found = SequenceExample.FromString(part.body).context.feature.items()
        return {name: list(getattr(each, each.WhichOneof("kind")).value) for name, each in found}

    records = [list(wire.fields(each)) for each in payloads(path)]
    return [[[features(part) for part in parts if part.number == number] for number in (2, 1)] for parts in records]


def ranking_list(context, *examples):
    return b"".join(
        wire.delimited(n, tfredit.Record(each).to_bytes()) for n, each in [*((1, e) for e in examples), (2, context)]
    )


@pytest.mark.parametrize(
    ("edit", "context", "examples"),
    [
        ("relabel examples/rel 2=1", {"q": [b"a"]}, [{"rel": [1], "w": [b"x", b"y"]}, {"rel": [0]}]),
        ("set context/q=b context/n=1", {"q": [b"b"], "n": [1]}, [{"rel": [2], "w": [b"x", b"y"]}, {"rel": [0]}]),
        ("set examples/k=7", {"q": [b"a"]}, [{"rel": [2], "w": [b"x", b"y"], "k": [7]}, {"rel": [0], "k": [7]}]),
        ("drop examples/w,context/q", {}, [{"rel": [2]}, {"rel": [0]}]),
        ("rename examples/w=examples/v", {"q": [b"a"]}, [{"rel": [2], "v": [b"x", b"y"]}, {"rel": [0]}]),
        ("steps delete --where examples/rel=0", {"q": [b"a"]}, [{"rel": [2], "w": [b"x", b"y"]}]),
    ],
)
def test_ranking_lists(cli, edit, context, examples):
    write("a", [ranking_list({"q": "a"}, {"rel": 2, "w": ["x", "y"]}, {"rel": 0})])
    before = snapshot()["a"]
    cli(f"{edit} a -i --save-patch p")
    assert lists("a") == [[[context], examples]]
    cli("patch p a -i --reverse")
    assert snapshot()["a"] == before
    assert "Write context/rel or examples/rel" in cli("set rel=1 a -i", code=2).err


def test_the_public_ranking_lists(cli, corpus):
    for source in corpus.glob("ranking-elwc/*"):
        expected = lists(source)
        name = "relevance" if "relevance" in expected[0][1][0] else "utility"
        for example in (each for _, examples in expected for each in examples):
            example[name] = [value + 1 for value in example[name]]
        cli(f"set 'examples/{name}:=examples/{name} + 1' {source} -o a --save-patch p --force")
        assert lists("a") == expected
        cli("patch p a -i --reverse")
        assert Path("a").read_bytes() == source.read_bytes()
