"""Running the work for each shard as a Ray task.

Ray schedules the tasks, and repeats one whose worker dies. That is harmless: a task only stages files, each time under
a new name, and the driver commits those of the attempt that returned.
"""

from __future__ import annotations

import logging
import os
import pickle
import re
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager, nullcontext
from functools import lru_cache
from itertools import islice
from typing import Any, Self

from tfredit.engine.executors.workers import pickled
from tfredit.engine.paths.stream import Cores
from tfredit.errors import Error, import_extra
from tfredit.import_path import HOME, is_current_folder
from tfredit.storage.files import find_file, is_folder, is_unchanged
from tfredit.storage.paths import is_remote
from tfredit.storage.progress import Advance
from tfredit.storage.store import Shard
from tfredit.version import VERSION

MAX_RETRIES = 3
_CONNECT_SECONDS = 10
_CANCEL_SECONDS = 30
_TASKS_AHEAD = 2000  # of the first that is unfinished, since results wait for their turn


class Cluster:
    """A connection to Ray, on whose nodes `shared` can be loaded and `shards` and `folders` can be seen."""

    def __init__(self, address: str, shared: object, shards: Sequence[Shard], folders: Sequence[str]) -> None:
        for shard in shards:
            if shard.size is None:
                raise Error(
                    "a cluster cannot read a pipe", hint="Name a file, or leave out --cluster.", path=shard.path
                )
        # The random part keeps a worker from reusing the plan, and the state of its functions, in a later edit.
        self._address, self._shared = address, pickled((os.urandom(16), shared))
        self._paths = _one_in_each_folder(shards), folders
        is_relative = any(not is_remote(shard.path) and not os.path.isabs(shard.path) for shard in shards)
        self._folder = os.getcwd() if is_relative else None
        self._ray: Any = import_extra("ray", "ray")

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(_connection(self._ray, self._address))
            self._shared_reference = self._ray.put(self._shared)
            self._check_nodes()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def map(self, work: Callable[..., Any], tasks: Sequence[Any], advance: Advance) -> Generator[Any, None, None]:
        """The results in order. Progress is counted as each task ends, wherever it is in the order."""
        # The size comes apart from the result, so that a large result stays in Ray's store until its turn.
        ray, remote = self._ray, self._ray.remote(num_cpus=1, num_returns=2, max_retries=MAX_RETRIES)(_run_task)
        unsent = iter(tasks)
        sent: deque[tuple[Any, Any]] = deque()
        running: set[Any] = set()
        try:
            for _ in tasks:
                for task in islice(unsent, _TASKS_AHEAD - len(sent)):
                    sent.append(remote.remote(self._shared_reference, self._folder, work, task))
                    running.add(sent[-1][1])
                reference, size = sent.popleft()
                while size in running:
                    for ended in ray.wait(list(running), timeout=0.2)[0]:
                        advance(ray.get(ended))
                        running.remove(ended)
                if isinstance(result := ray.get(reference), Error):
                    raise result
                yield result
        finally:
            for reference in running:
                ray.cancel(reference, force=True)
            if running:  # Or a worker could still stage something after the driver has cleared up.
                ray.wait(list(running), num_returns=len(running), timeout=_CANCEL_SECONDS)

    def _check_nodes(self) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        ray = self._ray
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        check = ray.remote(num_cpus=0)(_portable_check())
        # A cluster that scales from nothing has no node to ask yet, so Ray is made to provide one.
        placements = [
            {"scheduling_strategy": NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)} for node in nodes
        ]
        arguments = VERSION, self._shared_reference, self._folder, pickle.dumps(self._paths)
        answers = ray.get([check.options(**each).remote(*arguments) for each in placements or [{"num_cpus": 1}]])
        for host, complaint in answers:
            if complaint:
                raise Error(
                    f"the Ray worker on {host} {complaint}",
                    hint=f"Every worker needs tfredit {VERSION}, and the data in a bucket or on a shared disk.",
                )


@contextmanager
def _connection(ray: Any, address: str) -> Iterator[None]:
    is_ours = not ray.is_initialized()
    if is_ours:
        _connect(ray, address)
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise Error(
            f"the cluster could not finish, so nothing was committed: {cause}", hint="See Ray's logs."
        ) from error
    finally:
        if is_ours:
            ray.shutdown()


def _connect(ray: Any, address: str) -> None:
    hint = "Give the head node's HOST:PORT, ray://HOST:PORT, or auto on one of its machines."
    # Ray would replace the handler for SIGTERM with one that exits at once, whatever is staged or being committed.
    handler = signal.getsignal(signal.SIGTERM)
    try:
        if found := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d+)", address):
            socket.create_connection((found[1], int(found[2])), _CONNECT_SECONDS).close()  # Ray would try for minutes.
        elif address != "auto" and "://" not in address:
            raise ValueError("that is not an address")
        with _current_folder_hidden():
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise Error(f"cannot connect to Ray at {address}: {cause}", hint=hint) from error
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _current_folder_hidden() -> AbstractContextManager[None]:
    """Ray puts the folder in which it is started on its workers' import path, and has no setting against that.

    A program that imports from there itself needs it so, and one with other threads cannot have it changed under them.
    """
    is_alone = all(thread.daemon or thread is threading.current_thread() for thread in threading.enumerate())
    is_searched = any(map(is_current_folder, sys.path)) or os.getcwd() == HOME
    return chdir(os.path.dirname(os.__file__)) if is_alone and not is_searched else nullcontext()


def _one_in_each_folder(shards: Sequence[Shard]) -> list[Shard]:
    return list({shard.path.rpartition("/")[0]: shard for shard in shards}.values())


def _portable_check() -> Callable[..., tuple[str, str | None]]:
    """A function that is sent as code, so that it also runs where tfredit is missing or different."""

    def check(version: str, shared: bytes, folder: str | None, paths: bytes) -> tuple[str, str | None]:
        import socket

        try:
            from tfredit.version import VERSION as installed
        except ImportError:
            return socket.gethostname(), "does not have tfredit"
        if installed != version:
            return socket.gethostname(), f"has tfredit {installed}, not {version}"
        from tfredit.engine.executors.cluster import complaint_of_worker

        return socket.gethostname(), complaint_of_worker(shared, folder, paths)

    return check


def complaint_of_worker(shared: bytes, folder: str | None, paths: bytes) -> str | None:
    try:
        _load(shared)
    except (ImportError, AttributeError) as error:
        return f"cannot load the edit's function: {error}"
    shards, folders = pickle.loads(paths)
    try:
        if folder:
            os.chdir(folder)
        for shard in shards:
            if not is_unchanged(shard):
                return f"{'sees another file at' if find_file(shard.path) else 'cannot see'} {shard.path}"
        return next((f"cannot see {path}" for path in folders if not is_remote(path) and not is_folder(path)), None)
    except OSError:
        return f"cannot see {folder}"
    except Error as error:
        return f"cannot see {error.path}: {error.message}"


@lru_cache(maxsize=1)
def _load(shared: bytes) -> object:
    """Once for each worker: a plan with a large table takes longer to load than a shard takes to edit."""
    return pickle.loads(shared)[1]


def _run_task(shared: bytes, folder: str | None, work: Callable[..., Any], task: object) -> tuple[Any, int]:
    if folder:
        os.chdir(folder)
    sizes: list[int] = []
    try:
        return work(_load(shared), task, Cores(), sizes.append), sum(sizes)
    except Error as error:  # Returned, because Ray would wrap it in a class and a traceback of its own.
        return error, 0
