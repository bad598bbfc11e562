"""What view.js needs to write one command for the ticked records, by their digests or else by their places."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

from tfredit.engine.scan import Scan
from tfredit.errors import Error
from tfredit.expr.file_version import file_version
from tfredit.pages.cards import IDENTIFIER
from tfredit.records.content import as_text
from tfredit.records.descriptions import Description, Descriptions, is_class
from tfredit.records.draft import Draft
from tfredit.records.frames.reader import CHUNK_SIZE
from tfredit.records.items.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX
from tfredit.records.messages import values_of
from tfredit.records.normal_form import digest, normal_form
from tfredit.records.values import Value, format_float
from tfredit.storage.paths import is_remote
from tfredit.storage.store import Shard

_PLAIN_NAME = re.compile(r"[A-Za-z_][\w/.-]*", re.ASCII)
_PLAIN_TEXT = re.compile(r"\w[\w.-]*", re.ASCII)
_MAX_TEXT = 80
_MAX_BYTES_SEARCHED = 256 << 20  # past the last card, for equal records. The command refuses if it meets one more.


class Target(NamedTuple):
    """A record as a command finds it. `edits` are the names and present values of what is likely to need a change."""

    file: int  # among those that have a card
    position: int
    digest: str
    edits: list[tuple[str, str]]


def target_of(draft: Draft, file: int, descriptions: Descriptions) -> Target:
    edits = {name: edit for name, edit in _edits(draft) if _is_set_as_stored(descriptions.get(name))}
    # With a label map the text overrides the id, so they are changed together.
    chosen = [name for name in (OBJECT_PREFIX + CLASS_TEXT, OBJECT_PREFIX + CLASS_ID) if name in edits]
    likeliest = sorted(edits, key=lambda name: (not is_class(name, descriptions), bool(IDENTIFIER.search(name))))
    offered = [edits[name] for name in chosen or likeliest[:1]] or [("NAME", "")]
    return Target(file, draft.position, _digest(draft).hex(), offered)


def survey(shards: Sequence[Shard], others: Sequence[Shard], targets: Sequence[Target]) -> dict[str, Any]:
    """The `files` that have targets, and the number of `copies` of each target that they and the `others` hold."""
    copies = _count_copies(shards, others, targets) if targets else Counter()
    repeated = {found.hex(): count for found, count in copies.items() if count > 1}
    files = [
        {"word": _shell_word(_as_input(shard.path)), "version": repeated and file_version(shard.path)}
        for shard in shards
    ]
    return {"files": files, "copies": repeated}


def _count_copies(shards: Sequence[Shard], others: Sequence[Shard], targets: Sequence[Target]) -> Counter[bytes]:
    wanted, last = {bytes.fromhex(target.digest) for target in targets}, targets[-1]
    copies, room = Counter[bytes](), _MAX_BYTES_SEARCHED
    for number, shard in enumerate([*shards, *others]):
        # Damage further on is for the command to report.
        with suppress(Error), closing(Scan([shard]).batches()) as batches:
            for batch, *_ in batches:
                digests = map(_digest, batch.drafts()) if batch.chunk.adapter else batch.digests()
                copies.update(filter(wanted.__contains__, digests))
                if (number, batch.chunk.position + len(batch)) > (last.file, last.position):
                    room -= max(batch.chunk.offsets[-1], CHUNK_SIZE)  # A small file takes a request too.
                    if room < 0:
                        return copies
    return copies


def _digest(draft: Draft) -> bytes:
    return digest(normal_form(draft.payload))


def _shell_word(word: str) -> str:
    """`word` for bash or zsh, in printable characters alone, which survive a page and a clipboard."""
    if word.isprintable():
        return shlex.quote(word)
    spelled = (
        chr(byte) if 32 <= byte < 127 and byte not in b"'\\!" else f"\\x{byte:02x}" for byte in os.fsencode(word)
    )
    return f"$'{''.join(spelled)}'"


def _is_set_as_stored(description: Description | None) -> bool:
    """In a sequence of arrays, an index would reach every step."""
    if description is None:
        return True
    return not description.is_packed and (not description.sequences or description.values_per_step == 1)


def _usable(draft: Draft) -> Iterator[tuple[str, list[Value]]]:
    for name in sorted(draft.features):
        is_typable = name and name.isprintable() and "}" not in name
        is_clear = name not in draft.lists and name not in draft.disputed
        if is_typable and is_clear and (values := values_of(draft.features[name])):
            yield name, values


def _edits(draft: Draft) -> Iterator[tuple[str, tuple[str, str]]]:
    for name, values in _usable(draft):
        if (value := _spelled(values[0])) is not None:
            # Beside a folder such as label=3/, the bare edit would be taken for an input.
            target = name if _PLAIN_NAME.fullmatch(name) and f"{name}=" not in draft.file else f"{{{name}}}"
            yield name, (target + "[0]" * (len(values) > 1 or name.startswith(OBJECT_PREFIX)), value)


def _spelled(value: Value) -> str | None:
    if not isinstance(value, bytes):
        return format_float(value) if isinstance(value, float) else str(value)
    text = _short_text(value)
    return text if text is None or _PLAIN_TEXT.fullmatch(text) else f'"{text}"'


def _short_text(value: bytes) -> str | None:
    text = as_text(value) if len(value) <= _MAX_TEXT else None
    return text if text is not None and text.isprintable() else None


def _as_input(path: str) -> str:
    """`path`, so that it is taken for neither an option nor an edit."""
    is_unclear = path.startswith("-") or ("=" in path and not is_remote(path))
    return os.path.join(".", path) if is_unclear else path
