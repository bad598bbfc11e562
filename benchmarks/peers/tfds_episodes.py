"""RLDS with TFDS: `tfds_episodes make FOLDER BYTES`, and `tfds_episodes edit INPUT OUTPUT`.

The edit is the usual rebuild script, made fast: it leaves the frames encoded, and does not shuffle.
"""

import io
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from PIL import Image
from tensorflow_datasets.core.utils import gcs_utils

from benchmarks.peers import sync

SIDE, EPISODES_IN_A_SHARD = 256, 64


def features() -> Any:
    kinds = tfds.features
    step = {
        "action": kinds.Tensor(shape=(7,), dtype=np.float32),
        "observation": {
            "image": kinds.Image(shape=(SIDE, SIDE, 3), encoding_format="jpeg"),
            "state": kinds.Tensor(shape=(8,), dtype=np.float32),
        },
        "language_instruction": kinds.Text(),
        **{name: kinds.Scalar(np.float32) for name in ("reward", "discount")},
        **{name: kinds.Scalar(np.bool_) for name in ("is_first", "is_last", "is_terminal")},
    }
    return kinds.FeaturesDict({"steps": kinds.Dataset(step), "episode_metadata": {"file_path": kinds.Text()}})


def frame(random: np.random.Generator) -> bytes:
    file = io.BytesIO()
    Image.fromarray(random.integers(0, 256, (32, 32, 3), np.uint8)).resize((SIDE, SIDE)).save(file, "JPEG", quality=85)
    return file.getvalue()


def made_up(size: int) -> Iterator[dict[str, Any]]:
    random = np.random.default_rng(0)
    frames = [frame(random) for _ in range(200)]
    while size > 0:
        count = int(random.integers(40, 120))
        images = [frames[at] for at in random.integers(0, len(frames), count)]
        steps = {
            "action": random.random((count, 7), np.float32),
            "observation": {"image": images, "state": random.random((count, 8), np.float32)},
            "language_instruction": ["put the spoon in the pot"] * count,
            "reward": np.zeros(count, np.float32),
            "discount": np.ones(count, np.float32),
            "is_first": np.arange(count) == 0,
            **dict.fromkeys(("is_last", "is_terminal"), np.arange(count) == count - 1),
        }
        yield {"steps": steps, "episode_metadata": {"file_path": f"{size}.npy"}}
        size -= sum(map(len, images))


def edited(source: str) -> Iterator[dict[str, Any]]:
    decoders = {"steps": {"observation": {"image": tfds.decode.SkipDecoding()}}}
    config = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
    episodes = tfds.builder_from_directory(source).as_dataset("train", decoders=decoders, read_config=config)
    trimmed = episodes.map(lambda each: each | {"steps": each["steps"].skip(2).batch(10**4).get_single_element()})
    for episode in trimmed.prefetch(2).as_numpy_iterator():
        steps = episode["steps"]
        steps["action"], steps["is_first"] = steps["action"].copy(), np.arange(len(steps["action"])) == 0
        steps["action"][:, 6] = 1 - steps["action"][:, 6]
        yield episode


def write(episodes: Iterable[dict[str, Any]], folder: str) -> None:
    Path(folder).mkdir(parents=True)
    identity = tfds.core.DatasetIdentity("robot", tfds.core.Version("1.0.0"), folder, "")
    writer = tfds.core.SequentialWriter(
        tfds.core.DatasetInfo(builder=identity, features=features()), EPISODES_IN_A_SHARD
    )
    writer.initialize_splits(["train"])
    for episode in episodes:
        writer.add_examples({"train": [episode]})
    writer.close_all()
    for path in Path(folder).iterdir():
        sync(str(path))


def main(task: str, folder: str, argument: str) -> None:
    gcs_utils._is_gcs_disabled = True  # Otherwise TFDS looks the dataset up in its public bucket.
    write(made_up(int(argument)), folder) if task == "make" else write(edited(folder), argument)


if __name__ == "__main__":
    main(*sys.argv[1:])
