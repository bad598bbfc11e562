"""Random edits of datasets with every feature class. Each is refused, or TFDS loads what a NumPy model predicts."""

import inspect
import os
import random
import shlex
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pytest

import tfredit
from tests.sidecars.conftest import build
from tests.support import snapshot
from tfredit.cli.main import run

SEEDS = range(int(os.environ.get("TFREDIT_TFDS_SEEDS", 6)))
EDITS = 10
NAMES = ["cat", "dog", "fox"]


def leaf_kinds(kinds, rng):
    """Each feature with what makes a value of it. Pictures have one colour, which resizing keeps."""

    def array(shape, dtype):
        # TFDS stacks the elements of a Sequence, so only a plain list may vary.
        sizes = lambda: [size or (rng.randint(1, 3) if len(shape) == 1 else 3) for size in shape]  # noqa: E731
        top = 2 if dtype == np.bool_ else 100
        return lambda: np.random.default_rng(rng.getrandbits(32)).integers(top, size=sizes()).astype(dtype)

    def tensor(shape, dtype, **options):
        return kinds.Tensor(shape=shape, dtype=dtype, **options), array(shape, dtype)

    def picture(channels, dtype=np.uint8, top=200):
        return lambda: np.full((4, 6, channels), rng.randrange(top), dtype)

    word = lambda: rng.choice(["ja", "yes", "oui"])  # noqa: E731
    return [
        tensor((3,), np.float32),
        tensor((2, 2), np.uint8),
        tensor((2,), np.bool_),
        tensor((2,), np.float64, encoding="bytes"),
        tensor((2, 2), np.int16, encoding="zlib"),
        tensor((None, 2), np.float32, encoding="zlib"),
        tensor((None, None), np.int32, encoding="bytes"),
        (kinds.Scalar(np.float32), array((), np.float32)),
        (kinds.Scalar(np.int32), array((), np.int32)),
        (kinds.Text(), word),
        (kinds.ClassLabel(names=NAMES), lambda: rng.randrange(3)),
        (kinds.BBoxFeature(), lambda: kinds.BBox(0.0, 0.25, rng.choice([0.5, 1.0]), 0.5)),
        (kinds.Image(shape=(4, 6, 3), encoding_format="png"), picture(3)),
        (kinds.Image(shape=(4, 6, 4)), lambda: picture(4)() | np.uint8([0, 0, 0, 255])),
        (kinds.Image(shape=(4, 6, 1), dtype=np.float32), picture(1, np.float32)),
        (kinds.LabeledImage(labels=NAMES, shape=(4, 6, 1)), picture(1, top=3)),
        (kinds.Translation(["de", "en"]), lambda: {"de": word(), "en": word()}),
    ], [  # TFDS itself cannot read these back from a sequence.
        tensor((None,), np.int64),
        tensor((2,), np.int64, optional=True),
        (kinds.Audio(), array((None,), np.int64)),
        (kinds.Image(), picture(3)),
        (kinds.Video((None, 4, 6, 3)), lambda: [picture(3)() for _ in range(rng.randint(2, 4))]),
        (kinds.Video((3, 4, 6, 1)), lambda: [picture(1)() for _ in range(3)]),
        (kinds.TranslationVariableLanguages(["de", "en"]), lambda: {"de": [word(), word()], "en": word()}),
    ]


def random_features(kinds, rng, seed):
    """The seeds take turns with the kinds, so that each is found alone, in a Sequence and in a Dataset."""

    def some(start, step, alone=False):
        anywhere, only_alone = leaf_kinds(kinds, rng)
        chosen = list(enumerate(anywhere + only_alone * alone))[start % step :: step]
        return {f"f{number}x": kind for number, kind in chosen}

    def dictionary(members):
        features = kinds.FeaturesDict({key: feature for key, (feature, _) in members.items()})
        return features, lambda: {key: make() for key, (_, make) in members.items()}

    def repeated(sequence, element, length=None):
        return sequence(element[0], length=length), lambda: [element[1]() for _ in range(length or rng.randint(2, 4))]

    number = kinds.Scalar(np.int64), lambda: rng.randrange(9)
    label = kinds.ClassLabel(names=NAMES), lambda: rng.randrange(3)
    steps = {**some(seed + 2, 6), "seen": dictionary(some(seed + 3, 6)), "words": repeated(kinds.Sequence, number)}
    return dictionary(
        {
            **some(seed, 6, alone=True),
            "meta": dictionary(some(seed + 1, 6, alone=True)),
            "steps": repeated(kinds.Dataset, dictionary(steps)),
            "objects": repeated(kinds.Sequence, dictionary(some(seed + 4, 6)), rng.choice([None, 3])),
            "rows": repeated(kinds.Sequence, repeated(kinds.Sequence, rng.choice([number, label]))),
        }
    )


class Leaf(NamedTuple):
    name: str
    feature: Any
    sequences: tuple[str, ...]
    is_split: bool  # over several keys of a record


def leaves_of(kinds, feature, keys, name="", sequences=()):
    if isinstance(feature, kinds.Sequence):
        yield from leaves_of(kinds, feature.feature, keys, name, (*sequences, name))
    elif isinstance(feature, kinds.FeaturesDict):
        for key, member in sorted(feature.items()):
            yield from leaves_of(kinds, member, keys, f"{name}/{key}".lstrip("/"), sequences)
    else:
        yield Leaf(name, feature, sequences, name not in keys)


def flat(tf, value, name=""):
    """By the name of each leaf, nested lists of its values. A sequence is the outermost list."""
    if isinstance(value, dict):
        return {
            key: each for part in value for key, each in flat(tf, value[part], f"{name}/{part}".lstrip("/")).items()
        }
    if isinstance(value, tf.data.Dataset):
        steps = [flat(tf, step, name) for step in value]
        return {key: [step[key] for step in steps] for key in steps[0]}
    return {name: value.to_list() if isinstance(value, tf.RaggedTensor) else np.asarray(value.numpy()).tolist()}


class Model(NamedTuple):
    records: list[dict[str, Any]]
    classes: dict[str, list[str]]


def read(tf, tfds, folder):
    builder = tfds.builder_from_directory(folder)
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False  # They take longer than the reading.
    config = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False, options=options)
    features = builder.info.features
    leaves = list(leaves_of(tfds.features, features, features.tf_example_spec))
    records = [flat(tf, example) for example in builder.as_dataset("test+train", read_config=config)]
    classes = {leaf.name: leaf.feature.names for leaf in leaves if type(leaf.feature).__name__ == "ClassLabel"}
    return Model(records, classes), leaves


def each_step(value, depth, change):
    return (
        [each_step(step, depth - 1, change) for step in value]
        if depth
        else np.asarray(change(np.array(value))).tolist()
    )


def first_set(values, new):
    values.flat[0] = new
    return values


ANYTHING = object()


def random_edit(rng, model, leaves):
    """A command line, and the model after it."""
    leaf, fresh = rng.choice(leaves), f"new{rng.randrange(10**6)}"
    name, feature, depth, kind = leaf.name, leaf.feature, len(leaf.sequences), type(leaf.feature).__name__
    where, picked = rng.choice([("", range(99)), ("", range(99)), (" --where 'index() = 1'", [1])])
    keys = f"{name}/*" if leaf.is_split else name

    def mapped(change, classes=model.classes, picked=picked):
        return Model([change(dict(r)) if at in picked else r for at, r in enumerate(model.records)], classes)

    def computed(change, **options):
        return mapped(lambda record: record | {name: each_step(record[name], depth, change)}, **options)

    def moved(by_name, new):
        return {new if key == name else key: value for key, value in by_name.items() if new or key != name}

    def renamed(new):
        line = f"rename '{keys}={new}{keys.removeprefix(name)}'" if new else f"drop '{keys}'"
        return line, mapped(lambda record: moved(record, new), moved(model.classes, new), range(99))

    def cut(record):
        members = [each.name for each in leaves if each.sequences[:1] == leaf.sequences[:1]]
        return record | {member: record[member][1:] for member in members}

    edits = {
        "drop": lambda: renamed(None),
        "rename": lambda: renamed(rng.choice([fresh, name + "b", f"{fresh}/{fresh}"])),
        "add": lambda: (f"set {fresh}=7{where}", mapped(lambda record: record | {fresh: 7})),
        "delete": lambda: (
            "delete --where 'index() = 1'",
            model._replace(records=model.records[:1] + model.records[2:]),
        ),
    }
    edits = dict([rng.choice(list(edits.items()))])
    if not leaf.is_split and kind != "ClassLabel":
        value = rng.choice(["abc", "300", "0.5", "[1,2,3,4]"])
        edits["anything"] = lambda: (
            f"set '{name}={value}'{where}",
            mapped(lambda r: r | {name: ANYTHING}, picked=range(99)),
        )
    if depth:
        line = f"steps delete --prefix {leaf.sequences[0]} --where 'step() = 0'"
        edits["cut"] = lambda: (line, mapped(cut, picked=range(99)))
    if leaf.is_split:
        return edits[rng.choice(sorted(edits))]()
    if kind in ("Tensor", "Scalar", "Audio", "BBoxFeature") and feature.np_dtype not in (np.object_, np.str_):
        edits["fill"] = lambda: (f"set '{name}[*]=1'{where}", computed(np.ones_like))
        edits["formula"] = lambda: (f"set '{name}:={name} * 2'{where}", computed(lambda values: values * 2))
        edits["retype"] = lambda: (f"retype {name}=float", computed(lambda values: values * 1.0, picked=range(99)))
        edits["pack"] = lambda: (f"retype {name}=bytes --to-raw float32{where}", computed(lambda values: values * 1.0))
        edits["copy"] = lambda: (
            f"set '{name}b:={name}'",
            mapped(lambda r: r | {name + "b": ANYTHING}, picked=range(99)),
        )
        if depth == 1:
            first = f"steps set '{name}[*]=1' --prefix {leaf.sequences[0]} --where 'step() = 0'"
            ones = lambda steps: [each_step(steps[0], 0, np.ones_like), *steps[1:]]  # noqa: E731
            edits["first step"] = lambda: (first, mapped(lambda r: r | {name: ones(r[name])}, picked=range(99)))
        if feature.shape and (not depth or np.prod([size or 0 for size in feature.shape]) > 1):
            edits["index"] = lambda: (f"set '{name}[0]=0'{where}", computed(lambda values: first_set(values, 0)))
    elif kind == "Text":
        edits["text"] = lambda: (f"set {name}=hi{where}", computed(lambda _: b"hi"))
    elif kind == "ClassLabel":
        names, line = model.classes[name], f"relabel {name} 0=1 1=0 --class-names"
        swap, followed = np.array([1, 0, 2]).take, model.classes | {name: [names[1], names[0], *names[2:]]}
        edits["keep"] = lambda: (f"{line} keep{where}", computed(swap))
        edits["follow"] = lambda: (f"{line} follow", computed(swap, classes=followed, picked=range(99)))
        edits["by name"] = lambda: (f"relabel {name} {names[2]}={names[0]}{where}", computed(lambda ids: ids % 2))
    elif kind in ("Image", "LabeledImage"):
        others = [each.name for each in leaves if each is not leaf and "Image" in type(each.feature).__name__]
        leave = f" --leave {','.join(others)}" if others else ""  # Masks would follow.
        edits["resize"] = lambda: (f"resize {name} --to 3x2{leave}{where}", computed(lambda pixels: pixels[:2, :3]))
    return edits[rng.choice(sorted(edits))]()


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edit_is_refused_or_loads_as_predicted(tf, tfds, here, capfd, seed):
    rng, outcomes = random.Random(seed), Counter()
    features, make = random_features(tfds.features, rng, seed)
    splits = {"train": [make() for _ in range(3)], "test": [make() for _ in range(3)]}
    build(tfds, here / "built", "random", dict(features.items()), splits).rename("data")
    model, leaves = read(tf, tfds, "data")
    for _ in range(EDITS):
        line, predicted = random_edit(rng, model, leaves)
        before, code = snapshot("data"), run([*shlex.split(line), "data", "-i"])
        message = f"{line}\n{capfd.readouterr().err}"
        outcomes[code] += 1
        if code:
            assert snapshot("data") == before, message
            assert "--no-sidecars" not in message
            assert "Traceback" not in message
            continue
        model, leaves = read(tf, tfds, "data")
        for record, expected in zip(model.records, predicted.records, strict=True):
            assert record == {k: record[k] if v is ANYTHING else v for k, v in expected.items()}, message
        assert model.classes == predicted.classes, message
        assert tfredit.verify("data").faults == [], message
    assert outcomes[0] >= EDITS // 3, "refusing everything would pass too"


def test_every_feature_class_is_tried(tfds):
    def classes(feature):
        members = feature.values() if isinstance(feature, kinds.FeaturesDict) else []
        members = [feature.feature] if isinstance(feature, kinds.Sequence) else members
        return {type(feature)}.union(*map(classes, members))

    kinds = tfds.features
    tried = set().union(*(classes(random_features(kinds, random.Random(seed), seed)[0]) for seed in range(6)))
    known = {each for _, each in inspect.getmembers(kinds, inspect.isclass) if issubclass(each, kinds.FeatureConnector)}
    assert known - tried == {kinds.FeatureConnector}
