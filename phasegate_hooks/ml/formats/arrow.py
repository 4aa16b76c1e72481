"""Arrow streams, which Hugging Face's `save_to_disk` writes."""

from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from phasegate_hooks.ml.formats import metadata, parquet
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import Column, Expected, File, Part
from phasegate_hooks.ml.tables.table import Table

NAME = "Arrow"
SUFFIXES = ("arrow",)
_FLOAT16, _FLOAT32 = "e", "f"


def recognises(file: File, start: bytes) -> bool:
    return start.startswith(b"\xff\xff\xff\xff")


def read(engine: Engine, file: File, expected: Expected) -> Part:
    import nanoarrow  # Only this format needs it.

    try:
        with nanoarrow.ArrayStream.from_path(file.path) as stream:
            names = [field.name for field in stream.schema.fields]
            notes = dict(stream.schema.metadata.items())
            stored = _stored(engine, stream)
    except (RuntimeError, duckdb.InvalidInputException, duckdb.NotImplementedException):
        cause = f"{file.shown} is cut short, or is a kind of Arrow that phasegate does not read"
        fix = 'convert it: polars.read_ipc_stream(PATH).write_parquet("NEW.parquet")'
        raise Finding(cause, fix) from None
    types = [type for _, type, *_ in engine.all(f"DESCRIBE {stored}")]
    named = enumerate(zip(names, types, strict=True))
    columns = [Column(name, f"c{n}", type) for n, (name, type) in named]
    source = f"(FROM {stored} AS part({', '.join(column.sql for column in columns)}))"
    return Part(engine, file, NAME, source, metadata.described(columns, notes), is_columnar=True)


def _stored(engine: Engine, stream: Any) -> str:
    import nanoarrow

    stored = None
    if _has_float16(nanoarrow.c_schema(stream.schema)):
        for batch in nanoarrow.c_array_stream(stream):
            stored = engine.stored(nanoarrow.ArrayStream(_as_float32(batch)), stored)
    return stored or engine.stored(stream)


def _has_float16(schema: Any) -> bool:
    return schema.format == _FLOAT16 or any(map(_has_float16, schema.children))


def _as_float32(array: Any) -> Any:
    """DuckDB reads no float16 from Arrow. It may lie within lists, as an embedding does."""
    import nanoarrow

    if not _has_float16(array.schema):
        return array
    buffers = [buffer if buffer.size_bytes else None for buffer in array.view().buffers]
    children = [*map(_as_float32, array.children)]
    schema = array.schema.modify(children=[child.schema for child in children])
    if schema.format == _FLOAT16:
        schema = schema.modify(format=_FLOAT32)
        buffers[1] = np.frombuffer(buffers[1] or b"", np.float16).astype(np.float32)
    return nanoarrow.c_array_from_buffers(
        schema, array.length, buffers, array.null_count, array.offset, children
    )


def write_without(table: Table, target: str, stem: Path) -> Path:
    """As Parquet, which all that reads Arrow reads too."""
    return parquet.write_without(table, target, stem)
