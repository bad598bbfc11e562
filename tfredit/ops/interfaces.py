"""What only some operations can do, each asked for with isinstance."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from tfredit.ops.where import Where

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft


class RunsOnColumns(ABC):
    """It can edit many records at once. `run` and `apply` remain the rule, and get every doubt and error."""

    where: Where | None

    def run_columns(self, records: ColumnDraft) -> None:
        if len(picked := records.only(self.where.holds_in(records)) if self.where else records):
            self.apply_columns(picked)

    @abstractmethod
    def apply_columns(self, records: ColumnDraft) -> None:
        """Do what `apply` would do to each, with the same verdicts, or raise Fallback or any Error."""
