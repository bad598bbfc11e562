import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.servers.fixtures import *  # noqa: F403


@pytest.fixture(scope="session")
def tfds(tf):
    import tensorflow_datasets
    from tensorflow_datasets.core.utils import gcs_utils

    gcs_utils._is_gcs_disabled = True  # Every look-up of TFDS's in its public bucket asks this first.
    tensorflow_datasets.disable_progress_bar()
    return tensorflow_datasets


def build(tfds, folder, name, features, splits, supervised_keys=None):
    """Has TFDS itself write a dataset, with two shards in each split."""

    class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            return tfds.core.DatasetInfo(
                builder=self,
                features=tfds.features.FeaturesDict(features),
                supervised_keys=supervised_keys,
                disable_shuffling=True,
            )

        def _split_generators(self, manager):
            return {split: self._generate_examples(examples) for split, examples in splits.items()}

        def _generate_examples(self, examples):
            yield from enumerate(examples)

    Builder.name = name
    builder = Builder(data_dir=folder)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False, num_shards=2))
    return Path(builder.data_dir)


@pytest.fixture(scope="session")
def built_pets(tfds, tmp_path_factory):
    kinds = tfds.features
    features = {
        "id": np.int32,
        "image": kinds.Image(shape=(4, 6, 3)),
        "image/file": kinds.Text(),
        "label": kinds.ClassLabel(names=["cat", "dog", "fox"]),
        "point": kinds.Tensor(shape=(2,), dtype=np.float32),
        "owner": {"age": np.uint8, "home": kinds.ClassLabel(names=["flat", "farm"])},
    }
    examples = [
        {
            "id": number,
            "image": np.full((4, 6, 3), number, np.uint8),
            "image/file": f"{number}.png",
            "label": number % 3,
            "point": [number, 0.5],
            "owner": {"age": 20 + number, "home": number % 2},
        }
        for number in range(12)
    ]
    splits = {"train": examples[:8], "test": examples[8:]}
    return build(tfds, tmp_path_factory.mktemp("tfds"), "pets", features, splits, ("image", "label"))


@pytest.fixture(scope="session")
def built_robot(tfds, tmp_path_factory):
    """Episodes as RLDS lays them out."""
    kinds = tfds.features
    step = {
        "action": kinds.ClassLabel(names=["left", "right"]),
        "reward": np.float32,
        "observation": {"joints": kinds.Tensor(shape=(3,), dtype=np.float32), "words": kinds.Sequence(np.uint8)},
    }
    episodes = [
        {
            "id": number,
            "steps": [
                {"action": at % 2, "reward": at, "observation": {"joints": [at, 1, 2], "words": [7] * (at + 1)}}
                for at in range(number + 1)
            ],
        }
        for number in range(4)
    ]
    features = {"id": np.int64, "steps": kinds.Dataset(step)}
    return build(tfds, tmp_path_factory.mktemp("tfds"), "robot", features, {"train": episodes})


@pytest.fixture
def pets(built_pets, here):
    return shutil.copytree(built_pets, Path("pets"))


@pytest.fixture
def robot(built_robot, here):
    return shutil.copytree(built_robot, Path("robot"))


@pytest.fixture
def assorted(tfds, here):
    kinds = tfds.features
    features = {
        "text": kinds.Translation(["de", "en"]),
        "objects": kinds.Sequence({"box": kinds.BBoxFeature(), "kind": kinds.ClassLabel(num_classes=2)}),
        "grid": kinds.Tensor(shape=(None, None), dtype=np.uint8, encoding="zlib"),
        "packed": kinds.Tensor(shape=(2,), dtype=np.int16, encoding="bytes"),
        "note": kinds.Tensor(shape=(), dtype=np.str_, optional=True),
        "pair": kinds.Sequence(np.int64, length=2),
    }
    example = {
        "text": {"de": "ja", "en": "yes"},
        "objects": [{"box": kinds.BBox(0.0, 0.0, 1.0, 1.0), "kind": 1}],
        "grid": np.zeros((2, 3), np.uint8),
        "packed": np.array([1, 2], np.int16),
        "note": "hi",
        "pair": [5, 6],
    }
    return build(tfds, here / "built", "assorted", features, {"train": [example] * 2}).rename("assorted")


@pytest.fixture
def load(tfds):
    """The examples of a split, as TFDS reads them from a folder."""

    def examples(folder, split="train", **options):
        config = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
        dataset = tfds.builder_from_directory(folder).as_dataset(split, read_config=config, **options)
        return list(tfds.as_numpy(dataset))

    return examples


@pytest.fixture
def info(tfds):
    return lambda folder: tfds.builder_from_directory(folder).info
