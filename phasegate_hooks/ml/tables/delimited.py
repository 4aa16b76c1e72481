"""CSV and TSV.

DuckDB reads a tidy file as it is. Whatever it refuses goes through Python's reader, which
either makes a tidy copy or names the line at fault.
"""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice

import duckdb

from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables import header as headers
from phasegate_hooks.ml.tables import swallowed
from phasegate_hooks.ml.tables.engine import Engine, ReadError, file_literal
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.header import Header, IsExpected
from phasegate_hooks.ml.tables.lines import compression, count_lines, lines
from phasegate_hooks.ml.tables.part import File, Part, text_columns

_HEAD_LINES = 200
_LINE_BYTES = 2**21
_QUOTING = 'close or remove the quote; within a quoted cell, write a quote as ""'

Records = Iterator[tuple[int, list[str]]]
"""The cells of each row, after the line on which it starts."""
Reader = Callable[[File, Header], Records]


def read(engine: Engine, file: File, is_expected: IsExpected) -> Part:
    csv.field_size_limit(2**31 - 1)
    with closing(lines(file)) as all_lines:
        header = headers.find(list(islice(all_lines, _HEAD_LINES)), is_expected)
    if header is None:
        raise Finding(f"{file.shown} is empty", "write its header and rows, or correct the path")
    try:
        part = _as_it_is(engine, file, header) or _copied(engine, file, header, _quoted)
        _refuse_swallowed(part)
    except Finding:
        if header.delimiter != "\t":
            raise
        # Many programs write tab files with no quoting at all.
        with suppress(Finding):
            return _copied(engine, file, header, _unquoted)
        raise
    return part


def _as_it_is(engine: Engine, file: File, header: Header) -> Part | None:
    # DuckDB loses rows after a header of several lines. With one column it keeps blank rows.
    if header.last_line > 1 or len(header.names) == 1:
        return None
    with suppress(*ReadError, duckdb.NotImplementedException):
        part = _part(engine, file, file, header, _LINE_BYTES)
        # DuckDB drops a last row that is longer than its buffer, and says nothing.
        if _lines_read(part) == count_lines(file):
            return part
    return None


def _lines_read(part: Part) -> int:
    cells = [column.sql for column, form in part.text_forms.items() if form & Form.LINES]
    text = f"concat({', '.join(cells)})"
    breaks = f"SELECT sum(strlen({text}) - strlen(replace({text}, chr(10), ''))) FROM {part.source}"
    return 1 + part.size + (int(part.engine.one(breaks)[0]) if cells else 0)


def _part(engine: Engine, file: File, stored: File, header: Header, line_bytes: int) -> Part:
    columns = text_columns(name.strip() for name in header.names)
    types = ", ".join(f"{column.sql}: 'VARCHAR'" for column in columns)
    is_filled = " ".join(f"WHEN trim({column.sql}) <> '' THEN true" for column in columns)
    source = f"""(FROM read_csv({file_literal(stored.path)}, {compression(stored)},
        auto_detect = false, strict_mode = true, header = true, columns = {{{types}}},
        delim = '{header.delimiter}', quote = '"', escape = '"', parallel = {stored == file},
        max_line_size = {line_bytes}, buffer_size = {4 * line_bytes}) WHERE CASE {is_filled} END)"""
    return Part(engine, file, "csv", source, columns, header.delimiter)


def _copied(engine: Engine, file: File, header: Header, records: Reader) -> Part:
    copy = File(engine.new_path(), file.shown)
    width, longest = len(header.names), _LINE_BYTES
    with open(copy.path, "w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter=header.delimiter, lineterminator="\n")
        writer.writerow(["c"] * width)
        for line, cells in records(file, header):
            if headers.is_blank(cells):
                continue
            if len(cells) < width or not headers.is_blank(cells[width:]):
                raise _ragged(file, line, len(cells), width)
            longest = max(longest, 4 * writer.writerow(cells[:width]))
    return _part(engine, file, copy, header, longest)


def _quoted(file: File, header: Header) -> Records:
    line = header.last_line + 1
    with closing(lines(file)) as all_lines:
        body = islice(all_lines, header.last_line, None)
        reader = csv.reader(body, delimiter=header.delimiter, strict=True, skipinitialspace=True)
        try:
            for cells in reader:
                yield line, cells
                line = header.last_line + reader.line_num + 1
        except csv.Error:
            cause = f"{file.shown} has an open or stray quote in the row at line {line}"
            raise Finding(cause, _QUOTING) from None


def _unquoted(file: File, header: Header) -> Records:
    def bare(cell: str) -> str:
        is_quoted = cell[:1] == '"' and re.fullmatch(r'"([^"]|"")*+"', cell)
        return cell[1:-1].replace('""', '"') if is_quoted else cell

    with closing(lines(file)) as all_lines:
        for number, line in islice(enumerate(all_lines, 1), header.last_line, None):
            yield number, [bare(cell) for cell in line.removesuffix("\n").split("\t")]


def _ragged(file: File, line: int, found: int, width: int) -> Finding:
    cause = f"{file.shown} line {line} has {found} cells, but the header has {width}"
    return Finding(cause, "mend or remove the line, and quote any cell that holds the delimiter")


def _refuse_swallowed(part: Part) -> None:
    if place := swallowed.find(part):
        cause = f"{place} has a stray quote that swallows the rows after it"
        raise Finding(cause, f"{_QUOTING}. If the cell is meant so, use Parquet or JSON Lines")
