"""Sorting a command's words into features, edits and inputs."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence

from tfredit.errors import Error

# No argument can hold a NUL, so these cannot be typed.
_WORD, _INPUT = "\0word ", "\0input "
_NEGATIVE_EDIT = re.compile(r"-(\.?\d|inf)[^=]*=")
_MAX_FILES_TRIED = 200


def mark_words(arguments: Sequence[str], takes_value: Mapping[str, bool]) -> list[str]:
    """Mark `-1=0` as a word, not an option, and each word after `--` as an input. `takes_value` has every option."""
    marked: list[str] = []
    words: list[str] = []
    waiting = after_value_of = None
    for at, argument in enumerate(arguments):
        if waiting and argument in takes_value:  # or `-i --rejects --dry-run` would be no dry run
            raise Error(f"{waiting} needs a value, and {argument} is an option", hint="Give it one, or leave it out.")
        if waiting:
            marked.append(argument)
            waiting, after_value_of = None, waiting
            continue
        if argument == "--":
            return marked + [_INPUT + word for word in arguments[at + 1 :]]
        is_word = not argument.startswith("-") or _NEGATIVE_EDIT.match(argument)
        if is_word and after_value_of in ("--where", "-w") and _is_edit(argument) and any(map(_is_edit, words)):
            raise Error(
                f"{argument!r} could be a second condition, or another edit",
                hint="A condition needs its own --where. An edit goes beside the others.",
            )
        words += [argument] if is_word else []
        marked.append(_WORD + argument if is_word and argument.startswith("-") else argument)
        waiting, after_value_of = argument if takes_value.get(argument) else None, None
    return marked


def unmarked(word: str) -> str:
    """A positional argument as it was typed."""
    return word.removeprefix(_WORD).removeprefix(_INPUT)


def take_first(words: Sequence[str] | None, what: str, example: str) -> tuple[str, list[str]]:
    """The word that comes before the edits and the inputs, and the rest."""
    if not words or not words[0] or words[0].startswith(_INPUT):
        raise Error(f"name {what} first", hint=f"For example: tfredit {example}")
    return unmarked(words[0]), list(words[1:])


def take_features(words: Sequence[str] | None, example: str) -> tuple[str, list[str]]:
    """Like `take_first`, for the names of features."""
    names, rest = take_first(words, "the features", example)
    if not rest and "." in names and os.path.isfile(names):
        raise Error(f"name the features before {names}", hint=f"For example: tfredit {example}")
    if rest[1:] and re.fullmatch(r"\w+", rest[0]) and not os.path.lexists(rest[0]):
        raise Error("no such file or folder", hint=f"Features are joined by commas: {names},{rest[0]}", path=rest[0])
    return names, rest


def take_edits(words: Sequence[str] | None, example: str | None = None) -> tuple[list[str], list[str]]:
    """The leading words that are edits, and the rest. With an `example`, there must be an edit."""
    words = list(words or ())
    count = next((at for at, word in enumerate(words) if not _is_edit(word)), len(words))
    if words[count + 1 :] and re.fullmatch(r"[^/=\0]+=[^/]*", words[count]) and "=" not in words[-1]:
        name, _, value = words[count].partition("=")
        raise Error(
            f"{words[count]!r} could be an edit, or the file or folder of that name",
            hint=f"Write './{name}={value}' for the input, or '{{{name}}}={value}' for the edit.",
        )
    for word in filter(_is_edit, words[count:]):
        if not count or not re.search(r"[*?/@]", word):
            cause = "needs a name on its left, with no spaces" if word.startswith("=") else "comes after an input"
            raise Error(
                f"the edit {unmarked(word)!r} {cause}",
                hint="Write each NAME=VALUE first, then the inputs.",
            )
    if example and not count:
        raise Error("there is no edit", hint=f"For example: tfredit {example}")
    return [unmarked(word) for word in words[:count]], words[count:]


def inputs_from(words: Sequence[str] | None, typed: Sequence[str], ending: Sequence[str] = ()) -> list[str]:
    """The inputs, by default standard input. At a terminal it does not wait, and shows `typed` completed instead."""
    if words:
        return [unmarked(word) for word in words]
    if not sys.stdin.isatty():
        return ["-"]
    import shlex

    completed = shlex.join(["tfredit", *typed, _nearby_shard(), *ending])
    raise Error("no input was named", hint=f"Name a file, or pipe one in. For example:\n{completed}")


def _is_edit(word: str) -> bool:
    from tfredit.storage.discovery.datasets import looks_like_input

    if "=" not in word or word.startswith(_INPUT):
        return False
    word = unmarked(word)
    if looks_like_input(word):
        return False
    # A glob or a mistyped name under a folder such as data/day=3/ is meant as an input too.
    partition = re.match(r"[^=]*=[^/]*/", word)
    if partition:
        import glob

        return not glob.glob(partition[0])
    return True


def _nearby_shard() -> str:
    from tfredit.storage.discovery.naming import select_shards
    from tfredit.storage.files import list_folder

    try:
        shards = select_shards([file for file in list_folder(".") if file.size][:_MAX_FILES_TRIED])
    except Error:
        shards = []
    name = shards[0].name if shards else "data.tfrecord"
    return f"./{name}" if name.startswith("-") else name
