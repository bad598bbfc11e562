"""The kinds of record that need no schema."""

from __future__ import annotations

from collections.abc import Sequence

from tfredit.records.adapters.adapter import Adapter
from tfredit.records.adapters.events import event_log
from tfredit.records.adapters.ranking import RankingLists


def recognise(first_payloads: Sequence[bytes]) -> Adapter | None:
    return next((each for each in (event_log(), RankingLists()) if each.recognises(first_payloads)), None)


def by_name(full_name: str) -> Adapter | None:
    if full_name in ("tensorflow.Event", "tensorboard.Event"):
        return event_log()
    return RankingLists() if full_name == "tensorflow.serving.ExampleListWithContext" else None
