"""The `tfredit set` command that a card offers. It holds the present values, so unaltered it changes nothing."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from tfredit.expr.scanner import brace, quote
from tfredit.records.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX
from tfredit.records.content import as_text
from tfredit.records.descriptions import Description, Descriptions, is_class
from tfredit.records.draft import Draft
from tfredit.records.messages import values_of
from tfredit.records.values import Value, format_float
from tfredit.storage.files import is_remote

_PLAIN_NAME = re.compile(r"[A-Za-z_][\w/.-]*", re.ASCII)
_PLAIN_TEXT = re.compile(r"\w[\w.-]*", re.ASCII)
_IDENTIFIER = re.compile(r"(^|[/_])(file_?name|path|id)$", re.IGNORECASE)
_MAX_TEXT = 80
# `set` refuses an edit with nothing after the =, so this does nothing until it is filled in.
_BLANK_EDIT = "NAME="


def set_command(draft: Draft, descriptions: Descriptions) -> str:
    edits = {name: edit for name, edit in _edits(draft) if _is_set_as_stored(descriptions.get(name))}
    # With a label map the text overrides the id, so they are changed together.
    chosen = [name for name in (OBJECT_PREFIX + CLASS_TEXT, OBJECT_PREFIX + CLASS_ID) if name in edits]
    chosen = (
        chosen or sorted(edits, key=lambda name: (not is_class(name, descriptions), bool(_IDENTIFIER.search(name))))[:1]
    )
    # Should records move, the identifier stops the position from picking another.
    condition = " and ".join([f"record()={draft.position}", *list(_identifiers(draft))[:1]])
    words = [edits[name] for name in chosen] or [_BLANK_EDIT]
    return " ".join(map(shell_word, ["tfredit", "set", *words, "--where", condition, _as_input(draft.file), "-i"]))


def shell_word(word: str) -> str:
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


def _edits(draft: Draft) -> Iterator[tuple[str, str]]:
    for name, values in _usable(draft):
        if (value := _spelled(values[0])) is not None:
            # Beside a folder such as label=3/, the bare edit would be taken for an input.
            target = name if _PLAIN_NAME.fullmatch(name) and f"{name}=" not in draft.file else f"{{{name}}}"
            yield name, f"{target}{'[0]' if len(values) > 1 else ''}={value}"


def _identifiers(draft: Draft) -> Iterator[str]:
    for name, (value, *others) in _usable(draft):
        text = _short_text(value) if isinstance(value, bytes) else None
        if _IDENTIFIER.search(name) and not others and (text or isinstance(value, int)):
            yield f"{name if _PLAIN_NAME.fullmatch(name) else brace(name)}={quote(text) if text else _spelled(value)}"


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
