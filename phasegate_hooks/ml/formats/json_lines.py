"""JSON Lines: an object on each line."""

import json
from contextlib import closing, suppress
from itertools import compress
from pathlib import Path

from phasegate_hooks.ml.formats.lines import compression, count_lines, created, lines
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine, ReadError, file_literal, literal
from phasegate_hooks.ml.tables.part import Expected, File, Part, folded, text_columns
from phasegate_hooks.ml.tables.table import Table

NAME = "JSON Lines"
SUFFIXES = ("jsonl", "ndjson")


def recognises(file: File, start: bytes) -> bool:
    with closing(lines(file)) as all_lines:
        return next(filter(None, map(str.strip, all_lines)), "").startswith(("{", "["))


def read(engine: Engine, file: File, expected: Expected) -> Part:
    with suppress(*ReadError):
        # DuckDB reads what there is of a gzip file that was cut short.
        if (part := _part(engine, file, file)) and part.size == count_lines(file):
            return part
    with suppress(*ReadError):
        if part := _part(engine, file, _copied(engine, file)):
            return part
    fix = "write an object on each line, of at most 16 MB"
    raise Finding(f"{file.shown} has no rows that can be read", fix)


def write_without(table: Table, target: str, stem: Path) -> Path:
    with created(stem, "jsonl", table.parts[0].file) as (path, stream):
        for part in table.parts:
            spellings = [column.name for column in part.columns if folded(column.name) == target]
            with closing(lines(part.file)) as all_lines:
                rows = filter(str.strip, all_lines)
                for line in rows if part.kept is None else compress(rows, part.kept):
                    row = {key: it for key, it in json.loads(line).items() if key not in spellings}
                    stream.write(json.dumps(row) + "\n")
    return path


def _part(engine: Engine, file: File, stored: File) -> Part | None:
    objects = f"read_ndjson_objects({file_literal(stored.path)}, {compression(stored)})"
    keys = "if(json LIKE '{%', json_keys(json), NULL)"
    layouts = [it for (it,) in engine.all(f"SELECT DISTINCT {keys} FROM {objects} ORDER BY ALL")]
    if None in layouts or not any(layouts):
        return None
    names = list(dict.fromkeys(name for layout in layouts for name in layout))
    repeating = (layout for layout in layouts if len(set(layout)) < len(layout))
    columns = text_columns(next(repeating, names))
    pointers = (literal("/" + it.name.replace("~", "~0").replace("/", "~1")) for it in columns)
    cells = f"SELECT json_extract_string(json, [{', '.join(pointers)}]) AS cells FROM {objects}"
    named = ", ".join(f"cells[{n}] AS {column.sql}" for n, column in enumerate(columns, 1))
    source = engine.parsed_once(f"(SELECT {named} FROM ({cells}))", stored.path)
    return Part(engine, file, NAME, source, columns)


def _copied(engine: Engine, file: File) -> File:
    copy = File(engine.new_path(), file.shown)
    with open(copy.path, "w", encoding="utf-8") as stream, closing(lines(file)) as all_lines:
        for number, line in enumerate(all_lines, 1):
            if line.strip() and not _is_object(line):
                cause = f"{file.shown} line {number} is not one whole JSON object"
                raise Finding(cause, "write JSON Lines: an object on each line, and no list")
            stream.write(f"{line.strip()}\n")
    return copy


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
