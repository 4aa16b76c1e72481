"""Parquet."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

from phasegate_hooks.ml.tables.engine import Engine, file_literal
from phasegate_hooks.ml.tables.lines import opened
from phasegate_hooks.ml.tables.part import Column, File, Part, damaged


def read(engine: Engine, file: File) -> Part:
    path = file_literal(_unpacked(engine, file) if file.is_gzipped else file.path)
    scan = f"read_parquet({path}, hive_partitioning = false)"
    try:
        # DuckDB renames a repeated or empty name, so the names come from the file's own schema.
        _, *fields = engine.all(f"SELECT name, num_children FROM parquet_schema({path})")
        types = [type for _, type, *_ in engine.all(f"DESCRIBE FROM {scan}")]
    except duckdb.Error:
        raise damaged(file, "Parquet") from None
    named = enumerate(zip(_top_level(fields), types, strict=True))
    columns = [Column(name, f"c{n}", type) for n, (name, type) in named]
    source = f"(FROM {scan} AS part({', '.join(column.sql for column in columns)}))"
    return Part(engine, file, "parquet", source, columns)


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
