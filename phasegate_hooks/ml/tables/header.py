"""Finding the delimiter and the header of a CSV or TSV file."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from phasegate_hooks.ml.tables.part import folded

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20

IsExpected = Callable[[str], bool]
"""Is this, folded, the name of a column that the table should have?"""


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    first_line: int
    last_line: int


def find(head: list[str], is_expected: IsExpected) -> Header | None:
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
    records, before = [], 0
    with suppress(csv.Error):
        for cells in reader:
            if not is_blank(cells):
                records.append(Header(cells, delimiter, before + 1, reader.line_num))
            before = reader.line_num
    return records


def _best(records: list[Header], is_expected: IsExpected) -> tuple[tuple[int, ...], Header | None]:
    widths = Counter(len(record.names) for record in records)

    def rating(record: Header) -> tuple[int, ...]:
        names = [name for name in map(folded, record.names) if name]
        width = len(record.names)
        is_usual = 2 * widths[width] >= len(records)
        # A spreadsheet pads a title with empty cells.
        return any(map(is_expected, names)), len(names) > 1, is_usual, 2 * len(names) > width

    header = max(islice(records, _MOST_TITLE_ROWS), key=rating, default=None)
    if header is None:
        return (), None
    is_named, *_ = rating(header)
    if is_named:
        # A cell further down may happen to hold the name, and no row may be passed over for it.
        named = (it for it in records if rating(it)[0] and len(it.names) >= len(header.names))
        header = next(named)
    width = len(header.names)
    return (is_named, is_named and width > 1, width > 1 and widths[width], widths[width]), header
