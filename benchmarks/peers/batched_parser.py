"""TensorFlow's own batched parser: `batched_parser INPUT [PARQUET]`. It prints its seconds, without the imports."""

import sys
import time
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf

from benchmarks.peers import sync

_DTYPES = {"bytes_list": tf.string, "float_list": tf.float32, "int64_list": tf.int64}


def batches(source: str) -> Iterator[dict]:
    records = tf.data.TFRecordDataset(source, buffer_size=1 << 22)
    first = tf.train.Example.FromString(next(records.as_numpy_iterator())).features.feature
    features = {name: tf.io.FixedLenFeature([], _DTYPES[first[name].WhichOneof("kind")]) for name in sorted(first)}
    parsed = records.batch(8192).map(lambda batch: tf.io.parse_example(batch, features), num_parallel_calls=2)
    return parsed.prefetch(2).as_numpy_iterator()


def main(source: str, target: str | None = None) -> None:
    started, writer = time.perf_counter(), None
    for batch in batches(source):
        if target:
            table = pa.table(batch)
            writer = writer or pq.ParquetWriter(target, table.schema)
            writer.write_table(table)
    if writer:
        writer.close()
        sync(target)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
