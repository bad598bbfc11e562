"""Files of different compression, joined with `cat`."""

import itertools
import json
import zlib
from pathlib import Path

import pytest

from tests.damage.damaged import PETS, flipped, framed, noise, salvage
from tests.support import payloads

pytestmark = pytest.mark.usefixtures("here")

PACK = {"plain": bytes, "gzip": lambda data: zlib.compress(data, 6, 31), "zlib": zlib.compress}
PAIRS = pytest.mark.parametrize(("first", "second"), list(itertools.permutations(PACK, 2)))


def joined(*parts):
    return b"".join(PACK[name](framed(records)) for name, records in parts)


@PAIRS
@pytest.mark.parametrize("size", [10, 376, 559_903, 3_000_000])
def test_both_parts_are_saved(first, second, size):
    records = [noise(size), *PETS]
    assert salvage(joined((first, records), (second, records))) == (records * 2, [], [], ["joined"])


def test_any_number_of_parts_and_empty_ones(small_chunks):
    for names in itertools.product(["plain", "gzip"], repeat=4):
        parts = [PETS[:3], [], PETS[3:5], PETS[5:]]
        for turn in range(4):
            assert salvage(joined(*zip(names, parts[turn:] + parts[:turn], strict=True)))[:3] == (
                list(itertools.chain(*parts[turn:], *parts[:turn])),
                [],
                [],
            )


@PAIRS
def test_damage_in_the_second_part_has_its_place_in_the_whole(first, second):
    found = salvage(joined((first, PETS)) + PACK[second](flipped(framed(PETS), len(framed(PETS[:2])) + 20)))
    assert found.payloads == PETS + PETS[:2] + PETS[3:]
    assert [(loss.kind, loss.record, loss.offset) for loss in found.losses] == [
        ("checksum", 10, len(framed(PETS + PETS[:2])))
    ]


def test_a_damaged_last_record_does_not_hide_the_next_part():
    plain = framed(PETS)
    assert salvage(flipped(plain, len(plain) - 8) + joined(("gzip", PETS))).payloads == PETS[:-1] + PETS


def test_other_gzip_data_and_files_inside_records_are_no_parts():
    found = salvage(framed(PETS) + PACK["gzip"](b"a log of the run\n" * 9))
    assert (found.payloads, found.kinds, found.flaws) == (PETS, ["foreign"], [])
    nested = [joined(("gzip", PETS))] * 2
    assert salvage(framed(nested)) == (nested, [], [], [])
    assert salvage(flipped(framed(nested), 8)).payloads == nested[1:]


@pytest.mark.parametrize("names", [("plain", "gzip"), ("gzip", "plain")])
def test_verify_names_the_join_and_repair_undoes_it(cli, names):
    Path("both").write_bytes(joined(*zip(names, [PETS[:5], PETS[5:]], strict=True)))
    assert "tfredit repair" in cli("count both", code=2).err
    assert f"a {names[1]} file is joined to a {names[0]} one" in cli("verify both", code=1).out
    assert json.loads(cli("repair both -o saved --json").out)["bytes_lost"] == 0
    assert payloads("saved") == PETS
