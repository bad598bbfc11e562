"""Writing a new TFRecord file from Python."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

from google.protobuf.message import EncodeError

from tfredit import kernel
from tfredit.errors import Error, located
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS, MAX_RECORD_SIZE
from tfredit.keywords import names_keywords
from tfredit.records.frames import reader
from tfredit.records.frames.sink import Format, Sink, too_large
from tfredit.records.messages import FeatureList, kind_of_entry
from tfredit.records.python.record import Record, serialised
from tfredit.records.python.values import to_entry
from tfredit.records.values import KINDS, ConversionError, Kind, check_digits, looks_exact, parse_kind
from tfredit.sidecars.beside import ShardSize
from tfredit.sidecars.replaced import Newcomers, retire_sidecars
from tfredit.storage.commit.transaction import Transaction
from tfredit.threads import usable_cores


@names_keywords
class Writer:
    """Writes records to `path`, which appears only if the `with` block succeeds.

    In a dict, a feature has the type that `types` gives it, or else the type of its first values.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        compression: str | None = None,
        level: int | None = None,
        types: Mapping[str, str] | None = None,
        force: bool = False,
    ) -> None:
        self._path, self._force = os.fspath(path), force
        self._format = Format.parse(compression, level).for_output(self._path).following("none")
        self._types: dict[str, Kind] = {name: parse_kind(kind) for name, kind in (types or {}).items()}
        self._exact: set[str] = set()  # the float features, of no chosen type, whose values may all be ids or times
        self._stack: ExitStack | None = None
        self._lock = threading.RLock()
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        self._payloads: list[bytes] = []
        self._waiting, self._written, self._failure = 0, 0, None
        with ExitStack() as stack:
            self._transaction = stack.enter_context(Transaction(force=self._force))
            self._newcomers = Newcomers([self._path])
            stack.push(self._unless_failed(self._commit))
            self._sink = stack.enter_context(Sink(self._transaction.create(self._path), self._format, usable_cores()))
            stack.push(self._unless_failed(self._flush))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        with self._lock:
            stack, self._stack = self._stack, None
            if stack:
                stack.__exit__(*failure)
            elif self._failure and failure[0] is None:
                raise self._failure

    def write(self, record: object) -> None:
        """Add a dict of features, a Record, TensorFlow's Example or SequenceExample, or the bytes of any record."""
        with self._lock:
            self._write(record)

    def _write(self, record: object) -> None:
        if self._stack is None:
            raise self._failure or Error("a Writer works only inside its `with` block", path=self._path)
        try:
            is_dict = isinstance(record, Mapping) and not isinstance(record, Record)
            payload = self._encode(record) if is_dict else serialised(record)
            if len(payload) > MAX_RECORD_SIZE:
                raise too_large()
        except EncodeError:
            raise too_large().at(self._path, self._written) from None
        except Error as error:
            raise error.at(self._path, self._written) from None
        self._payloads.append(payload)
        self._written += 1
        self._waiting += len(payload) + 64
        if self._waiting >= reader.CHUNK_SIZE:
            self._flush()

    def _encode(self, features: Any) -> bytes:
        sections: dict[int, list[bytes]] = {CONTEXT: []}
        types = {}
        for name, value in features.items():
            try:
                entry = to_entry(name, value, self._types.get(name))
            except ConversionError as error:
                error.hint = error.hint or f"Its first values set its type. Choose one with types={{{name!r}: ...}}."
                raise
            if (kind := kind_of_entry(entry)) in KINDS:
                types[name] = parse_kind(kind)
            if kind == "float" and isinstance(value, float) and (name in self._exact or name not in self._types):
                self._watch_digits(name, value)
            section = LISTS if isinstance(entry, FeatureList) else CONTEXT
            sections.setdefault(section, []).append(wire.entry(name, entry.SerializeToString()))
        self._types = types | self._types
        return b"".join(wire.delimited(section, b"".join(entries)) for section, entries in sections.items())

    def _watch_digits(self, name: str, value: float) -> None:
        """A first value of 0.0 does not show that times will follow. Lists would cost too much to watch."""
        with located(f"cannot set {name!r}"):
            check_digits(name, [float(value)])
        (self._exact.add if looks_exact(value) else self._exact.discard)(name)

    def _flush(self) -> None:
        try:
            if self._newcomers.listed and self._payloads:
                self._newcomers.add(kernel.frame(self._payloads))
            self._sink.write_payloads(self._payloads)
        except BaseException as error:
            # The file has a gap now, so it must not be committed even if the caller carries on.
            self._failure = error
            self.__exit__(type(error), error, None)
            raise
        self._payloads, self._waiting = [], 0

    def _commit(self) -> None:
        self._newcomers.check(self._transaction)
        self._transaction.add(self._sink.staged)
        plain = {self._path: ShardSize(self._written, self._sink.size)} if self._format.compression == "none" else {}
        stale = retire_sidecars([self._path], self._transaction, plain) if self._force or self._newcomers.listed else ()
        self._transaction.commit()
        for warning in stale:
            warnings.warn(warning, stacklevel=1)

    @staticmethod
    def _unless_failed(action: Any) -> Any:
        return lambda failure, *_: None if failure else action()
