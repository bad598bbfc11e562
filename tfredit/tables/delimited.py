"""CSV and its relatives: finding the delimiter, and reading the rows."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from tfredit.errors import Error
from tfredit.tables.batches import BATCH_BYTES, BATCH_ROWS
from tfredit.tables.grids import Grid
from tfredit.tables.headers import TITLE_ROWS, Row, count_named, find_header, row_naming, stands_over_data
from tfredit.tables.sources import Source

MAX_CELL_CHARACTERS = 1 << 29

# In order of preference: where two split equally well, a comma is the likelier to be part of a value.
_DELIMITERS = "\t;,|"
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_SEP_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t]*[\r\n]*', re.IGNORECASE)
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|\?xml|table)\b", re.IGNORECASE)
_SAMPLE_CHARACTERS = 1 << 18


class _Dialect(NamedTuple):
    delimiter: str
    spaced: bool = False
    quoted: bool = True
    trimmed: bool = False

    def reader(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        if self.delimiter == " ":
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        elif self.trimmed:
            lines = (line.rstrip(" \r\n") + "\n" for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            skipinitialspace=self.spaced or self.trimmed or self.delimiter == " ",
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=strict,
        )

    def sample(self, text: str) -> list[list[str]]:
        return list(islice(self.reader(io.StringIO(text, newline=""), strict=False), 4 * TITLE_ROWS))


def read_delimited(
    source: Source, delimiter: str | None, expect: Sequence[str], columns: int | None, trimmed: bool
) -> Grid:
    """`columns` is the width of a table that may have no header; only such a table can be split at spaces.

    `trimmed` says that spaces after the delimiter or at the end of a line are never part of a value.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with source.text(newline="") as file:
        first = file.readline()
        stated = _SEP_LINE.fullmatch(first)
        text = ("" if stated else first) + file.read(_SAMPLE_CHARACTERS) + file.readline()
    if _WEB_PAGE.match(text):
        raise Error("the file is a web page or XML, not a table", hint="Save the table as CSV.", path=source.path)
    if delimiter is not None:
        delimiter = _parse_delimiter(delimiter)
    elif stated:
        delimiter = _parse_delimiter(stated[1])
    else:
        delimiter = _find_delimiter(text, expect, columns, source.path)
    dialect = _Dialect(delimiter, _is_spaced(text, delimiter), delimiter != "\t" or not _has_bare_quotes(text), trimmed)
    return Grid(source.path, partial(_runs, source, dialect, bool(stated)), delimiter)


def _runs(source: Source, dialect: _Dialect, skip_line: bool) -> Iterator[list[Row]]:
    with source.text(newline="") as file:
        if skip_line:
            file.readline()
        reader = dialect.reader(file)
        done, start = 0, 0
        run: list[Row] = []
        try:
            while True:
                before = len(run)
                run.extend(islice(reader, 32))
                if len(run) == before:
                    break
                if len(run) >= BATCH_ROWS or file.buffer.tell() - start > BATCH_BYTES:
                    yield run
                    done, start, run = done + len(run), file.buffer.tell(), []
        except csv.Error as error:
            problem = "a double quote is not closed where its cell ends"
            if "field limit" in str(error):
                problem = f"a double quote is not closed, or a cell has more than {MAX_CELL_CHARACTERS:,} characters"
            raise Error(
                f"row {done + len(run) + 1}: {problem}",
                hint='Close the quote. Within a quoted cell, write a quote twice: "a ""b"" c".',
                path=source.path,
            ) from None
        if run:
            yield run


def _parse_delimiter(given: str) -> str:
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise Error(f"{given!r} cannot be a delimiter", hint="Give one character, or the word tab or space.")
    return delimiter


def _find_delimiter(text: str, expect: Sequence[str], columns: int | None, path: str) -> str:
    candidates = _DELIMITERS + (" " if columns and columns > 1 else "")
    samples = {each: [row for row in _Dialect(each).sample(text) if row] for each in candidates if each in text}
    scores = {each: _score(rows, () if each == " " else expect, columns) for each, rows in samples.items()}
    best = max(scores, key=scores.__getitem__, default=",")
    rows = samples.get(best)
    if rows and (columns > 1 if columns else not _is_one_column(_Dialect(best).sample(text), best, expect, path)):
        return best
    # A spreadsheet that writes decimal commas does not quote them, even where there is no semicolon to show it.
    split = [row for row in samples.get(",", []) if len(row) > 1]
    return ";" if split and all(re.fullmatch(r"-?[0-9]+,[0-9]+", ",".join(row)) for row in split) else ","


def _score(rows: Sequence[Row], expect: Sequence[str], columns: int | None) -> tuple[int, float, int]:
    """The expected names found, the share of rows that agree on a width, and (negated) the cells with stray quotes."""
    named = max((count_named(row, expect) for row in rows[:TITLE_ROWS] if len(row) > 1), default=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    agreeing = widths[columns or 0] or max(widths.values(), default=0)
    return named, agreeing / max(1, len(rows)), -sum(value.endswith('"') for row in rows for value in row)


def _is_one_column(sample: Sequence[Row], delimiter: str, expect: Sequence[str], path: str) -> bool:
    """Whether the delimiter only occurs within the values of a single column."""
    header = find_header(sample, expect)
    if header is None:
        return False
    if len(sample[header]) == 1:
        mostly_split = sum(len(row) > 1 for row in sample) * 2 > len(sample)
        could_be_title = " " in sample[header][0] and row_naming(sample, expect) is None
        return not (mostly_split and could_be_title)
    # A single word with no empty row below it reads as a heading at least as well as a title.
    lone_word = header > 0 and len(sample[0]) == 1 and len(sample[0][0].split()) == 1 and bool(sample[1])
    if not lone_word or delimiter == "," or row_naming(sample, expect) is not None:
        return False
    widths = [len(row) for row in sample[header:] if row]
    if len(widths) < 2 or len(set(widths)) > 1:
        return True
    if stands_over_data(sample, header):
        return False
    raise Error(
        f"{sample[0][0]!r:.60} in row 1 may be a title, or the heading of the only column",
        hint=f"Give --delimiter {delimiter!r} if it is a title, and --delimiter ',' if it is a heading.",
        path=path,
    )


def _is_spaced(text: str, delimiter: str) -> bool:
    """Whether a space follows every delimiter, as in `a.jpg, cat`, the header's too."""
    if delimiter not in ",;|":
        return False
    following = set(re.findall(f"[{delimiter}](?=(.))", re.sub(r'"[^"]*"', '"', text)))
    return " " in following and following <= {" ", '"', "\r", delimiter}


def _has_bare_quotes(text: str) -> bool:
    """Many programs write tab-separated text with no quoting, so that `"Hi" she said` is a cell."""
    if '"' not in text:
        return False
    try:
        list(_Dialect("\t").reader(io.StringIO(text, newline="")))
    except csv.Error as error:
        widths = {len(row) for row in _Dialect("\t", quoted=False).sample(text) if row}
        return "expected after" in str(error) and len(widths) == 1
    return False
