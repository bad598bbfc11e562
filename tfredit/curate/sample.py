"""sample: exactly so many records, at random, in their order."""

from __future__ import annotations

import math
import os
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from tempfile import TemporaryFile
from typing import Any

from tfredit.columns.classes import ClassNumbers
from tfredit.engine.edit import edit
from tfredit.engine.report import Report
from tfredit.engine.scan import Scan
from tfredit.errors import Error, os_errors, plural
from tfredit.expr.scanner import brace
from tfredit.ops.options import check_seed
from tfredit.ops.places import KeepPlaces, Places
from tfredit.ops.where import WhereLike
from tfredit.records.names import feature_names, plain_name
from tfredit.storage.discovery.datasets import Inputs
from tfredit.storage.progress import Progress, meter
from tfredit.storage.store import Shard


def sample(
    inputs: Inputs,
    size: int | float | str | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    balance: bool = False,
    seed: int = 0,
    where: WhereLike = None,
    as_: Mapping[str, str] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Keep `size` records, or a share such as "10%", of those that `where` picks. `options` are those of `edit`.

    The classes in the features `by` keep their shares. With `balance` they get equally many records: without a `size`,
    as many as the smallest has.
    """
    from tfredit.curate.drawing import Population

    names, warnings = list(map(plain_name, feature_names(by))), list[str]()
    if balance and not names:
        raise Error("--balance needs the classes", hint="Name their feature, as in --by label.")
    wanted, seed = None if size is None and balance else parse_size(size), check_seed(seed)

    def find(shards: Sequence[Shard]) -> Places:
        classes = ClassNumbers(names)
        with os_errors("use a temporary file", "TMPDIR"), TemporaryFile() as file:
            population = Population(Scan(shards, where, names.__contains__, as_), classes, file)
            sizes = population.survey(jobs, meter(progress, shards))
            warnings.extend(classes.check(sum(sizes)))
            if not sum(sizes):
                return Places()  # The edit answers that nothing matched.
            count = min(sizes) * len(sizes) if wanted is None else _count(wanted, sum(sizes), where is not None)
            quotas = _balanced(count, sizes, classes, seed) if balance else _in_proportion(count, sizes, seed)
            if unseen := quotas.count(0):
                warnings.append(f"the sample is too small for every class: {unseen:,} of {len(sizes):,} got no record")
            return population.draw(quotas, seed)

    report = edit(inputs, KeepPlaces("sample", find), output=output, as_=as_, jobs=jobs, progress=progress, **options)
    return replace(report, warnings=[*warnings, *report.warnings])


def parse_size(size: object) -> int | Fraction:
    """A number of records, or a share of them."""
    text = str(size).strip()
    if re.fullmatch(r"[0-9]{1,18}|[0-9]{1,3}(_[0-9]{3}){1,5}", text) and int(text):
        return int(text)
    if found := re.fullmatch(r"([0-9]{0,3}\.?[0-9]{1,20}(?:e-[0-9]{1,2})?) ?(%?)", text):
        share = Fraction(found[1]) / (100 if found[2] else 1)
        if 0 < share < 1 or (share == 1 and found[2]):
            return share
    raise Error(
        f"{size!r:.60} is not the size of a sample", hint="Give a number of records, such as 1000, or a share: 10%."
    )


def _count(wanted: int | Fraction, records: int, has_condition: bool) -> int:
    count = wanted if isinstance(wanted, int) else math.floor(wanted * records + Fraction(1, 2))
    among = plural(records, "matching record" if has_condition else "record")
    if not count:
        raise Error(f"{float(wanted * 100):g}% of {among} is none", hint="Give a larger share, or a number.")
    if count > records:
        raise Error(f"cannot take {count:,} of {among}", hint=f"Give at most {records}, or a share such as 10%.")
    return count


def _in_proportion(count: int, sizes: list[int], seed: int) -> list[int]:
    """Each class's share of `count`, rounded down, and up for the largest remainders."""
    total = sum(sizes)
    quotas = [count * size // total for size in sizes]
    for number in _ranked([count * size % total for size in sizes], seed)[: count - sum(quotas)]:
        quotas[number] += 1
    return quotas


def _balanced(count: int, sizes: list[int], classes: ClassNumbers, seed: int) -> list[int]:
    """Equally many, and one more for some where `count` does not divide."""
    if classes.lacking:
        lacking = plural(sum(sizes[number] for number in classes.lacking), "record")
        hint = f"Leave them out with --where {' and '.join(f'has({brace(name)})' for name in classes.names)!r}."
        raise Error(f"{' or '.join(classes.names)} has no value in {lacking}, so their class is not known", hint=hint)
    each, extra = divmod(count, len(sizes))
    spare = [size > each for size in sizes]
    if min(sizes) < each or sum(spare) < extra:
        least = min(sizes)
        raise Error(
            f"a class is too small for {count:,} balanced records: {classes.shown[sizes.index(least)]} has {least:,}",
            hint=f"Give at most {least * len(sizes)}, or leave out the small classes with --where.",
        )
    lucky = set(_ranked(spare, seed)[:extra])
    return [each + (number in lucky) for number in range(len(sizes))]


def _ranked(claims: Sequence[int], seed: int) -> list[int]:
    """The classes from the greatest claim down. Lots decide among equals."""
    lot = random.Random(seed).random
    return sorted(range(len(claims)), key=lambda number: (-claims[number], lot()))
