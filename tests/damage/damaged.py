"""Making damaged files, and reading them with every byte checked off."""

import random
import re
import struct
from pathlib import Path
from typing import NamedTuple

from tests.support import entry, example, integers, texts
from tfredit import kernel
from tfredit.damage.salvage.findings import Loss
from tfredit.damage.salvage.reader import SalvagingReader
from tfredit.storage.discovery.datasets import find_dataset

PETS = [example(entry("filename", texts(b"%d.jpg" % n * (1 + n % 2))), entry("label", integers(n))) for n in range(8)]
PAGE = b'<?xml version="1.0"?>\n<Error><Code>InternalError</Code><Message>Please try again.</Message></Error>\n'


class Salvaged(NamedTuple):
    payloads: list
    searched: list
    losses: list
    flaws: list

    @property
    def kinds(self):
        return [loss.kind for loss in self.losses]


def salvage(data):
    Path("damaged").write_bytes(data)
    reader = SalvagingReader(find_dataset("damaged").shards[0], lambda size: None)
    payloads, searched, losses, covered = [], [], [], 0
    for found in reader.read():
        if isinstance(found, Loss):
            losses.append(found)
            if found.compressed:
                continue
        else:
            payloads += map(found.payload, range(found.records))
            searched += payloads[-found.records :] if found.searched else []
        assert found.start == covered
        covered = found.end if isinstance(found, Loss) else found.start + found.size
        assert covered > found.start
    assert covered == reader.size
    assert reader.compression != "none" or reader.size == len(data) or reader.flaws[-1].kind == "joined"
    return Salvaged(payloads, searched, losses, [flaw.kind for flaw in reader.flaws])


def framed(payloads):
    return bytes(kernel.frame(list(payloads)))


def header(length):
    return struct.pack("<QI", length, kernel.checksum(struct.pack("<Q", length)))


def flipped(data, at, bit=0):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def crlf(data):
    return data.replace(b"\n", b"\r\n")


def crlf_where_bare(data):
    return re.sub(rb"(?<!\r)\n", b"\r\n", data)
