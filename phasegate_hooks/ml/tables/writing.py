"""A table without its target, as one file in the table's own format."""

import csv
import gzip
import hashlib
import json
import shutil
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import TextIO

from phasegate_hooks.ml.tables.engine import literal
from phasegate_hooks.ml.tables.lines import lines
from phasegate_hooks.ml.tables.part import Part, folded
from phasegate_hooks.ml.tables.table import Table


def without(table: Table, target: str, stem: Path) -> Path:
    first = table.parts[0]
    if table.paths:
        return _files(table, stem)
    if any(part.format != first.format for part in table.parts) or first.format == "parquet":
        return _parquet(table, target, stem.with_suffix(".parquet"))
    suffix = ".tsv" if first.delimiter == "\t" else f".{first.format}"
    path = stem.with_suffix(suffix + ".gz" * first.file.is_gzipped)
    opener = gzip.open if first.file.is_gzipped else open
    with opener(path, "wt", encoding="utf-8", newline="") as stream:
        (_delimited if first.format == "csv" else _json_lines)(table, target, stream)
    return path


def blind_name(path: str) -> str:
    """A file's folder, and often its name, give its class away."""
    return (
        hashlib.sha256(path.encode(errors="replace")).hexdigest()[:20] + PurePosixPath(path).suffix
    )


def _files(table: Table, folder: Path) -> Path:
    folder.mkdir()
    for path in table.paths:
        shutil.copyfile(path, folder / blind_name(path))
    return folder


def _parquet(table: Table, target: str, path: Path) -> Path:
    def query(part: Part) -> str:
        kept = (it for name, it in part.by_name.items() if name and name != target)
        named = (f'{it.sql} AS "{it.name.replace(chr(34), 2 * chr(34))}"' for it in kept)
        return f"SELECT {', '.join(named) or 'NULL AS empty'} FROM {part.source}"

    rows = " UNION ALL BY NAME ".join(map(query, table.parts))
    table.engine.run(f"COPY ({rows}) TO {literal(str(path))} (FORMAT parquet)")
    return path


def _delimited(table: Table, target: str, stream: TextIO) -> None:
    first = table.parts[0]
    header = {name: it.name for name, it in first.by_name.items() if name != target}
    writer = csv.writer(stream, delimiter=first.delimiter, lineterminator="\n")
    writer.writerow(header.values())
    for part in table.parts:
        cells = (part.by_name[name].sql if name in part.by_name else "NULL" for name in header)
        result = table.engine.run(f"SELECT {', '.join(cells) or 'NULL'} FROM {part.source}")
        while batch := result.fetchmany(10_000):
            writer.writerows(batch)


def _json_lines(table: Table, target: str, stream: TextIO) -> None:
    for part in table.parts:
        spellings = [column.name for column in part.columns if folded(column.name) == target]
        with closing(lines(part.file)) as all_lines:
            for line in filter(str.strip, all_lines):
                row = {key: it for key, it in json.loads(line).items() if key not in spellings}
                stream.write(json.dumps(row) + "\n")
