"""Reading a feature for what it holds: an array as its numbers, a class by its names, a sequence step by step."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import methodcaller
from typing import TypeAlias, TypeVar

from tfredit.errors import Error
from tfredit.expr.constants import is_number, own_value
from tfredit.expr.operands import HALVES, MISSING, Operand, Source, Typed, type_of_dtype, widest
from tfredit.expr.tree import Among, Call, Constant, Feature, Node, is_call, is_reduction
from tfredit.records.arrays.tensors import has_tensor
from tfredit.records.descriptions import PLAIN, Description, flat_position
from tfredit.records.values import Kind

T = TypeVar("T")

# How many values something has for each step of these sequences. None if that varies, or cannot be told.
Width: TypeAlias = tuple[tuple[str, ...], int | None]

_SEE_BYTES = ("size", "sha256", "sha1", "md5", "hash", "decodes", "width", "height", "channels", "format")


def describe_tree(tree: Node, descriptions: Mapping[str, Description | None], kinds: Mapping[str, Kind]) -> None:
    for node in tree.walk():
        if isinstance(node, Feature):
            node.description, node.common_kind = descriptions.get(node.name), kinds.get(node.name)
            is_copied = node is tree and node.item is None
            node.may_be_tensor = (
                node.name in descriptions and not is_copied and (node.description or PLAIN).may_hold_tensors
            )
    for node in tree.walk():
        feature = node.children[0] if node.children else None
        if not isinstance(feature, Feature):
            continue
        description = feature.description
        if isinstance(node, Among) and description and description.value_names:
            node.constants = [_numbered(constant, feature.name, description) for constant in node.constants]
        elif isinstance(node, Call) and (node.function in _SEE_BYTES or (node.function, feature.item) == ("has", None)):
            feature.description, feature.may_be_tensor = description and description.as_stored(), False


def compile_feature(node: Feature) -> Operand:
    stored = _as_described(node)
    if not node.may_be_tensor:
        return stored
    name, item = node.name, node.item
    tensor = Feature(name, item)
    tensor.description = (node.description or PLAIN).as_tensors()
    as_tensor = _as_described(tensor)

    def read(source: Source) -> Typed:
        kind, values = whole = source.read(name)
        if kind == "bytes" and has_tensor(values):
            return as_tensor(source)
        return whole if item is None else stored(source)

    return read


def _as_described(node: Feature) -> Operand:
    name, item, description = node.name, node.item, node.description
    read: Operand = methodcaller("read", name)
    if description and node.is_decoded:
        read = _decoded(name, description)
    if item is None:
        return read
    is_of_each_step = bool(description and description.sequences and description.step_size != 1)
    if description and description.is_packed and (is_of_each_step or isinstance(item, tuple)):
        return _decoded(name, description, item)
    shape = description.shape if description and description.form == "array" else None
    stride = description.step_size if description and is_of_each_step else None
    if is_of_each_step and not stride:
        raise Error(f"cannot index {name!r}, whose steps have no fixed number of values")

    def picked(source: Source) -> Typed:
        type_, values = read(source)
        count = stride or len(values)
        position = flat_position(item, shape, count) if values else None
        return MISSING if position is None else (type_, values[position::count])

    return of_all_steps(picked) if description and description.sequences and not is_of_each_step else picked


def widths(node: Node) -> set[Width]:
    """Of the parts of `node` that have values of their own in each step, or several for the whole record."""
    if isinstance(node, Feature):
        sequences, size = (node.description.sequences, node.description.step_size) if node.description else ((), None)
        if node.item is not None:
            return {(sequences, 1)} if sequences and size != 1 else set()
        return {(sequences, size)} if sequences or size != 1 else set()
    if isinstance(node, Call) and node.function in ("step", "steps"):
        return {(("",), None)}
    inner = {width for child in node.children for width in widths(child)}
    if is_call(node, "slice", "pick"):
        return {(sequences, 1 if size == 1 else _sliced_size(node, size) or None) for sequences, size in inner}
    if is_call(node, "pad", "chain"):
        return {(sequences, None) for sequences, _ in inner} or {((), None)}
    if not is_reduction(node):
        return inner
    return {(sequences, None) for sequences, size in inner if sequences and size != 1}


def step_size(node: Node) -> int | None:
    """How many values `node` gives for one step, if that is known in advance."""
    if isinstance(node, Feature) and node.item is None:
        return node.description.step_size if node.description else None
    sizes = [] if is_reduction(node) else list(map(step_size, node.children))
    if is_call(node, "slice", "pick"):
        return _sliced_size(node, sizes[0])
    if is_call(node, "pad", "chain"):
        return (
            _integer(node.children[1]) if is_call(node, "pad") else None if None in sizes else sum(filter(None, sizes))
        )
    return None if None in sizes else max(filter(None, sizes), default=1)


def spans_steps(node: Node) -> bool:
    """Whether `node` is a reduction or a cut that takes in all steps, since one step has only one value to give it."""
    return (is_reduction(node) or is_call(node, "slice", "pick")) and stride(node) == 1


def stride(node: Node) -> int | None:
    """How many values the first argument of `node` has in each step, if it has steps and that is known."""
    sizes = {size for sequences, size in widths(node.children[0]) if sequences}
    return None if None in sizes else max(filter(None, sizes), default=None)


def of_all_steps(operand: Callable[[Source], T]) -> Callable[[Source], T]:
    """A view of one step has the method `of_all_steps`, which asks the whole record, and only once."""
    return lambda source: source.of_all_steps(operand) if hasattr(source, "of_all_steps") else operand(source)


def _sliced_size(node: Node, size: int | None) -> int | None:
    """What a slice or a pick leaves of so many values, if that is known in advance."""
    bounds = [_integer(child) for child in node.children[1:]]
    return None if size is None or None in bounds else len(range(size)[slice(*bounds)])


def _integer(node: Node) -> int | None:
    type_, value = own_value(node) if isinstance(node, Constant) else (None, None)
    return int(value or 0) if type_ == "int64" else None


def _numbered(constant: Constant, name: str, description: Description) -> Constant:
    if is_number(constant.text) and not constant.quoted:
        return constant
    return Constant(str(description.number_of(constant.text, name)))


def _decoded(name: str, description: Description, item: int | Sequence[int] | None = None) -> Operand:
    def read(source: Source) -> Typed:
        kind, stored = source.read(name)
        if kind == "int64":
            return kind, [value % 2**64 for value in stored] if description.dtype == "uint64" else stored
        if not description.is_packed or kind != "bytes":
            return next((half for half in HALVES if (half, kind) == (description.dtype, "float")), kind), stored
        from tfredit.records.arrays.elements import read_elements

        try:
            dtypes, values = read_elements(stored, description, item)
        except Error as error:
            error.prefixed(f"cannot read {name}")
            raise
        types = set(map(type_of_dtype, dtypes))
        return (types.pop() if len(types) == 1 else widest(*types), values) if values else MISSING

    return read
