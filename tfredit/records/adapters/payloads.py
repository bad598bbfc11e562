"""A record's own bytes as one more feature, which is how a function gets to edit them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from tfredit import kernel
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT
from tfredit.records.adapters.adapter import Adapter, Changes, Mender, Wanted, examples, feature, payloads_of
from tfredit.records.forms import PAYLOAD, examine
from tfredit.records.frames.reader import Chunk
from tfredit.records.messages import Feature, values_of


class WithPayload(Adapter):
    """For records that `inner` adapts, if any. Their other features are there only if one `is_read`."""

    def __init__(self, inner: Adapter | None, is_read: bool) -> None:
        self.inner, self._is_read = inner, is_read

    def protected(self, chunk: Chunk) -> Sequence[int]:
        return self.inner.protected(chunk) if self.inner else ()

    def mender(self, deleted_by: Collection[str]) -> Mender | None:
        return self.inner.mender(deleted_by) if self.inner else None

    def shown(self, payload: bytes) -> bytes:
        return self.inner.shown(payload) if self.inner else payload

    def view(self, chunk: Chunk, wanted: Wanted = None, exact: bool = False) -> Chunk:
        payloads, rows = payloads_of(chunk), range(chunk.records)
        if not self._is_read:
            return examples([feature(PAYLOAD, "bytes", rows, None, payloads)], len(rows))
        views = payloads_of(self.inner.view(chunk)) if self.inner else payloads[:]
        for record in rows:
            added = CONTEXT, None, PAYLOAD, Feature(bytes_list={"value": [payloads[record]]}).SerializeToString()
            try:
                views[record] = wire.splice(views[record] if self.inner else examine(views[record]).canonical, [added])
            except Error as error:
                raise chunk.locate(error, record) from None
        return Chunk.of(kernel.frame(views))

    def changed(self, payload: bytes, changes: Changes) -> bytes:
        return bytes(values_of(changes[CONTEXT, PAYLOAD])[0])
