import pytest

from tfredit.engine.paths.pace import Pace


@pytest.mark.parametrize(
    ("size", "deciding", "other", "groups", "expected"),
    [
        (1000, 1, 0.1, 1000, True),
        (110, 1, 0.1, 1000, False),  # nearly done
        (1000, 1, 5, 1000, False),  # the disk is what takes the time
        (1000, 1, 0.1, 10**6, False),  # sending the groups would cost more
        (None, 1, 0.1, 1000, False),
        (None, 3, 0.1, 1000, True),
    ],
)
def test_when_workers_are_worth_it(monkeypatch, size, deciding, other, groups, expected):
    clocks = {"thread_time": iter([0, deciding]), "perf_counter": iter([0, deciding + other])}
    monkeypatch.setattr(
        "tfredit.engine.paths.pace.time", type("Clocks", (), {k: v.__next__ for k, v in clocks.items()})
    )
    pace = Pace(size)
    with pace.deciding(100, groups):
        pass
    assert pace.calls_for_workers() == expected
