"""A split as columns of text, and the value that a cell stands for."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from evidence import SETTINGS, setting
from reading import read_text, require

OTHER_FORMAT = r"\.(parquet|pq|feather|arrow|jsonl?|xlsx?|np[yz]|pkl|h5|gz|zip)"
# A data frame's index and the split's name differ even between copies of one row.
BOOKKEEPING = r"unnamed: [\d.]+|__index_level_\d+__|index|level_\d+|\.\.\.1|split"
WHOLE = re.compile(r"([+-]?\d{1,99})(\.0*)?")
# An exponent needs a point or a sign, since 12e45 may as well be a hash.
FRACTION = re.compile(r"(?i)[+-]?((\d+\.\d*|\.\d+)(e[+-]?\d{1,3})?|\de[+-]\d{1,3})")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
MISSING = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
WORDS = {"true": 1, "false": 0, **dict.fromkeys(MISSING)}

csv.field_size_limit(1 << 30)


def read_split(file: Path) -> dict[str, tuple[str, ...]]:
    """The columns, by their names in lower case."""
    advice = "write it as CSV, with a header line and a row or an id for each example"
    is_other = re.fullmatch(OTHER_FORMAT, file.suffix.lower())
    require(not is_other, f"this check cannot read {file}; {advice}")
    table = list(rows(file, read_text(file, advice)))
    require(len(table) > 1, f"{file} has no rows")
    columns = {}
    for name, *cells in zip(*table):
        require(name.lower() not in columns, f'{file} has the column "{name}" twice')
        if name:
            columns[name.lower()] = tuple(cells)
    return columns


def rows(file: Path, text: str) -> Iterator[list[str]]:
    delimiter = max(",;\t|", key=text.lstrip("\n").partition("\n")[0].count)
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    allows_breaks = setting("multilineCells") is True
    width = start = 0
    try:
        for row in reader:
            where = f"line {start + 1} of {file}"
            # Between two stray quotes, whole rows pass for the text of one cell.
            more = lines[start + 1 : reader.line_num]
            if not allows_breaks and any(x.count(delimiter) + 1 >= width for x in more):
                sys.exit(
                    f"{where} opens a quote that runs over what may be rows; "
                    f'close it, or set "multilineCells" to true in {SETTINGS}'
                )
            if "".join(row).strip():
                width = width or len(row)
                misfit = f"{where} has {len(row)} cell(s), and the header has {width}"
                require(len(row) == width, misfit)
                yield [cell.strip() for cell in row]
            start = reader.line_num
    except csv.Error as error:
        sys.exit(f"line {start + 1} of {file} has a stray quote ({error}); mend it")


def value(cell: str) -> object:
    """A row that was saved again may spell 1.0 as 1, 1.5 as 1,5 or NaN as NA."""
    number = cell.replace(",", ".")
    if whole := WHOLE.fullmatch(number):
        return int(whole[1])
    if FRACTION.fullmatch(number):
        return float(number)
    return WORDS.get(cell.lower(), normalize("NFC", cell))


def ungrouped(cell: str) -> str:
    grouped = THOUSANDS.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped else cell


def notations(cells: tuple[str, ...]) -> set[str]:
    """How a column starts out: with words, numbers (9), or figures such as 9-9-9."""
    sample = {value(ungrouped(cell)) for cell in cells[:1000]} - {None}
    shapes = {re.sub(r"\d+", "9", x) if isinstance(x, str) else "9" for x in sample}
    return {x if re.fullmatch(r"[9TZ\W]{1,30}", x) else "words" for x in shapes}
