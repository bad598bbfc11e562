"""One feature of TFDS's features.json.

TFDS has written three forms and reads any mix of them: a Feature message; `type` with a message as `content`; and
`type` with a constructor's arguments as `content`.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from tfredit.records.arrays.dtypes import LIST_DTYPES
from tfredit.records.descriptions import Description, Shape

Json: TypeAlias = dict[str, Any]

PACKAGE = "tensorflow_datasets.core.features"
_NOT_CONTENT = ("pythonClassName", "description", "valueRange")
_DEFAULT_DTYPES = {"BBoxFeature": "float32", "Video": "uint8", "LabeledImage": "uint8"}
_STORAGES: dict[str, Literal["list", "raw", "zlib"]] = {"none": "list", "bytes": "raw", "zlib": "zlib"}
ENCODINGS: dict[str, str] = {storage: encoding for encoding, storage in _STORAGES.items()}


class Node:
    """A view of `json`, through which it is read and changed."""

    def __init__(self, value: Json) -> None:
        self.json = value
        self._is_message = _is_message(value)
        if "type" in value and isinstance(value["content"], str):
            value["content"] = json.loads(value["content"])

    @property
    def name(self) -> str:
        """That of its class: short for one of TFDS's own, and with its module for any other."""
        path = str(self.json.get("type") or self.json["pythonClassName"])
        return path.rpartition(".")[2] if path.startswith(PACKAGE + ".") else path

    @property
    def content(self) -> Json:
        fields = ["content"] if "type" in self.json else [key for key in self.json if key not in _NOT_CONTENT]
        content: Json = self.json[fields[0]]
        return content

    @property
    def children(self) -> dict[str, Json] | None:
        """The members of a dict."""
        if self.name != "FeaturesDict":
            return None
        return self.content.setdefault("features", {}) if self._is_message else self.content

    @property
    def element(self) -> Node | None:
        """What a sequence repeats."""
        return Node(self.content["feature"]) if self.name in ("Sequence", "Dataset") else None

    @property
    def length(self) -> int | None:
        """That of a sequence."""
        return _dimension(self.content.get("length", 0 if self._is_message else None))

    @length.setter
    def length(self, length: int | None) -> None:
        self.content["length"] = str(-1 if length is None else length) if self._is_message else length

    @property
    def shape(self) -> Shape:
        shape = self.content.get("shape") or ()
        return tuple(map(_dimension, shape.get("dimensions", ()) if isinstance(shape, dict) else shape))

    @shape.setter
    def shape(self, shape: Shape) -> None:
        self.content["shape"] = _shape_message(shape) if self._is_message else list(shape)

    @property
    def dtype(self) -> str:
        dtype = str(self.content.get("dtype", _DEFAULT_DTYPES.get(self.name, "int64")))
        return "string" if dtype in ("object", "str") else dtype

    @dtype.setter
    def dtype(self, dtype: str) -> None:
        self.content["dtype"] = dtype

    @property
    def encoding(self) -> str:
        return str(self.content.get("encoding") or "none").lower()

    @property
    def classes(self) -> int | None:
        return int(self._field("numClasses", "num_classes") or 0) or None

    @classes.setter
    def classes(self, count: int) -> None:
        self.content.pop("num_classes", None)
        self.content.update({"numClasses": str(count)} if self._is_message else {"num_classes": count})

    @property
    def has_classes(self) -> bool:
        return self.name in ("ClassLabel", "LabeledImage")

    @property
    def has_colormap(self) -> bool:
        return bool(self._field("useColormap", "use_colormap"))

    @property
    def image_format(self) -> str | None:
        return self._field("encodingFormat", "encoding_format") or None

    @image_format.setter
    def image_format(self, format: str | None) -> None:
        self.content["encodingFormat" if self._is_message else "encoding_format"] = format
        if format is None and self._is_message:
            del self.content["encodingFormat"]

    def _field(self, *spellings: str) -> Any:
        return next((self.content[name] for name in spellings if name in self.content), None)

    @property
    def description(self) -> Description:
        """That of one value of a feature that is no dict and no sequence."""
        known = Description("array", "tfds", self.dtype, self.shape, tfds_class=self.name)
        if self.name == "ClassLabel":
            return known._replace(form="class")
        if self.name == "BBoxFeature":
            stated = self._field("bboxFormat", "bbox_format") or None
            return known._replace(form="box", shape=(4,), box_format=stated and str(stated).lower())
        if self.name == "Text" and not self.content:
            return known._replace(form="text", dtype="string")
        if self.is_image:
            return known._replace(form="mask" if self.has_colormap or self.has_classes else "image")
        if self.name == "Audio" and self._field("lazyDecode", "lazy_decode"):
            return known._replace(form="audio", dtype="string", shape=())
        if self.is_tensor or self.name == "Audio":
            return known._replace(storage=_STORAGES[self.encoding])
        return Description("unknown", "tfds", tfds_class=self.name)

    @property
    def is_optional(self) -> bool:
        return bool(self.content.get("optional"))

    @property
    def is_image(self) -> bool:
        return self.name in ("Image", "LabeledImage")

    @property
    def is_tensor(self) -> bool:
        return self.name in ("Tensor", "Scalar")

    def become_tensor(self, kind: str, shape: Shape) -> None:
        """An array keeps its dtype if that is of this kind, and any feature keeps its description."""
        old, new = self.description, tensor(kind, shape)
        keeps_dtype = old.form == "array" and kind_of_dtype(self.dtype) == kind
        new["tensor"] |= {"dtype": self.dtype} if keeps_dtype else {}
        new["tensor"] |= {"optional": True} if self.is_optional and None not in shape else {}
        new |= {"description": self.json["description"]} if "description" in self.json else {}
        self.become(new)

    def become(self, other: Json) -> None:
        self.json.clear()
        self.json.update(other)
        self._is_message = _is_message(other)

    def become_packed(self, array: Description, shape: Shape) -> None:
        self.become_tensor("bytes", shape)
        self.content.pop("optional", None)  # TFDS has no default for bytes that it must unpack.
        self.content.update(dtype=array.dtype, encoding=ENCODINGS[array.storage])


def kind_of_dtype(dtype: str | None) -> str:
    """The type of list that TFDS keeps such values in."""
    return "bytes" if dtype == "string" else "float" if "float" in (dtype or "") else "int64"


def tensor(kind: str, shape: Shape) -> Json:
    content = {"shape": _shape_message(shape), "dtype": LIST_DTYPES[kind], "encoding": "none"}
    return {"pythonClassName": f"{PACKAGE}.tensor_feature.Tensor", "tensor": content}


def text() -> Json:
    return {"pythonClassName": f"{PACKAGE}.text_feature.Text", "text": {}}


def image(shape: Shape, dtype: str, format: str | None = None, has_colormap: bool = False) -> Json:
    content: Json = {"shape": _shape_message(shape), "dtype": dtype}
    content |= {"encodingFormat": format} if format else {}
    content |= {"useColormap": True} if has_colormap else {}
    return {"pythonClassName": f"{PACKAGE}.image_feature.Image", "image": content}


def dict_of(features: dict[str, Json]) -> Json:
    return {"pythonClassName": f"{PACKAGE}.features_dict.FeaturesDict", "featuresDict": {"features": features}}


def in_sequences(element: Json, lengths: Sequence[int | None]) -> Json:
    """`element` in sequences of these lengths, the outermost first."""
    for length in reversed(lengths):
        content = {"feature": element, "length": str(-1 if length is None else length)}
        element = {"pythonClassName": f"{PACKAGE}.sequence_feature.Sequence", "sequence": content}
    return element


def _is_message(value: Json) -> bool:
    return "type" not in value or "proto_cls" in value


def _dimension(value: Any) -> int | None:
    return None if value is None or int(value) < 0 else int(value)


def _shape_message(shape: Shape) -> Json:
    return {"dimensions": [str(-1 if size is None else size) for size in shape]} if shape else {}
