"""TF-Ranking's lists (ExampleListWithContext): features `context/NAME`, and `examples/NAME` with a step for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfredit import kernel
from tfredit.errors import Error
from tfredit.kernel import wire
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.adapters.adapter import Adapter, Changes, Wanted, payloads_of
from tfredit.records.draft import Draft
from tfredit.records.forms import NotAnExample, is_example, open_draft
from tfredit.records.frames.reader import Chunk
from tfredit.records.messages import Feature, Message, SequenceExample, elements_of, kind_of

_EXAMPLE, _CONTEXT = 1, 2  # the fields of a list
_PREFIXES = {CONTEXT: "context/", LISTS: "examples/"}
_COUNT = "examples"  # shows how many there are, if they have no feature that would


class RankingLists(Adapter):
    name = "ranking list"
    looks_like = "a list of Examples, as TF-Ranking writes"

    def recognises(self, payloads: Sequence[bytes]) -> bool:
        try:
            lists = list(map(_parts, payloads))
        except NotAnExample:
            return False
        inner = [part.body for parts in lists for part in parts[:2] + parts[-1:]]
        return any(inner) and all(map(is_example, inner)) and not all(map(is_example, payloads))

    def check_name(self, name: str, text: bytes | None = None) -> None:
        if not name.startswith((*_PREFIXES.values(), _COUNT)):
            raise Error(f"a ranking list has no feature {name!r}", hint=f"Write context/{name} or examples/{name}.")

    def check_paired(self, chunk: Chunk, names: frozenset[str], target: str | None) -> None:
        """`set` computes a feature that the examples have for each of them, and all else from all their values."""
        lists = sorted(name for name in names if name.startswith(_PREFIXES[LISTS]))
        is_per_example = bool(lists and target and target.startswith(_PREFIXES[LISTS]))
        if len(lists) < 2 and not is_per_example:
            return
        for record, draft in enumerate(map(Draft, payloads_of(self.view(chunk)))):
            if not all(name in draft for name in lists):
                continue
            if is_per_example and str(target) not in draft:
                cause = f"no example here has {target} yet, and each would get the values of all"
                raise chunk.locate(Error(cause, hint="Use `tfredit steps set`, which computes it for each."), record)
            counts = {tuple(len(elements_of(step)) for step in draft.steps(name)) for name in lists}
            if len(counts) > 1 and not is_per_example:
                cause = f"{' and '.join(lists)} cannot be paired: the examples here have different numbers of them"
                raise chunk.locate(Error(cause, hint="`tfredit steps` tests each example on its own."), record)

    def view(self, chunk: Chunk, wanted: Wanted = None, exact: bool = False) -> Chunk:
        views: list[bytes] = []
        try:
            views.extend(map(_view, payloads_of(chunk)))
        except Error as error:
            raise chunk.locate(error, len(views)) from None
        return Chunk.of(kernel.frame(views))

    def changed(self, payload: bytes, changes: Changes) -> bytes:
        parts = _parts(payload)
        examples = [part.body for part in parts if part.number == _EXAMPLE]
        context = b"".join(part.body for part in parts if part.number == _CONTEXT)
        in_context, steps = _by_place(changes, len(examples))
        counts = {len(each) for each in steps.values() if each is not None} or {len(examples)}
        if counts != {len(examples)}:
            if len(counts) > 1 or not {name for each in examples for name in Draft(each).features} <= steps.keys():
                raise Error(
                    "the features under examples/ would differ in length, and each needs a step for each example"
                )
            examples = [b""] * min(counts)
        for at, example in enumerate(examples):
            examples[at] = _with(example, {name: each and each[at] for name, each in steps.items()})
        context = _with(context, in_context)
        has_context = bool(context) or any(part.number == _CONTEXT for part in parts)
        fields = [wire.delimited(_EXAMPLE, each) for each in examples]
        return b"".join([*fields, wire.delimited(_CONTEXT, context) * has_context])


def _parts(payload: bytes) -> list[wire.Field]:
    try:
        parts = list(wire.fields(payload))
    except wire.Malformed:
        raise _not_a_list() from None
    if any(part.number not in (_EXAMPLE, _CONTEXT) or part.wire_type != wire.DELIMITED for part in parts):
        raise _not_a_list()
    return parts


def _not_a_list() -> NotAnExample:
    return NotAnExample("this record is not a ranking list, as the file's first ones are", hint="It may be damaged.")


def _view(payload: bytes) -> bytes:
    parts, view = _parts(payload), SequenceExample()
    inner = Chunk.of(kernel.frame([part.body for part in parts]))
    in_doubt = set(kernel.Layout(inner.data, inner.offsets).noncanonical)
    examples = []
    for at, part in enumerate(parts):
        draft = open_draft(part.body) if at in in_doubt else Draft(part.body)
        if draft.lists:
            raise _not_a_list()
        if part.number == _EXAMPLE:
            examples.append(draft.features)
            continue
        for name, feature in draft.features.items():
            view.context.feature[_PREFIXES[CONTEXT] + name].CopyFrom(feature)
    names, absent = {name for example in examples for name in example}, Feature()
    for name in names:
        steps = view.feature_lists.feature_list[_PREFIXES[LISTS] + name].feature
        steps.extend(example[name] if name in example else absent for example in examples)  # noqa: SIM401
    if examples and not names:
        view.feature_lists.feature_list[_COUNT].feature.extend([absent] * len(examples))
    return view.SerializeToString(deterministic=True)  # type: ignore[no-any-return]


def _by_place(changes: Changes, count: int) -> tuple[dict[str, Message | None], dict[str, list[Message] | None]]:
    """The changes to the context, and those to the examples. A new feature under examples/ goes into each."""
    context: dict[str, Message | None] = {}
    steps: dict[str, list[Message] | None] = {}
    for (section, name), entry in changes.items():
        if name.startswith(_PREFIXES[LISTS]):
            each = None if entry is None else entry.feature[:] if section == LISTS else [entry] * count
            steps[name.removeprefix(_PREFIXES[LISTS])] = each
        elif name.startswith(_PREFIXES[CONTEXT]) and section == CONTEXT:
            context[name.removeprefix(_PREFIXES[CONTEXT])] = entry
        elif entry is not None:
            hint = "Its features are context/NAME, and examples/NAME with a step for each example."
            raise Error(f"a ranking list has no place for {name!r}", hint=hint)
    return context, steps


def _with(example: bytes, features: Mapping[str, Message | None]) -> bytes:
    """A Feature without a type stands for none."""
    draft = open_draft(example) if features else Draft(b"")
    for name, feature in features.items():
        if feature is not None and kind_of(feature):
            draft.entry(CONTEXT, name).CopyFrom(feature)
        elif name in draft and (feature is None or kind_of(draft.features[name])):
            draft.remove(name)
    return draft.to_bytes() if features else example
