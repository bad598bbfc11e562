"""The usual way to build a dataset: `pandas_import table|images CSV OUTPUT`."""

import os
import sys

import pandas as pd
import tensorflow as tf

from benchmarks.peers import sync


def int64_feature(value: int) -> tf.train.Feature:
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))


def float_feature(value: float) -> tf.train.Feature:
    return tf.train.Feature(float_list=tf.train.FloatList(value=[value]))


def bytes_feature(value: bytes) -> tf.train.Feature:
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))


def main(kind: str, source: str, target: str) -> None:
    folder = os.path.dirname(source)
    with tf.io.TFRecordWriter(target) as writer:
        for row in pd.read_csv(source).itertuples(index=False):
            feature = {"filename": bytes_feature(row.filename.encode()), "label": int64_feature(row.label)}
            if kind == "images":
                with open(os.path.join(folder, row.filename), "rb") as file:
                    feature["image"] = bytes_feature(file.read())
            else:
                feature["user"] = int64_feature(row.user)
                feature["x"] = float_feature(row.x)
                feature["y"] = float_feature(row.y)
                feature["city"] = bytes_feature(row.city.encode())
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
    sync(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
