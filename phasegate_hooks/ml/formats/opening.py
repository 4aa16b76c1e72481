"""From a path in ml.yml to a table."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from phasegate_hooks.basics.paths import join, normal_path
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.ml import project_files
from phasegate_hooks.ml.formats import arrow, delimited, folder, json_lines, npy, parquet, unread
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine, literal
from phasegate_hooks.ml.tables.part import Column, Expected, File, Part, damaged, folded
from phasegate_hooks.ml.tables.table import Table


class FileFormat(Protocol):
    """What the module of a format has."""

    NAME: str

    @property
    def SUFFIXES(self) -> Sequence[str]: ...  # noqa: N802

    def recognises(self, file: File, start: bytes) -> bool:
        """By its content. `start` is its first bytes."""

    def read(self, engine: Engine, file: File, expected: Expected) -> Part:
        """The rows, in the order of the file, so that a row's number is its place there."""

    def write_without(self, table: Table, target: str, stem: Path) -> Path:
        """The table without its target, for a `predict` command."""


FILE_FORMATS: dict[str, FileFormat] = {
    it.NAME: it for it in (parquet, arrow, npy, json_lines, delimited)
}
_BY_SUFFIX = {suffix: it for it in FILE_FORMATS.values() for suffix in it.SUFFIXES}
TABLE = re.compile(rf"(?is).*\.({'|'.join(_BY_SUFFIX)})(\.gz|\.gzip)?")
_SHARD = re.compile(r"(?is)(part[-_.]\d[^.]*|\d+\.part|.*\d-of-\d+)(\.json|\.txt)?(\.gz)?")
_LITTER = re.compile(
    r"(?i)thumbs\.db|desktop\.ini|.*\.dvc|_success|_(common_)?metadata|_(started|committed)_\w+"
)
_SPARKS_OWN = re.compile(r"(.*/)?_(temporary|spark_metadata)/.*")
_HIDDEN = re.compile(r"(?i)(.*/)?_([^/=]*/.*|[^/]*\.parquet)")
"""Spark, Arrow and pandas leave such a file out of a table. An image may well lie there."""
_PAPERWORK = re.compile(r"(?i)_.*|(readme|licen[cs]e)(\..*)?|dataset_infos?\.json")


def table(engine: Engine, path: str, expected: Expected, names: folder.Names) -> Table:
    found = project_files.matching(path)
    base = Pattern("", normal_path(path)).prefix
    if found == [base]:
        return single(engine, File(Path(base), base), expected)
    unread.refuse_folders(found)
    tables, others = _sorted_out(_saved_to_disk(base, found) or found, base)
    if not tables and not others:
        if not os.path.isdir(base):
            raise project_files.absent(path)
        raise Finding(f"{path} holds no files", "make or fetch them, or correct the path")
    for it in (it for it in tables if others and folder.is_listing(it, base)):
        listing = _part(engine, File(Path(it), it), expected)
        if folder.LISTED_BY in listing.by_name:
            return folder.listed(Table(it, [listing]), path, base, names)
    if len(others) > len(tables):
        # A table at the top describes the files, and is not one of them.
        paths = sorted([*others, *(it for it in tables if os.path.dirname(it) != base)])
        key = project_files.version(path), names
        return engine.kept(key, lambda: folder.read(engine, path, base, paths, names))
    if others:
        cause = f"{path} holds both tables and other files, such as {others[0]}"
        raise Finding(cause, "move those away, or name the tables by a glob such as data/*.csv")
    # Spark writes a file even for a partition that has no rows.
    filled = [it for it in tables if not os.path.isfile(it) or os.path.getsize(it)] or tables
    parts = (_part(engine, File(Path(it), it), expected) for it in filled)
    return Table(path, [_with_partitions(part, base) for part in parts])


def single(engine: Engine, file: File, expected: Expected) -> Table:
    return Table(file.shown, [_part(engine, file, expected)])


def write_without(table: Table, target: str, stem: Path) -> Path:
    """As one file in the table's own format, or as Parquet if it has several."""
    if table.paths:
        return folder.write_blind(table, stem)
    first, *others = {part.format for part in table.parts}
    return (parquet if others else FILE_FORMATS[first]).write_without(table.bare, target, stem)


def _saved_to_disk(base: str, found: list[str]) -> list[str]:
    """The files of a Hugging Face data set. Its folder may also hold caches of other rows."""
    if join(base, "dataset_dict.json") in found:
        fix = f"name the folder of one, such as {join(base, 'train')}"
        raise Finding(f"{base} holds several splits", fix)
    if (state := join(base, "state.json")) not in found or join(
        base, "dataset_info.json"
    ) not in found:
        return []
    try:
        return [
            join(base, it["filename"])
            for it in json.loads(project_files.text(state))["_data_files"]
        ]
    except (ValueError, LookupError, TypeError):
        raise damaged(File(Path(state), state), "JSON") from None


def _sorted_out(found: list[str], base: str) -> tuple[list[str], list[str]]:
    """The tables, and the files that are each an example."""
    tables: list[str] = []
    others: list[str] = []
    for path in found:
        inner = path.removeprefix(f"{base}/")
        is_paperwork = _PAPERWORK.fullmatch(inner) and not TABLE.fullmatch(inner)
        is_litter = _LITTER.fullmatch(os.path.basename(path)) or _SPARKS_OWN.fullmatch(inner)
        if not is_paperwork and not is_litter:
            (tables if _is_table(path, inner) else others).append(path)
    shown = [path for path in tables if not _HIDDEN.fullmatch(path.removeprefix(f"{base}/"))]
    return (shown if shown and not others else tables), others


def _is_table(path: str, inner: str) -> bool:
    *folders, name = inner.lower().split("/")
    if name.endswith((".npy", ".json", ".json.gz", *unread.SUFFIXES)):
        # In the folder of a class, such a file is one example.
        return all("=" in it for it in folders) or bool(_SHARD.fullmatch(name))
    if TABLE.fullmatch(name) or _SHARD.fullmatch(name):
        return True
    is_unnamed = not os.path.splitext(name)[1][1:].isalpha()
    return is_unnamed and parquet.recognises(
        File(Path(path), path), project_files.content(path, path, 100)
    )


def _part(engine: Engine, file: File, expected: Expected) -> Part:
    key = file, project_files.stamp(file.path), expected
    return engine.kept(key, lambda: _read(engine, file, expected))


def _read(engine: Engine, file: File, expected: Expected) -> Part:
    engine.show(f"reading {file.shown}")
    start = project_files.content(file.path, file.shown, most=100)
    file = file._replace(is_gzipped=start.startswith(b"\x1f\x8b"))
    # A binary format is often saved under a wrong name, while JSON can pass for a CSV's first cell.
    for binary in (parquet, arrow, npy):
        if binary.recognises(file, start):
            return FILE_FORMATS[binary.NAME].read(engine, file, expected)
    unread.refuse_file(file.shown, start)
    if named := TABLE.fullmatch(file.path.name):
        return _BY_SUFFIX[named[1].lower()].read(engine, file, expected)
    format = next(it for it in FILE_FORMATS.values() if it.recognises(file, start))
    return format.read(engine, file, expected)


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
