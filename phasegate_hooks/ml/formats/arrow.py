"""Arrow streams, which Hugging Face's `save_to_disk` writes."""

from pathlib import Path

import duckdb

from phasegate_hooks.ml.formats import metadata, parquet
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import Column, Expected, File, Part
from phasegate_hooks.ml.tables.table import Table

NAME = "Arrow"
SUFFIXES = ("arrow",)


def recognises(file: File, start: bytes) -> bool:
    return start.startswith(b"\xff\xff\xff\xff")


def read(engine: Engine, file: File, expected: Expected) -> Part:
    import nanoarrow  # Only this format needs it.

    try:
        with nanoarrow.ArrayStream.from_path(file.path) as stream:
            names = [field.name for field in stream.schema.fields]
            notes = dict(stream.schema.metadata.items())
            stored = engine.stored(stream)
    except (RuntimeError, duckdb.InvalidInputException):
        cause = f"{file.shown} is cut short, or is a kind of Arrow that phasegate does not read"
        fix = 'convert it: polars.read_ipc_stream(PATH).write_parquet("NEW.parquet")'
        raise Finding(cause, fix) from None
    types = [type for _, type, *_ in engine.all(f"DESCRIBE {stored}")]
    named = enumerate(zip(names, types, strict=True))
    columns = [Column(name, f"c{n}", type) for n, (name, type) in named]
    source = f"(FROM {stored} AS part({', '.join(column.sql for column in columns)}))"
    return Part(engine, file, NAME, source, metadata.described(columns, notes), is_columnar=True)


def write_without(table: Table, target: str, stem: Path) -> Path:
    """As Parquet, which all that reads Arrow reads too."""
    return parquet.write_without(table, target, stem)
