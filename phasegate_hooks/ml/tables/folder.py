"""A folder of images, sounds or documents: a row for each file."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.ml import files
from phasegate_hooks.ml.tables.engine import Engine, file_literal
from phasegate_hooks.ml.tables.part import File, Part, text_columns


class Names(NamedTuple):
    """What the columns of such a table are called."""

    id: str = "path"
    target: str = "label"
    text: str | None = None
    """Asks for the content as text, where a digest would otherwise do."""


def read(engine: Engine, folder: str, paths: list[str], names: Names) -> Part:
    listing = engine.new_path()
    with open(listing, "w", encoding="utf-8") as stream:
        for n, path in enumerate(paths):
            if n % 1000 == 0:
                engine.show(f"reading {folder}: {n:,} of {len(paths):,} files")
            inner = path.removeprefix(f"{folder}/").encode(errors="backslashreplace").decode()
            label = inner.partition("/")[0] if "/" in inner else None
            content = files.text(path) if names.text else _digest(path)
            stream.write(json.dumps({"c0": inner, "c1": label, "c2": content}) + "\n")
    source = f"""read_json({file_literal(listing)}, format = 'newline_delimited',
        hive_partitioning = false, columns = {{c0: 'VARCHAR', c1: 'VARCHAR', c2: 'VARCHAR'}})"""
    columns = text_columns([names.id, names.target, names.text or "content"])
    return Part(engine, File(Path(folder), folder), "folder", source, columns)


def _digest(path: str) -> str:
    files.content(path, path, most=100)
    with open(path, "rb") as file:
        return "#" + hashlib.file_digest(file, "sha256").hexdigest()
