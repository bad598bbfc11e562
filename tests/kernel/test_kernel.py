import os
import random
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import strategies
from tests.support import FIXTURES, TFREDIT
from tfredit.kernel import twin

_native = pytest.importorskip("tfredit.kernel._native")

from tests.kernel import agreement, fuzz  # noqa: E402

FINDINGS = sorted((Path(__file__).parent / "findings").glob("*"))


@pytest.mark.parametrize("kernel", [_native, twin])
def test_the_frame_of_hello(kernel):
    assert bytes(kernel.frame([b"hello"])).hex() == "0500000000000000eab2043e68656c6c6fbb1f1c19"


def test_the_checksum_by_instruction_and_by_table():
    data = random.Random(0).randbytes(100_000)
    for size in [*range(70), 383, 384, 385, 767, 768, 769, 99_000]:
        part = memoryview(data)[size % 8 :][:size]
        assert _native.checksum(part) == _native.checksum(part, hardware=False) == twin.checksum(part)


@given(st.lists(st.binary(max_size=40), max_size=5), st.data())
def test_scan_agrees_with_the_twin(payloads, data):
    frames = bytearray(twin.frame(payloads))
    if frames and data.draw(st.booleans()):
        frames[data.draw(st.integers(0, len(frames) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    agreement.check_scan(frames[: data.draw(st.integers(0, len(frames)))])
    agreement.check_scan(frames)


@settings(max_examples=200)
@given(st.lists(strategies.records(), max_size=4), st.binary(min_size=1, max_size=5))
def test_project_and_splice_agree_with_the_twin(payloads, choices):
    agreement.check_records(payloads * 2, choices)


def test_the_fuzzers_seeds_mutated_and_its_findings():
    generator = random.Random(0)
    for seed in [*fuzz.seeds(), *(path.read_bytes() for path in FINDINGS)]:
        fuzz.check(seed)
        for _ in range(60):
            data = bytearray(seed)
            data[generator.randrange(len(data))] = generator.choice([0, 1, 0x0A, 0x12, 0x1A, 0x7F, 0x80, 0xFF])
            fuzz.check(bytes(data))


def test_offsets_outside_the_data_are_an_error_not_a_wild_read():
    with pytest.raises(IndexError):
        _native.Layout(bytes(12) + b"\x0a\x7f", memoryview(bytes(8) + (900).to_bytes(8, "little")).cast("q"))


def test_the_twin_does_the_main_job_and_version_names_it(here):
    def run(kernel, *words):
        environment = os.environ | {"TFREDIT_KERNEL": kernel}
        return subprocess.run([*TFREDIT, *words], env=environment, capture_output=True, check=True).stdout

    edit = ["set", "label=3", "--where", "filename=x.jpg", FIXTURES / "a.tfrecord", "-o", "-"]
    assert run("python", *edit) == run("", *edit) != (FIXTURES / "a.tfrecord").read_bytes()
    assert b"Python kernel" in run("python", "--version")
    assert b"compiled kernel" in run("", "--version")
