"""The files that a comparison can write, which appear together or not at all."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack

from tfredit.compare.findings import Findings
from tfredit.compare.result import Diff
from tfredit.compare.sides import Side
from tfredit.errors import Error
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.outputs import plain_name


def compare_and_save(
    compare: Callable[[], Diff],
    old: Side,
    new: Side,
    findings: Findings,
    html: str | os.PathLike[str] | None,
    save_patch: str | os.PathLike[str] | None,
    force: bool,
    is_partial: bool,
) -> Diff:
    if html == save_patch:
        raise Error("the page and the patch would go to one file", hint="Give each its own name.")
    with Transaction([*old.shards, *new.shards], force) as transaction:
        if html is not None:
            from tfredit.compare.page import DiffPage

            slot, page = transaction.create(plain_name(os.fspath(html))), DiffPage(findings.comparison)
            findings.on_listed = page.add
        with ExitStack() as stack:
            if save_patch is not None:
                from tfredit.compare.patching import Patching, sidecar_changes
                from tfredit.patches.writer import PatchWriter

                sidecars = sidecar_changes(old, new, findings.keep)
                writer = stack.enter_context(PatchWriter(transaction, os.fspath(save_patch), old.shards, sidecars))
                findings.patch = Patching(writer, old, is_partial)
            result = compare()
        if html is not None:
            transaction.write(slot, page.render(old.name, new.name, result).encode())
        transaction.commit()
    return result
