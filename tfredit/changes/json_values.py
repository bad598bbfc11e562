"""A Feature or a FeatureList as strict JSON, exactly. Patches and exports store this form, so it must not change.

A Feature is `{"int64": [...]}`, `{"float": [...]}`, `{"bytes": [...]}`, or `{}` without a type. A FeatureList is an
array of them.
"""

from __future__ import annotations

import binascii
import math
import re
import struct
from typing import cast

from tfredit.errors import Error
from tfredit.records.content import as_text
from tfredit.records.messages import Feature, FeatureList, Message, float_bits, kind_of, store, store_float_bits
from tfredit.records.values import Kind, fit, format_float, parse_kind

# Past this, a reader that holds numbers as doubles (jq, JavaScript) would change the last digits.
_MAX_SAFE_INTEGER = 2**53 - 1
_BITS, _FLOAT32 = struct.Struct("<I"), struct.Struct("<f")
_NAMED_BITS = {"inf": 0x7F800000, "-inf": 0xFF800000, "nan": 0x7FC00000}
_NAME_OF_BITS = {bits: name for name, bits in _NAMED_BITS.items()}
_HEXADECIMAL_BITS = re.compile(r"0x[0-9a-fA-F]{8}")
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_SHAPE = 'Write {"int64": [3]}, {"float": [0.5]} or {"bytes": ["text"]}, and a feature list as an array of these.'


def entry_to_json(entry: Message) -> object:
    """A Feature or a FeatureList as a value for `json.dumps`."""
    if type(entry) is FeatureList:
        return [_feature_to_json(step) for step in entry.feature]
    return _feature_to_json(entry)


def entry_from_json(form: object) -> Message:
    """The Feature, or for an array the FeatureList, that `entry_to_json` made into `form`."""
    if not isinstance(form, list):
        return _fill(Feature(), form)
    entry = FeatureList()
    for step in form:
        _fill(entry.feature.add(), step)
    return entry


def to_base64(data: bytes | memoryview) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def from_base64(text: object) -> bytes:
    try:
        if isinstance(text, str):
            return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        pass
    raise Error(f"{text!r:.60} is not base64", hint="Use the standard alphabet, with padding and without line breaks.")


def _feature_to_json(feature: Message) -> dict[str, list[object]]:
    kind = kind_of(feature)
    if kind == "int64":
        return {kind: [each if abs(each) <= _MAX_SAFE_INTEGER else str(each) for each in feature.int64_list.value]}
    if kind == "bytes":
        return {kind: [bytes_to_json(each) for each in feature.bytes_list.value]}
    return {kind: _floats_to_json(feature)} if kind else {}


def bytes_to_json(data: bytes) -> object:
    text = as_text(data)
    return {"base64": to_base64(data)} if text is None else text


def bytes_from_json(form: object) -> bytes:
    return cast(bytes, fit(_scalar(form, "bytes"), "bytes"))


def _floats_to_json(feature: Message) -> list[object]:
    numbers = feature.float_list.value[:]
    if all(map(math.isfinite, numbers)):
        return [float(format_float(number)) for number in numbers]
    known = Feature.FromString(feature.SerializeToString())
    known.DiscardUnknownFields()
    return [
        float(format_float(number)) if math.isfinite(number) else _NAME_OF_BITS.get(bits, f"0x{bits:08x}")
        for number, (bits,) in zip(numbers, _BITS.iter_unpack(float_bits(known)), strict=True)
    ]


def _fill(feature: Message, form: object) -> Message:
    if not isinstance(form, dict) or len(form) > 1 or not all(isinstance(each, list) for each in form.values()):
        raise Error(f"{form!r:.60} is not a feature", hint=_SHAPE)
    for name, values in form.items():
        if name in ("float64", "uint64"):
            raise Error(
                f"no Example can hold a {name}, and an export of other messages cannot be made into them again",
                hint="Edit the messages themselves, with --proto FILE --message NAME. "
                "For Examples, export to .parquet and import that.",
            )
        kind = parse_kind(name)
        if kind == "float":
            store_float_bits(feature, b"".join(map(_float_from_json, values)))
        else:
            store(feature, kind, [fit(_scalar(value, kind), kind) for value in values])
    return feature


def _scalar(value: object, kind: Kind) -> object:
    if kind == "bytes" and isinstance(value, dict) and list(value) == ["base64"]:
        return from_base64(value["base64"])
    if kind == "int64" and isinstance(value, str) and _INTEGER.fullmatch(value):
        return int(value)
    is_rounded = kind == "int64" and isinstance(value, float) and abs(value) > _MAX_SAFE_INTEGER
    if type(value) not in (int, float, str) or is_rounded:
        raise Error(f"{value!r:.60} does not fit {kind}", hint=_SHAPE)
    return value


def _float_from_json(value: object) -> bytes:
    if isinstance(value, str) and (value in _NAMED_BITS or _HEXADECIMAL_BITS.fullmatch(value)):
        return _BITS.pack(_NAMED_BITS.get(value) or int(value, 16))
    if type(value) is int and value.bit_length() <= 128:
        value = float(value)  # jq writes 1e+20 as digits
    return _FLOAT32.pack(fit(_scalar(value, "float"), "float"))
