"""The one-record edit with the `tfrecord` package: `tfrecord_package INPUT OUTPUT`. Its reader checks no checksum.

Its `write` would build every Example again from a dict, so this frames the bytes with the package's own checksum.
"""

import struct
import sys

from tfrecord.example_pb2 import Example
from tfrecord.reader import tfrecord_iterator
from tfrecord.writer import TFRecordWriter

from benchmarks.peers import sync


def main(source: str, target: str) -> None:
    checksum = TFRecordWriter.masked_crc
    with open(target, "wb", buffering=1 << 22) as file:
        for view in tfrecord_iterator(source):
            raw = bytes(view)
            example = Example.FromString(raw)
            if example.features.feature["filename"].bytes_list.value[0] == b"00000100.jpg":
                example.features.feature["label"].int64_list.value[0] = 33
                raw = example.SerializeToString()
            length = struct.pack("<Q", len(raw))
            file.writelines((length, checksum(length), raw, checksum(raw)))
    sync(target)


main(*sys.argv[1:])
