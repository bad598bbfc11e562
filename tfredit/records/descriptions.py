"""What a feature's values stand for, which a record does not say."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, cast, get_args

from tfredit.errors import Error, did_you_mean
from tfredit.records.arrays.dtypes import DTYPES, LIST_DTYPES
from tfredit.records.arrays.tensors import has_tensor, tensor_header
from tfredit.records.content import as_text, is_zlib, wav_header
from tfredit.records.images import image_format
from tfredit.records.values import ConversionError, Kind

Shape: TypeAlias = tuple[int | None, ...]
Storage: TypeAlias = Literal["list", "raw", "zlib", "tensor"]

_ARRAY = re.compile(r"(\w+)(?:\[([^][]*)\])?(?::(\w+))?")
_MASK_NAME = re.compile(r"(?<![a-z])(masks?|seg|segmentation)(?![a-z])", re.IGNORECASE)
_CLASS_NAME = re.compile(r"label|class|target|category|^y$", re.IGNORECASE)
_PLAIN_FORMS = ("image", "mask", "text", "bytes")
_BOX_FORMAT = re.compile(r"(rel_)?(x|y|xy|yx|xyv|xyxy|yxyx|xywh)")
_EXAMPLES = "Write float32[4,6], float32[?,3]:raw, tensor, image, mask, text or bytes."


class Description(NamedTuple):
    """In a sequence, `dtype` and `shape` are those of one step. None stands for what varies or is not known.

    The form "bytes" asks for no guess, and "unknown" is a feature that may be read as it is stored, but not edited.
    """

    form: Literal["array", "image", "mask", "class", "text", "box", "audio", "bytes", "unknown"]
    source: Literal["user", "tfds", "content", "schema"]
    dtype: str | None = None
    shape: Shape | None = None
    storage: Storage = "list"
    class_names: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()  # the names of those that it lies in, the outermost first
    tfds_class: str | None = None
    box_format: str | None = None  # the order of the coordinates, such as "xywh"; after "rel_" they are fractions
    is_list_field: bool = False  # A message's list that has no values is empty, though no feature shows it.

    @property
    def is_packed(self) -> bool:
        """Whether each of its bytes values holds a whole array."""
        return self.storage != "list" and self.form != "unknown"

    @property
    def is_wide(self) -> bool:
        """Whether it is a field of doubles or uint64s, whose values are one tensor because no list holds them."""
        return self.source == "schema" and self.is_packed

    @property
    def may_hold_tensors(self) -> bool:
        """Bytes that are a tensor count as one, whatever the first records held, unless the user has said otherwise."""
        is_bytes = self.form in ("bytes", "text", "image", "mask", "audio") or self.dtype == "string"
        return is_bytes and self.source != "user" and not self.is_packed

    @property
    def narrow_dtype(self) -> str | None:
        """The dtype of an array, if its elements cannot be all that a list of their kind can."""
        is_narrow = self.dtype in DTYPES and self.dtype not in (*LIST_DTYPES.values(), "float64")
        return self.dtype if self.form == "array" and is_narrow else None

    @property
    def values_per_step(self) -> int | None:
        """How many values of the stored list make one step or, outside a sequence, the feature."""
        if self.form == "unknown":
            return None
        if self.is_packed or self.form in ("image", "mask", "audio", "bytes") or self.shape is None:
            return 1
        return size_of(self.shape)

    @property
    def step_size(self) -> int | None:
        """As `values_per_step`, for the values that an expression sees."""
        if self.is_packed:
            return None if self.shape is None else size_of(self.shape)
        return self.values_per_step

    @property
    def value_names(self) -> tuple[str, ...]:
        """The words for 0, 1 and so on."""
        return self.class_names if self.form == "class" else ("false", "true") if self.dtype == "bool" else ()

    def number_of(self, word: str, feature: str) -> int:
        """For one of its `value_names`."""
        if self.form != "class":
            if word.lower() not in self.value_names:
                raise ConversionError(f"{feature} is a bool, and cannot be {word!r:.60}", hint="Give true or false.")
            return self.value_names.index(word.lower())
        if word not in self.class_names:
            some = ", ".join(self.class_names[:10]) + (", ..." if len(self.class_names) > 10 else ".")
            hint = did_you_mean(word, self.class_names) or f"Its classes are {some}"
            raise ConversionError(f"{feature} has no class {word!r:.60}", hint=hint)
        return self.class_names.index(word)

    def as_stored(self) -> Description:
        """With packed arrays taken for plain bytes."""
        return Description("bytes", self.source, sequences=self.sequences) if self.is_packed else self

    def widened(self, kind: Kind) -> Description:
        """For a list of uint8s, say, that is to hold all that a list of its `kind` can."""
        is_list = self.form == "array" and not self.is_packed and self.dtype in DTYPES
        if is_list and self.dtype not in ("uint64", "float64", "string") and DTYPES[str(self.dtype)].kind == kind:
            return self._replace(dtype=LIST_DTYPES[kind])
        return self

    def as_tensors(self) -> Description:
        return ANY_TENSOR._replace(sequences=self.sequences)

    def holding(self, values: Sequence[Any]) -> Description:
        """For a Feature with these values, which may be tensors although nothing has described it so."""
        is_bytes = len(values) and isinstance(values[0], bytes)
        return self.as_tensors() if is_bytes and self.may_hold_tensors and has_tensor(values) else self

    def of_value(self, data: bytes) -> Description:
        """With the dtype and shape of this value, if it states its own."""
        header = tensor_header(data) if self.storage == "tensor" else None
        return self._replace(dtype=header.dtype, shape=header.shape) if header else self


Descriptions: TypeAlias = Mapping[str, Description]

# Of a feature about which nothing is known.
PLAIN = Description("bytes", "content")
# Of values that each state their own dtype and shape.
ANY_TENSOR = Description("array", "content", storage="tensor")


def is_mask(name: str, description: Description | None) -> bool:
    """Whether an image's pixels are class ids. Only the user overrules a name that says so: TFDS seldom marks one."""
    if description and (description.source == "user" or description.form == "mask"):
        return description.form == "mask"
    return bool(_MASK_NAME.search(name))


def is_class(name: str, descriptions: Descriptions) -> bool:
    """Names are a guess, for want of any feature that is described as a class."""
    if any(description.form == "class" for description in descriptions.values()):
        return name in descriptions and descriptions[name].form == "class"
    return bool(_CLASS_NAME.search(name))


def size_of(shape: Shape) -> int | None:
    return None if None in shape else math.prod(cast(tuple[int, ...], shape))


def sizes_for(shape: Shape, count: int) -> list[int] | None:
    """The shape of `count` elements, if they make one. At most one size may be unknown."""
    known = math.prod(size for size in shape if size is not None)
    sizes = [count // max(known, 1) if size is None else size for size in shape]
    return sizes if math.prod(sizes) == count and shape.count(None) < 2 else None


def flat_position(index: int | Sequence[int], shape: Shape | None, count: int) -> int | None:
    """Where among `count` elements `x[index]` is, row after row; None if it is past the end."""
    if isinstance(index, int):
        return index % count if -count <= index < count else None
    sizes = None if shape is None else sizes_for(shape, count)
    if sizes is None or len(sizes) != len(index):
        found = "no known shape" if sizes is None else f"the shape {sizes}"
        raise Error(
            f"the index {list(index)} does not fit a feature of {found}",
            hint="Give a number for each axis. A shape is stated as in --as NAME=float32[4,6].",
        )
    position = 0
    for at, size in zip(index, sizes, strict=True):
        if not -size <= at < size:
            return None
        position = position * size + at % size
    return position


def spell_array(dtype: str | None, shape: Shape | None) -> str:
    """As `--as` takes it: float32[?,3]."""
    sizes = ",".join("?" if size is None else str(size) for size in shape or ())
    return (dtype or "tensor") + ("" if shape is None else f"[{sizes}]")


def check_last_axes(subject: str, shape: tuple[int, ...], description: Description) -> None:
    """A list is stored flat, so nothing later would notice that axes were swapped."""
    sizes = zip(reversed(description.shape or ()), reversed(shape), strict=False)
    if description.form in ("array", "box") and any(own not in (None, size) for own, size in sizes):
        wanted = spell_array(description.dtype, description.shape)
        raise ConversionError(f"cannot set {subject}: an array of shape {list(shape)} does not fit {wanted}")


def parse_description(spec: object, values: Sequence[Any] = (), known: Description = PLAIN) -> Description:
    """What `--as NAME=SPEC` says. Unless it names the storage, that is the `known` one or that of some `values`."""
    text = str(spec).replace(" ", "")
    if text in _PLAIN_FORMS:
        return Description(cast(Any, text), "user")
    if _BOX_FORMAT.fullmatch(text.lower()):
        return Description("box", "user", box_format=text.lower())
    if text == "tensor":
        return Description("array", "user", storage="tensor")
    found = _ARRAY.fullmatch(text)
    if not found or found[1] not in DTYPES:
        words = [*DTYPES, *_PLAIN_FORMS, "tensor"]
        raise Error(f"{text!r:.60} describes no feature", hint=(found and did_you_mean(found[1], words)) or _EXAMPLES)
    dtype, sizes, storage = found.groups()
    if storage not in (None, *get_args(Storage)):
        raise Error(f"{storage!r:.60} is not a way to store an array", hint="Give list, raw, zlib or tensor.")
    storage = storage or (known.storage if known.is_packed else _storage_of(values))
    if dtype == "string" and storage in ("raw", "zlib"):
        storage = "list"
    return Description("array", "user", dtype, None if sizes is None else _parse_shape(sizes), cast(Storage, storage))


def describe_value(data: bytes) -> Description | None:
    """What one bytes value shows itself to be."""
    if image_format(data):
        return Description("image", "content")
    if tensor := tensor_header(data):
        return Description("array", "content", tensor.dtype, tensor.shape, "tensor")
    if wav := wav_header(data):
        return Description("audio", "content", wav.dtype)
    return None if as_text(data) is None else Description("text", "content")


def describe_values(values: Sequence[bytes]) -> Description | None:
    """What some values of a feature have in common. Empty ones say nothing."""
    found = {describe_value(value) for value in values if value}
    first, *others = found or [None]
    if first is None or any(other is None or other.form != first.form for other in others):
        return None
    dtypes, shapes = {each.dtype for each in found if each}, {each.shape for each in found if each}
    return first._replace(dtype=first.dtype if len(dtypes) == 1 else None, shape=_common_shape(shapes))


def _common_shape(shapes: set[Shape | None]) -> Shape | None:
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes) or len(set(map(len, known))) > 1:
        return None
    return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*known, strict=True))


def _parse_shape(text: str) -> Shape:
    sizes = text.split(",") if text else []
    if len(sizes) > 32 or not all(re.fullmatch(r"[0-9]{1,10}|\?|-1|None", size) for size in sizes):
        raise Error(f"[{text:.60}] is not a shape", hint="Write sizes with commas, and ? for one that varies: [?,3].")
    return tuple(int(size) if size.isdigit() else None for size in sizes)


def _storage_of(values: Sequence[Any]) -> Storage:
    if not values or not isinstance(values[0], bytes):
        return "list"
    packed = [value for value in values if value]
    return "tensor" if has_tensor(packed) else "zlib" if packed and is_zlib(packed[0]) else "raw"
