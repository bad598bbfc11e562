"""Frames of a drive, each a large message: `tensorflow_messages make FOLDER SIZE`, and `… delete FOLDER OUTPUT`."""

import random
import subprocess
import sys
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from benchmarks.peers import sync

PROTO = """syntax = "proto2";
message Frame {
  message Camera { optional string name = 1; optional bytes image = 2; repeated double pose = 3; }
  message Label { optional string id = 1; optional double x = 2; optional double y = 3; optional int32 points = 4; }
  enum Weather { SUN = 0; RAIN = 1; }
  optional int64 time = 1; optional Weather weather = 2; repeated Camera cameras = 3; repeated Label labels = 4;
  repeated float ranges = 5 [packed = true];
}
"""


def frame_class(folder: Path) -> Any:
    files = descriptor_pb2.FileDescriptorSet.FromString((folder / "frame.pb").read_bytes())
    return message_factory.GetMessages(files.file)["Frame"]


def make(folder: Path, size: str) -> None:
    import tfredit

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "frame.proto").write_text(PROTO)
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-I.", "-oframe.pb", "frame.proto"], cwd=folder, check=True
    )
    numbers = random.Random(0)
    labels = [{"id": f"{n:022}", "x": numbers.random(), "y": numbers.random(), "points": n} for n in range(300)]
    frame = frame_class(folder)(labels=labels, ranges=[numbers.random() for _ in range(50_000)])
    for name in ("front", "left", "right", "back"):
        frame.cameras.add(name=name, pose=range(16))
    with tfredit.Writer(folder / "frames.tfrecord") as writer:
        for number in range(int(size) // 1_000_000):
            frame.time, frame.weather = number, int(number % 10 == 0)
            for camera in frame.cameras:
                camera.image = numbers.randbytes(196_000)
            writer.write(frame.SerializeToString())


def delete(folder: Path, target: str) -> None:
    import tensorflow as tf

    parse, rain = frame_class(folder).FromString, 1
    dataset = tf.data.TFRecordDataset(str(folder / "frames.tfrecord"), buffer_size=1 << 22).prefetch(8)
    with tf.io.TFRecordWriter(target) as writer:
        for raw in dataset.as_numpy_iterator():
            if parse(raw).weather != rain:
                writer.write(raw)
    sync(target)


if __name__ == "__main__":
    {"make": make, "delete": delete}[sys.argv[1]](Path(sys.argv[2]), sys.argv[3])
