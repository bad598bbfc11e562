"""Records and objects that an edit would remove only because they lack a feature."""

from __future__ import annotations

from typing import NamedTuple

from tfredit.errors import Error, plural


class RemovedForLack(NamedTuple):
    """A note: a negative test would remove a record, or one of its objects, that has no `feature` to test."""

    test: str
    feature: str
    removes_matches: bool

    def refusal(self, records: int) -> Error:
        narrower, wider = f"(has({self.feature}) and {self.test})", f"(not has({self.feature}) or {self.test})"
        keeping, removing = (narrower, wider) if self.removes_matches else (wider, narrower)
        return Error(
            f"`{self.test}` would remove data only because {self.feature} is missing, in {plural(records, 'record')}",
            hint=f"In its place write `{keeping}` to keep that data, or `{removing}` to remove it.",
        )
