"""For each registered operation, random records with an operation of that class that has work to do in them."""

import io

from hypothesis import strategies as st
from PIL import Image

import tfredit
from tests import strategies
from tests.support import write
from tfredit import ops
from tfredit.records.messages import SequenceExample

_CLASSES = ["cat", "dog", "bird"]


@st.composite
def _scenes(draw):
    random = draw(st.randoms(use_true_random=True))

    def scene():
        classes = random.choices(_CLASSES, k=random.randint(0, 3))
        lists = {"class/text": classes, "class/label": [_CLASSES.index(name) + 1 for name in classes]}
        for corner, values in {"min": [-0.25, 0.0, 0.25], "max": [0.5, 1.5]}.items():
            lists |= {f"bbox/{axis}{corner}": random.choices(values, k=len(classes)) for axis in "xy"}
        if random.random() < 0.2:
            lists = {name: each + each[:1] for name, each in lists.items()}
        if random.random() < 0.02:
            lists["class/label"] += [1]
        return {"a": random.randint(0, 3)} | {f"image/object/{name}": each for name, each in lists.items() if each}

    return [scene() for _ in range(random.randint(1, 8))]


@st.composite
def _episodes(draw):
    random = draw(st.randoms(use_true_random=True))

    def episode():
        count = random.randint(1, 5)
        return {
            "a": random.randint(0, 3),
            "steps/is_first": [1] + [0] * (count - 1),
            "steps/action": random.choices([0.0, 0.5, 1.0], k=2 * count + (random.random() < 0.02)),
            "steps/text": random.choices(_CLASSES, k=count),
        }

    return [episode() for _ in range(random.randint(1, 8))]


def _png(width):
    file = io.BytesIO()
    Image.linear_gradient("L").resize((width, 6)).save(file, "PNG")
    return file.getvalue()


_pictures = st.lists(
    st.builds(lambda a, width: {"a": a, "image": _png(width), "width": width}, st.integers(0, 3), st.integers(3, 9)),
    min_size=1,
    max_size=5,
)
_picks = st.sampled_from(["text = cat", "label != 2", "xmin < 0", "a = 1 and xmax > 1"])
_step_picks = st.sampled_from(["text = cat", "is_first = 1", "action[1] > 0 and a < 3"])
_few = st.sampled_from([None, None, "a < 2"])


def _saved_patch(plan):
    """What makes a Patch for the records in a folder, if the plan works on them."""

    def made(folder):
        options = {"allow_no_match": True, "allow_empty": True, "force": True}
        tfredit.edit(folder / "in", plan, output=folder / "patched", save_patch=folder / "patch", **options)
        return ops.Patch(folder / "patch")

    return made


def _add_feature(message):
    message.context.feature["new"].int64_list.value.append(1)
    return message


def _count_names(record):
    record["names"] = len(record)
    return tfredit.DELETE if "c" not in record else record


def _reverse(batch):
    return {name: column[::-1] for name, column in batch.items()} | {"n": range(len(batch["a"]))}


def _shuffle_values(record):
    """Whatever a lazy record does by itself, and some of what it does not."""
    for name, other in [("b", "a"), ("n", "c"), ("é", "é"), ("m", "b")]:
        if other in record:
            record[name] = [value % 7 for value in record[other]] if other == "a" else record[other]
    if record.get("b"):
        record["b"][0] *= -1
    if record.get("é") == [1]:
        record["d/x"] = len(record)
    return tfredit.DELETE if record.get("é") == [2] else record


_CASES = {
    **{name: (strategies.tables(), each) for name, each in strategies.ON_COLUMNS.items()},
    ops.BoxesClip: (_scenes(), st.builds(ops.BoxesClip, where=st.none() | _picks)),
    ops.BoxesDedupe: (_scenes(), st.builds(ops.BoxesDedupe, where=st.none() | _picks)),
    ops.BoxesDelete: (_scenes(), st.builds(ops.BoxesDelete, _picks)),
    ops.BoxesFilter: (_scenes(), st.builds(ops.BoxesFilter, _picks)),
    ops.BoxesRelabel: (_scenes(), st.builds(ops.BoxesRelabel, st.sampled_from([{"cat": "dog"}, {1: 2}]))),
    ops.BoxesSet: (
        _scenes(),
        st.builds(ops.BoxesSet, st.sampled_from([{"difficult": 1}, {"xmin": ops.Expr("xmin / 2")}]), where=_picks),
    ),
    ops.StepsDelete: (_episodes(), st.builds(ops.StepsDelete, _step_picks, drop_empty=st.booleans())),
    ops.StepsFilter: (_episodes(), st.builds(ops.StepsFilter, _step_picks, drop_empty=st.booleans())),
    ops.StepsSet: (
        _episodes(),
        st.builds(ops.StepsSet, st.sampled_from([{"reward": 1}, {"action[1]": ops.Expr("a")}]), where=_step_picks),
    ),
    ops.Resize: (_pictures, st.builds(ops.Resize, st.just("image"), max_side=st.integers(2, 8), where=_few)),
    ops.Patch: (strategies.tables(), st.lists(strategies.column_operations, min_size=1, max_size=2).map(_saved_patch)),
    ops.MapBytes: (strategies.tables(), st.builds(ops.MapBytes, st.just(lambda data: data * 2), where=_few)),
    ops.MapMessage: (strategies.tables(), st.builds(ops.MapMessage, st.just(SequenceExample), st.just(_add_feature))),
    ops.Map: (strategies.tables(), st.builds(ops.Map, st.sampled_from([_count_names, _shuffle_values]), where=_few)),
    ops.MapBatches: (
        strategies.tables(),
        st.builds(ops.MapBatches, st.just(_reverse), size=st.integers(1, 5), where=_few),
    ),
}


def draw_case(data, operation_class, folder):
    """Writes the records to `folder / "in"`, and returns the operation."""
    records, operation = map(data.draw, _CASES[operation_class])
    write(folder / "in", records)
    return operation if isinstance(operation, operation_class) else operation(folder)
