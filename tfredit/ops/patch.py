"""patch: applying or undoing a saved patch."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from tfredit.errors import Error, plural
from tfredit.kernel.types import NEVER, Test
from tfredit.ops.interfaces import ReadsFiles
from tfredit.ops.operation import UNMATCHED, Operation, Verdict
from tfredit.ops.where import WhereLike
from tfredit.records.draft import Draft
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep
    from tfredit.patches.sidecars import SidecarChange


class Patch(Operation, ReadsFiles):
    """Applies the patch at `path`, or with `reverse` undoes it. It can only be the first operation of an edit.

    It addresses records by their place, so engine/paths/patching.py carries it out, and `run` has nothing left to do.
    """

    verb = "patch"
    edits_features = False  # It takes any records.
    changes_count = is_opaque = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        reverse: bool = False,
        where: WhereLike = None,
        expect: int | None = None,
        allow_no_match: bool = False,
    ) -> None:
        from tfredit.patches.file import PatchFile

        if not isinstance(path, str | os.PathLike):
            raise Error(f"Patch needs the path of a patch, not {path!r:.60}")
        self.patch, self.reverse = PatchFile(os.fspath(path)), bool(reverse)
        super().__init__(where=where, expect=expect, allow_no_match=allow_no_match or not self.patch.parts)

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        return cls(
            step.as_path(step.argument, cls.verb),
            reverse=step.flag("reverse"),
            where=step.condition(step.take("where")),
            expect=step.integer("expect"),
            allow_no_match=step.flag("allow_no_match"),
        )

    def run(self, draft: Draft) -> Verdict:
        return UNMATCHED

    def tests(self) -> tuple[Test, ...]:
        return (NEVER,)

    def sidecar_changes(self) -> list[SidecarChange]:
        return [change.reversed() if self.reverse else change for change in self.patch.sidecars]

    def found_in(self, shards: Sequence[Shard]) -> Operation:
        return self

    def accept(self, shards: Sequence[Shard]) -> Sequence[Shard]:
        names, file = self.patch.shard_names, self.patch.file
        if file.size is None and any(shard.path == file.path for shard in shards):
            raise Error("the patch and the records cannot both come from here", hint="Name an input.", path=file.path)
        if len(shards) != len(names):
            span = " to ".join(dict.fromkeys(map(repr, names[:1] + names[-1:])))
            raise Error(
                f"this patch is for {plural(len(names), 'shard')} ({span}), but the input has {len(shards):,}",
                hint="Name the shards that the edit was given: no others, and divided as they were then.",
                path=file.path,
            )
        return [file]


def leading_patch(operations: Sequence[Operation]) -> Patch | None:
    """The patch among `operations`. Its positions and old values describe the input, so none can come before it."""
    for number, operation in enumerate(operations[1:], 2):
        if isinstance(operation, Patch):
            raise Error(
                f"step {number} is a patch, which can only be the first step",
                hint="Move it to the top, or apply it in an edit of its own.",
            )
    return operations[0] if operations and isinstance(operations[0], Patch) else None
