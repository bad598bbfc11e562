"""verify --tensorflow: letting TensorFlow itself read the file and parse its Examples."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from tfredit.errors import import_extra, plural
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.arrays.dtypes import LIST_DTYPES
from tfredit.records.census import Census
from tfredit.storage.compression import Compression

_BATCH_SIZE = 64


def rejections(payloads: Sequence[bytes], census: Census) -> Iterator[tuple[int, str]]:
    """The Examples that do not parse, by their number, when each feature is asked for with its most common type."""
    tf = import_extra("tensorflow", "tensorflow")
    specs: dict[int, dict[str, Any]] = {CONTEXT: {}, LISTS: {}}
    for (section, name, kind), _ in census.most_common():
        if name and kind in LIST_DTYPES:
            specs[section].setdefault(name, tf.io.VarLenFeature(getattr(tf, LIST_DTYPES[kind])))
    # TensorFlow refuses to parse no features.
    context = specs[CONTEXT] or {"any": tf.io.VarLenFeature(tf.string)}

    def search(start: int, stop: int) -> Iterator[tuple[int, str]]:
        batch = tf.constant(payloads[start:stop], tf.string)
        try:
            if specs[LISTS]:
                tf.io.parse_sequence_example(batch, context, specs[LISTS])
            else:
                tf.io.parse_example(batch, context)
        except (tf.errors.OpError, UnicodeDecodeError) as error:  # Its message may quote the record's bytes.
            if stop - start == 1:
                yield start, _reason(error)
            else:
                yield from search(start, middle := (start + stop) // 2)
                yield from search(middle, stop)

    return search(0, len(payloads)) if payloads else iter(())


def misreading(path: str, compression: Compression, records: int) -> str | None:
    """What goes wrong when TensorFlow reads a file whose `records` are all intact."""
    tf = import_extra("tensorflow", "tensorflow")
    dataset = tf.data.TFRecordDataset(path, "" if compression == "none" else compression.upper())
    try:
        read = int(dataset.batch(_BATCH_SIZE).reduce(tf.constant(0, tf.int64), lambda n, b: n + tf.size(b, tf.int64)))
    except tf.errors.OpError as error:
        return f"TensorFlow cannot read the file: {_reason(error)}"
    return None if read == records else f"TensorFlow silently reads {read:,} of {plural(records, 'record')}"


def _reason(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "it cannot parse the record"
    message = re.sub(r"\{\{.*?\}\} ?|\[Op:.*|, value: '.*", "", str(getattr(error, "message", error)), flags=re.DOTALL)
    return " ".join(message.split())[:200]
