"""YAML and JSON documents, with every unquoted value left as it was typed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfredit.errors import Error
from tfredit.records.values import Word
from tfredit.tables.sources import Path, Source

MAX_DEPTH = 64
MAX_VALUES = 5_000_000

_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_MOVE_TO_CSV = "Move long maps and lists to a CSV file."
_CHECK_SYNTAX = "Check the indentation (spaces, not tabs), and put quotes around text that holds : # * [ or {."


class Entries(dict[str, Any]):
    """A mapping that starts on `line`. `typed_keys` gives each key as a Word, or as str where it was quoted."""

    def __init__(self, line: int = 1) -> None:
        super().__init__()
        self.line = line
        self.typed_keys: dict[str, Word | str] = {}


class _Event(NamedTuple):
    """`what` is "{" or "[" for a start, "end", "scalar" or "alias". The line and the column count from 1."""

    what: str
    line: int
    column: int
    value: Word | str = ""
    anchor: str | None = None


class _Node(NamedTuple):
    """A value, with the number of values in it and its depth, once aliases are expanded."""

    value: Any
    size: int
    depth: int


def read_document(path: Path, max_steps: int | None = None) -> object:
    """Entries, lists, Words (unquoted), str (quoted) and None (empty, `null` or `~`).

    With `max_steps`, reading stops as soon as a recipe's list of steps is longer than that.
    """
    return parse_document(Source(path), max_steps)


def parse_document(source: Source, max_steps: int | None = None) -> object:
    text = source.read()
    try:
        # Parsing that many would take a quarter of a minute, so the marks between them are counted first.
        if text.count(":") + max(text.count(","), text.count("\n")) > MAX_VALUES:
            raise Error(f"the document passes the limit of {MAX_VALUES:,} values", hint=_MOVE_TO_CSV)
        events = _json_events(text) if _is_json(text, source.suffix) else _yaml_events(text)
        first = next(events, None)
        document = None if first is None else _value(_Builder(events, max_steps).build(first, 0))
        if extra := next(events, None):
            raise _error(extra, "a second document starts here", "Keep one document in a file: remove the `---`.")
    except Error as error:
        raise error.at(source.path) from None
    return document


class _Builder:
    def __init__(self, events: Iterator[_Event], max_steps: int | None) -> None:
        self._max_steps = max_steps
        self._events = events
        self._anchors: dict[str, _Node] = {}
        self._values = 0

    def build(self, event: _Event, level: int) -> _Node:
        if level > MAX_DEPTH:
            raise _too_deep(event)
        if event.what == "alias":
            return self._alias(event, level)
        before = self._values
        self._count(event, 1)
        if event.what == "scalar":
            node = _Node(event.value, 1, 0)
        else:
            children = self._children(level + 1, self._max_steps if event.what == "[" and level <= 1 else None)
            value = [_value(child) for _, child in children] if event.what == "[" else _entries(event, children)
            node = _Node(value, self._values - before, 1 + max((child.depth for _, child in children), default=0))
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, level: int, max_steps: int | None) -> list[tuple[_Event, _Node]]:
        children: list[tuple[_Event, _Node]] = []
        while (event := next(self._events)).what != "end":
            if len(children) == max_steps:
                hint = "For one change to each of many records, use `tfredit update --from TABLE`."
                raise _error(event, f"the recipe has too many steps: the limit is {max_steps:,}", hint)
            children.append((event, self.build(event, level)))
        return children

    def _alias(self, event: _Event, level: int) -> _Node:
        node = self._anchors.get(str(event.value))
        if node is None:
            hint = "Put quotes around text that starts with *."
            raise _error(event, f"the alias *{event.value} refers to nothing that ends before it", hint)
        if level + node.depth > MAX_DEPTH:
            raise _too_deep(event)
        self._count(event, node.size)
        return node

    def _count(self, event: _Event, values: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            message = f"the document passes the limit of {MAX_VALUES:,} values, with aliases expanded"
            raise _error(event, message, f"Use fewer aliases. {_MOVE_TO_CSV}")


def _value(node: _Node) -> Any:
    return None if isinstance(node.value, Word) and node.value.text in _NULLS else node.value


def _entries(start: _Event, children: list[tuple[_Event, _Node]]) -> Entries:
    entries = Entries(start.line)
    lines: dict[str, int] = {}
    for (event, (key, _, _)), (_, node) in zip(children[0::2], children[1::2], strict=True):
        if not isinstance(key, Word | str):
            raise _error(event, "a key is a list or a mapping", "Put quotes around a key that starts with [ or {.")
        name = key if isinstance(key, str) else key.text
        if name == "<<" and isinstance(key, Word):
            _merge(entries, node.value, event)
            continue
        if name in lines:
            message = f"the key {name!r:.60} is given twice, first on line {lines[name]}"
            raise _error(event, message, "Keep one of the two.")
        lines[name] = event.line
        entries[name], entries.typed_keys[name] = _value(node), key
    return entries


def _merge(entries: Entries, merged: object, event: _Event) -> None:
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, Entries):
            raise _error(event, "<< merges only mappings", "Give it an alias of a mapping, or put quotes around <<.")
        for name, value in other.items():
            entries.setdefault(name, value)
            entries.typed_keys.setdefault(name, other.typed_keys[name])


def _is_json(text: str, suffix: str) -> bool:
    """YAML 1.1 rejects some JSON (escaped emoji, tabs), and would misread some mistakes in it (// comments)."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text, parse_int=str)
    except RecursionError:
        pass  # The builder reports the depth, with its place.
    except json.JSONDecodeError as error:
        if suffix != ".json":
            return False
        hint = "JSON has double quotes, no comments and no comma before a closing bracket."
        raise _error(_Event("", error.lineno, error.colno), f"not valid JSON: {error.msg.lower()}", hint) from None
    return True


def _json_events(text: str) -> Iterator[_Event]:
    line, line_start = 1, 0
    for match in _JSON_TOKEN.finditer(text):
        token, column = match[0], match.start() - line_start + 1
        if token == "\n":
            line, line_start = line + 1, match.end()
        elif token in "{[]}":
            yield _Event(token if token in "{[" else "end", line, column)
        else:
            yield _Event("scalar", line, column, json.loads(token) if token[0] == '"' else Word(token))


def _yaml_events(text: str) -> Iterator[_Event]:
    import yaml

    kinds = {
        yaml.MappingStartEvent: "{",
        yaml.SequenceStartEvent: "[",
        yaml.MappingEndEvent: "end",
        yaml.SequenceEndEvent: "end",
    }
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            line, column = _place(event.start_mark)
            if tag := getattr(event, "tag", None):
                message = f"tags such as {tag.replace('tag:yaml.org,2002:', '!!')!r} are not read"
                raise _error(_Event("", line, column), message, "Remove the tag, or put quotes around the text.")
            if isinstance(event, yaml.ScalarEvent):
                yield _Event("scalar", line, column, event.value if event.style else Word(event.value), event.anchor)
            elif isinstance(event, yaml.AliasEvent):
                yield _Event("alias", line, column, str(event.anchor))
            elif type(event) in kinds:
                yield _Event(kinds[type(event)], line, column, anchor=getattr(event, "anchor", None))
    except yaml.MarkedYAMLError as error:
        place = _Event("", *_place(error.problem_mark))
        raise _error(place, f"not valid YAML: {error.problem} {error.context or ''}".strip(), _CHECK_SYNTAX) from None
    except yaml.YAMLError as error:
        problem = str(error).partition("\n")[0]
        raise Error(f"not valid YAML: {problem}", hint="Remove that character, or escape it in quotes.") from None


def _place(mark: Any) -> tuple[int, int]:
    return mark.line + 1, mark.column + 1


def _too_deep(event: _Event) -> Error:
    return _error(event, f"the values are nested more than {MAX_DEPTH} deep", "Check the brackets and the indentation.")


def _error(event: _Event, message: str, hint: str) -> Error:
    return Error(f"line {event.line}, column {event.column}: {message}", hint=hint)
