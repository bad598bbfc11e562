"""When nothing matches: values that differ from the sought ones only by case, folder or Unicode form."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from tfredit.errors import Error
from tfredit.records.display import show_value
from tfredit.records.forms import open_draft
from tfredit.records.frames.reader import ShardReader
from tfredit.records.spelling import unicode_remark

# A hint must not take as long as the edit did.
_MAX_BYTES = 2 * 1024**3
_MAX_CANDIDATES = 20_000
_MAX_SHOWN = 3


def near_misses(sought: Sequence[tuple[str, bytes]], readers: Sequence[ShardReader]) -> list[str]:
    """Conditions that would match, for (feature, text) pairs that did not."""
    wanted = {(name, _essence(text)) for name, text in sought if _essence(text)}
    needles = {needle for _, essence in wanted for needle in _needles(essence)}
    found: dict[str, None] = {}
    with suppress(Error):
        for payload in islice(_candidates(needles, readers) if needles else (), _MAX_CANDIDATES):
            draft = open_draft(payload)
            for name, essence in wanted:
                for value in draft.read(name)[1]:
                    if isinstance(value, bytes) and (name, value) not in sought and _essence(value) == essence:
                        remark = max(unicode_remark(text, value) for _, text in sought)
                        found[f"{name}={show_value(value)}{remark}"] = None
            if len(found) >= _MAX_SHOWN:
                break
    return list(found)[:_MAX_SHOWN]


def _essence(value: bytes) -> str:
    name = re.split(r"[/\\]", value.decode(errors="replace").strip())[-1]
    return unicodedata.normalize("NFC", name.lower())


def _needles(essence: str) -> set[bytes]:
    """Bytes of which one is in any near miss, once its ASCII letters are in lower case."""
    longest = max(re.findall(r"[ -~]*", essence), key=len)
    if len(longest) > 5 or longest == essence:
        return {longest.encode()}
    cases = (essence, essence.upper(), essence.capitalize())
    return {unicodedata.normalize(form, text).encode().lower() for text in cases for form in ("NFC", "NFD")}


def _candidates(needles: set[bytes], readers: Sequence[ShardReader]) -> Iterator[bytes]:
    searched = 0
    for chunk in (chunk for reader in readers for chunk in reader.preview()):
        lowered = chunk.data.lower()
        for needle in needles:
            at = 0
            while (at := lowered.find(needle, at)) >= 0:
                record = bisect_right(chunk.offsets, at) - 1
                yield chunk.payload(record)
                at = chunk.offsets[record + 1]
        searched += len(lowered) * len(needles)
        if searched > _MAX_BYTES:
            return
