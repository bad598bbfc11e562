"""Values as people read them. Whatever comes from data leaves here without control characters."""

from __future__ import annotations

from collections.abc import Sequence

from tfredit.records.content import as_text, content_of
from tfredit.records.messages import FeatureList, Message, kind_of, values_of
from tfredit.records.values import Value, format_float

MAX_TEXT = 200
MAX_VALUES = 12
MAX_STEPS = 6


def escape(text: str) -> str:
    """`text` with everything that is not printable, such as escapes and bidirectional overrides, spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def format_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def show_value(value: Value, digest: bool = False) -> str:
    """A number, quoted text, or a blob's kind and size. With `digest`, values that differ never look the same."""
    if not isinstance(value, bytes):
        return format_float(value) if isinstance(value, float) else str(value)
    content = content_of(value)
    text = as_text(value) if content == "text" else None
    if text is not None and len(text) <= MAX_TEXT:
        return _quote(text)
    details = [content, format_size(len(value))]
    if digest:
        import hashlib

        details.append(f"sha256 {hashlib.sha256(value).hexdigest()[:8]}")
    blob = f"<{', '.join(details)}>"
    return blob if text is None else f"{_quote(text[: MAX_TEXT // 4])}… {blob}"


def show_feature(feature: Message, digest: bool = False) -> str:
    values = values_of(feature)
    if not values:
        return f"[] ({kind_of(feature) or 'no type'})"
    if len(values) == 1:
        return show_value(values[0], digest)
    return _show_list([show_value(value, digest) for value in values[:MAX_VALUES]], len(values), "values")


def show_entry(entry: Message, digest: bool = False) -> str:
    """A Feature or a FeatureList."""
    if type(entry) is not FeatureList:
        return show_feature(entry, digest)
    steps = [show_feature(step, digest) for step in entry.feature[:MAX_STEPS]]
    return f"steps {_show_list(steps, len(entry.feature), 'steps')}"


def _show_list(shown: Sequence[str], total: int, noun: str) -> str:
    return f"[{', '.join(shown)}]" if len(shown) == total else f"[{', '.join(shown)}, …] ({total:,} {noun})"


def _quote(text: str) -> str:
    return '"' + escape(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
