"""The usual TensorFlow script, made fast: `tensorflow_script EDIT INPUT OUTPUT [GZIP]`.

It reads in batches, copies and serialises only the records that it changes, and writes the others as they came.
"""

import sys
from collections.abc import Iterator

import tensorflow as tf

from benchmarks.peers import sync


def records(path: str, compression: str = "") -> Iterator[bytes]:
    dataset = tf.data.TFRecordDataset(path, compression, buffer_size=1 << 22)
    for batch in dataset.batch(64 if "images" in path else 4096).prefetch(2).as_numpy_iterator():
        yield from batch.tolist()


def main(edit: str, source: str, target: str, compression: str = "") -> None:
    parse, copy = tf.train.Example.FromString, tf.train.Example
    with tf.io.TFRecordWriter(target, compression) as writer:
        write = writer.write
        for raw in records(source, compression):
            original = parse(raw)
            if edit == "filter":
                if original.features.feature["label"].int64_list.value[0] != 3:
                    write(raw)
                continue
            if edit == "set" and original.features.feature["filename"].bytes_list.value[0] != b"00000100.jpg":
                write(raw)
                continue
            example = copy()
            example.CopyFrom(original)
            features = example.features.feature
            if edit == "set":
                features["label"].int64_list.value[0] = 33
            elif edit == "relabel":
                features["label"].int64_list.value[0] += 1
            elif edit == "double":
                features["x"].float_list.value[0] *= 2
            else:
                if edit == "rename":
                    features["z"].CopyFrom(features["x"])
                del features["x"]
            write(example.SerializeToString())
    sync(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
