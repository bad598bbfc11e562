"""From a text file of `0_5.jpg 5` lines to 784 raw bytes and a one-hot label.

Run it in an empty folder. On the command line:

    tfredit import list.txt --names filename,label --embed img_raw=filename --root digits -o - |
        tfredit resize img_raw --to 28x28 --format raw --channels 1 |
        tfredit relabel label --to-one-hot 10 -o digits.tfrecord
"""

from pathlib import Path

import tensorflow as tf
from PIL import Image

import tfredit
from tfredit import ops

Path("digits").mkdir()
with open("list.txt", "w") as listing:
    for number, digit in enumerate([5, 0, 4]):
        Image.new("L", (28, 28), 20 * digit).save(f"digits/{number}_{digit}.jpg", quality=100)
        print(f"{number}_{digit}.jpg {digit}", file=listing)

tfredit.import_(
    "list.txt", "digits.tfrecord", names=["filename", "label"], embed={"img_raw": "filename"}, root="digits"
)
steps = [ops.Resize("img_raw", to="28x28", format="raw", channels=1), ops.Relabel("label", to_one_hot=10)]
tfredit.edit("digits.tfrecord", steps, in_place=True)

features = {"img_raw": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([10], tf.int64)}
for record in tf.data.TFRecordDataset("digits.tfrecord"):
    example = tf.io.parse_single_example(record, features)
    pixels = tf.io.decode_raw(example["img_raw"], tf.uint8).numpy()
    print(len(pixels), "pixels of", pixels.max(), "label", example["label"].numpy())
