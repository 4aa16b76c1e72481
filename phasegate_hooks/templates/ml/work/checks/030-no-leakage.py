"""M2: no row and no id is shared between splits."""

from __future__ import annotations

import csv
import io
from itertools import combinations
from pathlib import Path

from evidence import SETTINGS, path, read_text, require, setting

ID = setting("idColumn")
csv.field_size_limit(1 << 30)


def read(file: Path) -> list[dict[str, str]]:
    text = read_text(file, "a header line and one CSV row for each example")
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    table = [[cell.strip() for cell in line] for line in lines if "".join(line).strip()]
    require(len(table) > 1, f"{file} has no rows")
    header = table[0]
    advice = f'set "idColumn" in {SETTINGS}, to null if there is none'
    require(ID is None or ID in header, f'{file} has no column "{ID}" in its first line; {advice}')
    for row in table:
        require(
            len(row) == len(header), f"{file} has a row that does not fit its header: {row[:3]}"
        )
    return [dict(zip(header, row)) for row in table[1:]]


def value(cell: str) -> object:
    """A row that was saved again may spell 1.0 as 1. Long ids would lose digits as floats."""
    try:
        return int(cell) if cell.isdigit() else cell if cell.lower() == "nan" else float(cell)
    except ValueError:
        return cell


def shared(rows: list[dict[str, str]], others: list[dict[str, str]], columns: list[str]) -> int:
    seen = {tuple(value(row[column]) for column in columns) for row in others}
    return sum(tuple(value(row[column]) for column in columns) in seen for row in rows)


splits = {path(name): read(path(name)) for name in ("train", "validation", "test")}
leaks = []
for (first, others), (second, rows) in combinations(splits.items(), 2):
    # An unnamed column is an index that a data frame wrote, and differs even for the same row.
    columns = [column for column in rows[0] if column in others[0] and column not in (ID, "")]
    require(columns, f"{first} and {second} have no column in common to compare")
    count, noun = shared(rows, others, columns), "row"
    if not count and ID is not None:
        count, noun = shared(rows, others, [ID]), "id"
    if count:
        leaked = f"1 {noun} of {second} is" if count == 1 else f"{count} {noun}s of {second} are"
        leaks.append(f"{leaked} also in {first}")
require(not leaks, "\n".join(leaks))
print(f"no overlap between {', '.join(f'{len(r)} rows of {f.name}' for f, r in splits.items())}")
