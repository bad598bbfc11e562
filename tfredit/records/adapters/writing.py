"""Carrying the changes to a message's features back into its fields."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

from tfredit.errors import Error, plural
from tfredit.kernel import wire
from tfredit.records.adapters.fields import Field
from tfredit.records.messages import Message


def assign(message: Message, field: Field, values: list[Any]) -> None:
    """Each value goes where the one in its place came from, so a list keeps its length unless one message holds it."""
    holders = _holders(message, field, create=True)
    is_padded = field.is_padded and any(holder.HasField(field.name) for holder in holders)
    counts = [1 if is_padded else len(field.held_by(holder)) for holder in holders]
    may_be_padding = field.is_list and not field.is_repeated and len(values) == sum(counts)
    if len(values) != sum(counts):
        if field.is_repeated and len(holders) == 1:
            counts = [len(values)]
        elif not field.is_repeated and len(holders) == len(values):
            counts = [1] * len(holders)
        else:
            raise _other_length(field, len(values), sum(counts), len(holders))
    remaining = iter(values)
    for holder, count in zip(holders, counts, strict=True):
        own = list(islice(remaining, count))
        if own and not (may_be_padding and _reads_as(getattr(holder, field.name), own[0])):
            _put(holder, field, own)
    if field.parent and field.parent.is_map and field.name == "key":
        for owner in _holders(message, field.parent):
            if len(field.parent.held_by(owner)) < len(getattr(owner, field.parent.name)):
                raise Error(f"the map {field.parent.path} would have a key twice")


def remove(message: Message, fields: Sequence[Field], unknown_in: Sequence[Field]) -> None:
    """Clear these fields, the unknown fields of those messages, and the messages that are left with nothing."""
    for field in unknown_in:
        for holder in field.inside(_holders(message, field)) if field.parent else [message]:
            known = field.message_type.fields_by_number
            parts = wire.fields(holder.SerializePartialToString())
            holder.ParseFromString(b"".join(part.raw for part in parts if part.number in known))
    around = {each for field in (*fields, *unknown_in) for each in (*field.ancestors, field) if each.parent}
    # All are found first, since the entries of a map are told apart by their keys.
    places = [(holder, field) for field in around for holder in _holders(message, field)]
    for holder, field in sorted(places, key=lambda place: -len(place[1].ancestors)):
        if field.type != "message" or _is_emptied(holder, field, fields):
            holder.ClearField(field.name)
        elif field.is_map and field.children["key"] in fields:
            raise Error(f"the values of the map {field.path} need their keys", hint=f"Drop '{field.path}/*'.")


def _is_emptied(holder: Message, field: Field, removed: Sequence[Field]) -> bool:
    """A message whose other fields are merely zero looks empty too, and is not."""
    held = getattr(holder, field.name) if field.is_repeated else field.held_by(holder)
    zeros = (each for each in field.children.values() if not (each.has_presence or each.is_repeated))
    is_blank = not any(each.SerializePartialToString() for each in held)
    return is_blank and all(each in removed or each.type == "message" for each in zeros)


def _holders(message: Message, field: Field, create: bool = False) -> list[Message]:
    """The messages that have a place for `field`. Protobuf makes a missing one when something is put into it."""
    holders = [message]
    for step in field.ancestors[1:]:
        found = step.inside(holders)
        if create and not step.is_repeated and (not found or step.is_padded):
            for holder in holders:
                _check_oneof(holder, step)
            found = [getattr(holder, step.name) for holder in holders]
        holders = found
    return holders


def _reads_as(stored: Any, value: Any) -> bool:
    """Then it need not be written, and what was not set stays so."""
    if isinstance(stored, float):
        return repr(stored) == repr(value)  # -0.0 is not 0.0
    return bool(value == (stored.encode() if isinstance(stored, str) else stored))


def _put(holder: Message, field: Field, values: list[Any]) -> None:
    _check_oneof(holder, field)
    stored = getattr(holder, field.name)
    if field.is_repeated and len(stored) != len(values):
        del stored[:]
    for at, value in enumerate(values):
        try:
            if field.is_repeated and at == len(stored):
                stored.append(value)
            elif field.type == "serialised":
                (stored[at] if field.is_repeated else stored).CopyFrom(value)
            elif not field.is_repeated:
                setattr(holder, field.name, value)
            elif value == value or stored[at] == stored[at]:  # A NaN that stays a NaN keeps its bits.
                stored[at] = value
        except (ValueError, TypeError):
            raise field.misfit(value) from None


def _check_oneof(holder: Message, field: Field) -> None:
    oneof = field.descriptor.containing_oneof
    if oneof and (other := holder.WhichOneof(oneof.name)) not in (None, field.name):
        assert field.parent
        raise Error(
            f"setting {field.path} would erase {field.parent.prefix}{other}, since a message has only one of them",
            hint="Drop that first, or leave such records out with --where.",
        )


def _other_length(field: Field, new: int, old: int, holders: int) -> Error:
    if not field.is_list:
        return Error(f"{field.path} holds one value, not {new:,}")
    if not holders:
        return Error(
            f"this record has no message for {field.path} to go into",
            hint=f"Leave such records out with --where 'has({field.path})', or add one with ops.MapMessage.",
        )
    return Error(
        f"{field.path} has {plural(old, 'value')} in {plural(holders, 'message')}, so {new:,} cannot be shared out",
        hint=f"Write '{field.path}[*]=VALUE' to set each. ops.MapMessage can add and remove messages.",
    )
