"""Each kind of damage to a compressed file, and what is saved of it."""

import gzip
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.damage.damaged import PAGE, PETS, crlf, crlf_where_bare, flipped, framed, noise, salvage
from tfredit import kernel

pytestmark = pytest.mark.usefixtures("here")

WHOLE = framed(PETS)
PHOTOS = [noise(3000, seed) for seed in range(200)]
FORMATS = pytest.mark.parametrize("bits", [31, 15], ids=["gzip", "zlib"])


def packed(data, bits=31, level=6):
    return zlib.compress(data, level, bits)


def flushed(groups, bits, mode):
    compressor = zlib.compressobj(wbits=bits)
    parts = [compressor.compress(framed(group)) + compressor.flush(mode) for group in groups]
    return [*parts, compressor.flush()]


def records_before_failure(data, bits):
    inflater, output = zlib.decompressobj(bits), b""
    try:
        for byte in data:
            output += inflater.decompress(bytes([byte]))
    except zlib.error:
        pass
    return len(kernel.scan(output)[0]) - 1


@FORMATS
def test_a_cut_at_any_byte_keeps_the_records_before_it(bits):
    data = packed(WHOLE, bits)
    for size in range(3, len(data)):
        found = salvage(data[:size])
        assert found.payloads == PETS[: records_before_failure(data[:size], bits)]
        assert "cut" in found.kinds


@FORMATS
def test_a_flipped_bit_keeps_the_records_before_it_and_the_next_member(bits):
    data, second = packed(WHOLE, bits), packed(framed([b"second"]), bits)
    for at in range(len(data)):
        damaged = flipped(data, at, at % 8)
        found, before = salvage(damaged + second), records_before_failure(damaged, bits)
        assert found.payloads[:before] == PETS[:before]
        assert found.payloads[-1:] == [b"second"], at
        assert set(found.payloads[:-1]) <= set(PETS)


def test_a_damaged_header_or_trailer_loses_no_record():
    data = packed(WHOLE)
    for at in (0, 1, 2, len(data) - 6, len(data) - 2):
        found = salvage(flipped(data, at))
        assert (found.payloads, found.kinds) == (PETS, ["compression"])


@FORMATS
@pytest.mark.parametrize("mode", [zlib.Z_FULL_FLUSH, zlib.Z_SYNC_FLUSH])
def test_reading_goes_on_at_a_flush_point(bits, mode):
    groups = [PETS, PHOTOS[:3], [noise(40_000)], PHOTOS[3:9]]
    parts = flushed(groups, bits, mode)
    parts[1] = b"\xff" + parts[1][1:]
    found = salvage(b"".join(parts))
    # After a sync flush, a record may refer back into the damage.
    assert found.searched in (groups[2] + groups[3], groups[3] if mode == zlib.Z_SYNC_FLUSH else None)
    assert found.payloads == PETS + found.searched
    assert (found.losses[0].record, found.losses[0].offset, found.losses[0].compressed) == (8, len(WHOLE), True)


@FORMATS
@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("more", [PETS, PHOTOS[100:]], ids=["little", "much"])
def test_a_stream_that_is_cut_and_followed_by_another_gives_each_record_once(bits, level, more):
    for payloads in (PHOTOS[:100], [b"%d" % number for number in range(20_000)]):
        data = packed(framed(payloads), bits, level)
        cut = data[: len(data) // 2]
        found = salvage(cut + packed(framed(more), bits, level))
        assert found.payloads == payloads[: records_before_failure(cut, bits)] + more


@FORMATS
def test_compressed_files_inside_records_are_left_there(bits):
    payloads = [packed(framed(PHOTOS[at : at + 2]), bits) for at in range(150)]
    data = packed(framed(payloads), bits, 0)
    assert salvage(data)[:3] == (payloads, [], [])


def test_a_copy_of_an_earlier_record_amid_damage_is_not_a_record():
    found = salvage(packed(WHOLE + noise(50) + framed(PETS[2:4]) + noise(50) + framed([b"new", PETS[0]])))
    assert (found.payloads, found.kinds) == ([*PETS, b"new", PETS[0]], ["header", "compression", "header"])
    assert salvage(packed(WHOLE)[:-30] + packed(WHOLE)).searched == PETS


def test_what_follows_a_stream_is_named():
    data = packed(WHOLE)
    assert salvage(data + PAGE)[0] == PETS
    assert salvage(data + PAGE).kinds == ["page"]
    assert "page" in salvage(data[:-30] + PAGE).kinds
    assert salvage(data + bytes(1000) + data)[0] == PETS * 2


@pytest.mark.parametrize("payloads", [PETS, PHOTOS], ids=["small", "large"])
@pytest.mark.parametrize(
    ("wrap", "flaws"),
    [
        (lambda data: packed(packed(data)), ["compressed twice"]),
        (lambda data: packed(packed(packed(data, 15))), ["compressed twice"]),
        (lambda data: packed(crlf(data)), ["crlf"]),
        (lambda data: packed(crlf_where_bare(data)), ["crlf"]),
        (lambda data: crlf(gzip.compress(data, mtime=10)), ["crlf"]),
        (lambda data: crlf(packed(data, level=0)), ["crlf"]),
        (lambda data: packed(data[:77]) + packed(data[77:]) + packed(b""), []),
        (lambda data: packed(data[:77]) + packed(b"") + packed(data[77:]), ["streams"]),
        (lambda data: packed(data[:77], 15) + packed(data[77:], 15), ["streams"]),
    ],
)
def test_what_loses_no_byte_is_undone(wrap, flaws, payloads):
    assert salvage(wrap(framed(payloads))) == (payloads, [], [], flaws)


@pytest.mark.parametrize("length", [376, 35_615, 40_056, 559_903])
def test_a_plain_file_that_starts_like_a_stream_stays_plain_when_damaged(length):
    data = framed([noise(length), *PETS])
    for at in range(12):
        assert salvage(flipped(data, at, 1)).payloads == PETS


@settings(max_examples=150)
@given(st.sampled_from([15, 31]), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=20))))
def test_any_damage_makes_up_no_record(bits, damages):
    data = b"".join(flushed([PETS[:3], PETS[3:6], PETS[6:]], bits, zlib.Z_SYNC_FLUSH)) * 2
    for share, removed, added in damages[:4]:
        at = int(share * len(data))
        data = data[:at] + added + data[at + removed :]
    assert set(salvage(data).payloads) <= set(PETS)
