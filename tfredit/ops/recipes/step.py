"""One step of a recipe, as an operation reads its arguments from it."""

from __future__ import annotations

import os
import re
from typing import Any

from tfredit.errors import Error, did_you_mean
from tfredit.expr import Condition
from tfredit.ops.options import Options
from tfredit.ops.syntax import split_edits
from tfredit.records.names import split_names
from tfredit.records.values import Word, as_list
from tfredit.storage.paths import starting_at
from tfredit.tables.options import TableOptions

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class RecipeStep:
    """`argument` is what follows the verb. The other keys are taken one by one, and any that remain are mistakes."""

    def __init__(self, verb: str, entries: dict[str, Any], folder: str, encoding: str | None = None) -> None:
        self.verb, self.folder = verb, folder
        self._encoding = encoding
        self.argument = entries[verb]
        self._entries: dict[str, Any] = {}
        self._asked: dict[str, None] = {}
        self._add({key: value for key, value in entries.items() if key != verb})

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def unfold(self) -> None:
        """Read the argument as more keys, for an operation whose argument is a mapping of options."""
        if not isinstance(self.argument, dict):
            raise Error(f"{self.verb} takes a mapping of options", hint=f"Write {self.verb}: {{key: value, ...}}.")
        self._add(self.argument)

    def finish(self) -> None:
        for key in self._entries:
            if key not in self._asked:
                hint = did_you_mean(key, self._asked) or f"It takes {', '.join(self._asked)}."
                raise Error(f"{self.verb} has no key {key!r}", hint=hint)

    def take(self, key: str) -> Any:
        self._asked[key] = None
        # An empty `where:` must not come to mean every record.
        if key in self._entries and self._entries[key] in (None, []):
            raise Error(f"{key} is empty", hint="Give it a value, or remove it.")
        return self._entries.get(key)

    def options(self) -> Options:
        """The keys that all operations share."""
        return {
            "where": self.condition(self.take("where")),
            "expect": self.integer("expect"),
            "allow_no_match": self.flag("allow_no_match"),
            "types": self.pairs("type"),
            "as_": self.pairs("as"),
        }

    def condition(self, *values: object) -> Condition | None:
        texts = [text for value in values if value is not None for text in self._as_texts(value, "a condition")]
        return Condition(*texts, folder=self.folder, table_options=self.table_options()) if texts else None

    def table_options(self) -> TableOptions:
        """How to read the step's map or lists: its own `encoding`, or else what was said for the whole recipe."""
        return TableOptions(self.text("encoding") or self._encoding)

    def text(self, key: str) -> str | None:
        value = self.take(key)
        return None if value is None else self.as_text(value, key)

    def pairs(self, key: str) -> dict[str, str] | None:
        value = self.take(key)
        return None if value is None else self._as_text_pairs(value, key)

    def path(self, key: str) -> str | None:
        value = self.take(key)
        return None if value is None else self.as_path(value, key)

    def flag(self, key: str) -> bool:
        text = self.text(key) or "false"
        if text.lower() not in _FLAGS:
            raise Error(f"{key} is true or false, not {text!r}")
        return _FLAGS[text.lower()]

    def integer(self, key: str) -> int | None:
        text = self.text(key)
        if text is not None and not re.fullmatch(r"[-+]?[0-9]{1,19}", text):
            raise Error(f"{key} is an integer, not {text!r}")
        return None if text is None else int(text)

    def texts(self, key: str | None = None) -> list[str]:
        """The text or list of texts under `key`, which must be there; by default the argument."""
        value = self.argument if key is None else self.take(key)
        if value is None:
            similar = did_you_mean(key, self._entries) if key else None
            raise Error(f"{self.verb} needs {key or 'a value'}", hint=similar and f"Check the spelling of `{key}`.")
        return self._as_texts(value, key or self.verb)

    def names(self, key: str | None = None) -> list[str]:
        is_list = isinstance(self.argument if key is None else self._entries.get(key), list)
        return self.texts(key) if is_list else split_names(self.texts(key)[0])

    def text_pairs(self) -> dict[str, str]:
        return self._as_text_pairs(self.argument, self.verb)

    def as_text(self, value: object, what: str) -> str:
        if isinstance(value, Word | str):
            return value.text if isinstance(value, Word) else value
        found = "nothing" if value is None else "a list" if isinstance(value, list) else "a mapping"
        raise Error(f"{what} takes text, not {found}", hint="Put quotes around text that holds { [ : or #.")

    def as_path(self, value: object, what: str) -> str:
        return starting_at(self.folder, os.path.expanduser(self.as_text(value, what)))

    def _as_texts(self, value: object, what: str) -> list[str]:
        return [self.as_text(item, what) for item in as_list(value)]

    def _as_text_pairs(self, value: object, what: str) -> dict[str, str]:
        if isinstance(value, dict):
            return {key: self.as_text(item, key) for key, item in value.items()}
        pairs = split_edits(self._as_texts(value, what))
        if len(dict(pairs)) < len(pairs):
            raise Error(f"{what} names a feature twice")
        return dict(pairs)

    def _add(self, entries: dict[str, Any]) -> None:
        for key, value in entries.items():
            if key.replace("-", "_") in self._entries:
                raise Error(f"{key} is given twice")
            self._entries[key.replace("-", "_")] = value
