"""What TFDS's metadata must be told about a bound plan, since the records that it writes do not show it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tfredit.engine.binding.plans import descriptions_around
from tfredit.engine.outputs.label_maps import watched_classes
from tfredit.engine.plan import Plan
from tfredit.ops.interfaces import Redescribes, name_after
from tfredit.ops.items.removal import ItemRemoval
from tfredit.ops.set.sequences import with_new_members
from tfredit.records.descriptions import Description, Descriptions
from tfredit.sidecars.watch import Foreseen, Intent, Watch


def intent_of(plan: Plan, class_names: str | None) -> Intent:
    after = descriptions_around(plan)[1]
    after = with_new_members(after, list(after))
    return Intent(class_names, watched_classes(plan), _packed(plan), after, partial(_foresee, plan))


def descriptions_to_show(plan: Plan, watch: Watch) -> tuple[Descriptions, Descriptions]:
    """Before and after. The names of classes that follow their ids are not known until the end."""
    before, after = descriptions_around(plan)
    following = set(watch.renumbered if watch.names_follow else ())
    unknown = after.keys() if watch.descriptions is None else after.keys() & following
    return before, {**after, **{name: after[name]._replace(class_names=()) for name in unknown}}


def without_cut_frames(watch: Watch, plan: Plan) -> Watch:
    """The frames that stay when steps are removed are not new, so only their number is judged."""
    if not watch.descriptions:
        return watch
    cut = {
        name: each._replace(form="bytes", dtype="string", shape=())
        for name, each in watch.descriptions.items()
        if each.form in ("image", "mask") and each.sequences and _only_cuts(plan, name)
    }
    return watch._replace(descriptions={**watch.descriptions, **cut})


def _only_cuts(plan: Plan, name: str) -> bool:
    """Whether all that it can do to this feature is to remove steps or objects."""
    others = [each for each in plan.operations if not isinstance(each, ItemRemoval)]
    return not plan.runs_python and not any(each.is_opaque or each.role(name) for each in others)


def _packed(plan: Plan) -> Descriptions:
    """The features that bound operations make raw arrays of, reshape or widen: a record states none of it."""
    packed: dict[str, Description] = {}
    for operation in plan.operations:
        packed = {name_after(operation, name): each for name, each in packed.items()}
        after = operation.descriptions_after() if isinstance(operation, Redescribes) else {}
        for name, new in after.items():
            if (old := operation.descriptions.get(name)) == new:
                continue
            is_reshaped = old and old.source == "tfds" and new == old._replace(shape=new.shape, dtype=new.dtype)
            if new.storage in ("raw", "zlib") or is_reshaped:
                packed[name] = new
            else:
                packed.pop(name, None)
    return packed


def _foresee(plan: Plan, key: str, count: int, files: Sequence[str]) -> Foreseen:
    from tfredit.engine.outputs.renumbering import foresee

    return foresee(plan, key, count, files)
