import errno
import fcntl
import os
import random

import pytest

from tfredit.storage.local import open_files

BLOCK = 8192


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(open_files, "BLOCK_SIZE", BLOCK)


def upload(path, data, step):
    file = open_files.LocalUpload(str(path))
    try:
        for start in range(0, len(data), step):
            file.write(data[start : start + step])
        file.finish()
    except OSError:
        file.abort()
        raise


@pytest.mark.parametrize("size", [0, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 9 * BLOCK + 5])
@pytest.mark.parametrize("step", [1000, BLOCK, 10 * BLOCK])
def test_the_file_is_what_was_written(tmp_path, size, step):
    data = random.Random(size).randbytes(size)
    upload(tmp_path / "a", data, step)
    assert (tmp_path / "a").read_bytes() == data


@pytest.mark.skipif(not hasattr(os, "O_DIRECT"), reason="there are no direct writes here")
def test_a_file_system_that_refuses_direct_writes(tmp_path, monkeypatch):
    write = os.write

    def picky(descriptor, data):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_DIRECT and len(data) < BLOCK:
            raise OSError(errno.EINVAL, "not aligned")
        return write(descriptor, data[: BLOCK // 2])

    monkeypatch.setattr(os, "write", picky)
    data = random.Random(0).randbytes(5 * BLOCK + 1)
    upload(tmp_path / "a", data, 3000)
    assert (tmp_path / "a").read_bytes() == data


@pytest.mark.parametrize("failing", range(6))
def test_any_failed_write_fails_the_file(tmp_path, monkeypatch, failing):
    write, calls = os.write, iter(range(100))

    def full_once(descriptor, data):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "full")
        return write(descriptor, data)

    monkeypatch.setattr(os, "write", full_once)
    with pytest.raises(OSError, match="full"):
        upload(tmp_path / "a", bytes(5 * BLOCK + 1), BLOCK)
    assert os.listdir(tmp_path) == []
