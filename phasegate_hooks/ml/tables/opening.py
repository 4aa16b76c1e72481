"""From a path in ml.yml to a table."""

import os
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from phasegate_hooks.contract.layout import normal_path
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.ml import files
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables import delimited, folder, json_lines, parquet
from phasegate_hooks.ml.tables.engine import Engine, literal
from phasegate_hooks.ml.tables.header import IsExpected
from phasegate_hooks.ml.tables.lines import lines
from phasegate_hooks.ml.tables.part import Column, File, Part, folded
from phasegate_hooks.ml.tables.table import Table

TABLE = re.compile(r"(?i).*\.(csv|tsv|tab|jsonl|ndjson|parquet|pq)(\.gz|\.gzip)?", re.DOTALL)
_LITTER = re.compile(r"(?i)thumbs\.db|desktop\.ini|.*\.dvc|_success|_(common_)?metadata")
_PAPERWORK = re.compile(r"(?i)_.*|(readme|licen[cs]e)(\..*)?")
_FOREIGN = {
    b"PK\3\4": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"ARROW1": "an Arrow file",
    b"\x93NUMPY": "a NumPy array",
    b"\x89HDF": "an HDF5 file",
    b"\x80\x04": "a pickle",
    b"\x80\x05": "a pickle",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xfd7zXZ": "compressed with xz",
}
_FORMATS = "Parquet, CSV, TSV or JSON Lines, plain or gzipped"


def table(engine: Engine, path: str, is_expected: IsExpected, names: folder.Names) -> Table:
    found = files.matching(path)
    base = Pattern("", normal_path(path)).prefix
    if found == [base]:
        return single(engine, File(Path(base), base), is_expected)
    found = [it for it in found if not _LITTER.fullmatch(os.path.basename(it))]
    tables = [it for it in found if TABLE.fullmatch(it)]
    others = [it for it in found if not TABLE.fullmatch(it) and not _is_paperwork(it, base)]
    if not tables and not others:
        if not os.path.isdir(base):
            raise files.absent(path)
        raise Finding(f"{path} holds no files", "make or fetch them, or correct the path")
    if len(others) > len(tables):
        # A table at the top describes the files, and is not one of them.
        paths = sorted([*others, *(it for it in tables if os.path.dirname(it) != base)])
        return Table(path, [folder.read(engine, base, paths, names)], paths)
    if others:
        cause = f"{path} holds both tables and other files, such as {others[0]}"
        raise Finding(cause, "move those away, or name the tables by a glob such as data/*.csv")
    parts = (_part(engine, File(Path(it), it), is_expected) for it in tables)
    return Table(path, [_with_partitions(part, base) for part in parts])


def single(engine: Engine, file: File, is_expected: IsExpected) -> Table:
    return Table(file.shown, [_part(engine, file, is_expected)])


def _is_paperwork(path: str, base: str) -> bool:
    return bool(_PAPERWORK.fullmatch(path.removeprefix(f"{base}/")))


def _part(engine: Engine, file: File, is_expected: IsExpected) -> Part:
    engine.show(f"reading {file.shown}")
    start = files.content(file.path, file.shown, most=100)
    if foreign := [what for magic, what in _FOREIGN.items() if start.startswith(magic)]:
        raise Finding(f"{file.shown} is {foreign[0]}", f"save it as {_FORMATS}")
    file = file._replace(is_gzipped=start.startswith(b"\x1f\x8b"))
    suffix = match[1].lower() if (match := TABLE.fullmatch(file.path.name)) else ""
    if suffix in ("parquet", "pq") or start.startswith(b"PAR1\x15"):
        return parquet.read(engine, file)
    if suffix in ("jsonl", "ndjson") or (not suffix and _starts_like_json(file)):
        return json_lines.read(engine, file)
    return delimited.read(engine, file, is_expected)


def _starts_like_json(file: File) -> bool:
    with closing(lines(file)) as all_lines:
        return next(filter(None, map(str.strip, all_lines)), "").startswith(("{", "["))


def _with_partitions(part: Part, base: str) -> Part:
    """Spark and Arrow move a column into the names of folders: year=2024/part-0.parquet."""
    pairs = re.findall(r"([^/=]+)=([^/]*)/", part.file.shown.removeprefix(base))
    values = {unquote(name): unquote(it) for name, it in pairs if folded(name) not in part.by_name}
    if not values:
        return part
    columns = [Column(name, f"p{n}") for n, name in enumerate(values)]
    cells = ", ".join(
        f"nullif({literal(values[it.name])}, '__HIVE_DEFAULT_PARTITION__') AS {it.sql}"
        for it in columns
    )
    source = f"(SELECT *, {cells} FROM {part.source})"
    return replace(part, source=source, columns=[*part.columns, *columns])
