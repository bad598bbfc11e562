"""What only some operations can do, each asked for with isinstance."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tfredit.ops.operation import Operation
from tfredit.ops.where import Where, sought_in
from tfredit.records.census import Census
from tfredit.records.descriptions import Descriptions
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft


class Findings(NamedTuple):
    """What a whole pass showed, for one operation."""

    notes: Counter[Hashable]
    before: Census
    after: Census  # exact for the features that the plan writes
    changed: Collection[str]  # the features that any operation changed
    deleted: int  # by this operation
    marks: Collection[int]
    allow_no_match: bool  # for this operation, or for the whole edit
    near_misses: Callable[[Sequence[tuple[str, bytes]]], list[str]]  # searches the input again, for a hint


class Concludes(ABC):
    @abstractmethod
    def conclude(self, findings: Findings) -> Iterator[str]:
        """The warnings after a whole pass. An Error from here stops the commit."""


class Renames(ABC):
    @abstractmethod
    def new_name(self, name: str) -> str: ...


class MapsClasses(ABC):
    @abstractmethod
    def maps_classes(self, name: str) -> bool:
        """Whether it gives each value of this list a new one that depends on the old one."""


class Redescribes(ABC):
    @abstractmethod
    def descriptions_after(self) -> Descriptions:
        """Its `descriptions`, once it has changed what some features hold or how."""


class RemovesNames(ABC):
    @abstractmethod
    def names_after(self, names: set[str]) -> set[str]:
        """Which of `names` a record can still have afterwards, and what they may have become."""


class ExplainsNoMatch(ABC):
    @abstractmethod
    def why_no_match(self) -> str | None:
        """What to add to "no record matches", if `where` may not be the reason."""


class SeeksTexts(ABC):
    @abstractmethod
    def sought(self) -> list[tuple[str, bytes]]:
        """(feature, text) for all that it looks for, its `where` included, so that near misses can be found."""


class SavesFiles(ABC):
    @abstractmethod
    def extra_files(self) -> Mapping[str, bytes]:
        """The content of files to commit with the edit, by path."""


class ReadsFiles(ABC):
    """It picks records by their place, so what it reads must stay as it is until the commit."""

    @abstractmethod
    def accept(self, shards: Sequence[Shard]) -> Sequence[Shard]:
        """Refuse an input that it cannot take. Returns the other files that it reads."""

    @abstractmethod
    def found_in(self, shards: Sequence[Shard]) -> Operation:
        """This operation for that input, once the outputs have been accepted. It may take a pass of its own."""


class ChecksConstants(ABC):
    @abstractmethod
    def check_constants(self, first_lists: Callable[[str], Iterable[list[Any]]], narrowed: bool) -> None:
        """Refuse mistakes that show in a feature's `first_lists`, of which there are none if they are not known."""


class DependsOnPlan(ABC):
    @abstractmethod
    def among(self, earlier: Sequence[Operation], later: Sequence[Operation], narrowed: bool) -> Operation:
        """This operation in a plan. The `earlier` ones are bound; a `narrowed` plan shows it only some records."""


class AddsFeatureLists(ABC):
    @abstractmethod
    def beside(self, feature_lists: Collection[str]) -> Operation:
        """This operation for an input whose first records have these feature lists. It comes before `bound`."""


class RunsOnColumns(ABC):
    """It can edit many records at once. `run` and `apply` remain the rule, and get every doubt and error."""

    where: Where | None

    def run_columns(self, records: ColumnDraft) -> None:
        if len(picked := records.only(self.where.holds_in(records)) if self.where else records):
            self.apply_columns(picked)

    @abstractmethod
    def apply_columns(self, records: ColumnDraft) -> None:
        """Do what `apply` would do to each, with the same verdicts, or raise Fallback or any Error."""


def name_after(operation: Operation, name: str) -> str:
    return operation.new_name(name) if isinstance(operation, Renames) else name


def sought_by(operation: Operation) -> list[tuple[str, bytes]]:
    return operation.sought() if isinstance(operation, SeeksTexts) else sought_in(operation.where)
