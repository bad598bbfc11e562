"""A lazy record against one that has a draft from the start."""

from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests import strategies
from tests.support import write
from tfredit import ops

_VALUES = [1, True, 2**63, 2.0, 0.0, -0.0, 0.1, float("nan"), 1e39, "é", b"1", None, [], [1, 2], [1, 0.5], [[1], [2]]]
_ACTIONS = [
    "seen.append(repr(record.get(name)))",
    "seen.append(name in record)",
    "seen.append((list(record), len(record)))",
    "record[name] = value",
    "record[name] = record.get(name, 1)",
    "record.setdefault(name, [3]).append(value)",
    "held = record.get(name, [])",
    "held.reverse()",
    "record.pop(name, None)",
    "seen.append(record.position)",
]
_steps = st.tuples(st.sampled_from(_ACTIONS), st.sampled_from([*strategies.NAMES, "n"]), st.sampled_from(_VALUES))


@settings(max_examples=150)
@given(strategies.tables() | st.lists(strategies.records(False), min_size=1, max_size=3), st.lists(_steps, max_size=5))
def test_a_function_cannot_tell_the_difference(tmp_path, records, steps):
    def result(where):
        seen = []

        def function(record):
            names = {"record": record, "seen": seen, "held": []}
            for action, names["name"], names["value"] in steps:
                try:
                    exec(action, names)
                except tfredit.Error as error:
                    seen.append(str(error))
            return record

        report = tfredit.edit(tmp_path / "in", ops.Map(function, where=where), output=tmp_path / "out", force=True)
        return seen, report.changed, (tmp_path / "out").read_bytes()

    write(tmp_path / "in", records)
    assert result(None) == result("index() >= 0")
