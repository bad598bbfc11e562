"""From arrays shaped like MNIST to shards, and a Keras model that trains on them.

Run it in an empty folder. On the command line:

    tfredit import mnist.npz --columns image_raw=x_train,label=y_train --type image_raw=bytes \\
        -o shards/train.tfrecord --shards 4
"""

import numpy as np
import tensorflow as tf

import tfredit
import tfredit.tf

# Noise, with one bright line whose height gives the class.
generator = np.random.default_rng(0)
y_train = generator.integers(0, 10, 320)
x_train = generator.random((320, 28, 28), np.float32) / 4
x_train[np.arange(320), 2 * y_train + 4] = 1
np.savez("mnist.npz", x_train=x_train, y_train=y_train)

# As bytes, a row of an array is its raw little-endian values: here 784 float32s.
columns = {"image_raw": "x_train", "label": "y_train"}
tfredit.import_("mnist.npz", "shards/train.tfrecord", columns=columns, types={"image_raw": "bytes"}, shards=4)


def decode(example):
    return tf.reshape(tf.io.decode_raw(example["image_raw"], tf.float32), [784]), example["label"]


tf.keras.utils.set_random_seed(0)
model = tf.keras.Sequential([tf.keras.Input([784]), tf.keras.layers.Dense(10, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
batches = tfredit.tf.dataset("shards").map(decode).batch(16)
losses = model.fit(batches, epochs=5, shuffle=False, verbose=0).history["loss"]
print(f"the loss went from {losses[0]:.2f} to {losses[-1]:.2f}")
