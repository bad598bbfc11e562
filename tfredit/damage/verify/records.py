"""What `verify` checks in intact records. Each run is inspected on its own, so that threads can share the work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple, TypeAlias

from tfredit.columns.batch import Batch
from tfredit.damage.salvage.findings import Run
from tfredit.damage.verify.classes import ClassFindings
from tfredit.damage.verify.images import ImageFindings
from tfredit.damage.verify.report import Faults
from tfredit.kernel.types import Role
from tfredit.ops.boxes.faults import BoxRules, box_faults
from tfredit.records.census import Census, census_keys
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.forms import describe_payload, examine, is_example
from tfredit.records.images.facts import parse_fact
from tfredit.sidecars.tfds.survey.findings import Location, Survey

Key: TypeAlias = tuple[int, str, str | None]  # of a census

_FORM_HINT = "Delete the record by its position, or write it again with protobuf."


class Checks(NamedTuple):
    images: bool = False
    boxes: BoxRules | None = None
    tensorflow: bool = False
    tfds: Descriptions | None = None  # of the shard at hand


class Inventory:
    """What a stretch of one file's records holds."""

    def __init__(self, path: str) -> None:
        self.faults = Faults(path)
        self.images = ImageFindings(path)
        self.classes = ClassFindings()
        self.survey = Survey()
        self.records = 0
        self.census: Census = Counter()
        self.firsts: dict[Key, Location] = {}
        self.others = 0  # records that are not Examples
        self.first_other: tuple[str, Location] | None = None

    def extend(self, later: Inventory) -> None:
        self.faults.extend(later.faults)
        self.images.extend(later.images)
        self.classes.extend(later.classes)
        self.survey += later.survey
        self.records += later.records
        self.census.update(later.census)
        for key, place in later.firsts.items():
            self.firsts.setdefault(key, place)
        self.others += later.others
        self.first_other = self.first_other or later.first_other


class Inspection:
    """`located` holds the keys whose first record is known from earlier runs."""

    def __init__(self, path: str, run: Run, checks: Checks, located: Container[Key]) -> None:
        self._run, self._checks, self._located = run, checks, located
        self._batch = Batch.of_frames(run.frames, run.offsets)
        self._noncanonical: dict[int, Draft] = {}  # the Examples that the kernel does not vouch for
        self._others: set[int] = set()
        self._contents = Inventory(path)

    def contents(self) -> Inventory:
        contents, checks = self._contents, self._checks
        contents.records = self._run.records
        contents.census.update(self._batch.canonical_census)
        self._examine_noncanonical()
        self._locate_new_keys()
        if checks.images:
            names = {name for _, name, kind in contents.census if kind in ("bytes", "mixed") or parse_fact(name)}
            for number, draft in self._drafts(names.__contains__, Role.VALUE):
                contents.images.look_at(draft, self._run.place(number))
        if rules := checks.boxes:
            for number, draft in self._drafts(rules.reads, Role.VALUE):
                contents.classes.look_at(draft, rules, self._run.place(number))
                for message, hint in box_faults(draft, rules):
                    self._add("boxes", message, hint, number)
        if checks.tfds:
            from tfredit.sidecars.tfds.survey.measuring import measure

            numbers = range(self._run.records)
            examples = [number for number in numbers if number not in self._others] if self._others else numbers
            contents.survey = measure(self._batch, examples, checks.tfds, checks.tfds, self._run.place)
        if checks.tensorflow:
            self._ask_tensorflow()
        return contents

    def _examine_noncanonical(self) -> None:
        contents = self._contents
        for number in self._batch.noncanonical:
            payload = self._run.payload(number)
            if not is_example(payload):
                contents.first_other = contents.first_other or (describe_payload(payload), self._run.place(number))
                self._others.add(number)
                continue
            form = examine(payload)
            draft = self._noncanonical[number] = Draft(payload, form.canonical, form.disputed)
            contents.census.update(census_keys(draft))
            if form.rejection:
                self._add("wire form", form.rejection, _FORM_HINT, number)
            for name, reason in form.disputed.items():
                self._add("wire form", f"{name}: {reason}", _FORM_HINT, number)
        contents.others = len(self._others)

    def _locate_new_keys(self) -> None:
        new = {key for key in self._contents.census if key not in self._located}
        for number, draft in self._drafts({name for _, name, _ in new}.__contains__, Role.PLACEHOLDER) if new else ():
            for key in new.intersection(census_keys(draft)):
                self._contents.firsts[key] = self._run.place(number)
                new.remove(key)
            if not new:
                break

    def _drafts(self, is_needed: Callable[[str], bool], role: Role) -> Iterator[tuple[int, Draft]]:
        """The Examples with at least the needed features. Of those with equal placeholders, only the first."""
        projection = self._batch.project(lambda name: is_needed(name) and role, grouped=role == Role.PLACEHOLDER)
        for number, payload in zip(projection.firsts, projection.payloads, strict=True):
            if number not in self._others:
                yield number, self._noncanonical[number] if number in self._noncanonical else Draft(payload)

    def _ask_tensorflow(self) -> None:
        from tfredit.damage.verify.tensorflow import rejections

        numbers = [number for number in range(self._run.records) if number not in self._others]
        for at, reason in rejections(list(map(self._run.payload, numbers)), self._contents.census):
            self._add("tensorflow", f"TensorFlow rejects the record: {reason}", None, numbers[at])

    def _add(self, kind: str, message: str, hint: str | None, number: int) -> None:
        self._contents.faults.add(kind, message, hint, *self._run.place(number))
