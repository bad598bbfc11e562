"""What passes between the kernel and the code above it."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, IntEnum
from typing import Final, NamedTuple, TypeAlias

Buffer: TypeAlias = bytes | bytearray | memoryview

HEADER_SIZE, FOOTER_SIZE = 12, 4
FRAME_OVERHEAD = HEADER_SIZE + FOOTER_SIZE
MAX_RECORD_SIZE = 2**31 - 1  # protobuf's limit; past it TensorFlow silently reads default values

# An edit can make small records large, so the new values of a chunk are held only this many bytes at a time.
MAX_NEW_BYTES = 16 * 1024 * 1024

# The two maps of a record, by their field numbers.
CONTEXT, LISTS = 1, 2


def claimed_length(header: Buffer) -> int:
    return int.from_bytes(header[:8], "little")


class Stop(IntEnum):
    """Why a scan went no further."""

    NEEDS_DATA = 0
    BAD_HEADER = 1
    BAD_DATA = 2


class Removal(Enum):
    DELETE = "DELETE"

    def __repr__(self) -> str:
        return "tfredit.DELETE"


DELETE: Final = Removal.DELETE

# (section, old key, new key, new value). Without an old key it adds an entry, last; without a new key it drops one;
# without a new value, the serialised Feature or FeatureList, it keeps the bytes of the old.
Splice: TypeAlias = tuple[int, str | None, str | None, bytes | None]

# What becomes of a record: nothing, splices, a whole new payload, or removal.
Outcome: TypeAlias = Sequence[Splice] | bytes | Removal | None

# (section, key, type). The type is None without a kind, and "mixed" for a feature list whose steps differ.
CensusKey: TypeAlias = tuple[int, str, str | None]


class Role(IntEnum):
    """How much of a feature a projection keeps."""

    ABSENT = 0
    PLACEHOLDER = 1  # its key and type
    VALUE = 2


class Place(Enum):
    """A record's number, which a test can read as if it were an int64 feature."""

    INDEX = "index"  # in the whole input
    RECORD = "record"  # in its file


class Test(NamedTuple):
    """A cheap check that a record must pass for a step to match it: some value of the feature is allowed.

    Each type has a set of values (bytes) or sorted, disjoint, closed ranges (numbers); a missing feature fails.
    A step's tests run in order, and the first that fails rules the record out. A feature list, a tensor, or a type
    that has None here ends the tests and lets the record through, so that Python can decide or object.
    """

    name: str | Place
    texts: frozenset[bytes] | None = None
    integers: tuple[tuple[int, int], ...] | None = None
    floats: tuple[tuple[float, float], ...] | None = None


NEVER = Test(Place.INDEX, integers=())

STEPS: Final = "steps"


class Column(NamedTuple):
    """The Features of some records that have one key and one type, in Arrow's layout for lists.

    So a record without the key is in no column, one without a type is in that of the kind None, and an empty list has
    equal offsets. A feature list has a column of the kind STEPS, whose offsets count steps. Its Features are in the
    other columns, whose rows are then the numbers of steps.
    """

    section: int
    name: str
    kind: str | None
    rows: memoryview  # int32, rising: which record each Feature is in
    offsets: memoryview  # int64: where the values of each Feature start, and the last one's end
    values: memoryview  # int64, float32, or all the bytes in a row
    bounds: memoryview | None = None  # int64: where each bytes value starts, and the last one ends


# Byte strings in a row, with where each starts and the last one ends (int64).
Joined: TypeAlias = tuple[Buffer, memoryview]


class ColumnSplice(NamedTuple):
    """A Splice for each of `records` (int32, rising), each with a new value of its own."""

    section: int
    old: str | None
    new: str | None
    records: memoryview
    values: Joined | None


class Projection(NamedTuple):
    """The records of a chunk that need a decision, in groups that look the same. Groups are in order of appearance."""

    group_of: Sequence[int]  # for each record; -1 if the tests ruled it out
    payloads: list[bytes]
    firsts: Sequence[int]  # the first record of each group
    weights: Sequence[int]  # how many records each group has
    noncanonical: frozenset[int]  # groups of one whole record whose wire form the kernel does not vouch for
