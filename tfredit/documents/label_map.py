"""The label map of TensorFlow's Object Detection API: `item { id: 1 name: 'cat' }`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

from tfredit.documents.yaml_and_json import MAX_DEPTH
from tfredit.errors import Error
from tfredit.tables.sources import Path, Source

# protobuf's text_format.Tokenizer, whose published types are wrong.
Tokenizer: TypeAlias = Any

_CLOSERS = {"{": "}", "<": ">"}
_ESCAPES = {code: f"\\{code:03o}" for code in range(32)} | {ord('"'): '\\"', ord("\\"): "\\\\"}
_REFERENCES = ("ancestor_ids", "descendant_ids")
_SHAPE = "A label map has one block for each class: item { id: 1 name: 'cat' }."


class _Field(NamedTuple):
    """A value is text (str), a number or constant as it was written (_Token), or a block of fields."""

    name: str
    value: Any


class _Token(NamedTuple):
    text: str


class _Item(NamedTuple):
    name: str
    id: int
    others: Sequence[_Field] = ()

    @property
    def display_name(self) -> str:
        shown = (value for key, value in self.others if key == "display_name" and isinstance(value, str))
        return next(shown, self.name)


class LabelMap:
    """`classes` has the id of each name. Several names may share an id, which `names` then shows the first of.

    Records hold a class's name or its `display_name`, and the Object Detection API looks up both. So does `ids`.
    """

    def __init__(self, items: Iterable[_Item]) -> None:
        self._items = list(items)
        self.classes: dict[str, int] = {}
        self._by_text: dict[str, list[_Item]] = {}
        for item in self._items:
            if self.classes.setdefault(item.name, item.id) != item.id:
                message = f"the class {item.name!r} has two ids, {self.classes[item.name]} and {item.id}"
                raise Error(message, hint="Remove or rename one of the two items.")
            self._by_text[item.name] = [item]
        for item in self._items:
            if item.display_name not in self.classes:
                self._by_text.setdefault(item.display_name, []).append(item)
        self.ids = {text: items[-1].id for text, items in self._by_text.items()}
        self.names: dict[int, str] = {}
        for item in self._items:
            self.names.setdefault(item.id, self.spellings(item.name)[-1])

    def name_of(self, text: str, class_id: int | None = None) -> str:
        """The name of the class that a text stands for. Of several with that display name, the id picks one."""
        items = self._by_text.get(text, [])
        return next((item.name for item in items if item.id == class_id), items[-1].name if items else text)

    def spellings(self, name: str) -> list[str]:
        """A class's name, and then its display name if that stands for it."""
        shown = self._by_text[name][-1].display_name if name in self.classes else name
        return [name, shown] if shown != name and self.name_of(shown) == name else [name]

    def renumbered(self, new_ids: Mapping[str, int]) -> Self:
        """A map of exactly these classes. Those that this one has keep their other fields."""
        known = {item.name: item for item in self._items}
        moved = {str(self.classes[name]): str(number) for name, number in new_ids.items() if name in known}
        return type(self)(
            _Item(name, number, list(_follow(known[name].others, moved)) if name in known else ())
            for name, number in sorted(new_ids.items(), key=lambda pair: pair[1])
            if name in known or self.name_of(name) == name or self.name_of(name) not in new_ids
        )

    def to_text(self) -> str:
        blocks = (
            _Field("item", [_Field("name", item.name), _Field("id", _Token(str(item.id))), *item.others])
            for item in self._items
        )
        return "".join(line + "\n" for line in _lines(blocks, ""))


def read_label_map(path: Path) -> LabelMap:
    from google.protobuf import text_format

    source = Source(path)
    # The tokenizer, not a schema, so that fields which only some version of the API knows are kept too.
    tokens = text_format.Tokenizer(source.read().split("\n"))
    try:
        fields = _parse_block(tokens, "", 0)
        if not fields:
            raise Error("the label map is empty", hint=_SHAPE)
        return LabelMap(_item(field, number) for number, field in enumerate(fields, 1))
    except text_format.ParseError as error:
        problem = str(error).rpartition(": ")[2].rstrip(".")
        place = f"line {error.GetLine()}, column {error.GetColumn()}"
        message = f"{place}: not a label map: {problem[:1].lower()}{problem[1:]:.80}"
        raise Error(message, hint=_SHAPE, path=source.path) from None
    except Error as error:
        raise error.at(source.path) from None


def _parse_block(tokens: Tokenizer, closer: str, depth: int) -> list[_Field]:
    if depth > MAX_DEPTH:
        raise tokens.ParseError("nested too deeply")
    fields = []
    while not (tokens.TryConsume(closer) if closer else tokens.AtEnd()):
        if tokens.AtEnd():
            raise tokens.ParseError(f"the file ends before the closing {closer}")
        name = tokens.ConsumeIdentifier()
        tokens.TryConsume(":")
        if tokens.TryConsume("["):
            while not tokens.TryConsume("]"):
                fields.append(_Field(name, _parse_value(tokens, depth)))
                tokens.TryConsume(",")
        else:
            fields.append(_Field(name, _parse_value(tokens, depth)))
        if not tokens.TryConsume(","):
            tokens.TryConsume(";")
    return fields


def _parse_value(tokens: Tokenizer, depth: int) -> object:
    token = tokens.token
    if token.startswith(("'", '"')):
        return tokens.ConsumeString()
    if token not in _CLOSERS and not re.fullmatch(r"[-+.\w]+", token):
        raise tokens.ParseError("expected a number, or text in straight quotes")
    tokens.NextToken()
    return _parse_block(tokens, _CLOSERS[token], depth + 1) if token in _CLOSERS else _Token(token)


def _item(block: _Field, number: int) -> _Item:
    if block.name != "item" or not isinstance(block.value, list):
        raise Error(f"not a label map: it holds {block.name!r} where an item should be", hint=_SHAPE)
    ids, names, shown = (
        [value for name, value in block.value if name == key] for key in ("id", "name", "display_name")
    )
    names = names or shown
    if len(names) != 1 or not isinstance(names[0], str):
        raise Error(f"item {number} needs one name, in quotes", hint=_SHAPE)
    if len(ids) != 1 or not isinstance(ids[0], _Token) or not re.fullmatch("0|[1-9][0-9]{0,9}", ids[0].text):
        raise Error(
            f"item {number} ({names[0]!r}) needs one id, a whole number from 0 with no leading zero", hint=_SHAPE
        )
    return _Item(names[0], int(ids[0].text), [field for field in block.value if field.name not in ("id", "name")])


def _follow(fields: Iterable[_Field], moved: Mapping[str, str]) -> Iterator[_Field]:
    """The fields, with references to other classes renumbered, or dropped with their class."""
    for field in fields:
        if field.name not in _REFERENCES or not isinstance(field.value, _Token):
            yield field
        elif field.value.text in moved:
            yield _Field(field.name, _Token(moved[field.value.text]))


def _lines(fields: Iterable[_Field], indent: str) -> Iterator[str]:
    for name, value in fields:
        if isinstance(value, list):
            yield f"{indent}{name} {{"
            yield from _lines(value, indent + "  ")
            yield f"{indent}}}"
        else:
            yield f"{indent}{name}: " + (f'"{value.translate(_ESCAPES)}"' if isinstance(value, str) else value.text)
