"""Which of an object's metadata is still true of the content that replaces it."""

from __future__ import annotations

import re
from typing import Any

# Sync tools compare the times and checksums that they stored with an object, and would find nothing to transfer.
# Words such as "size" and "hash" can also describe the records or their source, so they count only on their own.
_ABOUT_THE_BYTES = re.compile(
    r"""
    \b( [acm]time | mod(ified|ification)?-?(time|date) | last-?modified(?!-by) | s3cmd-attrs
      | md5\w* | sha-?(1|224|256|384|512)(sum)? | crc(32c?|64\w*)? | xxh\w+ | blake[23]\w? | (check|chk)sum | etag )\b
    | ^((content|file|object|original|uncompressed)-?)*(size|length|bytes|hash|digest|modified)$
    """,
    re.VERBOSE,
)
_GZIP = re.compile(r"(?i)\bgzip\b")


def still_true(attributes: dict[str, Any], is_gzip: bool) -> dict[str, Any]:
    """`attributes`, in S3's or GCS's spelling, without those that describe the old bytes."""
    kept = {}
    for name, value in attributes.items():
        if name.lower() == "metadata":
            value = {key: text for key, text in value.items() if not _ABOUT_THE_BYTES.search(_words(key))}
        elif name.lower() in ("contentencoding", "contenttype") and _GZIP.search(value) and not is_gzip:
            continue
        kept[name] = value
    return kept


def _words(key: str) -> str:
    """`lastModified` and `Last_Modified` are both `last-modified`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "-", key).lower()
