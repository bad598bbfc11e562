"""Where `-o` sends each shard, and what the name of an output says about its content."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from tfredit.errors import Error
from tfredit.storage.files import find_file, is_folder
from tfredit.storage.paths import basename, is_remote, join
from tfredit.storage.store import STANDARD_STREAM, AccessDenied

if TYPE_CHECKING:
    from tfredit.storage.compression import Compression
    from tfredit.storage.discovery.datasets import DatasetFiles

_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")
_COMPRESSIONS: dict[str, Compression] = {".gz": "gzip", ".gzip": "gzip", ".zlib": "zlib", ".zz": "zlib"}
_RECORD_FILE = r"(?i)\.(tf_?rec(ord)?s?|records?|tfr|tfe|tfexamples?)(-\d+-of-\d+)?$"
_OTHER_FORMAT = (
    r"(?i)\.(parquet|csv|tsv|jsonl?|ndjson|array_record|xlsx|arrow|np[yz]|zip|tar|tgz|zstd?|bz2|xz|lz4|snappy)"
    r"(@\d+|-\d+-of-\d+)?(\.gz)?$"
)


def is_stream(path: str) -> bool:
    """Whether an output is standard output, an open descriptor, a pipe or a device, none of which may be replaced."""
    if path == STANDARD_STREAM or _DESCRIPTOR.fullmatch(path):
        return True
    try:
        return not is_remote(path) and stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    except OSError:
        return False


def is_standard_output(*paths: str | None) -> bool:
    """Whether any of these outputs is this process's standard output, under any of its names."""
    for path in filter(None, paths):
        with suppress(OSError):
            if path == STANDARD_STREAM or (is_stream(path) and os.path.samestat(os.stat(path), os.fstat(1))):
                return True
    return False


def as_output(output: str | os.PathLike[str]) -> str:
    if not isinstance(output, str | os.PathLike):
        raise Error(f"the output must be a path, not {output!r:.60}", hint="Name a file or a folder.")
    return os.fspath(output)


def check_writable_name(path: str) -> None:
    if is_remote(path) and not {"", ".", ".."}.isdisjoint(path.partition("://")[2].removesuffix("/").split("/")[1:]):
        raise Error(
            "tfredit does not write to a key with //, /./ or /../ in it, because servers disagree on what that means",
            hint="Name an output without them.",
            path=path,
        )


def compression_in_name(path: str) -> Compression | None:
    return _COMPRESSIONS.get(os.path.splitext(path)[1].lower())


def output_compression(path: str, asked: Compression | None, source: str = "") -> Compression | None:
    """The compression that keeps the name `path` true, for records from `source`. None for whatever that has."""
    if basename(path) != basename(source):
        _refuse_other_format(path)
    named = compression_in_name(path)
    if named and asked not in (None, named):
        raise Error(
            f"the name says {named}, but the compression asked for is {asked}",
            hint=f"Leave out --compression, or write to a name without {os.path.splitext(path)[1]}.",
            path=path,
        )
    return named or asked or ("none" if compression_in_name(source) and not is_stream(path) else None)


def plain_name(path: str) -> str:
    """`path`, for an output that is never compressed."""
    if named := compression_in_name(path):
        hint = f"Write to a name without {os.path.splitext(path)[1]}."
        raise Error(f"the name says {named}, but this file would not be compressed", hint=hint, path=path)
    return path


def _refuse_other_format(path: str) -> None:
    if ending := re.search(_OTHER_FORMAT, path):
        raise Error(
            f"this would be a TFRecord file, but its name says .{ending[1]}",
            hint="Name it .tfrecord, or .tfrecord.gz. `tfredit export` turns records into Parquet, CSV or JSON Lines.",
            path=path,
        )


def names_folder(path: str) -> bool:
    with suppress(AccessDenied):  # Writing an object needs no right to list.
        return path.endswith("/") or not path or is_folder(path)
    return False


def output_is_folder(dataset: DatasetFiles, output: str | os.PathLike[str]) -> bool:
    """A set goes to a folder, unless the name is that of a file of records."""
    path = os.fspath(output)
    if is_stream(path):
        return False
    if dataset.is_set:
        return not (re.search(_RECORD_FILE, path) or compression_in_name(path)) or names_folder(path)
    return path.endswith("/") or is_folder(path)


def joins_shards(dataset: DatasetFiles, output: str | None) -> bool:
    return output is not None and len(dataset.shards) > 1 and not output_is_folder(dataset, output)


def output_paths(
    dataset: DatasetFiles, output: str | os.PathLike[str], compression: Compression | None = None
) -> list[str]:
    """The target of each shard. Shards that go to one file or stream all have the same one.

    In a folder a shard keeps its name, less an ending that `compression` would make untrue.
    """
    path = as_output(output)
    if not path:
        raise Error("the output's name is empty", hint="Give -o a file or a folder.")
    if not is_stream(path) and re.search(r"@\d+(\.[^/]*)?$", path) and dataset.is_set and not names_folder(path):
        hint = "Name a folder or one file. `tfredit reshard` changes the number of shards."
        raise Error("this names a new set of shards, but the shards keep their number and names", hint=hint, path=path)
    if not output_is_folder(dataset, path):
        return [path] * len(dataset.shards)
    _check_folder(path)
    sources: dict[str, str] = {}
    for shard in dataset.shards:
        if shard.path == STANDARD_STREAM:
            raise Error("standard input has no name to take into a folder", hint="Give -o a file name.", path=path)
        is_untrue = compression and compression_in_name(shard.name) not in (None, compression)
        target = join(path, os.path.splitext(shard.name)[0] if is_untrue else shard.name)
        if sources.setdefault(target, shard.path) != shard.path:
            raise Error(
                f"{sources[target]} and {shard.path} would both be written to this file",
                hint="Name the folder that holds both as the input, or edit them one at a time.",
                path=target,
            )
    return list(sources)


def _check_folder(path: str) -> None:
    if _names_file(path):
        hint = "Name a folder, or a file that ends in .tfrecord."
        raise Error("the output must be a folder, but this is a file", hint=hint, path=path)
    if re.search(_OTHER_FORMAT, path) and not names_folder(path):
        _refuse_other_format(path)


def _names_file(path: str) -> bool:
    with suppress(AccessDenied):  # The rights to a prefix need not cover the key of the same name.
        file = find_file(path.rstrip("/") or path)
        # In a bucket, an empty object may be some tool's marker for the folder.
        return file is not None and bool(file.size or not is_remote(path))
    return False
