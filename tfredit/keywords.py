"""Errors and warnings are worded for the terminal. As one leaves the API, its flags become keywords: `force=True`."""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections.abc import Callable, Generator, Iterable
from contextvars import ContextVar
from dataclasses import is_dataclass, replace
from importlib import import_module
from inspect import isgeneratorfunction
from types import FunctionType, GeneratorType
from typing import Any, TypeVar, cast

from tfredit.errors import Error

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

on_command_line = ContextVar("on_command_line", default=False)

_SHORT = {"o": "output", "i": "in_place"}
_QUOTED = r"""(?<!\w)b?(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
_COMMAND = r"`[^`]*`|\btfredit [a-z].*"
_FLAG = rf"(?<![^\s(])(?:--(?P<long>[a-z][a-z-]*)|-(?P<short>[oi]))(?=[.,;:)]*(?:\s|$))(?: (?P<next>{_QUOTED}|\S+))?"
# After these, a flag is being given, so the next word is its value, unless that is one of the small words.
_GIVING = re.compile(r"(?i)\b(add|use|with|or|such as|as in|only to|write) $")
_SMALL_WORDS = frozenset(["a", "an", "and", "as", "for", "here", "if", "in", "is", "on", "or", "that", "to", "with"])
_COMPUTED = r"""(?<= )(?P<target>[^\s'`]+):=(?P<formula>(?:'[^']*'|"'")+)"""
# These flags are keywords of the call that wraps the inputs, not of the call that failed.
_AS_MESSAGES = "--proto FILE --message NAME", "tfredit.messages(inputs, NAME, proto=FILE)"


def names_keywords(public: F) -> F:
    """For a function of the API, or a class with its public members and its generators, which outlive their caller."""
    if isinstance(public, type):
        for name, member in list(vars(public).items()):
            if re.match("_[a-z]", name) and not isgeneratorfunction(member):
                continue
            if isinstance(member, FunctionType):
                setattr(public, name, names_keywords(member))
            elif isinstance(member, property) and member.fget:
                setattr(public, name, member.getter(names_keywords(member.fget)))
        return cast(F, public)

    @functools.wraps(public)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            result = public(*arguments, **keywords)
        except Error as error:
            _reword(error, [*arguments, *keywords.values()])
            raise
        if is_dataclass(result):
            _reword(result, [*arguments, *keywords.values()])
        return _rewording(result) if type(result) is GeneratorType else result

    return cast(F, call)


def _rewording(items: Generator[T, None, None]) -> Generator[T, None, None]:
    try:
        yield from items
    except Error as error:
        _reword(error, ())
        raise


def _reword(outcome: object, arguments: Iterable[object]) -> None:
    if not on_command_line.get():
        texts = [str(each) for each in arguments if isinstance(each, str | os.PathLike)]
        (_reword_error if isinstance(outcome, Error) else _reword_result)(outcome, texts)


def _reword_error(error: Any, texts: list[str]) -> None:
    texts = [*texts, error.path or ""]
    if isinstance(error.__cause__, Error):  # which a traceback shows
        _reword_error(error.__cause__, texts)
    # A message is about the user's data, and may hold any text, unless a flag is its subject.
    if re.search("(^|: )--?[a-z]", error.message):
        error.message = with_keywords(error.message, texts)
    error.hint, error.args = error.hint and with_keywords(error.hint, texts), (error.message,)
    _reword_result(getattr(error, "report", None), texts)


def _reword_result(result: object, texts: list[str]) -> None:
    warnings, faults = getattr(result, "warnings", []), getattr(result, "faults", [])
    warnings[:] = [with_keywords(each, texts) for each in warnings]
    faults[:] = [replace(each, hint=each.hint and with_keywords(each.hint, [*texts, each.path])) for each in faults]


def with_keywords(text: str, users_texts: Iterable[str] = ()) -> str:
    """What is quoted, a whole command, or one of `users_texts` stays as it is."""
    text = text.replace(*_AS_MESSAGES)
    kept = [_QUOTED, _COMMAND, *(re.escape(each) for each in users_texts if re.search(_FLAG, each))]
    pattern, done, at = re.compile("|".join([*kept, _FLAG, _COMPUTED])), "", 0
    while found := pattern.search(text, at):
        spelled, end = _spell(found) if found["long"] or found["short"] else (found[0], found.end())
        if found["formula"]:
            spelled = f"{{{found['target']!r}: ops.Expr({shlex.split(found['formula'])[0]!r})}}"
        done, at = done + text[at : found.start()] + spelled, end
    return done + text[at:]


def _spell(flag: re.Match[str]) -> tuple[str, int]:
    """The keyword argument for a flag and its value, and where they end."""
    end, known = flag.end("long" if flag["long"] else "short"), _annotations()
    word = (flag["long"] or _SHORT[flag["short"]]).replace("-", "_")
    name = next((each for each in (word, f"{word}_", f"{word}s", word.removeprefix("no_")) if each in known), None)
    if name is None:
        return flag.string[flag.start() : end], end
    if known[name] == {"bool"}:
        return f"{name}={word == name}", end
    value = (flag["next"] or "").rstrip(".,;:")
    is_given = _GIVING.search(flag.string[: flag.start()]) and value not in _SMALL_WORDS
    if not value or value.startswith("-") or (re.fullmatch("[a-z]+", value) and not is_given):
        return f"{name}=", end
    end += 1 + len(value)
    if "Mapping" in known[name] and "=" in value:
        pairs = (pair.rpartition("=") for pair in re.split(r",(?=[^,\]]*=)", value.strip("'")))
        return f"{name}={ {key: item for key, _, item in pairs} }", end
    if "Sequence" in known[name] and re.fullmatch(r"[^'\"]+,[^'\"]+", value):
        return f"{name}={value.split(',')}", end
    is_python = value[0] in "'\"" or value.isupper() or value.isdigit()  # A capital word stands for a value.
    return f"{name}={value if is_python else repr(value)}", end


@functools.cache
def _annotations() -> dict[str, set[str]]:
    """Of each keyword in the API. An edit's error may be about its operation's, so one call's own would not do."""
    modules = map(import_module, ("tfredit", "tfredit.ops"))
    public = [getattr(module, name) for module in modules for name in module.__all__]
    public += [vars(base).get("__init__") for each in public if isinstance(each, type) for base in each.__mro__]
    known: dict[str, set[str]] = {}
    for function in (each.__wrapped__ for each in public if hasattr(each, "__wrapped__")):
        options = re.findall(r"Unpack\[(\w+)\]", str(function.__annotations__))
        for source in (function, *filter(None, map(function.__globals__.get, options))):
            for name, kind in source.__annotations__.items():
                known.setdefault(name, set()).update(re.findall(r"\w+", getattr(kind, "__forward_arg__", str(kind))))
    return known
