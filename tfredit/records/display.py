"""Values as people read them. Whatever comes from data leaves here without control characters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfredit.errors import plural
from tfredit.records.arrays.tensors import wide_numbers
from tfredit.records.content import as_text, content_of, wav_header
from tfredit.records.descriptions import ANY_TENSOR, Description, spell_array
from tfredit.records.images import pixel_size
from tfredit.records.messages import FeatureList, Message, kind_of, values_of
from tfredit.records.values import ConversionError, Value, format_float

if TYPE_CHECKING:
    from tfredit.records.arrays.codec import Array

MAX_TEXT = 200
MAX_VALUES = 12
MAX_STEPS = 6


_MAX_BLOB_STEPS = 2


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


def show_number(number: float, dtype: str | None = None) -> str:
    """A float has as many digits as tell it from its neighbours in its dtype, which is float32 by default."""
    if dtype == "bool":
        return "true" if number else "false"
    return format_float(number) if isinstance(number, float) and dtype != "float64" else str(number)


def class_name(value: object, description: Description | None) -> str | None:
    names = description.class_names if description else ()
    return names[value] if isinstance(value, int) and 0 <= value < len(names) else None


def step_noun(description: Description) -> str | None:
    """What the feature has one of its values or arrays for, if it lies in just one sequence."""
    if len(description.sequences) != 1 or description.form == "unknown":
        return None
    return {"steps": "step", "": "step", "objects": "object"}.get(description.sequences[0], "item")


def show_value(value: Value, digest: bool = False, description: Description | None = None) -> str:
    """A number, quoted text, an array, or a blob's kind and size. With `digest`, no two values look the same."""
    if not isinstance(value, bytes):
        name = class_name(value, description)
        return show_number(value) if name in (None, str(value)) else f"{value} ({escape(str(name))})"
    if description and description.is_wide and content_of(value) == "tensor":
        shown = list(map(str, (numbers := wide_numbers(value))[:MAX_VALUES]))
        return shown[0] if len(numbers) == 1 else _show_list(shown, len(numbers), "values")
    is_plain = description is not None and description.form == "bytes"
    content = content_of(value)
    if description and description.is_packed and description.source != "content":
        return _show_packed(value, digest, description)
    if content == "tensor" and not is_plain:
        return _show_packed(value, digest, ANY_TENSOR)
    text = as_text(value) if content == "text" else None
    if text is not None and len(text) <= MAX_TEXT:
        return _quote(text)
    blob = _show_blob(value, digest, content, "mask" if description and description.form == "mask" else "")
    return blob if text is None else f"{_quote(text[: MAX_TEXT // 4])}… {blob}"


def show_feature(feature: Message, digest: bool = False, description: Description | None = None) -> str:
    values = values_of(feature)
    if not values:
        return f"[] ({kind_of(feature) or 'no type'})"
    if description and description.form in ("array", "box") and not description.is_packed:
        try:
            if len(description.sequences) < 2:
                return _show_listed(values, digest, description)
        except ConversionError as error:
            return f"{show_feature(feature, digest)} ({error.message})"
    elif description and (noun := step_noun(description)) and description.values_per_step == 1:
        is_long = isinstance(values[0], bytes) and as_text(values[0]) is None
        shown = [show_value(each, digest, description) for each in values[: _MAX_BLOB_STEPS if is_long else MAX_STEPS]]
        return f"{plural(len(values), noun)} {_bracketed(shown, len(values))}"
    if len(values) == 1:
        return show_value(values[0], digest, description)
    return _show_list([show_value(value, digest, description) for value in values[:MAX_VALUES]], len(values), "values")


def show_entry(entry: Message, digest: bool = False, description: Description | None = None) -> str:
    """A Feature or a FeatureList."""
    if type(entry) is not FeatureList:
        return show_feature(entry, digest, description)
    description = description and description._replace(sequences=())
    steps = [show_feature(step, digest, description) for step in entry.feature[:MAX_STEPS]]
    return f"steps {_show_list(steps, len(entry.feature), 'steps')}"


def _show_blob(data: bytes, digest: bool, content: str, form: str = "") -> str:
    details = [" ".join(filter(None, [content, form, "×".join(map(str, pixel_size(data) or ()))]))]
    if wav := wav_header(data):
        details = [f"WAV {wav.dtype}", plural(wav.channels, "channel"), f"{wav.rate:,} Hz"]
    return f"<{', '.join([*details, format_size(len(data)), *([_digest(data)] if digest else [])])}>"


def _digest(data: bytes) -> str:
    import hashlib

    return f"sha256 {hashlib.sha256(data).hexdigest()[:8]}"


def _show_packed(data: bytes, digest: bool, description: Description) -> str:
    from tfredit.records.arrays.codec import unpack

    try:
        array = unpack(data, description)
    except ConversionError as error:
        return f"{_show_blob(data, digest, content_of(data))} ({error.message})"
    dtype = description.of_value(data).dtype
    shown = f"{spell_array(dtype, array.shape)} {_show_array(array, dtype, digest)}"
    return f"{shown} <{_digest(data)}>" if digest else shown


def _show_listed(values: Sequence[Any], digest: bool, description: Description) -> str:
    """An array that is stored as a list of its elements."""
    from tfredit.records.arrays.codec import to_array

    array, noun = to_array(values, description), step_noun(description)
    shown = _show_array(array, "bool" if description.dtype == "bool" else None, digest)
    if noun and description.values_per_step:
        each = f" of {spell_array(description.dtype, array.shape[1:])}" if array.ndim > 1 else ""
        return f"{plural(len(array), noun)}{each} {shown}"
    if description.is_list_field:
        return shown + f" ({len(array):,} values)" * (len(array) > MAX_VALUES)
    return f"{spell_array(description.dtype, array.shape)} {shown}" if array.ndim else shown


def _show_array(array: Array, dtype: str | None, digest: bool, room: int = MAX_VALUES) -> str:
    """Its first elements, nested."""
    if not array.ndim:
        element = array.item()
        return show_value(element, digest) if isinstance(element, bytes) else show_number(element, dtype)
    width = max(1, math.prod(array.shape[1:]))
    rows = range(min(len(array), max(1, round(room / width))))
    return _bracketed([_show_array(array[row, ...], dtype, digest, room) for row in rows], len(array))


def _bracketed(shown: Sequence[str], total: int) -> str:
    return f"[{', '.join(shown)}{', …' * (len(shown) < total)}]"


def _show_list(shown: Sequence[str], total: int, noun: str) -> str:
    return _bracketed(shown, total) + (f" ({total:,} {noun})" if len(shown) < total else "")


def _quote(text: str) -> str:
    return '"' + escape(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
