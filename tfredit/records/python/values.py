"""Python's, NumPy's and TensorFlow's values as Feature and FeatureList messages."""

from __future__ import annotations

from itertools import chain
from typing import Any

from tfredit.records.descriptions import Description
from tfredit.records.messages import (
    Feature,
    FeatureList,
    Message,
    exact_values_of,
    has_nan,
    kind_of,
    restore_nans,
    steps_of,
    store,
    store_float_bits,
    values_of,
)
from tfredit.records.values import ConversionError, Kind, as_list, check_digits, common_kind, fit_all

SCALARS = (int, float, str, bytes)
KIND_OF_DTYPE: dict[str, Kind] = {"f": "float", "i": "int64", "u": "int64", "b": "int64", "S": "bytes", "U": "bytes"}


def message_name(value: object) -> str | None:
    """ "Example", "Feature" and so on for a protobuf message, else None."""
    return getattr(getattr(value, "DESCRIPTOR", None), "name", None)


def from_torch(value: Any) -> Any:
    """A PyTorch tensor as an array, whatever its device and gradient. Any other value stays."""
    if not hasattr(value, "requires_grad"):
        return value
    return (value.float() if "bfloat16" in str(value.dtype) else value).numpy(force=True)


def with_nulls(value: Any) -> Any:
    """A column of Arrow, Polars or pandas that can have nulls, as a list with None. NumPy would make them NaN."""
    if hasattr(value, "null_count") and (to_list := getattr(value, "to_pylist", getattr(value, "to_list", None))):
        return to_list()
    if hasattr(getattr(value, "dtype", None), "na_value"):
        return value.to_numpy(object, na_value=None).tolist()
    return value


def plain(value: Any) -> Any:
    """`value` with arrays and tensors as flat lists, NumPy's numbers as Python's, and None for what is masked."""
    if type(value) in SCALARS or isinstance(value, memoryview):
        return value
    if isinstance(value := with_nulls(from_torch(value)), list | tuple | range):
        return [plain(item) for item in value]
    if hasattr(value, "numpy") or hasattr(value, "to_numpy"):
        return plain(value.numpy() if hasattr(value, "numpy") else value.to_numpy())
    if hasattr(value, "dtype") and hasattr(value, "ravel"):
        if isinstance(value, str | bytes):
            return value[:]  # NumPy's own way cuts off zeros.
        return value.ravel().tolist() if value.ndim else value.tolist()
    return value


def is_bytes(value: object) -> bool:
    """Whether `value` is text or bytes, or lists of nothing else."""
    if isinstance(value, list | tuple):
        return all(map(is_bytes, value))
    return isinstance(value, str | bytes | bytearray | memoryview)


def as_held(description: Description, entry: Message | None) -> Description:
    """A tensor needs no description, but one that was given counts."""
    steps = () if entry is None else steps_of(entry)[:1]
    return description.holding([value for step in steps for value in step.bytes_list.value[:1]])


def to_entry(name: str, value: Any, kind: Kind | None, steps: bool = False) -> Message:
    """A Feature for `value`, or a FeatureList for a list of lists. With `steps`, each item of `value` is a step."""
    if not isinstance(name, str):
        raise ConversionError(f"a feature's name is text, not {name!r}")
    if (message := message_name(value)) in ("Feature", "FeatureList"):
        return (Feature if message == "Feature" else FeatureList).FromString(value.SerializeToString())
    dtype = getattr(value, "dtype", None)
    is_new, kind = kind is None, kind or KIND_OF_DTYPE.get(getattr(dtype, "kind", ""))
    has_bits = getattr(dtype, "str", None) == "<f4" and hasattr(value, "tobytes") and not hasattr(value, "mask")
    if kind == "float" and has_bits and not steps:
        feature = Feature()
        store_float_bits(feature, value.tobytes())
        return feature
    is_array = len(getattr(value, "shape", ())) > 0
    items = plain(list(with_nulls(value)) if steps and is_array else value)
    try:
        if steps and not isinstance(items, list):
            raise ConversionError("it is a feature list", hint="Give a list with one item for each step.")
        items = as_list(items)
        steps = steps or (bool(items) and all(isinstance(item, list) for item in items))
        rows = list(map(as_list, items)) if steps else [items]
        kind = kind or common_kind(chain(*rows))
        features = [_to_feature(row, kind) for row in rows]
        if is_new and kind == "float":
            check_digits(name, [*chain(*rows)])
        return FeatureList(feature=features) if steps else features[0]
    except ConversionError as error:
        raise error.prefixed(f"cannot set {name!r}") from None


def assign(target: Message, source: Message, exact: bool) -> None:
    """Copy an entry. Unless `exact`, what a list cannot show stays: a NaN's bits, an empty step's lack of type."""
    old_steps, new_steps = steps_of(target), steps_of(source)
    if exact or len(old_steps) != len(new_steps):
        target.CopyFrom(source)
        return
    for old, new in zip(old_steps, new_steps, strict=True):
        if kind_of(old) == kind_of(new) == "float" and any(value != value for value in values_of(old)):
            store(old, "float", values_of(new))
            restore_nans(old, enumerate(exact_values_of(new)), signalling_only=True)
        elif old is target or kind_of(old) or values_of(new):
            old.CopyFrom(new)


def _to_feature(items: list[Any], kind: Kind | None) -> Message:
    feature = Feature()
    if kind:
        store(feature, kind, fitted := fit_all(items, kind))
        if has_nan(fitted):
            restore_nans(feature, enumerate(items))
    return feature
