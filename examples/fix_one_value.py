"""Replace one wrong value, with `CopyFrom` on a real `tf.train.Example` and with `tfredit set`.

Run it in an empty folder.
"""

import subprocess
import sys

import tensorflow as tf

import tfredit
import tfredit.tf

with tf.io.TFRecordWriter("a.tfrecord") as writer:
    for filename, label in [(b"v.jpg", 0), (b"w.jpg", 1), (b"x.jpg", 99)]:
        example = tf.train.Example()
        example.features.feature["filename"].bytes_list.value.append(filename)
        example.features.feature["label"].int64_list.value.append(label)
        writer.write(example.SerializeToString())


def fix(example):
    example.features.feature["label"].CopyFrom(tf.train.Feature(int64_list=tf.train.Int64List(value=[3])))
    return example


tfredit.edit("a.tfrecord", [tfredit.tf.MapExample(fix, where="filename=x.jpg")], output="by_python.tfrecord")

command = "tfredit set label=3 --where filename=x.jpg a.tfrecord -o by_command.tfrecord"
subprocess.run([sys.executable, "-m", *command.split()], check=True)

for path in ("by_python.tfrecord", "by_command.tfrecord"):
    records = tf.data.TFRecordDataset(path).batch(10).get_single_element()
    print(path, tf.io.parse_example(records, {"label": tf.io.FixedLenFeature([], tf.int64)})["label"].numpy())
