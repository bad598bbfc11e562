"""One object of a record, as an expression reads it, and the short names by which its lists go."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from tfredit.errors import Error
from tfredit.kernel.types import CONTEXT, LISTS
from tfredit.records.boxes import Objects
from tfredit.records.draft import Draft
from tfredit.records.messages import LIST_FIELDS, Message, kind_of
from tfredit.records.names import Pattern
from tfredit.records.values import Kind


class Ending(Pattern):
    """A feature's whole name, or the end of a name under `prefix`."""

    def __init__(self, name: str, prefix: str) -> None:
        super().__init__(f"{{{name}}}")
        self._prefix = prefix

    def match(self, name: str) -> tuple[str, ...] | None:
        return () if name == self.text or ends_with(name, self.text, self._prefix) else None


def ends_with(name: str, ending: str, prefix: str) -> bool:
    return name.startswith(prefix) and (name.endswith(f"/{ending}") or name == prefix + ending)


def full_name(name: str, known: Collection[str], prefix: str) -> str:
    """The feature that `name` means: itself, or else the one list that ends in it."""
    if name in known:
        return name
    found = sorted(other for other in known if ends_with(other, name, prefix))
    if prefix + name in found:
        return prefix + name
    if len(found) > 1:
        longer = found[0].removeprefix(prefix)
        raise Error(f"{name!r} could be {' or '.join(found)}", hint=f"Write more of the name, such as {longer}.")
    return found[0] if found else name


class Frame:
    """The objects of one image in a record that is being edited. Its lists are known to be aligned."""

    def __init__(self, draft: Draft, objects: Objects) -> None:
        self.draft, self.objects, self.count = draft, objects, objects.count
        self._spans = {name: objects.spans(name) or () for name in objects.several}
        self.values = dict(objects.values)  # with the classes that a label map fills in
        for fault in objects.misalignments():
            raise Error(
                f"the lists cannot be aligned: {fault}",
                hint="`tfredit verify --boxes` shows all such records. Correct or delete them; "
                "rename a list that is not about objects, so that it is outside --prefix.",
            )

    def span(self, name: str, number: int) -> slice:
        return slice(*self._spans[name][number]) if name in self._spans else slice(number, number + 1)

    def kind(self, name: str) -> Kind | None:
        feature = self.objects.features.get(name)
        return None if feature is None else kind_of(feature)

    def feature(self, name: str) -> Message:
        """A Feature to change. A new one is added."""
        step, name = self.objects.step, self.objects.prefix + name
        if step is None:
            return self.draft.entry(CONTEXT, name)
        steps = self.draft.entry(LISTS, name).feature
        while len(steps) <= step:
            steps.add()
        return steps[step]

    def stored(self, name: str) -> Any:
        """The values of a list that has some, to change in place: the others then keep their float bits."""
        return getattr(self.feature(name), LIST_FIELDS[self.kind(name) or "bytes"]).value

    def put(self, name: str, number: int, values: Sequence[object]) -> None:
        """Give one object new values in a list."""
        span = self.span(name, number)
        for position, old, new in zip(
            range(span.start, span.stop), self.objects.values[name][span], values, strict=True
        ):
            if repr(new) != repr(old):  # a NaN stays as it is, and 0.0 is not -0.0
                self.stored(name)[position] = new

    def remove(self, numbers: Iterable[int]) -> None:
        backwards = sorted(numbers, reverse=True)
        for name in self.objects.values if backwards else ():
            stored = self.stored(name)
            for number in backwards:
                del stored[self.span(name, number)]


class ObjectView:
    """A record in which each list under the prefix holds the values of one object."""

    def __init__(self, frame: Frame, number: int, resolve: Callable[[str], str]) -> None:
        self._frame, self._number, self._resolve = frame, number, resolve
        self.index, self.position, self.file = frame.draft.index, frame.draft.position, frame.draft.file

    def __contains__(self, name: str) -> bool:
        return self._resolve(name) in self._frame.draft

    def read(self, name: str) -> tuple[Kind | None, list[Any]]:
        frame, name = self._frame, self._resolve(name)
        short = name.removeprefix(frame.objects.prefix)
        if short == name or (frame.objects.step is not None and name in frame.draft.features):
            return frame.draft.read(name)
        values = [value for value in frame.values.get(short, [])[frame.span(short, self._number)] if value is not None]
        if not values:
            return None, []
        return "bytes" if isinstance(values[0], bytes) else "int64" if isinstance(values[0], int) else "float", values
