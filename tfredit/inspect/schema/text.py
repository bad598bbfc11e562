"""A schema as a table."""

from __future__ import annotations

from collections.abc import Iterator

from tfredit.errors import plural
from tfredit.inspect.contents import spell_contents
from tfredit.inspect.schema.result import FeatureSchema, Structure
from tfredit.records.display import step_noun
from tfredit.records.lines import Line, aligned


def schema_lines(found: Structure) -> Iterator[Line]:
    compressions = sorted(set(found.compressions.values()))
    files = f" in {plural(len(found.compressions), 'file')}" if len(found.compressions) > 1 else ""
    compressed = f" ({', '.join(compressions)})" if set(compressions) - {"none"} else ""
    partial = "; the others were left out, and may differ" if found.is_partial else ""
    yield f"{plural(found.records, 'record')}{files}{compressed}{partial}"
    rows = list(map(_row, found.features))
    if rows:
        header, *lines = aligned([("feature", "type", "length", "present", "content"), *rows])
        yield [("".join(header), "bold")]
        for name, *rest in lines:
            yield [(name, "cyan"), "".join(rest)]


def _row(feature: FeatureSchema) -> tuple[str, ...]:
    if feature.description and feature.description.is_wide:
        [held] = feature.contents
        lengths = _span(*(sizes[0] if sizes else 1 for sizes in (held.smallest, held.largest)))
        return feature.name, str(held.dtype), lengths, _presence(feature), ""
    return feature.name, _types(feature), _lengths(feature), _presence(feature), _content(feature)


def _types(feature: FeatureSchema) -> str:
    is_one = len(feature.types) == 1
    return ", ".join(name if is_one else f"{name} {count:,}" for name, count in feature.types.items()) or "no type"


def _lengths(feature: FeatureSchema) -> str:
    length, steps = _span(feature.min_length, feature.max_length), _span(feature.min_steps, feature.max_steps)
    if feature.is_list:
        return f"{steps} steps × {length}"
    if feature.description and feature.max_steps is not None:
        return f"{steps} {step_noun(feature.description)}s × {feature.description.values_per_step:,}"
    return length


def _presence(feature: FeatureSchema) -> str:
    gaps = {"no key": feature.no_key, "no type": feature.no_type, "empty list": feature.empty_list}
    listed = ", ".join(f"{gap} {count:,}" for gap, count in gaps.items() if count)
    present = plural(feature.present, "step") if feature.is_list else f"{feature.present:,}"
    return f"{present} ({listed})" if listed else "all" if feature.present else present


def _content(feature: FeatureSchema) -> str:
    return spell_contents(feature.contents, None if feature.misfit else feature.description, "bytes" in feature.types)


def _span(low: int | None, high: int | None) -> str:
    return "0" if low is None else f"{low:,}" if low == high else f"{low:,}–{high:,}"
