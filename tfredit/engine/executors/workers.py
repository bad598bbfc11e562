"""Worker processes that share one object, and never outlive their parent.

Each has a socket of its own, and a thread here that starts it and talks to it. Workers share no queue and no lock, so
one can die at any moment without blocking anything, and no signal handler runs in the middle of an exchange.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec
from typing import Any, Self, TypeVar

import cloudpickle

from tfredit.engine.executors.worker_process import Channel, Reply, Setup
from tfredit.errors import Error, os_errors
from tfredit.import_path import HOME, is_current_folder, safe_path
from tfredit.threads import Cancelled, Future, ThreadPool, in_thread

R = TypeVar("R")

_PROGRAM = """import sys
descriptor, parent, *sys.path[:] = sys.argv[1:]
from tfredit.engine.executors.worker_process import serve
serve(int(descriptor), int(parent))"""
_SECONDS_TO_EXIT = 5


class WorkerTraceback(Exception):
    """Where in a worker an exception came from."""


class Workers:
    """`runs_python` says that `shared` holds a user's function, which may import more modules when it is called."""

    def __init__(self, processes: int, shared: object, runs_python: bool = False) -> None:
        safe = safe_path()
        self._path = [os.path.abspath(entry) for entry in safe]
        if HOME not in self._path:
            self._path.insert(0, HOME)
        last_folders = [os.getcwd()] if runs_python and safe != sys.path else []
        self._setup = pickle.dumps(Setup(pickled(shared), sys.argv, _module_folders(self._path), last_folders))
        self._threads = ThreadPool(processes)
        self._of_thread = threading.local()
        self._workers: list[_Worker] = []
        self._sizes: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._causes: list[Exception] = []  # of the stop, of which the first is the real one

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        # `Popen` has a lock, which a signal in this thread could leave held.
        in_thread(lambda: self._end(patience=0 if failure else _SECONDS_TO_EXIT)).result()

    def submit(self, function: Callable[..., R], *arguments: object) -> Future[R]:
        """Call `function(shared, *arguments)` in a worker."""
        return self._threads.submit(self._call, function, arguments)

    def bytes_read(self) -> int:
        """What the workers have passed to `count_bytes_read` since the last call."""
        return sum(self._sizes.get() for _ in range(self._sizes.qsize()))

    def _call(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        try:
            channel = self._channel()
            channel.send(cloudpickle.dumps((function, arguments)))
            while not isinstance(reply := pickle.loads(channel.receive()), Reply):
                self._sizes.put(reply)
        except Exception as error:
            hint = "It may have run out of memory. Run again with fewer --jobs."
            death = Error("a worker process died, so nothing was committed", hint=hint)
            self._stop(death if isinstance(error, EOFError | OSError) else error)
            raise self._causes[0] from None
        if reply.failure is not None:
            raise reply.failure from WorkerTraceback(f"\n{reply.traceback}")
        return reply.value

    def _channel(self) -> Channel:
        """To this thread's worker, which is started at the first call."""
        if not self._causes and not hasattr(self._of_thread, "channel"):
            self._workers.append(worker := _Worker(self._path))
            self._of_thread.channel = worker.channel
            worker.channel.send(self._setup)
        if self._causes:
            raise Cancelled
        channel: Channel = self._of_thread.channel
        return channel

    def _stop(self, cause: Exception) -> None:
        """Make every call fail now, since the caller may be waiting for any of them."""
        self._causes.append(cause)
        for worker in self._workers:
            worker.process.kill()
            worker.hang_up()

    def _end(self, patience: float) -> None:
        """A worker that exits by itself flushes what a user's function has printed or written."""
        for worker in self._workers:
            worker.hang_up()
        with suppress(subprocess.TimeoutExpired):
            for worker in self._workers:
                worker.process.wait(patience)
        self._stop(Cancelled())
        self._threads.close()
        while self._workers:
            self._workers.pop().close()


class _Worker:
    def __init__(self, path: list[str]) -> None:
        # The worker inherits this thread's mask, so Ctrl-C cannot reach it while Python starts.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        with os_errors("start a worker process", sys.executable):
            ours, theirs = socket.socketpair()
            self.channel = Channel(ours)
            with theirs:
                command = [sys.executable, "-P", "-c", _PROGRAM, str(theirs.fileno()), str(os.getpid()), *path]
                self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=_environment())

    def hang_up(self) -> None:
        with suppress(OSError):
            self.channel.end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.channel.end.close()


def pickled(shared: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(shared))
    except (pickle.PicklingError, TypeError) as error:
        hint = "Make that object inside the function, or use jobs=1 and no cluster."
        raise Error(f"the function cannot be sent to other processes: {error}", hint=hint) from error


def _environment() -> dict[str, str]:
    """Python searches PYTHONPATH while it starts, and an empty entry there means the current folder."""
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return {**os.environ, "PYTHONPATH": os.pathsep.join(entry for entry in entries if not is_current_folder(entry))}


def _module_folders(path: list[str]) -> dict[str, str]:
    """The folders outside `path` from which this process has imported modules, such as those beside its script."""
    folders = {}
    for name, module in sys.modules.copy().items():
        spec = None if "." in name or name in sys.stdlib_module_names else getattr(module, "__spec__", None)
        if not isinstance(spec, ModuleSpec) or spec.name != name:
            continue
        for place in spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else []):
            if (folder := os.path.dirname(place)) not in path:
                folders[name] = folder
    return folders
