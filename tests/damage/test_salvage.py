"""Each kind of damage to a plain file, and what is saved of it."""

import random
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.damage.damaged import PAGE, PETS, crlf, crlf_where_bare, flipped, framed, header, noise, salvage
from tests.support import entry, example, integers, texts
from tfredit import kernel

WHOLE = framed(PETS)
STARTS = list(kernel.scan(WHOLE)[0])


@pytest.fixture(autouse=True, params=["small chunks", "usual chunks"])
def chunk_size(request, here):
    if request.param == "small chunks":
        request.getfixturevalue("small_chunks")


def test_a_cut_at_any_byte_keeps_the_records_before_it():
    for size in range(STARTS[3]):
        found = salvage(WHOLE[:size])
        assert found.payloads == PETS[: sum(start <= size for start in STARTS) - 1]
        assert found.kinds == ([] if size in STARTS else ["cut"]), size


def test_any_flipped_bit_loses_one_record():
    for record in (0, 2, len(PETS) - 1):
        for at in range(STARTS[record], STARTS[record + 1]):
            found = salvage(flipped(WHOLE, at, at % 8))
            assert found.payloads == PETS[:record] + PETS[record + 1 :]
            assert [(loss.start, loss.end, loss.record) for loss in found.losses] == [(*STARTS[record:][:2], record)]
            assert found.searched == (PETS[record + 1 :] if at < STARTS[record] + 12 else [])


@pytest.mark.parametrize("start", range(STARTS[1], STARTS[2], 3))
def test_a_block_of_zeros_is_named(start):
    data = WHOLE[:start] + bytes(100) + WHOLE[start + 100 :]
    found = salvage(data)
    assert found.payloads == [pet for pet in PETS if framed([pet]) in data]
    assert "zeros" in found.kinds
    assert salvage(WHOLE[:start] + bytes(5000)).kinds == ["zeros"]


def test_a_writer_that_restarts_after_a_cut_at_any_byte_loses_no_whole_record():
    for size in range(STARTS[1] + 1, STARTS[2]):
        for count in (1, 2, 5):
            found = salvage(WHOLE[:size] + framed(PETS[-count:]))
            assert (found.payloads, found.searched) == (PETS[:1] + PETS[-count:], PETS[-count:])


def test_small_records_after_a_large_one_that_was_cut_are_saved():
    large = framed([noise(5000)])
    assert salvage(large[:100] + WHOLE).searched == PETS
    assert salvage(large[:100] + WHOLE + large[100:] + WHOLE).payloads == PETS * 2


def test_records_that_end_just_where_a_cut_one_would_are_saved():
    assert salvage(framed([noise(len(WHOLE) + 84)])[:100] + WHOLE + WHOLE).payloads == PETS * 2


@pytest.mark.parametrize("seed", range(12))
def test_two_processes_that_flush_in_turn_lose_no_whole_record(seed):
    chance = random.Random(seed)
    writers = [[chance.randbytes(chance.randrange(4, largest)) for _ in range(100)] for largest in (90, 900)]
    blocks = [[data[at : at + 512] for at in range(0, len(data), 512)] for data in map(framed, writers)]
    data = b""
    while blocks := [each for each in blocks if each]:
        data += chance.choice(blocks).pop(0)
    whole = [payload for payload in writers[0] + writers[1] if framed([payload]) in data]
    assert salvage(data).payloads == sorted(whole, key=lambda payload: data.index(framed([payload])))


@pytest.mark.parametrize("outer", [WHOLE, example(entry("file", texts(WHOLE)), entry("z", texts(b"z")))])
def test_records_inside_a_damaged_record_are_not_taken(outer):
    data = framed([b"first", outer, b"last"])
    start, end = kernel.scan(data)[0][1:3]
    for at in range(start + 12, end, 5):
        assert salvage(flipped(data, at)).payloads == [b"first", b"last"]
    for size in range(start, end):
        assert salvage(data[:size]).payloads == [b"first"]
    assert salvage(data[: end - 30] + bytes(45) + WHOLE).payloads == [b"first", *PETS]
    assert salvage(flipped(data, start)).searched == [b"last"]


def test_a_page_is_named_wherever_it_is():
    for size in range(STARTS[1], STARTS[3]):
        found = salvage(WHOLE[:size] + PAGE)
        assert (found.payloads, found.kinds[-1]) == (PETS[: 1 + (size >= STARTS[2])], "page")


def test_a_header_past_the_limit_is_not_believed():
    found = salvage(header(2**40) + WHOLE)
    assert (found.kinds, found.searched) == (["oversize"], PETS)


@pytest.mark.parametrize("claim", [20, 100_004, 2**31 - 1])
@pytest.mark.parametrize("between", [b"", b"?" + framed([b"x"])], ids=["alone", "between records"])
def test_crowded_headers_cost_linear_work(claim, between, monkeypatch):
    monkeypatch.setattr("tfredit.damage.salvage.frames._WASTE_ALLOWED", 0)
    scanned, scan = [], kernel.scan
    monkeypatch.setattr(kernel, "scan", lambda data: scanned.append(len(data)) or scan(data))
    data = (header(claim) + between) * 10_000 + WHOLE
    assert salvage(data).payloads[-len(PETS) :] == PETS
    assert sum(scanned) < 1000 * len(data)
    assert sum(size for size in scanned if size >= 100_000) < 100 * len(data)


LINES = st.lists(st.sampled_from([b"\r", b"\n", b"\r\n", b"a", b"\0", b"xyz"]), max_size=12).map(b"".join)


@pytest.mark.parametrize("convert", [crlf, crlf_where_bare])
@settings(max_examples=60)
@given(payloads=st.lists(LINES, max_size=8))
def test_converted_line_ends_are_undone(convert, payloads):
    found = salvage(convert(framed(payloads)))
    assert (found.payloads, found.losses) == (payloads, [])


@pytest.mark.parametrize("convert", [crlf, crlf_where_bare])
def test_line_ends_in_and_across_checksums_and_lengths_are_undone(convert):
    numbers = [b"%d" % number for number in range(200_000)]
    in_checksum = [each for each in numbers if b"\r\n" in struct.pack("<I", kernel.checksum(each))]
    ends_in_return = next(each for each in numbers if kernel.checksum(each) >> 24 == 0x0D)
    starts_with_feed = next(each for each in numbers if kernel.checksum(each + b"\r") & 0xFF == 0x0A) + b"\r"
    payloads = [*in_checksum, ends_in_return, b"0123456789", starts_with_feed, b"x" * 0x0A0D, b"\n"]
    assert in_checksum and salvage(convert(framed(payloads))).payloads == payloads


def test_a_records_own_crlfs_are_found_by_its_checksum():
    binary = [noise(30_000, seed).replace(b"\r", b"") for seed in range(4)]
    payloads = list(binary)
    payloads += [b"\r\n".join(data[at::count] for at in range(count)) for count, data in enumerate(binary, 1)]
    payloads += [example(entry("text", texts(b"a line\r\n" * 150)), *(entry(key, texts(b"\n")) for key in "abcdef"))]
    assert salvage(crlf_where_bare(framed(payloads))).payloads == payloads


def test_the_crlfs_that_the_lengths_in_an_example_make_are_found():
    features = [texts(b"x" * size) for size in range(16)] + [integers(*[1] * size) for size in range(16)]
    payload = example(*(entry(f"{'k' * size}{n}", each) for size in range(8) for n, each in enumerate(features)))
    assert payload.count(b"\r\n") > 20
    assert salvage(crlf_where_bare(framed([payload]))).payloads == [payload]


def test_a_record_with_too_many_own_crlfs_is_lost_not_guessed():
    found = salvage(crlf_where_bare(framed([b"a\nb\r\n" * 50, *PETS])))
    assert (found.payloads, found.kinds) == (PETS, ["crlf"])


DAMAGE = st.tuples(st.floats(0, 1), st.integers(0, 150), st.binary(max_size=30) | st.integers(0, 150).map(bytes))


@settings(max_examples=150)
@given(st.lists(st.integers(0, 120), max_size=15), st.lists(DAMAGE, max_size=4))
def test_any_damage_keeps_every_whole_record_and_makes_up_none(sizes, damages):
    payloads = [b"%d:" % number + noise(size, number) for number, size in enumerate(sizes)]
    data = framed(payloads)
    for share, removed, added in damages:
        at = int(share * len(data))
        data = data[:at] + added + data[at + removed :]
    assert salvage(data).payloads == [payload for payload in payloads if framed([payload]) in data]
