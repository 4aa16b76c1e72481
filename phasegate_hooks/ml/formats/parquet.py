"""Parquet."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

from phasegate_hooks.ml.formats import metadata
from phasegate_hooks.ml.formats.lines import opened
from phasegate_hooks.ml.tables.engine import Engine, file_literal, literal
from phasegate_hooks.ml.tables.part import Column, Expected, File, Part, damaged
from phasegate_hooks.ml.tables.table import Table

NAME = "Parquet"
SUFFIXES = ("parquet", "pq")
_ANY_TYPE = {"pandas_type": "object", "numpy_type": "object", "metadata": None}


def recognises(file: File, start: bytes) -> bool:
    return start.startswith(b"PAR1\x15")


def read(engine: Engine, file: File, expected: Expected) -> Part:
    path = file_literal(_unpacked(engine, file) if file.is_gzipped else file.path)
    # A file's statistics leave NaN out, and DuckDB would conclude from them that there is none.
    scan = f"read_parquet({path}, hive_partitioning = false, can_have_nan = true)"
    try:
        # DuckDB renames a repeated or empty name, so the names come from the file's own schema.
        _, *fields = engine.all(f"SELECT name, num_children FROM parquet_schema({path})")
        types = [type for _, type, *_ in engine.all(f"DESCRIBE FROM {scan}")]
        notes = dict(engine.all(f"SELECT key, value FROM parquet_kv_metadata({path})"))
    except duckdb.Error:
        raise damaged(file, NAME) from None
    named = enumerate(zip(_top_level(fields), types, strict=True))
    columns = [Column(name, f"c{n}", type) for n, (name, type) in named]
    source = f"(FROM {scan} AS part({', '.join(column.sql for column in columns)}))"
    columns, marks = metadata.described(columns, notes), metadata.marks(notes)
    return Part(engine, file, NAME, source, columns, is_columnar=True, marks=marks)


def write_without(table: Table, target: str, stem: Path) -> Path:
    def query(part: Part) -> str:
        kept = (it for name, it in part.by_name.items() if name and name != target)
        named = (f'{it.sql} AS "{it.name.replace(chr(34), 2 * chr(34))}"' for it in kept)
        return f"SELECT {', '.join(named) or 'NULL AS empty'} FROM {part.source}"

    path = stem.with_suffix(".parquet")
    rows = " UNION ALL BY NAME ".join(map(query, table.parts))
    # So that pandas takes the same columns for its index as in the split itself.
    index = [it.name for it in table.parts[0].columns if it.is_index]
    notes = {"index_columns": index, "columns": [{"name": it} | _ANY_TYPE for it in index]}
    options = f", KV_METADATA {{pandas: {literal(json.dumps(notes))}}}" if index else ""
    table.engine.run(f"COPY ({rows}) TO {literal(str(path))} (FORMAT parquet{options})")
    return path


def _top_level(fields: list[tuple[str, int | None]]) -> Iterator[str]:
    nested = 0
    for name, children in fields:
        if not nested:
            yield name
        nested = max(nested - 1, 0) + (children or 0)


def _unpacked(engine: Engine, file: File) -> Path:
    with opened(file) as packed, open(path := engine.new_path(), "wb") as plain:
        shutil.copyfileobj(packed, plain)
    return path
