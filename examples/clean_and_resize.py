"""Leave out empty images, bring the rest to one size, cut shards of a given size, and get a parser for them.

Run it in an empty folder. On the command line:

    tfredit delete --where 'size(image) = 0' mixed.tfrecord -o - |
        tfredit resize image --to 32x32 --leave x,y |
        tfredit reshard -o shards/train.tfrecord --size 8KB
    tfredit schema --code shards > read_shards.py
"""

import io
import runpy
from pathlib import Path

import tensorflow as tf
from PIL import Image

import tfredit
from tfredit import ops

with tfredit.Writer("mixed.tfrecord") as writer:
    for number in range(40):
        jpeg = io.BytesIO()
        if number % 5:
            Image.new("RGB", (20 + 3 * number, 90 - number), (6 * number, 90, 0)).save(jpeg, "JPEG")
        writer.write({"x": number / 2, "y": number / 4, "image": jpeg.getvalue()})

# x and y could be a point in the picture, so resize has to be told that they are not.
steps = [ops.Delete("size(image) = 0"), ops.Resize("image", to="32x32", leave=["x", "y"])]
print("left out", tfredit.edit("mixed.tfrecord", steps, output="clean.tfrecord").deleted)
tfredit.reshard("clean.tfrecord", "shards/train.tfrecord", size="8KB")
Path("read_shards.py").write_text(tfredit.schema("shards").code())

examples = list(runpy.run_path("read_shards.py")["dataset"])
print("read", len(examples), "of shapes", {tuple(tf.io.decode_jpeg(example["image"]).shape) for example in examples})
print("first x", examples[0]["x"].numpy(), "y", examples[0]["y"].numpy())
