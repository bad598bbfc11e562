"""What must hold for any bytes that reach the compiled kernel. The tests and the fuzzer both check it."""

from array import array
from collections import Counter

from xxhash import xxh3_128_digest

from tfredit.columns.batch import Batch
from tfredit.columns.by_record import columns_of
from tfredit.columns.encoding import encode_records
from tfredit.kernel import _native, twin, wire
from tfredit.kernel.types import CONTEXT, DELETE, LISTS, STEPS, ColumnSplice, Role, Test
from tfredit.records.census import census_keys
from tfredit.records.draft import Draft
from tfredit.records.forms import examine
from tfredit.records.normal_form import normal_form
from tfredit.records.ordering import sorted_by_name

_TESTS = (frozenset([b"1"]), ((1, 300),), ((-1.0, 1.0),))


def check_scan(data):
    offsets, stop = _native.scan(data)
    expected_offsets, expected_stop = twin.scan(data)
    assert (list(offsets), stop) == (list(expected_offsets), expected_stop)


def check_records(payloads, choices):
    """`choices` are bytes that pick the roles and the splices."""
    data = _native.frame(payloads)
    assert bytes(data) == twin.frame(payloads)
    layout = _native.Layout(data, _native.scan(data)[0])
    roles = bytes(choices[number % len(choices)] % len(Role) for number in range(len(layout.keys)))
    everything = layout.select(_native.Selector([[]]), 0, 0)
    projection = layout.project(roles, everything, True)
    role_of = dict(zip(layout.keys, roles, strict=True))
    selected = layout.select(_native.Selector([[Test(name, *_TESTS)] for name in layout.keys[:1]]), 0, 0)

    census, expected = Counter(), []
    outcomes = [None] * len(projection.payloads)
    for record, (payload, group) in enumerate(zip(payloads, projection.group_of, strict=True)):
        _check_lookup(payload, group not in projection.noncanonical, layout.keys)
        if group in projection.noncanonical:
            outcomes[group] = [None, DELETE, b"new"][choices[0] % 3]
        else:
            assert examine(payload) == (payload, {}, None), "the kernel vouched for a noncanonical form"
            draft, projected = Draft(payload), Draft(projection.payloads[group])
            census.update(census_keys(draft))
            assert set(census_keys(projected)) <= set(census_keys(draft))
            if len(role_of) == len(layout.keys):
                _check_projected(draft, projected, role_of)
                assert record in selected or not (layout.keys and _passes(draft, layout.keys[0]))
            outcomes[group] = _splices(projected, choices) or None
        outcome = outcomes[group]
        if outcome is not DELETE:
            expected.append(wire.splice(payload, outcome) if isinstance(outcome, list) else outcome or payload)
    assert layout.census == census
    assert bytes(layout.splice(projection, outcomes, 0, len(payloads))) == twin.frame(expected)
    canonical = [payload for record, payload in enumerate(payloads) if record not in layout.noncanonical]
    _check_columns(canonical, lambda name: Role(role_of[name]), choices)


def _check_lookup(payload, is_canonical, names):
    stored = _native.Lookup(payload)
    answers = {name: (stored.has(name), stored[name]) for name in [*names, "absent"]}
    if (entries := stored.entries()) is not None:
        assert is_canonical and sorted(entries) == Draft(payload).names()
        assert wire.delimited(CONTEXT, b"".join(payload[start:end] for start, end in entries.values())) == payload
    if is_canonical:
        draft = Draft(payload)
        for name, (has, found) in answers.items():
            assert has in (None, name in draft)
            if found is not None:
                assert name not in draft.lists and repr(found) == repr(draft.read(name))


def _check_columns(payloads, role, choices):
    frames = _native.frame(payloads)
    batch = Batch.of_frames(frames)
    drafts = list(map(Draft, payloads))
    for features in (role, lambda name: Role.VALUE):
        columns = batch.columns(features)
        assert _plain(columns) == _plain(columns_of(drafts, features))
    for column in columns:
        if column.kind != STEPS:
            arguments = column.kind, column.offsets, column.values, column.bounds
            assert _native.split(*_native.encode(*arguments)) == twin.split(*twin.encode(*arguments))
    encoded = encode_records(columns, len(payloads))
    assert Batch.of_frames(encoded).digests() == batch.digests()
    assert batch.digests(role) == [xxh3_128_digest(normal_form(each, role)) for each in payloads]
    assert batch.sorted_payloads() == list(map(sorted_by_name, payloads))

    splices = []
    for number, (section, name, kind, rows, *_) in enumerate(columns):
        choice = choices[number % len(choices)]
        if section == CONTEXT or kind == STEPS:
            values = _native.join([b"v" * (choice + row) for row in rows]) if choice & 1 else None
            old, new = [(name, name + "'" * choice), (name, None)][choice >> 1 & 1]
            splices.append(ColumnSplice(section, None if values and new and choice & 4 else old, new, rows, values))
    deleted = memoryview(array("i", range(choices[0] % 4, len(payloads), 2)))
    expected = twin.Layout(frames, batch.chunk.offsets).splice_columns(splices, deleted)
    assert bytes(batch.splice_columns(splices, deleted)) == expected


def _plain(columns):
    return {column[:3]: [each is not None and bytes(each) for each in column[3:]] for column in columns}


def _check_projected(draft, projected, role_of):
    kept = {(section, name): entry.SerializeToString() for section, name, entry in projected.entries()}
    for section, name, entry in draft.entries():
        assert ((section, name) in kept) == (role_of[name] != Role.ABSENT)
        if role_of[name] == Role.VALUE:
            assert kept[section, name] == entry.SerializeToString()


def _passes(draft, name):
    if name in draft.lists:
        return True
    kind, values = draft.read(name)
    low, high = _TESTS[1 if kind == "int64" else 2][0]
    return any(value == b"1" if kind == "bytes" else low <= value <= high for value in values)


def _splices(projected, choices):
    splices = []
    for number, (section, name, _) in enumerate(projected.entries()):
        choice = choices[-number % len(choices)]
        new, value = [(name, b"v" * choice), (name + "'" * choice, None), (None, None), (name, None)][choice % 4]
        splices += [(section, name, new, value)] if choice % 5 else []
    return splices + [
        (section, None, "added", bytes(choices[0])) for section in (CONTEXT, LISTS) if choices[-1] & section
    ]
