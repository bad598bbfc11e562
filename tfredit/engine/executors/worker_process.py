"""The program that a worker process runs, and the messages that it exchanges with its parent."""

from __future__ import annotations

import ctypes
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, NamedTuple

import cloudpickle

from tfredit.threads import start_thread

_PR_SET_PDEATHSIG = 1

_parent: Channel  # in a worker


class Channel:
    """One end of a worker's socket. No other process has that end, so a death shows as EOFError or OSError."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)  # whatever `socket.setdefaulttimeout` says
        self.end = end

    def send(self, message: bytes) -> None:
        self.end.sendall(len(message).to_bytes(8))
        self.end.sendall(message)

    def receive(self) -> bytearray:
        return self._read(int.from_bytes(self._read(8)))

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (count := self.end.recv_into(rest, 0, socket.MSG_WAITALL)):
                raise EOFError
            rest = rest[count:]
        return data


class Setup(NamedTuple):
    """The first message. The others are calls, each answered by any number of sizes read and then a `Reply`."""

    shared: bytes
    arguments: list[str]
    module_folders: dict[str, str]  # of the caller's own modules, where the worker's path would not lead to them
    last_folders: list[str]  # to search after all others


class Reply(NamedTuple):
    value: Any = None
    failure: BaseException | None = None
    traceback: str = ""


def count_bytes_read(size: int) -> None:
    _parent.send(pickle.dumps(size))


def serve(descriptor: int, parent: int) -> None:
    global _parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent ends the workers.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    if sys.platform == "linux":  # This also ends a worker that holds the GIL for ever, in a regular expression.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    start_thread(lambda: _exit_after(parent))
    _parent = Channel(socket.socket(fileno=descriptor))
    _parent.end.set_inheritable(False)
    os.register_at_fork(after_in_child=_parent.end.close)
    with suppress(EOFError, OSError):
        _answer_calls(pickle.loads(_parent.receive()))


def _answer_calls(setup: Setup) -> None:
    sys.argv = setup.arguments
    sys.path += setup.last_folders
    sys.meta_path.insert(0, _KnownModules(setup.module_folders))
    shared: list[object] = []
    while True:
        call = _parent.receive()
        try:
            shared = shared or [pickle.loads(setup.shared)]
            function, arguments = pickle.loads(call)
            reply = cloudpickle.dumps(Reply(function(*shared, *arguments)))
        except BaseException as failure:
            reply = _reply_for(failure)
        _parent.send(reply)


def _reply_for(failure: BaseException) -> bytes:
    import traceback

    text = "".join(traceback.format_exception(failure))
    try:
        reply: bytes = cloudpickle.dumps(Reply(None, failure, text))
        pickle.loads(reply)
    except Exception:
        return pickle.dumps(Reply(None, RuntimeError(f"a worker failed with {failure!r}"), text))
    return reply


class _KnownModules:
    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


def _exit_after(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
