"""Keeping the originals within reach while several files are replaced."""

from __future__ import annotations

from collections.abc import Collection

from tfredit.errors import os_errors
from tfredit.storage.fan_out import CONNECTIONS
from tfredit.storage.files import store_for
from tfredit.storage.paths import is_remote
from tfredit.storage.store import Change
from tfredit.threads import Future, ThreadPool


class Backups:
    """On disk a backup is a link, made at the commit. In a bucket it is a copy, made while other shards are edited."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._copies: dict[str, Future[None]] = {}
        self._pool = ThreadPool(CONNECTIONS)

    def start(self, change: Change) -> None:
        if change.old and is_remote(change.path) and change.path not in self._copies:
            self._copies[change.path] = self._pool.submit(_back_up, self._named(change))

    def wait(self) -> None:
        """Until the copies that were started have been made."""
        for copy in self._copies.values():
            copy.result()

    def finish(self, changes: Collection[Change]) -> list[Change]:
        """The changes, each with its backup made."""
        for change in changes:
            self.start(change)
        named = [self._named(change) for change in changes]
        for change in named:
            if change.path in self._copies:
                self._copies[change.path].result()
            elif change.backup:
                _back_up(change)
        return named

    def stop(self) -> None:
        self._pool.close()

    def _named(self, change: Change) -> Change:
        return change._replace(backup=change.old and self._names.setdefault(change.path, f"{len(self._names)}.old"))


def _back_up(change: Change) -> None:
    with os_errors("keep the original", change.path):
        store_for(change.path).back_up(change)
