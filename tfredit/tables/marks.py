"""What an export says about its columns, under the key `tfredit` of its schema's metadata or a DataFrame's `attrs`:

    {"feature_lists": [HEADING], "arrays": {HEADING: "float32[?,6]:tensor"}, "array_lists": [HEADING]}

Exports are stored, so every later version must read this. The first had no arrays.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import NamedTuple

from tfredit.errors import Error
from tfredit.records.descriptions import Descriptions, parse_description, spell_array

# A column of paths has this after its feature's name, so that `update` cannot put a path in place of an image.
FILE_COLUMN = "@file"

KEY = "tfredit"


class ExportMarks(NamedTuple):
    feature_lists: Collection[str]
    arrays: Descriptions
    array_lists: Collection[str] = ()  # where a Feature is a list of packed arrays

    @classmethod
    def parse(cls, text: str | bytes | None, path: str | None) -> ExportMarks:
        try:
            marks = json.loads("{}" if text is None else text)
            arrays = {heading: parse_description(spec) for heading, spec in marks.get("arrays", {}).items()}
            if any(each.shape is None or each.dtype is None for each in arrays.values()):
                raise ValueError
            return cls(set(marks.get("feature_lists", ())), arrays, set(marks.get("array_lists", ())))
        except (ValueError, TypeError, AttributeError, RecursionError, Error):
            raise Error("tfredit's metadata cannot be read", hint="Export it again.", path=path) from None

    def metadata(self) -> dict[str, str]:
        arrays = {name: f"{spell_array(each.dtype, each.shape)}:{each.storage}" for name, each in self.arrays.items()}
        others = {"arrays": arrays, "array_lists": sorted(self.array_lists)}
        filled = {key: value for key, value in others.items() if value}
        return {KEY: json.dumps({"feature_lists": list(self.feature_lists), **filled})}
