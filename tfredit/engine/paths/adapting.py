"""What a plan must mind where its records are no Examples. Nothing imports this for those that are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.engine.paths.pieces import Piece, Rewrite
from tfredit.errors import Error
from tfredit.kernel.types import Buffer
from tfredit.ops.filter import Delete, Filter
from tfredit.ops.interfaces import Renames, sought_by
from tfredit.ops.items.operation import ItemOperation
from tfredit.ops.map.operation import MapBytes, MapMessage
from tfredit.ops.retype.operation import Retype
from tfredit.ops.set.operation import Set
from tfredit.ops.where import sought_in
from tfredit.records.adapters.adapter import Adapter, Mender, payloads_of
from tfredit.records.adapters.inputs import messages
from tfredit.records.adapters.payloads import WithPayload
from tfredit.records.frames.reader import Chunk
from tfredit.storage.discovery.datasets import Inputs

if TYPE_CHECKING:
    from tfredit.engine.plan import Plan
    from tfredit.engine.tally import Tally


def check_against(adapter: Adapter, plan: Plan) -> None:
    """Refuse what no record of this kind allows, before any is looked at."""
    if adapter.has_fixed_features and (
        fixed := [each for each in plan.operations if isinstance(each, Renames | Retype)]
    ):
        raise Error(
            f"cannot {fixed[0].verb} a field of a {adapter.name}: its name and type are in the schema, not the records",
            hint="To rename one, edit the .proto file; the records hold only its number. `set` and `drop` can move "
            "values to another field, and `relabel` changes values, such as a tag.",
        )
    names = [name for each in plan.expressions for name in each.reads]
    names += [each.text for operation in plan.operations for each in operation.required() if len(each.parts) == 1]
    names += [
        each.name for operation in plan.operations if isinstance(operation, Set) for each in operation.assignments
    ]
    for name in sorted(set(names)):
        adapter.check_name(name)
    for name, text in [
        *sought_in(plan.where),
        *(each for operation in plan.operations for each in sought_by(operation)),
    ]:
        adapter.check_name(name, text)


def payload_inputs(plan: Plan, inputs: Inputs) -> Inputs:
    """For a plan that `maps_payloads`, with the type that it states. No feature is read again from new bytes."""
    first = next(at for at, each in enumerate(plan.operations) if isinstance(each, MapBytes))
    for at, operation in enumerate(plan.operations):
        edits_features = (operation.edits_features or operation.is_opaque) and not isinstance(operation, MapBytes)
        if edits_features or (at > first and operation.where):
            name = type(plan.operations[first]).__name__
            raise Error(f"step {at + 1} ({operation.verb}) cannot share an edit with {name}", hint="Make it two edits.")
    classes = [each.message_class for each in plan.operations if isinstance(each, MapMessage)]
    return messages(inputs, classes[0]) if classes else inputs


def batch_for(plan: Plan, chunk: Chunk, index: int) -> Batch:
    """Its view also has the features that must merely exist, such as those that `keep` names."""
    required = [pattern for operation in plan.operations for pattern in operation.required()]

    def is_wanted(name: str) -> bool:
        return bool(plan.role(name)) or any(pattern.match(name) is not None for pattern in required)

    if chunk.adapter:
        for names, target in dict.fromkeys(_pairings(plan)):
            chunk.adapter.check_paired(chunk, names, target)
    if plan.maps_payloads:
        chunk = chunk._replace(adapter=WithPayload(chunk.adapter, plan.reads_features))
    return Batch(chunk, index, plan.needs_examples, is_wanted if plan.features else None)


def _pairings(plan: Plan) -> Iterator[tuple[frozenset[str], str | None]]:
    """The features whose values meet position by position, and the one that the results go into."""
    operations = [each for each in plan.operations if not isinstance(each, ItemOperation)]  # Those see single items.
    expressions = [*(plan.where.conditions if plan.where else ()), *(e for op in operations for e in op.expressions())]
    targets = {id(each.formula): each.name for op in operations if isinstance(op, Set) for each in op.assignments}
    for expression in expressions:
        target = targets.get(id(expression))
        for names, is_reduced in expression.paired:
            yield names, None if is_reduced else target


class MendedPiece(NamedTuple):
    chunk: Chunk
    start: int
    stop: int
    spliced: Buffer
    payloads: dict[int, bytes | None]  # of the records that differ, in order

    @property
    def has_changes(self) -> bool:
        return bool(self.payloads)

    def frames(self) -> Buffer:
        return self.spliced

    def deleted(self) -> Sequence[int]:
        return [record for record, payload in self.payloads.items() if payload is None]

    def rewrites(self, frames: Buffer) -> Iterator[Rewrite]:
        chunk = self.chunk
        return (Rewrite(chunk.position + record, chunk.payload(record), new) for record, new in self.payloads.items())

    def written(self) -> bytes:
        gone = set(self.deleted())
        return bytes(record in self.payloads for record in range(self.start, self.stop) if record not in gone)


def mended(
    plan: Plan, chunk: Chunk, pieces: Iterator[Piece], menders: dict[str, Mender | None], tally: Tally
) -> Iterator[Piece]:
    """The pieces of a chunk, after what their edit takes from later records has been put back."""
    assert chunk.adapter
    tally.totals["protected"] += len(chunk.adapter.protected(chunk))
    if chunk.path not in menders:
        menders[chunk.path] = chunk.adapter.mender(_deleted_by(plan))
    if (mender := menders[chunk.path]) is None and not plan.edits_features:
        yield from pieces
        return
    start, payloads = 0, payloads_of(chunk)
    for piece in pieces:
        frames, gone, records = piece.frames(), set(piece.deleted()), range(start, piece.stop)
        kept = iter(payloads_of(Chunk.of(frames)))
        edited = [None if record in gone else next(kept) for record in records]
        try:
            final = list(map(mender, payloads[start : piece.stop], edited)) if mender else edited
        except Error as error:
            raise error.at(chunk.path) from None
        if final != edited:
            frames = kernel.frame([each for each in final if each is not None])
        differing = {record: new for record, new in zip(records, final, strict=True) if new != payloads[record]}
        # A change to the view need not be one to the record, as when a field that is zero anyway is dropped.
        tally.totals["changed"] += len(differing) - len(gone) - (sum(piece.written()) if piece.has_changes else 0)
        yield MendedPiece(chunk, start, piece.stop, frames, differing)
        start = piece.stop


def _deleted_by(plan: Plan) -> set[str]:
    """The features of which a single value may cost a record its place."""
    removals = (each for each in plan.operations if isinstance(each, Delete | Filter))
    return {
        name
        for removal in removals
        for each in removal.expressions()
        for name in each.decided_by_one(isinstance(removal, Delete))
    }
