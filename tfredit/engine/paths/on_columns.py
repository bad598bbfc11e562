"""Running a plan once for all records of a chunk. It gives what `decide` would, or raises and leaves it to that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from tfredit.columns.draft import ColumnDraft, Verdicts
from tfredit.columns.lists import Mask
from tfredit.columns.sheet import NEW, FeatureState, Sheet
from tfredit.engine.paths.pieces import ColumnPiece
from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
from tfredit.errors import require
from tfredit.kernel.types import CONTEXT, MAX_NEW_BYTES, ColumnSplice
from tfredit.ops.interfaces import RunsOnColumns


class _Change(NamedTuple):
    """A Splice for some records of a sheet, with the states that it goes from and to."""

    old: str | None
    new: str | None
    records: Mask
    before: FeatureState
    after: FeatureState
    has_values: bool


@np.errstate(all="ignore")
def pick_on_columns(plan: Plan, sheet: Sheet) -> Sequence[int]:
    return sheet.numbers(_picked(plan, sheet))


@np.errstate(all="ignore")
def edit_on_columns(plan: Plan, sheet: Sheet) -> tuple[ColumnPiece, Tally]:
    tally = Tally()
    deleted = _run_operations(plan, sheet, tally)
    changes = [change for change in _changes(sheet) if change.records.any()]
    changed = np.logical_or.reduce([sheet.nowhere, *(change.records for change in changes)])
    tally.totals.update(changed=_count(changed), deleted=_count(deleted))
    _count_schema(plan, sheet, changes, deleted, tally)
    splices, room = [], MAX_NEW_BYTES
    for old, new, records, _, after, has_values in changes:
        values = after.lists.only(records).encode() if has_values else None
        require((room := room - (len(values[0]) if values else 0)) >= 0)
        splices.append(ColumnSplice(CONTEXT, old, new, sheet.numbers(records), values))
    chunk, gone = sheet.batch.chunk, sheet.numbers(deleted)
    frames = sheet.batch.splice_columns(splices, gone) if splices or len(gone) else chunk.frames(0, chunk.records)
    return ColumnPiece(chunk, frames, sheet.numbers(changed | deleted), gone), tally


def _picked(plan: Plan, sheet: Sheet) -> Mask:
    return plan.where.holds_in(ColumnDraft(sheet, sheet.alive, Verdicts(sheet))) if plan.where else sheet.alive


def _run_operations(plan: Plan, sheet: Sheet, tally: Tally) -> Mask:
    """Returns the deleted records."""
    picked, in_doubt, matched = _picked(plan, sheet), sheet.nowhere, sheet.nowhere
    if plan.where and plan.where.may_pick_for_lack:
        records = ColumnDraft(sheet, picked, Verdicts(sheet))
        in_doubt = records.only(plan.where.hangs_on_lack(records, is_picked=True)).mask
    for number, operation in enumerate(plan.operations):
        verdicts, before = Verdicts(sheet), dict(sheet.states)
        if len(records := ColumnDraft(sheet, picked & sheet.alive, verdicts)):
            cast(RunsOnColumns, operation).run_columns(records)
        sheet.alive = sheet.alive & ~verdicts.deleted
        matched = matched | verdicts.matched
        tally.by_operation[number, "matched"] = _count(verdicts.matched)
        tally.by_operation[number, "deleted"] = _count(verdicts.deleted)
        tally.by_operation[number, "changed"] = _count(sheet.changed_since(before) & sheet.alive)
        tally.notes.update({(number, note): _count(where) for note, where in verdicts.notes.items()})
        tally.marks.add(number, verdicts.marks)
    require(not (in_doubt & ~sheet.alive).any())
    tally.totals["matched"] = _count(matched)
    return ~sheet.alive


def _changes(sheet: Sheet) -> Iterator[_Change]:
    """As `Draft.splices`."""
    names = list(sheet.originals)
    carried_on: dict[str, Mask] = {}
    for name in sheet.touched:
        state = sheet.states[name]
        for origin, records in state.by_origin(sheet.alive):
            old, original = names[origin], sheet.originals[names[origin]]
            carried_on[old] = carried_on.get(old, sheet.nowhere) | records
            differs = records & state.written
            if differs.any():
                differs &= state.differs(original)
            yield _Change(old, name, differs, original, state, True)
            if old != name:
                yield _Change(old, name, records & ~differs, original, state, False)
    for name in sheet.touched:
        if name in sheet.originals:
            original = sheet.originals[name]
            gone = original.present & sheet.alive & ~carried_on.get(name, sheet.nowhere)
            yield _Change(name, None, gone, original, sheet.absent, False)
    for name, records in sheet.touches:
        state = sheet.states[name]
        yield _Change(
            None, name, records & sheet.alive & state.present & (state.origin == NEW), sheet.absent, state, True
        )


def _count_schema(plan: Plan, sheet: Sheet, changes: Sequence[_Change], deleted: Mask, tally: Tally) -> None:
    for old, new, records, before, after, _ in changes:
        for old_kind, some in before.by_kind(records):
            for new_kind, fewer in after.by_kind(some):
                tally.schema_changes[CONTEXT, old, old_kind, new, new_kind] += _count(fewer)
    for name, state in sheet.originals.items() if plan.edits_features and deleted.any() else ():
        for kind, records in state.by_kind(state.present & deleted):
            tally.deleted_census[CONTEXT, name, kind] += _count(records)
    if len(plan.operations) > 1:
        tally.touched.update({name: _count(records) for name, records in sheet.touched.items() if records.any()})


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
