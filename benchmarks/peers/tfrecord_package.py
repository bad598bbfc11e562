"""The one-record edit with the `tfrecord` package: `tfrecord_package INPUT OUTPUT`. It checks no checksum."""

import sys

from tfrecord.reader import tfrecord_loader
from tfrecord.writer import TFRecordWriter

from benchmarks.peers import sync

_KINDS = {"i": "int", "f": "float"}


def main(source: str, target: str) -> None:
    writer = TFRecordWriter(target)
    for record in tfrecord_loader(source, None):
        if record["filename"] == b"00000100.jpg":
            record["label"][0] = 33
        writer.write(
            {
                name: (value, "byte") if isinstance(value, bytes) else (value.tolist(), _KINDS[value.dtype.kind])
                for name, value in record.items()
            }
        )
    writer.close()
    sync(target)


main(*sys.argv[1:])
