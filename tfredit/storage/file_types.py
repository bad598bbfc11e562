"""Naming the things that turn up where TFRecord frames should be."""

from __future__ import annotations

import re

from tfredit.kernel.types import Buffer

LFS_POINTER = "a Git LFS pointer"
WEB_PAGE = "an HTML or XML page, probably a server's error message"
ZEROS = "a run of zero bytes"
GZIP = "gzip data"
FRAMED_SNAPPY = "Snappy data in the framing format"
TENSORFLOW_SNAPPY = "Snappy data as TensorFlow writes it"
HADOOP_SNAPPY = "Snappy data as Hadoop writes it"
CRLF = "line ends were turned into CRLF, by a transfer in text mode or by Git's autocrlf"

_SIGNATURES = {
    b"version https://git-lfs": LFS_POINTER,
    b"\x1f\x8b\x08": GZIP,
    b"\xff\x06\x00\x00sNaPpY": FRAMED_SNAPPY,
    b"PK\x03\x04": "a zip archive",
    b"PAR1": "a Parquet file",
    b"\x28\xb5\x2f\xfd": "Zstandard data",
    b"\xfd7zXZ\x00": "xz data",
    b"BZh9": "bzip2 data",
    b"\x93NUMPY": "a NumPy array",
    b"\x89HDF": "an HDF5 file",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF8": "a GIF image",
    b"RIFF": "a WAV, WebP or AVI file",
    b"%PDF-": "a PDF document",
    b"SQLite format 3": "an SQLite database",
    bytes(12): ZEROS,
}


def describe_foreign_bytes(head: bytes) -> str | None:
    """What bytes that start like this are, if that can be told."""
    for signature, description in _SIGNATURES.items():
        if head.startswith(signature):
            return description
    markup = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if markup.startswith((b"<!doctype", b"<!--", b"<html", b"<?xml", b"<error", b"<head", b"<body", b"<h1", b"<title")):
        return WEB_PAGE
    return "a tar archive" if head[257:262] == b"ustar" else None


def ends_with_page(tail: Buffer) -> bool:
    return bytes(tail[-64:]).rstrip().lower().endswith((b"</html>", b"</body>", b"</error>"))


def before_bare_line_feed(data: Buffer) -> bytes:
    """`data` up to the first LF without a CR, of which a conversion to CRLF leaves none."""
    bare = re.search(rb"\n(?<!\r\n)", data)
    return bytes(data[: bare.start()] if bare else data)


def has_only_crlf(data: Buffer) -> bool:
    """Whether there are line ends and all are CRLF, which binary data hardly ever shows by chance."""
    converted = before_bare_line_feed(data)
    return len(converted) == len(data) and b"\n" in converted
