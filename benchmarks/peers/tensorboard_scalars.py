"""TensorBoard's own reader: `tensorboard_scalars make LOG EVENTS`, and `tensorboard_scalars export LOG CSV`."""

import csv
import random
import sys

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event

from benchmarks.peers import sync

TAGS = [f"{part}/{name}" for part in ("train", "validation") for name in ("loss", "accuracy", "rate", "norm", "time")]


def make(path: str, events: str) -> None:
    """One scalar for each event, as PyTorch writes them."""
    import tfredit

    numbers = random.Random(0)
    with tfredit.Writer(path) as writer:
        writer.write(Event(wall_time=1.7e9, file_version="brain.Event:2").SerializeToString())
        for number in range(int(events)):
            event = Event(wall_time=1.7e9 + number / 97, step=number // len(TAGS))
            event.summary.value.add(tag=TAGS[number % len(TAGS)], simple_value=numbers.random())
            writer.write(event.SerializeToString())


def export(path: str, target: str) -> None:
    log = EventAccumulator(path, size_guidance={"scalars": 0})
    log.Reload()
    with open(target, "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["wall_time", "step", "tag", "value"])
        for tag in log.Tags()["scalars"]:
            writer.writerows((each.wall_time, each.step, tag, each.value) for each in log.Scalars(tag))
    sync(target)


if __name__ == "__main__":
    {"make": make, "export": export}[sys.argv[1]](*sys.argv[2:])
