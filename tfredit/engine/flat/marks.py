"""What an export says about its columns, in the metadata of its schema under the key `tfredit`:

    {"feature_lists": [HEADING], "arrays": {HEADING: "float32[?,6]:tensor"}}

Exports are stored, so every later version must read this. The first had no arrays.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from tfredit.errors import Error
from tfredit.records.descriptions import Descriptions, parse_description, spell_array

# A column of paths has this after its feature's name, so that `update` cannot put a path in place of an image.
FILE_COLUMN = "@file"

_KEY = b"tfredit"


class ExportMarks(NamedTuple):
    feature_lists: Collection[str]
    arrays: Descriptions

    @classmethod
    def of(cls, schema: Any, path: str | None) -> ExportMarks:
        try:
            marks = json.loads((schema.metadata or {}).get(_KEY, "{}"))
            arrays = {heading: parse_description(spec) for heading, spec in marks.get("arrays", {}).items()}
            if any(each.shape is None or each.dtype is None for each in arrays.values()):
                raise ValueError
            return cls(set(marks.get("feature_lists", ())), arrays)
        except (ValueError, TypeError, AttributeError, RecursionError, Error):
            raise Error("tfredit's metadata cannot be read", hint="Export it again.", path=path) from None

    def metadata(self) -> dict[bytes, str]:
        arrays = {name: f"{spell_array(each.dtype, each.shape)}:{each.storage}" for name, each in self.arrays.items()}
        return {_KEY: json.dumps({"feature_lists": list(self.feature_lists)} | ({"arrays": arrays} if arrays else {}))}
