"""The exact export: one record a line, each line complete in itself.

    {"tfredit": 1, "features": {NAME: FEATURE}, "feature_lists": {NAME: [FEATURE]}}

`json_values` defines FEATURE; here a bytes value may also be `{"file": PATH}`, and a message's field
`{"float64": [...]}` or `{"uint64": [...]}`, which no Example can hold. A record whose meaning depends on who
reads it is `{"tfredit": 1, "record": BASE64}`. Exports are stored, so every later version must read version 1.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from tfredit.changes.json_values import entry_from_json, entry_to_json, from_base64, to_base64
from tfredit.convert.blobs import Blobs
from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.request import Findings
from tfredit.convert.imports.roots import BadRow
from tfredit.engine.flat.wanted import Wanted
from tfredit.errors import Error, located
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.arrays.tensors import wide_numbers
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.images import image_format
from tfredit.records.messages import Message, kind_of_entry, steps_of
from tfredit.records.values import as_list, encode_text

if TYPE_CHECKING:
    from tfredit.tables.sources import Source

VERSION = 1

_SECTIONS = {"features": CONTEXT, "feature_lists": LISTS}
_AGAIN = "Correct the line, or export again."
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def to_line(draft: Draft, wanted: Wanted, blobs: Blobs | None, descriptions: Descriptions) -> str:
    line: dict[str, object] = {"tfredit": VERSION}
    sections = ("features", "context", draft.features), ("feature_lists", "feature_lists", draft.lists)
    for key, field, entries in sections:
        if draft.message.HasField(field):
            # Protobuf forgets the order. It has no meaning, but with it most records come back byte for byte.
            names = sorted(entries, key=lambda name: (draft.payload.find(_key_field(name)), name))
            line[key] = forms = {name: _to_json(draft, name, entries[name], blobs) for name in names if name in wanted}
            for name in forms.keys() & descriptions.keys():
                if descriptions[name].is_wide:
                    forms[name] = {descriptions[name].dtype: _wide_to_json(entries[name])}
    return _finish(line)


def to_opaque_line(payload: bytes) -> str:
    return _finish({"tfredit": VERSION, "record": to_base64(payload)})


def printable(line: str) -> str:
    """The same JSON, with everything that could steer a terminal spelled out."""
    return line if line.isprintable() else "".join(char if char.isprintable() else _spelled(char) for char in line)


def _spelled(char: str) -> str:
    return json.dumps(char)[1:-1]


def _finish(line: object) -> str:
    text = _encode(line)
    if not text.isascii():  # Some readers of lines would split at these.
        text = re.sub("[\x85\u2028\u2029]", lambda found: _spelled(found[0]), text)
    return text


@lru_cache(4096)
def _key_field(name: str) -> bytes:
    return wire.delimited(1, name.encode()) + b"\x12"


def _to_json(draft: Draft, name: str, entry: Message, blobs: Blobs | None) -> object:
    form = entry_to_json(entry)
    if blobs:
        for step, values in zip(steps_of(entry), _bytes_lists(form), strict=True):
            for at, value in enumerate(step.bytes_list.value):
                if image_format(value):
                    values[at] = {"file": blobs.save(draft, name, value)}
    return form


def _wide_to_json(feature: Message) -> list[object]:
    """As text, where JSON or its readers have no such number."""
    numbers = wide_numbers(feature.bytes_list.value[0])
    return [
        each if (math.isfinite(each) if isinstance(each, float) else each < 2**53) else str(each) for each in numbers
    ]


def _bytes_lists(form: Any) -> Iterator[list[Any]]:
    """For each step, its bytes values as JSON has them."""
    for step in as_list(form):
        values = step.get("bytes") if isinstance(step, dict) else None
        yield values if isinstance(values, list) else []


def _blobs_in(form: object) -> Iterator[tuple[list[Any], int, File]]:
    """Each value that is kept in a file: its list, its place there, and the file."""
    for values in _bytes_lists(form):
        for at, value in enumerate(values):
            if isinstance(value, dict) and list(value) == ["file"] and isinstance(value["file"], str):
                yield values, at, File(value["file"], is_blob=True)


def _files_in(line: object) -> list[File]:
    sections = [each for each in line.values() if isinstance(each, dict)] if isinstance(line, dict) else []
    return [file for entries in sections for form in entries.values() for _, _, file in _blobs_in(form)]


def is_export(source: Source) -> bool:
    """Whether the first line is an export's. That of no records is an empty file."""
    from tfredit.tables.table import table_format

    if not source.head:
        return source.suffix in (".jsonl", ".ndjson") or source.path == "-"
    if source.head.startswith(b"PK") or table_format(source) != "json":
        return False
    with source.text(newline="\n") as file:
        first = next((line for line in file if line.strip()), "")
    try:
        return isinstance(line := json.loads(first), dict) and "tfredit" in line
    except (ValueError, RecursionError):
        return bool(re.match(r'\s*\{\s*"tfredit"', first))


def read_export(source: Source, embedder: Embedder, findings: Findings) -> Iterator[bytes]:
    from tfredit.tables.typed import json_lines

    for number, line, _ in embedder.fetching(json_lines(source), lambda numbered: _files_in(numbered[1])):
        try:
            with located(f"line {number}", source.path):
                yield _to_payload(line, embedder, findings.types)
        except BadRow as error:
            findings.reject(error)


def _to_payload(line: object, embedder: Embedder, types: dict[str, str]) -> bytes:
    if not isinstance(line, dict) or "tfredit" not in line:
        raise Error("this is no line of an export, though the first line is", hint=_AGAIN)
    if (version := line.pop("tfredit")) != VERSION:
        raise Error(f"the export has version {version!r:.20}, and this tfredit reads {VERSION}", hint="Update tfredit.")
    if list(line) == ["record"]:
        return from_base64(line["record"])
    for key, entries in line.items():
        if key not in _SECTIONS or not isinstance(entries, dict):
            raise Error(f"{key!r:.60} is not an object named features or feature_lists", hint=_AGAIN)
    payload = b""
    for key, section in _SECTIONS.items():
        if key in line:
            entries = (_to_entry(name, form, section, embedder, types) for name, form in line[key].items())
            payload += wire.delimited(section, b"".join(entries))
    return payload


def _to_entry(name: str, form: object, section: int, embedder: Embedder, types: dict[str, str]) -> bytes:
    try:
        if encode_text(name).decode(errors="replace") != name:
            raise Error("the name is not valid Unicode", hint=_AGAIN)
        if isinstance(form, list) != (section == LISTS):
            raise Error("a feature is an object, and a feature list an array", hint=_AGAIN)
        for values, at, file in _blobs_in(form):
            values[at] = {"base64": to_base64(embedder.read(file))}
        entry = entry_from_json(form)
    except Error as error:
        error.prefixed(f"feature {name!r}")
        raise
    if (kind := kind_of_entry(entry)) and types.setdefault(name, kind) != kind:
        types[name] = "mixed"
    return wire.entry(name, entry.SerializeToString())
