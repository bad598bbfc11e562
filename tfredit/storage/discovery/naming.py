"""Telling shards from the other files in a folder, and what their names say about the set that they belong to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from tfredit.errors import Error
from tfredit.storage.discovery.sniffing import sniff
from tfredit.storage.fan_out import map_requests
from tfredit.storage.paths import basename, is_remote
from tfredit.storage.store import Shard

_NUMBER = r"(?<!\d)(\d+)-of-(\d+)"
_LEFT_OUT = (  # hidden files, backups, sidecars and archives
    r"(?i)^\.|~$|\.(bak\d*|backup|orig|old|te?mp|swp|spec|crc|idx|index|tfindex|tar|tgz|zip|7z|rar|cpio|iso)(\.gz)?$"
)
_SHARD_NAME = (
    r"(?i)(tf_?rec(ord)?s?|\.(records?|tfr|tfe|tfexamples?)|^(?!.*\.[a-z].*-of-).*\d-of-\d+|^part-([mr]-)?\d[^.]*)"
    r"([-_.]\d+(-of-\d+)?)*(\.(gz|gzip|zlib|zz?|deflate|snappy|zstd?|bz2|xz|lz4))*$"
)
_NOTE_NAME = r"(?i)_|readme|licen[cs]e"
_TFDS_NAME = r"\w+-(\w+)\.tfrecord-\d+-of-\d+"
_SPLIT_WORD = r"(?i)(?<![a-z])(train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev|eval)(?:set)?(?![a-z])"
_MOST_SHARDS = 1_000_000


def select_shards(files: Sequence[Shard]) -> list[Shard]:
    """The files that hold frames, and those that are named like a shard, so that their damage gets reported."""
    files = [file for file in files if not re.search(_LEFT_OUT, basename(file.path))]
    logs = [file for file in files if ".tfevents." in basename(file.path)]
    return _shards_in([file for file in files if ".tfevents." not in basename(file.path)]) or _shards_in(logs)


def _shards_in(files: Sequence[Shard]) -> list[Shard]:
    shards = {file for file in files if re.search(_SHARD_NAME, basename(file.path))}
    others = [file for file in files if file.size and file not in shards]
    contents = dict(zip(others, map_requests(sniff, others, any(is_remote(file.path) for file in others)), strict=True))
    shards.update(file for file in others if contents[file] == "frames")
    endings = {"", *map(_ending, shards)}
    for file in others:
        if (
            contents[file] == "placeholder"
            and _ending(file) in endings
            and not re.match(_NOTE_NAME, basename(file.path))
        ):
            shards.add(file)
    families = set(map(_family, shards))
    return [file for file in files if _family(file) in families]


def _family(file: Shard) -> str:
    return re.sub(r"\d+", "0", file.path)


def _ending(file: Shard) -> str:
    return "".join(basename(file.path).split(".")[1:][-1:])


def check_complete(paths: Iterable[str], is_wanted: Callable[[str], bool] = lambda path: True) -> None:
    """Refuse a set named `-00000-of-0000N` that lacks a shard for which `is_wanted` holds."""
    sets: dict[tuple[str, str, str], set[str]] = {}
    for stem, spelling, total, suffix in _numberings(paths):
        sets.setdefault((stem, total, suffix), set()).add(spelling)
    for (stem, total, suffix), spellings in sets.items():
        numbers, width = set(map(int, spellings)), min(map(len, spellings))
        first = 1 if int(total) in numbers and 0 not in numbers else 0  # Some writers count from 1.
        for number in range(first, first + min(int(total), _MOST_SHARDS)):
            if number not in numbers and is_wanted(path := f"{stem}{number:0{width}}-of-{total}{suffix}"):
                raise missing_shard(path, len(numbers), int(total))


def _numberings(paths: Iterable[str]) -> Iterator[tuple[str, str, str, str]]:
    """Each path around each N-of-M that numbers its shards. Of several, those that vary do, or else the last."""
    alike: dict[str, list[list[re.Match[str]]]] = {}
    for path in paths:
        if matches := list(re.compile(_NUMBER).finditer(path, len(path) - len(basename(path)))):
            shape = path[: matches[0].start()] + re.sub(_NUMBER, "/", path[matches[0].start() :])
            alike.setdefault(shape, []).append(matches)
    for group in alike.values():
        columns = list(zip(*group, strict=True))
        varying = [at for at, column in enumerate(columns) if len({match[1] for match in column}) > 1]
        for at in varying or [len(columns) - 1]:
            for match in columns[at]:
                before, after = match.string[: match.start()], match.string[match.end() :]
                yield before, match[1], match[2], re.sub(_NUMBER, "*", after) if at < max(varying or [0]) else after


def stem_and_total(path: str) -> tuple[str, int | None]:
    """`d/train.tfrecord` and 4 for `d/train-00001-of-00004.tfrecord.gz`."""
    path = path.removesuffix(".gz")
    match = re.fullmatch(r"(?s)(.*)-[0-9]+-of-([0-9]+)([^/]*)", path)
    return (match[1] + match[3], int(match[2])) if match else (path, None)


def missing_shard(path: str, present: int, total: int) -> Error:
    repair = " `tfredit repair FOLDER -o OUT` makes a TFDS dataset of the rest."
    return Error(
        f"this shard is missing ({present:,} of {total:,} found)",
        hint="Restore it, or name the files one by one to work on a part of the set."
        + (repair if re.fullmatch(_TFDS_NAME, basename(path)) else ""),
        path=path,
    )


def split_in(name: str) -> str | None:
    """The split that the name of a file or a folder mentions last: `val` for `pets_val2017`."""
    words = re.findall(_SPLIT_WORD, name)
    return words[-1].lower() if words else None


def set_name(name: str) -> str:
    """`train` for `train-00001-of-00004.gz`, `train.tfrecord` and `mnist-train.tfrecord-00000-of-00001` alike."""
    folder, _, stem = name.rpartition("/")
    if tfds := re.fullmatch(_TFDS_NAME, stem):
        stem = tfds[1]
    else:
        stem = re.sub(r"(?i)[-_.]?\d+-of-\d+.*|(\.(tf_?rec\w*|records?|tfr|gz|gzip|zlib|zz?)\b.*)", "", stem)
        stem = re.sub(r"^part-([mr]-)?\d.*", "part", stem)
        stem = re.sub(r"[-_.\d]*\d$", "", stem)
    # Folders such as day=3 divide one set. Others, such as train/ and test/, hold a set each.
    folders = [part for part in folder.split("/") if part and "=" not in part and not part.isdigit()]
    folders += [part for part in folder.split("/") if part.lower().startswith("split=")]
    return "/".join([*folders, stem] if stem else folders) or "shards"
