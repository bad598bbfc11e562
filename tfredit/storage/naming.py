"""Telling shards from the other files in a folder, and what their names say about the set that they belong to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from tfredit.errors import Error
from tfredit.storage import impostors
from tfredit.storage.compression import is_frame_header
from tfredit.storage.files import read_bytes
from tfredit.storage.paths import basename
from tfredit.storage.store import Shard

_NUMBERED = r"(?s)(.*?)(\d+)-of-(\d+)([^/]*)"
_SHARD_NAME = r"(?i)tf_?rec|\.(records?|tfr|tfe|tfexamples?)(?![a-z])|\d-of-\d|^part-([mr]-)?\d"
_OTHER_SUFFIX = (
    r"(?i)\.(json|jsonl|txt|pbtxt|pb|crc|idx|index|tfindex|spec|md|rst|csv|tsv|xlsx|ya?ml|toml|ini|cfg|config|xml|html?"
    r"|log|py|ipynb|sh|jpe?g|png|gif|bmp|webp|tiff?|pdf|wav|mp[34]|np[yz]|pkl|parquet|avro|array_record|riegeli|h5"
    r"|zip|tar|tgz|md5|sha\d*|dvc|lock|patch|bak|backup|orig|old|te?mp|swp)"
)
_NOTE_NAME = r"(?i)_|readme|licen[cs]e|copying|notice|authors|change(s|log)|citation"
_IN_PLACE_OF_SHARDS = (impostors.LFS_POINTER, impostors.WEB_PAGE, impostors.ZEROS)
_HEAD_BYTES = 4096
_MOST_SHARDS = 1_000_000


def select_shards(files: Sequence[Shard]) -> list[Shard]:
    """The shards among `files`. The name decides where it can, so that a damaged shard is not passed over."""
    verdicts = {file: _judge_name(basename(file.path)) for file in files}
    unnamed = (file for file, verdict in verdicts.items() if verdict is None and file.size)
    contents = {file: _judge_content(read_bytes(file, _HEAD_BYTES)) for file in unnamed}
    endings = {_ending(file) for file, content in contents.items() if content == "frames"}
    for file, content in contents.items():
        is_like_a_shard = _ending(file) in endings or (content == "impostor" and not _ending(file))
        is_damaged = content != "other" and is_like_a_shard and not re.match(_NOTE_NAME, basename(file.path))
        verdicts[file] = content == "frames" or is_damaged or None
    families = {_family(file) for file, verdict in verdicts.items() if verdict}
    return [file for file, verdict in verdicts.items() if verdict or (verdict is None and _family(file) in families)]


def _judge_name(name: str) -> bool | None:
    if name.startswith(".") or ".tfevents." in name or re.search(rf"{_OTHER_SUFFIX}(\.gz)?$|~$", name):
        return False
    if re.search(rf"{_OTHER_SUFFIX}-\d+-of-\d+$|^variables\.data-|\.ckpt", name):
        return None
    return True if re.search(_SHARD_NAME, name) else None


def _family(file: Shard) -> str:
    return re.sub(r"\d+", "0", file.path)


def _ending(file: Shard) -> str:
    return "".join(basename(file.path).split(".")[1:][-1:])


def _judge_content(head: bytes) -> Literal["frames", "impostor", "unknown", "other"]:
    """What a file begins with, under up to two layers of compression. `other` is text or a known format."""
    import zlib

    for _ in range(3):
        if is_frame_header(head):
            return "frames"
        try:
            head = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(head, _HEAD_BYTES)
        except zlib.error:
            break
    foreign = impostors.describe_foreign_bytes(head)
    if foreign in _IN_PLACE_OF_SHARDS:
        return "impostor"
    return "unknown" if foreign in (None, impostors.GZIP) and re.search(rb"[\0-\x08]", head) else "other"


def check_complete(paths: Iterable[str], is_wanted: Callable[[str], bool] = lambda path: True) -> None:
    """Refuse a set named `-00000-of-0000N` that lacks a shard for which `is_wanted` holds."""
    sets: dict[tuple[str, str, str], list[str]] = {}
    for path in paths:
        name = basename(path)
        if match := re.fullmatch(_NUMBERED, name):
            stem, number, total, suffix = match.groups()
            sets.setdefault((path.removesuffix(name) + stem, total, suffix), []).append(number)
    for (stem, total, suffix), spellings in sets.items():
        numbers, width = set(map(int, spellings)), min(map(len, spellings))
        first = 1 if int(total) in numbers and 0 not in numbers else 0  # Some writers count from 1.
        for number in range(first, first + min(int(total), _MOST_SHARDS)):
            if number not in numbers and is_wanted(path := f"{stem}{number:0{width}}-of-{total}{suffix}"):
                raise missing_shard(path, len(numbers), int(total))


def stem_and_total(path: str) -> tuple[str, int | None]:
    """`d/train.tfrecord` and 4 for `d/train-00001-of-00004.tfrecord.gz`."""
    path = path.removesuffix(".gz")
    match = re.fullmatch(r"(?s)(.*)-[0-9]+-of-([0-9]+)([^/]*)", path)
    return (match[1] + match[3], int(match[2])) if match else (path, None)


def missing_shard(path: str, present: int, total: int) -> Error:
    return Error(
        f"this shard is missing ({present:,} of {total:,} found)",
        hint="Restore it, or name the files one by one to work on a part of the set.",
        path=path,
    )


def set_name(name: str) -> str:
    """`train` for `train-00001-of-00004.gz`, `train.tfrecord` and `mnist-train.tfrecord-00000-of-00001` alike."""
    folder, _, stem = name.rpartition("/")
    if tfds := re.fullmatch(r"\w+-(\w+)\.tfrecord-\d+-of-\d+", stem):
        stem = tfds[1]
    else:
        stem = re.sub(r"(?i)[-_.]?\d+-of-\d+.*|(\.(tf_?rec\w*|records?|tfr|gz|gzip|zlib|zz?)\b.*)", "", stem)
        stem = re.sub(r"^part-([mr]-)?\d.*", "part", stem)
        stem = re.sub(r"[-_.\d]*\d$", "", stem)
    # Folders such as day=3 divide one set. Others, such as train/ and test/, hold a set each.
    folders = [part for part in folder.split("/") if part and "=" not in part and not part.isdigit()]
    folders += [part for part in folder.split("/") if part.lower().startswith("split=")]
    return "/".join([*folders, stem] if stem else folders) or "shards"
