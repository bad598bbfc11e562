"""What a line of a patch says about one record: making it and carrying it out. docs/patches.md has the format."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from tfredit.changes.json_values import entry_from_json, from_base64
from tfredit.changes.wire_views import Data
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.patches.contents import (
    Contents,
    Sections,
    digest_of,
    digest_of_bytes,
    encode,
    join_entry,
    split_entry,
)
from tfredit.patches.features import Conflict, FeaturePatch, apply_features, features_between
from tfredit.patches.json_stream import base64_to_json, text_parts, to_text, value_to_json
from tfredit.patches.wire import from_pieces, to_pieces

FORMAT = "tfredit patch"
# A patch has the lowest version that can hold it, so that older releases apply all they can.
RECORDS_VERSION, SIDECARS_VERSION = 1, 2
COUNTS = ("changed", "added", "removed")

Json: TypeAlias = dict[str, Any]

_NAME_KEYS = {CONTEXT: "feature", LISTS: "feature_list"}
_SECTION_KEYS = {CONTEXT: "features", LISTS: "feature_lists"}
# What would break a line, steer a terminal, or hide or reorder text in a review.
_UNSEEN = re.compile("[\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")
_OTHER_RECORD = "this is not the record that the patch was made for"


class Edit(NamedTuple):
    """What happens at one position of a shard. Without `old`, a record is added before it; without `new`, removed."""

    position: int
    old: Contents | None
    new: Contents | None


def line_parts(form: Json) -> Iterator[bytes]:
    for text in text_parts(form):
        if not text.isascii() or "\x7f" in text:
            text = _UNSEEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
        yield text.encode()
    yield b"\n"


def to_line(form: Json) -> bytes:
    return b"".join(line_parts(form))


def describe_change(old: Contents, new: Contents, keeps_order: bool = False) -> Json:
    """The keys of the line that turns `old` into `new`, and back, byte for byte.

    With `keeps_order`, the result need only mean what `new` does, so a mere change of order gives no keys.
    """
    if old.sections is None or new.sections is None:
        return {"replace": {"old": record_to_json(old), "new": record_to_json(new)}}
    features = features_between(old.sections, new.sections)
    if keeps_order and old.is_plain and new.is_plain:
        if not features:
            return {}
        new = _rebuilt(old, features, apply_features(old.sections, features))
    form: Json = {"change": [_feature_to_json(feature) for feature in features], "digest": old.digest()}
    for side, source, target, steps in (
        ("new", old, new, features),
        ("old", new, old, [i.reversed() for i in features]),
    ):
        if not _leads_to(source, steps, target):
            detail = {"from": digest_of_bytes(source.payload), "pieces": to_pieces(source.payload, target.payload)}
            form.setdefault("wire", {})[side] = detail
    return form


def apply_change(form: Json, source: Contents, reverse: bool) -> Contents:
    """The record after a line with `change`, or with `reverse` the record before it."""
    features = [_feature_from_json(feature) for feature in expect(form["change"], list, "a list of changes")]
    if reverse:
        features = [feature.reversed() for feature in features]
    for names in ([(i.section, i.old_name) for i in features], [(i.section, i.new_name) for i in features]):
        named = [name for name in names if name[1] is not None]
        if len(set(named)) < len(named):
            raise Error("a feature is changed twice")
    if source.sections is None:
        raise Conflict(f"{_OTHER_RECORD}: it is not an Example")
    sections = apply_features(source.sections, features)
    if digest_of(sections if reverse else source.sections) != expect(form.get("digest"), str, "a digest"):
        raise Conflict(f"{_OTHER_RECORD}: its other features differ")
    detail = with_keys(form.get("wire", {}), ("old", "new")).get("old" if reverse else "new")
    if detail and with_keys(detail, ("from", "pieces")).get("from") == digest_of_bytes(source.payload):
        return _exact_bytes(source.payload, detail.get("pieces"), sections)
    return _rebuilt(source, features, sections)


def check_same(found: Contents, expected: Contents) -> None:
    if found.payload != expected.payload and found.digest() != expected.digest():
        features = features_between(found.sections, expected.sections) if found.sections and expected.sections else []
        name = next((feature.old_name or feature.new_name for feature in features), None)
        raise Conflict(_OTHER_RECORD if name is None else f"{_OTHER_RECORD}: {name!r} differs")


def record_to_json(record: Contents) -> Json:
    if record.sections is None:
        return {"base64": base64_to_json(record.payload)}
    form: Json = {
        _SECTION_KEYS[section]: {name: value_to_json(section, value) for name, value in map(split_entry, entries)}
        for section, entries in record.sections.items()
    }
    return form if record.is_plain else form | {"wire": to_pieces(encode(record.sections), record.payload)}


def record_from_json(form: object) -> Contents:
    if isinstance(form, dict) and list(form) == ["base64"]:
        return Contents.of(from_base64(form["base64"]))
    form = with_keys(form, (*_SECTION_KEYS.values(), "wire"))
    sections = {
        section: [
            join_entry(_name(name), _value_from_json(section, value))
            for name, value in expect(form[key], dict, "an object of features").items()
        ]
        for section, key in _SECTION_KEYS.items()
        if key in form
    }
    payload = encode(sections)
    return _exact_bytes(payload, form["wire"], sections) if "wire" in form else Contents(payload, sections, True)


def expect(value: object, kind: type, what: str) -> Any:
    if type(value) is not kind or (isinstance(value, int) and value < 0):
        raise Error(f"expected {what}, not {to_text(value):.60}")
    return value


def with_keys(form: object, allowed: Collection[str]) -> Json:
    """An object that has no other keys. One that is ignored could hide part of a change."""
    checked: Json = expect(form, dict, "an object")
    for key in checked:
        if key not in allowed:
            raise Error(f"the key {key!r:.60} does not belong here")
    return checked


def _leads_to(source: Contents, features: Sequence[FeaturePatch], target: Contents) -> bool:
    try:
        sections = apply_features(source.sections or {}, features)
        if source.is_plain:
            return target.is_plain and sections == target.sections
        return _rebuilt(source, features, sections).payload == target.payload
    except Conflict:
        return False


def _rebuilt(source: Contents, features: Sequence[FeaturePatch], sections: Sections) -> Contents:
    """The record with these `sections`, in which all that `features` leave alone keeps its bytes."""
    if source.is_plain:
        return Contents(encode(sections), sections, True)
    for feature in features:
        if feature.old_name in source.disputed:
            raise Conflict(f"protobuf and TensorFlow read {feature.old_name!r} differently")
    result = Contents.of(wire.splice(bytes(source.payload), [feature.splice() for feature in features]))
    if result.sections is None or result.digest() != digest_of(sections):
        raise Conflict("the record is in a wire form that this change would not leave intact")
    return result


def _exact_bytes(source: Data, pieces: object, sections: Sections) -> Contents:
    # Nobody reviews base64, so it may choose the encoding but never the values.
    result = Contents.of(from_pieces(source, pieces))
    if result.sections is None or result.digest() != digest_of(sections):
        raise Error('the bytes under "wire" do not hold the values that the line shows')
    return result


def _feature_to_json(feature: FeaturePatch) -> Json:
    form: Json = {_NAME_KEYS[feature.section]: feature.new_name if feature.old_name is None else feature.old_name}
    if feature.is_rename:
        form["rename"] = feature.new_name
    if feature.old is not None:
        form["old"] = value_to_json(feature.section, feature.old)
    if feature.new is not None:
        form["new"] = value_to_json(feature.section, feature.new)
    if feature.at is not None:
        form["at"] = feature.at
    return form


def _feature_from_json(given: object) -> FeaturePatch:
    section = LISTS if _NAME_KEYS[LISTS] in expect(given, dict, "an object") else CONTEXT
    key = _NAME_KEYS[section]
    form = with_keys(given, (key, "rename", "old", "new", "at"))
    name = _name(form.get(key))
    if "rename" in form:
        return FeaturePatch(section, name, _name(with_keys(form, (key, "rename"))["rename"]), None, None)
    old, new = (_value_from_json(section, form[side]) if side in form else None for side in ("old", "new"))
    if old is None and new is None:
        raise Error(f"the change of {name!r} has neither an old nor a new value")
    at = expect(form["at"], int, "a place") if "at" in form else None
    return FeaturePatch(section, None if old is None else name, None if new is None else name, old, new, at)


def _name(name: object) -> str:
    text: str = expect(name, str, "the name of a feature")
    if text.encode(errors="replace").decode() != text:
        raise Error(f"the name {text!r:.60} is not Unicode")
    return text


def _value_from_json(section: int, form: object) -> bytes:
    expect(form, *((dict, "a feature") if section == CONTEXT else (list, "a feature list")))
    value: bytes = entry_from_json(form).SerializeToString()
    return value
