"""Images, sounds or documents: a row for each file, whose content is its feature."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from phasegate_hooks.basics.paths import normal_path
from phasegate_hooks.ml import project_files
from phasegate_hooks.ml.report import Finding, quoted, rows
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import Column, File, Part, folded, text_columns
from phasegate_hooks.ml.tables.table import Table

NAME = "folder"
LISTED_BY = "file_name"
"""The column of a Hugging Face folder's metadata.csv that names the files."""


class Names(NamedTuple):
    """What the columns of such a table are called."""

    id: str = "path"
    target: str = "label"
    text: str | None = None
    """Asks for the content as text, where a digest would otherwise do."""


def read(engine: Engine, shown: str, folder: str, paths: list[str], names: Names) -> Table:
    inner = _stored(engine, (_inner(path, folder) for path in paths))
    source = f"(SELECT x AS c0 FROM {inner})"
    part = Part(engine, File(Path(folder), folder), NAME, source, text_columns([names.id]))
    return _completed(Table(shown, [part], paths), folder, names)


def is_listing(path: str, folder: str) -> bool:
    return bool(re.fullmatch(r"metadata\.(csv|jsonl|parquet)", path.removeprefix(f"{folder}/")))


def listed(listing: Table, shown: str, folder: str, names: Names) -> Table:
    """A folder with a table that names its files, and may say more of each."""
    paths = located(listing, LISTED_BY, folder)
    table = Table(shown, listing.parts, paths).with_index(LISTED_BY)
    if not table.has(folded(names.id)):
        ids = _stored(table.engine, (_inner(path, folder) for path in paths))
        table = table.with_column(Column(names.id, "path"), ids)
    return _completed(table, folder, names)


def located(table: Table, column: str, folder: str) -> list[str]:
    found = sought(table, column, folder)
    if (lacking := table.marked(np.array(found, object) == "")).rows:
        cause = f"{folder} lacks the file of {rows(lacking.rows)} of {table.shown}"
        # Only its name, since the cell may hold a local path.
        first = _names(table, column)[found.index("")]
        where = f"{lacking.where}, the first of which names {quoted(os.path.basename(first))}"
        raise Finding(cause, "fetch it, or correct or remove the row", where)
    return found


def sought(table: Table, column: str, folder: str) -> list[str]:
    """The file that each row names: from the folder or from above it, with or without a suffix."""
    folder = normal_path(folder)
    if not os.path.isdir(folder):
        raise project_files.absent(folder)
    known = _by_name(project_files.matching(folder), folder)
    return [
        next((known[it] for it in _readings(name, folder) if it in known), "")
        for name in _names(table, column)
    ]


def with_contents(table: Table, paths: Sequence[str], text: str | None = None) -> Table:
    """With a column of digests, or under the name `text`, of the texts themselves."""

    def contents() -> Iterator[str]:
        for n, path in enumerate(paths):
            if n % 1000 == 0:
                table.engine.show(f"reading {table.shown}: {n:,} of {len(paths):,} files")
            yield project_files.text(path) if text else _digest(path)

    name = text or ("file's content" if table.has("content") else "content")
    table = table.with_column(Column(name, "content"), _stored(table.engine, contents()))
    table.files, table.content = paths, folded(name)
    return table


def write_blind(table: Table, folder: Path) -> Path:
    """Copies of the files, under names that do not give their class away."""
    folder.mkdir()
    for path in table.paths:
        shutil.copyfile(path, folder / blind_name(path))
    return folder


def blind_name(path: str) -> str:
    return (
        hashlib.sha256(path.encode(errors="replace")).hexdigest()[:20] + PurePosixPath(path).suffix
    )


def _completed(table: Table, folder: str, names: Names) -> Table:
    if not table.has(folded(names.target)):
        inner = (_inner(path, folder) for path in table.paths)
        labels = _stored(table.engine, (it.partition("/")[0] if "/" in it else "" for it in inner))
        table = table.with_column(Column(names.target, "label"), labels)
    text = names.text if names.text and not table.has(folded(names.text)) else None
    return with_contents(table, table.paths, text)


def _names(table: Table, column: str) -> list[str]:
    names = table.extract(lambda cells: {"x": cells.identifier(column)})
    return [name.replace("\\", "/") for name in names.array("coalesce(x, '')")]


def _by_name(paths: list[str], folder: str) -> dict[str, str]:
    """A short name stands for no file if several have it."""
    short: dict[str, str] = {}
    for path in paths:
        names = path.removeprefix(f"{folder}/"), os.path.basename(path)
        for name in {names[1], *(os.path.splitext(it)[0] for it in names)}:
            short[name] = "" if name in short else path
    return short | {path.removeprefix(f"{folder}/"): path for path in paths}


def _readings(name: str, folder: str) -> Iterator[str]:
    yield (name := name.removeprefix("./"))
    yield f"/{name}".rpartition(f"/{os.path.basename(folder)}/")[2]


def _inner(path: str, folder: str) -> str:
    return path.removeprefix(f"{folder}/").encode(errors="backslashreplace").decode()


def _stored(engine: Engine, values: Iterable[str]) -> str:
    """A few at a time, since they may be whole documents."""
    engine.run(f"CREATE TABLE {(name := engine.new_name())} (x VARCHAR)")
    remaining = iter(values)
    while batch := [*islice(remaining, 2000)]:
        engine.stored({"x": np.array(batch, object)}, name)
    return name


def _digest(path: str) -> str:
    project_files.content(path, path, most=100)
    with open(path, "rb") as file:
        return "#" + hashlib.file_digest(file, "sha256").hexdigest()
