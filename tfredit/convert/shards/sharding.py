"""How an output is cut into shards, and what they are called."""

from __future__ import annotations

import re
from typing import NamedTuple

from tfredit.errors import Error
from tfredit.records.frames.sink import Format
from tfredit.storage.compression import Compression
from tfredit.storage.files import is_folder, resolve
from tfredit.storage.outputs import is_stream
from tfredit.storage.paths import basename, join

MAX_SHARDS = 99_999

_SIZE = r"(?i)\s*([0-9]{1,15}(?:\.[0-9]+)?)\s*(?:([kmgt])(i?)b?|b)\s*"
_NAME = r"(?s)(.+?)(?:@([0-9]{1,9}))?((?:\.[A-Za-z]\w*)?(?i:\.(?:gz|gzip|zlib|zz?))?)"


class Sharding(NamedTuple):
    """A number of shards, or their greatest size in bytes before compression. With neither, one plain file."""

    shards: int | None = None
    size: int | None = None

    @classmethod
    def parse(cls, shards: int | None, size: int | str | None) -> Sharding:
        if shards is not None and size is not None:
            raise Error("--shards and --size cannot go together", hint="Give the number of shards, or their size.")
        if shards is not None and not (isinstance(shards, int) and 1 <= shards <= MAX_SHARDS):
            raise Error(f"there cannot be {shards!r} shards", hint=f"Give a number from 1 to {MAX_SHARDS:,}.")
        return cls(shards, None if size is None else _parse_size(size))


def _parse_size(size: int | str) -> int:
    parsed = size if isinstance(size, int) else 0
    if match := re.fullmatch(_SIZE, str(size)):
        power = " kmgt".index((match[2] or " ").lower())
        parsed = round(float(match[1]) * (1024 if match[3] else 1000) ** power)
    if parsed < 1:
        raise Error(f"{size!r} is not a size", hint="Give a number and a unit, such as 150MB or 1GiB.")
    return parsed


def refuse_split(split: str | None) -> None:
    if split is not None:
        raise Error("--split names a split of a TFDS dataset", hint="Add --tfds NAME, or leave out --split.")


def version_in(folder: str) -> str | None:
    """The version of a TFDS dataset that a folder is named after."""
    name = basename(resolve(folder))
    return name if re.fullmatch(r"((0|[1-9][0-9]*)\.){2}(0|[1-9][0-9]*)", name) else None


class Target(NamedTuple):
    """One output: the file `stem + suffix`, or shards with their numbers between the two."""

    stem: str
    suffix: str
    sharding: Sharding
    format: Format

    @classmethod
    def parse(
        cls, output: str, name: str, sharding: Sharding, format: Format, source: Compression = "none", origin: str = ""
    ) -> Target:
        """`name` is taken if `output` is a folder. `source` is the compression of the input, whose path is `origin`."""
        if not output:
            raise Error("the output's name is empty", hint="Give -o a file or a folder.")
        if is_stream(output):
            if any(sharding):
                raise Error("shards cannot go to a stream", hint="Give -o a name, such as train.tfrecord.")
            return cls(output, "", sharding, format.for_output(output).following(source))
        if output.endswith("/") or is_folder(output):
            format = format.following(source)
            suffix = ".tfrecord.gz" if format.compression == "gzip" else ".tfrecord"
            return cls(join(output, name), suffix, sharding, format)
        parts = re.fullmatch(_NAME, basename(output))
        assert parts
        if parts[2]:
            if sharding not in (Sharding(), Sharding(int(parts[2]))):
                raise Error("the name asks for other shards than the options", hint="Keep one of them.", path=output)
            sharding = Sharding.parse(int(parts[2]), None)
        stem = output.removesuffix(parts[0]) + parts[1]
        return cls(stem, parts[3], sharding, format.for_output(stem + parts[3], origin).following(source))

    @property
    def path(self) -> str:
        return self.stem + self.suffix

    def shard_path(self, number: int, total: int) -> str:
        return f"{self.stem}-{number:05}-of-{total:05}{self.suffix}"

    def names_shard(self, name: str) -> bool:
        """Whether a file of this name would be read together with these shards."""
        pattern = rf"{re.escape(basename(self.stem))}-[0-9]+-of-[0-9]+{re.escape(self.suffix.removesuffix('.gz'))}"
        return bool(re.fullmatch(pattern, name.removesuffix(".gz")))
