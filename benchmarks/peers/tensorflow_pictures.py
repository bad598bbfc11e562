"""Parallel tf.data scripts: `tensorflow_pictures verify INPUT`, and `tensorflow_pictures METHOD INPUT OUTPUT SIDE`."""

import sys

import tensorflow as tf

from benchmarks.peers import sync


def records(path: str) -> tf.data.Dataset:
    return tf.data.TFRecordDataset(path, buffer_size=1 << 22)


def decoded(record: tf.Tensor) -> tf.Tensor:
    parsed = tf.io.parse_single_example(record, {"image/encoded": tf.io.FixedLenFeature((), tf.string)})
    return tf.io.decode_image(parsed["image/encoded"], expand_animations=False)


def verify(source: str) -> None:
    shapes = records(source).map(lambda record: tf.shape(decoded(record)), tf.data.AUTOTUNE)
    print(sum(len(batch) for batch in shapes.batch(256)))


def resize(method: str, source: str, target: str, side: str) -> None:
    def resized(record: tf.Tensor) -> tuple[tf.Tensor, ...]:
        size, antialias = (int(side),) * 2, method == "bicubic"
        image = tf.image.resize(decoded(record), size, method, preserve_aspect_ratio=True, antialias=antialias)
        return record, tf.io.encode_jpeg(tf.saturate_cast(image + 0.5, tf.uint8), quality=95), tf.shape(image)

    with tf.io.TFRecordWriter(target) as writer:
        for batch in records(source).map(resized, tf.data.AUTOTUNE).batch(64).prefetch(2).as_numpy_iterator():
            for record, jpeg, (height, width, _) in zip(*batch, strict=True):
                example = tf.train.Example.FromString(record)
                features = example.features.feature
                features["image/encoded"].bytes_list.value[0] = jpeg
                features["image/height"].int64_list.value[0] = height
                features["image/width"].int64_list.value[0] = width
                writer.write(example.SerializeToString())
    sync(target)


if __name__ == "__main__":
    verify(sys.argv[2]) if sys.argv[1] == "verify" else resize(*sys.argv[1:])
