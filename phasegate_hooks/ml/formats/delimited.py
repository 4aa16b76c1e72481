"""CSV, TSV, and numbers that are separated by spaces.

DuckDB reads a tidy file as it is. Whatever it refuses goes through Python's reader, which
either makes a tidy copy or names the line at fault.
"""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import duckdb

from phasegate_hooks.ml.formats import csv_header, csv_quotes
from phasegate_hooks.ml.formats.csv_header import Header
from phasegate_hooks.ml.formats.lines import compression, count_lines, created, lines
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine, ReadError, file_literal
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.part import Expected, File, Part, text_columns
from phasegate_hooks.ml.tables.table import Table

NAME = "CSV"
SUFFIXES = ("csv", "tsv", "tab")
_HEAD_LINES = 200
_LINE_BYTES = 2**21
_QUOTING = 'close or remove the quote; within a quoted cell, write a quote as ""'

Records = Iterator[tuple[int, list[str]]]
"""The cells of each row, after the line on which it starts."""
Reader = Callable[[File, Header], Records]


def recognises(file: File, start: bytes) -> bool:
    """Any text can be read as one column, so this format is tried last."""
    return True


def read(engine: Engine, file: File, expected: Expected) -> Part:
    csv.field_size_limit(2**31 - 1)
    with closing(lines(file)) as all_lines:
        header = csv_header.find(file, list(islice(all_lines, _HEAD_LINES)), expected)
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


def write_without(table: Table, target: str, stem: Path) -> Path:
    first = table.parts[0]
    header = {name: it.name for name, it in first.by_name.items() if name != target}
    with created(stem, "tsv" if first.delimiter == "\t" else "csv", first.file) as (path, stream):
        writer = csv.writer(stream, delimiter=first.delimiter, lineterminator="\n")
        if first.has_header:
            writer.writerow(header.values())
        for part in table.parts:
            cells = (part.by_name[name].sql if name in part.by_name else "NULL" for name in header)
            result = table.engine.run(f"SELECT {', '.join(cells) or 'NULL'} FROM {part.source}")
            while batch := result.fetchmany(10_000):
                writer.writerows(batch)
    return path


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
    return part.has_header + part.size + (int(part.engine.one(breaks)[0]) if cells else 0)


def _part(engine: Engine, file: File, stored: File, header: Header, line_bytes: int) -> Part:
    columns = text_columns(name.strip() for name in header.names)
    types = ", ".join(f"{column.sql}: 'VARCHAR'" for column in columns)
    cells = ", ".join(column.sql for column in columns)
    is_filled = f"WHEN trim(c0) <> '' THEN true ELSE trim(concat({cells})) <> ''"
    has_header = header.last_line > 0
    source = f"""(FROM read_csv({file_literal(stored.path)}, {compression(stored)},
        auto_detect = false, strict_mode = true, header = {has_header or stored != file},
        columns = {{{types}}},
        delim = '{header.delimiter}', quote = '"', escape = '"', parallel = {stored == file},
        max_line_size = {line_bytes}, buffer_size = {4 * line_bytes}) WHERE CASE {is_filled} END)"""
    source = engine.parsed_once(source, stored.path)
    return Part(engine, file, NAME, source, columns, header.delimiter, has_header)


def _copied(engine: Engine, file: File, header: Header, records: Reader) -> Part:
    copy = File(engine.new_path(), file.shown)
    width, longest = len(header.names), _LINE_BYTES
    with open(copy.path, "w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter=header.delimiter, lineterminator="\n")
        writer.writerow(["c"] * width)
        for line, cells in records(file, header):
            if csv_header.is_blank(cells):
                continue
            if len(cells) < width or not csv_header.is_blank(cells[width:]):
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
    if place := csv_quotes.find(part):
        cause = f"{place} has a stray quote that swallows the rows after it"
        raise Finding(cause, f"{_QUOTING}. If the cell is meant so, use Parquet or JSON Lines")
