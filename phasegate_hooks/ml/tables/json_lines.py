"""JSON Lines: an object on each line."""

import json
from contextlib import closing, suppress

from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine, ReadError, file_literal, literal
from phasegate_hooks.ml.tables.lines import compression, count_lines, lines
from phasegate_hooks.ml.tables.part import File, Part, text_columns


def read(engine: Engine, file: File) -> Part:
    with suppress(*ReadError):
        # DuckDB reads what there is of a gzip file that was cut short.
        if (part := _part(engine, file, file)) and part.size == count_lines(file):
            return part
    with suppress(*ReadError):
        if part := _part(engine, file, _copied(engine, file)):
            return part
    fix = "write an object on each line, of at most 16 MB"
    raise Finding(f"{file.shown} has no rows that can be read", fix)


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
    return Part(engine, file, "jsonl", f"(SELECT {named} FROM ({cells}))", columns)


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
