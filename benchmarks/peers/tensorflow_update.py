"""The usual TensorFlow script with a dict, made fast: `tensorflow_update TABLE INPUT OUTPUT`."""

import csv
import sys

import tensorflow as tf

from benchmarks.peers import sync
from benchmarks.peers.tensorflow_script import records


def main(table: str, source: str, target: str) -> None:
    with open(table, newline="") as file:
        labels = {row["filename"].encode(): int(row["label"]) for row in csv.DictReader(file)}
    parse = tf.train.Example.FromString
    with tf.io.TFRecordWriter(target) as writer:
        write = writer.write
        for raw in records(source):
            example = parse(raw)
            features = example.features.feature
            label = labels.get(features["filename"].bytes_list.value[0])
            if label is None:
                write(raw)
            else:
                features["label"].int64_list.value[0] = label
                write(example.SerializeToString())
    sync(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
