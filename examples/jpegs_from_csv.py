"""From a CSV file and a folder of JPEGs to records, for classification and for detection.

Run it in an empty folder. On the command line:

    tfredit import labels.csv --embed image=filename --root images -o pets.tfrecord
    tfredit import train.csv --boxes --root images -o detection/train.tfrecord
    tfredit import test.csv --boxes --root images -o detection/test.tfrecord
"""

from pathlib import Path

import pandas as pd
import tensorflow as tf
from PIL import Image

import tfredit

Path("images").mkdir()
for number in range(4):
    Image.new("RGB", (64, 48), (60 * number, 0, 0)).save(f"images/{number}.jpg")
Path("labels.csv").write_text("filename,label\n0.jpg,0\n1.jpg,1\n2.jpg,0\n3.jpg,1\n")
boxes = pd.DataFrame(
    [
        ("0.jpg", 64, 48, "cat", 16, 12, 32, 24),
        ("0.jpg", 64, 48, "dog", 32, 24, 64, 48),
        ("1.jpg", 64, 48, "cat", 0, 0, 16, 12),
        ("3.jpg", 64, 48, "dog", 8, 6, 48, 36),
    ],
    columns=["filename", "width", "height", "classname", "xmin", "ymin", "xmax", "ymax"],
)
boxes[:3].to_csv("train.csv")
boxes[3:].to_csv("test.csv")

tfredit.import_("labels.csv", "pets.tfrecord", embed={"image": "filename"}, root="images")

features = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
for record in tf.data.TFRecordDataset("pets.tfrecord"):
    example = tf.io.parse_single_example(record, features)
    print("image", tf.io.decode_jpeg(example["image"]).shape, "label", example["label"].numpy())

# The first import writes detection/label_map.pbtxt, and the second finds it there: a dog is 2 in both.
for split in ("train", "test"):
    tfredit.import_(f"{split}.csv", f"detection/{split}.tfrecord", boxes=True, root="images")

features = {
    "image/encoded": tf.io.FixedLenFeature([], tf.string),
    "image/object/bbox/xmin": tf.io.VarLenFeature(tf.float32),
    "image/object/class/label": tf.io.VarLenFeature(tf.int64),
}
for split in ("train", "test"):
    for record in tf.data.TFRecordDataset(f"detection/{split}.tfrecord"):
        example = tf.io.parse_single_example(record, features)
        shape = tf.io.decode_jpeg(example["image/encoded"]).shape
        classes = example["image/object/class/label"].values.numpy().tolist()
        print(split, shape, "classes", classes, "xmin", example["image/object/bbox/xmin"].values.numpy().tolist())
