"""Two stray quotes make valid CSV, in which the rows between them are one cell."""

import re
from collections.abc import Callable, Iterator, Sequence

from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.engine import literal
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.part import Part

_FEW_VALUES = 20
_ROWS_PER_VALUE = 10

Fits = Callable[[str], bool]


def find(part: Part) -> str | None:
    """The place of the first cell whose lines look like rows of its table."""
    suspects = [it for it in part.columns if part.text_forms[it] & Form.LINES]
    if not suspects or len(part.columns) == 1:
        return None
    tests = [_likeness([cell or "" for cell in cells]) for cells in part.first_cells.values()]
    for column in suspects:
        at = part.columns.index(column)
        for cell in _cells(part, column.sql):
            if _holds_rows(cell, part.delimiter, at, tests):
                return part.first_row(f"{column.sql} = {literal(cell)}")
    return None


def _cells(part: Part, sql: str) -> Iterator[str]:
    has_lines = rf"regexp_matches({sql}, '[\r\n]') AND contains({sql}, '{part.delimiter}')"
    result = part.engine.run(f"SELECT {sql} FROM {part.source} WHERE {has_lines}")
    while batch := result.fetchmany(1000):
        yield from (cell for (cell,) in batch)


def _holds_rows(cell: str, delimiter: str, at: int, tests: Sequence[Fits]) -> bool:
    """Such a cell has the end of one row, any whole rows, and the start of another."""
    first, *middle, last = (line.split(delimiter) for line in re.split(r"\r\n?|\n", cell))
    whole = [row for row in middle if "".join(row).strip()]
    if (len(first), len(last)) != (len(tests) - at, at + 1) or any(
        len(it) != len(tests) for it in whole
    ):
        return False
    pieces = [enumerate(first, at), enumerate(last), *map(enumerate, whole)]
    verdicts = [tests[n](it.strip()) for piece in pieces for n, it in piece if n != at]
    return 2 * sum(verdicts) > len(verdicts)


def _likeness(cells: list[str]) -> Fits:
    """Could a value stand in the column that has these cells? Prose with commas rarely could."""
    values = {cell.strip() for cell in cells if not _is_missing(cell)}
    if all(re.search(r"\d", value) for value in values):
        longest = max((len(value.split()) for value in values), default=1)
        return lambda it: it in cells or bool(re.search(r"\d", it) and len(it.split()) <= longest)
    if len(values) <= min(_FEW_VALUES, len(cells) / _ROWS_PER_VALUE):
        return lambda it: it in values or it in cells
    return lambda _: True


def _is_missing(cell: str) -> bool:
    return bool(re.fullmatch(forms.MISSING, cell.strip(), re.IGNORECASE))
