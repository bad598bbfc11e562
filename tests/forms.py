"""Every noncanonical wire form, as the entries of a feature `a`, with what protobuf reads there."""

import struct

from tests.support import entry, floats, integers, texts
from tfredit.kernel.wire import delimited

_UNKNOWN = b"\x48\x01"

# protobuf and TensorFlow agree on these.
AGREED = {
    "duplicate key": (entry("a", integers(1)) + entry("a", integers(2)), [2]),
    "unpacked integers": (entry("a", delimited(3, b"\x08\x01\x08\x02")), [1, 2]),
    "unpacked floats": (entry("a", delimited(2, b"\x0d" + struct.pack("<f", 0.5))), [0.5]),
    "value before key": (delimited(1, delimited(2, integers(2)) + delimited(1, b"a")), [2]),
    "long length": (entry("a", b"\x1a\x83\x00\x0a\x01\x02"), [2]),
    "long integer": (entry("a", delimited(3, delimited(1, b"\x82\x00"))), [2]),
    "empty run": (entry("a", delimited(2, delimited(1, b""))), []),
}

DISPUTED = {
    "two packed runs": (entry("a", delimited(3, delimited(1, b"\x01") + delimited(1, b"\x02"))), [1, 2]),
    "two kinds": (entry("a", texts(b"x") + floats(2)), [2.0]),
    "no value": (delimited(1, delimited(1, b"a")), []),
    "unknown field in an entry": (delimited(1, delimited(1, b"a") + delimited(2, integers(2)) + _UNKNOWN), [2]),
    "unknown field in a feature": (entry("a", integers(2) + _UNKNOWN), [2]),
    "unknown field in a list": (entry("a", delimited(3, delimited(1, b"\x02") + _UNKNOWN)), [2]),
}

# These leave `a` alone.
ELSEWHERE = {
    "no key": delimited(1, delimited(2, integers(2))),
    "key that is not UTF-8": entry(b"\xff", integers(2)),
    "unknown field among the entries": _UNKNOWN,
}

NOT_EXAMPLES = {
    "another field at the top": b"\x18\x01",
    "wrong wire type at the top": b"\x08\x01",
    "cut short": delimited(1, entry("a", integers(1)))[:-1],
    "two keys": delimited(1, delimited(1, delimited(1, b"a") + delimited(1, b"b") + delimited(2, b""))),
    "no whole entry": delimited(1, delimited(1, delimited(1, b"a"))),
    "ragged floats": delimited(1, entry("a", delimited(2, delimited(1, b"abc")))),
    "unfinished integer": delimited(1, entry("a", delimited(3, delimited(1, b"\x80")))),
    "eleven-byte integer": delimited(1, entry("a", delimited(3, delimited(1, b"\x01" * 3 + b"\x80" * 10 + b"\x01")))),
    "wrong wire type in a list": delimited(1, entry("a", delimited(1, b"\x08\x01"))),
}
