"""The files that operations write besides records, such as a label map."""

from __future__ import annotations

from tfredit.engine.plan import Plan
from tfredit.errors import Error
from tfredit.ops.interfaces import SavesFiles
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.files import find_file, read_bytes
from tfredit.storage.outputs import is_stream, plain_name


def stage_extra_files(plan: Plan, transaction: Transaction, dry_run: bool) -> dict[str, bytes]:
    """Add them to the commit, and return them. Of several that write one file, the last counts."""
    savers = [operation for operation in plan.operations if isinstance(operation, SavesFiles)]
    files = {path: content for saver in savers for path, content in saver.extra_files().items()}
    for path, content in files.items():
        if is_stream(path):
            raise Error(f"{path!r} cannot be committed together with the records", hint="Name a file.")
        found = find_file(path)
        # The same edit of another split makes the same file, and needs no --force.
        if found and read_bytes(found, len(content) + 1) == content:
            if not dry_run:
                transaction.replace(found)  # It stays untouched, and no copy of the old file may take its place.
        elif dry_run:
            transaction.check_free(path)
        else:
            transaction.write(transaction.create(plain_name(path)), content)
    return files
