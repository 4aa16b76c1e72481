"""Finding the delimiter and the header of a CSV or TSV file."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.part import Expected, File, IsExpected, folded

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"(?i)\s*[-+]?((\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)\s*")
_AS_SAVETXT = re.compile(r"-?\d\.\d{18}e[-+]\d+")


class NoHeader(Finding):
    def __init__(self, file: File) -> None:
        fix = (
            f"in {ML_FILE}, write it as {{path: PATH, header: [NAMES]}}, or with header: false to "
        )
        fix += "number the columns from 0. If that row does name the columns, write header: true"
        super().__init__(f"{file.shown} has no header: its first row looks like the others", fix)


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    last_line: int
    """0 if the file has no header."""


def find(file: File, head: list[str], expected: Expected) -> Header | None:
    if not (header := _spaced(head) or _delimited(head, expected.has)):
        return None
    records = _records(head, header.delimiter)
    if expected.header not in (None, True):
        return Header(expected.names(file, len(header.names)), header.delimiter, 0)
    rows = [it.names for it in records if it.last_line > header.last_line]
    is_known = expected.header or any(expected.has(folded(name)) for name in header.names)
    if not is_known and _is_a_row(
        header.names, [it for it in rows if len(it) == len(header.names)]
    ):
        raise NoHeader(file)
    if rows and _AS_SAVETXT.fullmatch(rows[0][0]):
        header.names[0] = header.names[0].removeprefix("# ")
    return header


def _is_a_row(first: list[str], rows: list[list[str]]) -> bool:
    """No column has a word above its numbers, and some column begins as it goes on."""
    # A data frame without names has 0, 1, 2... for them.
    is_telling = len(first) > 2 or (len(first) == 2 and any("." in row[0] for row in rows))
    if is_telling and first == [*map(str, range(len(first)))]:
        return False
    is_alike = False
    for n, (cell, *below) in enumerate(zip(first, *rows, strict=True)):
        if (filled := [*filter(str.strip, below)]) and all(map(_NUMBER.fullmatch, filled)):
            if not _NUMBER.fullmatch(cell) and (cell.strip() or n == 0):
                return False
            is_alike = True
        is_alike |= cell in filled
    return is_alike


def _spaced(head: list[str]) -> Header | None:
    """As `numpy.savetxt` writes them, where a header is a comment."""
    if re.search("[,;\t|]", "".join(head)):
        return None
    first, *rest = [*filter(None, map(str.split, head))] or [[]]
    names = first[1:] if first[:1] == ["#"] else first
    is_numbers = all(len(row) == len(names) and all(map(_NUMBER.fullmatch, row)) for row in rest)
    if len(names) < 2 or not rest or not is_numbers:
        return None
    return Header(names, " ", next(n for n, line in enumerate(head, 1) if line.strip()))


def _delimited(head: list[str], is_expected: IsExpected) -> Header | None:
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*\n', head[0], re.IGNORECASE) if head else None
    if declared:
        head = ["\n", *head[1:]]
    delimiters = declared[1] if declared and declared[1] in _DELIMITERS else _DELIMITERS
    rated = [_best(_records(head, delimiter), is_expected) for delimiter in delimiters]
    return max(rated, key=lambda it: it[0])[1]


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _records(head: list[str], delimiter: str) -> list[Header]:
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    records = []
    with suppress(csv.Error):
        for cells in reader:
            if not is_blank(cells):
                records.append(Header(cells, delimiter, reader.line_num))
    return records


def _best(records: list[Header], is_expected: IsExpected) -> tuple[tuple[int, ...], Header | None]:
    widths = Counter(len(record.names) for record in records)

    def rating(record: Header) -> tuple[int, ...]:
        names = [name for name in map(folded, record.names) if name]
        width = len(record.names)
        # A data frame's index has no name.
        names += [""] if len(names) == width - 1 > 0 and not record.names[0] else []
        is_usual = 2 * widths[width] >= len(records)
        # A spreadsheet pads a title with empty cells.
        return any(map(is_expected, names)), len(names) > 1, is_usual, 2 * len(names) > width

    header = None
    best: tuple[int, ...] = ()
    for record in islice(records, _MOST_TITLE_ROWS):
        if (rated := rating(record)) > best:
            header, best = record, rated
        # No later row can do better, and rating thousands of cells takes long.
        if all(best):
            break
    if header is None:
        return (), None
    is_named, *_ = rating(header)
    if is_named:
        # A cell further down may happen to hold the name, and no row may be passed over for it.
        named = (it for it in records if rating(it)[0] and len(it.names) >= len(header.names))
        header = next(named)
    width = len(header.names)
    return (is_named, is_named and width > 1, width > 1 and widths[width], widths[width]), header
