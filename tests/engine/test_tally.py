from tfredit.engine import tally


def test_marks_are_kept_whether_or_not_they_still_wait(monkeypatch):
    monkeypatch.setattr(tally, "_MOST_MARKS_WAITING", 2)
    part, whole = tally.Marks(), tally.Marks()
    for numbers in ([1, 2, 1], [3]):
        part.add(0, numbers)
    whole.add(1, [7])
    whole.update(part)
    assert [whole.of(step) for step in range(3)] == [{1, 2, 3}, {7}, set()]
