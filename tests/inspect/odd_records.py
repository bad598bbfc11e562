"""Strategies for records with every kind of gap. A record is (context, lists); a Feature is (kind, values)."""

from hypothesis import strategies as st

from tests.support import entry, example, floats, integers, steps, texts

_VALUES = {
    "int64": st.integers(-2, 2) | st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(width=32),
    "bytes": st.sampled_from([b"", b"a", b"GIF89a", b"\xff\xd8\xff", b"\0\1", "é".encode(), b"\xc3", b"x" * 300]),
}
_WRITERS = {"int64": integers, "float": floats, "bytes": texts, None: lambda: b""}


def _features(kinds):
    typed = (st.tuples(st.just(kind), st.lists(_VALUES[kind], max_size=2)) for kind in kinds)
    return st.one_of(*typed, st.just((None, [])))


def _maps(kinds_by_name, wrap):
    return st.fixed_dictionaries({}, optional={name: wrap(_features(kinds)) for name, kinds in kinds_by_name.items()})


_KINDS = {"i": ["int64"], "f": ["float"], "b": ["bytes"], "mixed": list(_VALUES)}
records = st.lists(
    st.tuples(_maps(_KINDS, lambda each: each), st.none() | _maps(_KINDS, lambda each: st.lists(each, max_size=3))),
    max_size=6,
)


def payload(record):
    context, lists = record
    entries = [entry(name, _serialised(feature)) for name, feature in context.items()]
    if lists is None:
        return example(*entries)
    return example(*entries, lists=[entry(name, steps(*map(_serialised, each))) for name, each in lists.items()])


def features_named(records, name, is_list):
    if is_list:
        return [step for _, lists in records for step in (lists or {}).get(name, [])]
    return [context[name] for context, _ in records if name in context]


def _serialised(feature):
    kind, values = feature
    return _WRITERS[kind](*values)
