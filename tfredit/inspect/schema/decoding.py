"""The TensorFlow source that turns a parsed feature into the array that it holds."""

from __future__ import annotations

import math
from typing import NamedTuple

from tfredit.inspect.contents import ARRAYS, Content
from tfredit.inspect.schema.result import FeatureSchema
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.descriptions import Shape

MIXED_TENSOR_PARSER = '''def parse_mixed_tensor(value, dtypes, common):
    """The second byte of a serialised tensor is the number of its dtype."""
    number = tf.cast(tf.io.decode_raw(tf.strings.substr(value, 1, 1), tf.uint8)[0], tf.int32)
    is_its_own = tf.equal(number, [dtype.as_datatype_enum for dtype in dtypes])
    branches = [lambda dtype=dtype: tf.cast(tf.io.parse_tensor(value, dtype), common) for dtype in dtypes]
    return tf.switch_case(tf.argmax(is_its_own, output_type=tf.int32), branches)'''


class Decoding(NamedTuple):
    source: str | None = None
    obstacle: str | None = None  # why an array stays as it is stored


def decoding(feature: FeatureSchema, parsed: str, shape: list[int] | None) -> Decoding:
    """`parsed` is the source of what the parser gives: a sparse tensor, or one of `shape` for the record or step."""
    has_arrays = any(each.kind in ARRAYS for each in feature.contents)
    description = feature.description
    is_in_sequence = description is not None and description.form != "unknown" and bool(description.sequences)
    is_listed = is_in_sequence or (description is not None and description.form in ("array", "box"))
    if feature.misfit:
        return Decoding(obstacle=f"it is {feature.misfit}")
    if not feature.present or not (has_arrays or is_listed):
        return Decoding()
    if feature.is_list and (shape is None or (has_arrays and shape)):
        return Decoding(obstacle="its steps do not each have one array")
    values = f"{parsed}.values" if shape is None else parsed
    if not has_arrays:
        return _from_list(feature, values, shape)
    is_one_value = shape == [] and not feature.is_list
    values += "[None]" if is_one_value and is_in_sequence else ""
    return _from_packed(feature.contents, values, is_single=is_one_value and not is_in_sequence)


def _from_list(feature: FeatureSchema, values: str, parsed_shape: list[int] | None) -> Decoding:
    description = feature.description
    assert description
    if description.form not in ("array", "box"):
        description = description._replace(dtype=None, shape=())
    is_missing = feature.no_key + feature.no_type + feature.empty_list > 0
    shape = (None,) if description.shape is None else description.shape
    if feature.is_list:
        shape = _with_length(shape, feature.max_length or 0)
    if feature.is_list or description.sequences or (is_missing and None not in shape):
        shape = (None, *shape)
    if shape.count(None) > 1:
        return Decoding(obstacle="several of its sizes vary")
    is_as_stored = description.dtype in (None, "int64", "float32", "string")
    if is_as_stored and list(shape[feature.is_list :]) == parsed_shape:
        return Decoding()
    shaped = values if parsed_shape is None and shape == (None,) else f"tf.reshape({values}, {_for_reshape(shape)})"
    return Decoding(shaped if is_as_stored else f"tf.cast({shaped}, tf.{description.dtype})")


def _from_packed(contents: list[Content], values: str, is_single: bool) -> Decoding:
    storage, dtypes = contents[0].kind, sorted({str(each.dtype) for each in contents})
    if any(each.kind != storage for each in contents):
        return Decoding(obstacle="not every value is an array")
    if not (common := _common_dtype(dtypes)):
        return Decoding(obstacle=f"no one dtype holds {' and '.join(dtypes)}")
    shapes = [shape or () for each in contents for shape in (each.smallest, each.largest)]
    shape: Shape | None = None
    if len(set(map(len, shapes))) == 1:
        shape = tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True))
    value = values if is_single else "value"
    if storage != "tensor":
        data = f'tf.io.decode_compressed({value}, "ZLIB")' if storage == "zlib" else value
        one = f"tf.reshape(tf.io.decode_raw({data}, tf.{common}), {_for_reshape(shape or ())})"
    else:
        listed = ", ".join(f"tf.{dtype}" for dtype in dtypes)
        one = f"tf.io.parse_tensor({value}, {listed})"
        one = one if len(dtypes) == 1 else f"parse_mixed_tensor({value}, [{listed}], tf.{common})"
        one = one if shape is None else f"tf.ensure_shape({one}, {list(shape)})"
    if is_single:
        return Decoding(one)
    if shape is None:
        return Decoding(obstacle="its arrays differ in rank")
    signature = f"tf.TensorSpec({list(shape)}, tf.{common})"
    if None in shape:
        rank = len(shape) - 1
        one = f"tf.RaggedTensor.from_tensor({one}, ragged_rank={rank})" if rank else one
        signature = f"tf.RaggedTensorSpec({[None] * len(shape)}, tf.{common}, ragged_rank={rank})"
    arguments = f"lambda value: {one}", values, f"fn_output_signature={signature}"
    return Decoding("".join(["tf.map_fn(\n", *(f"        {argument},\n" for argument in arguments), "    )"]))


def _common_dtype(dtypes: list[str]) -> str | None:
    """The narrowest that holds every value of each exactly."""
    if any(dtype not in DTYPES for dtype in dtypes) or ("string" in dtypes and len(dtypes) > 1):
        return None
    if len(dtypes) == 1:
        return dtypes[0]
    import numpy as np

    common = np.result_type(*("float32" if dtype == "bfloat16" else dtype for dtype in dtypes))
    return None if common.kind in "fc" and {"int64", "uint64"} & set(dtypes) else common.name


def _with_length(shape: Shape, length: int) -> Shape:
    """With the size that varies worked out, for lists that all have this length."""
    known = math.prod(filter(None, shape))
    return shape if shape.count(None) != 1 else tuple(length // known if size is None else size for size in shape)


def _for_reshape(shape: Shape) -> list[int]:
    return [-1 if size is None else size for size in shape]
