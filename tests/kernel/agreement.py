"""What must hold for any bytes that reach the compiled kernel. The tests and the fuzzer both check it."""

from collections import Counter

from tfredit.kernel import _native, twin, wire
from tfredit.kernel.types import CONTEXT, DELETE, LISTS, STEPS, Role, Test
from tfredit.records.census import census_keys
from tfredit.records.draft import Draft
from tfredit.records.forms import examine
from tfredit.records.messages import steps_of, values_of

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
    projection = layout.project(roles, _native.Selector([[]]), 0, 0, True)
    role_of = dict(zip(layout.keys, roles, strict=True))
    selected = layout.project(roles, _native.Selector([[Test(name, *_TESTS)] for name in layout.keys[:1]]), 0, 0, True)

    census, values, expected = Counter(), 0, []
    outcomes = [None] * len(projection.payloads)
    for record, (payload, group) in enumerate(zip(payloads, projection.group_of, strict=True)):
        if group in projection.noncanonical:
            outcomes[group] = [None, DELETE, b"new"][choices[0] % 3]
        else:
            assert examine(payload) == (payload, {}, None), "the kernel vouched for a noncanonical form"
            draft, projected = Draft(payload), Draft(projection.payloads[group])
            census.update(census_keys(draft))
            values += sum(len(values_of(step)) for _, _, entry in draft.entries() for step in steps_of(entry))
            assert set(census_keys(projected)) <= set(census_keys(draft))
            if len(role_of) == len(layout.keys):
                _check_projected(draft, projected, role_of)
                assert selected.group_of[record] >= 0 or not (layout.keys and _passes(draft, layout.keys[0]))
            outcomes[group] = _splices(projected, choices) or None
        outcome = outcomes[group]
        if outcome is not DELETE:
            expected.append(wire.splice(payload, outcome) if isinstance(outcome, list) else outcome or payload)
    assert layout.census == census
    counted = sum(sum(column.lengths) for column in layout.columns() if column.kind != STEPS)
    assert counted == values
    assert bytes(layout.splice(projection, outcomes, 0, len(payloads))) == twin.frame(expected)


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
