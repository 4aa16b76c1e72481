"""Libraries that open files in native code, where no audit event is raised."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial, wraps
from types import ModuleType
from typing import Any

from . import file_events, log, maps

_OF_DUCKDB = "sql query execute read_* from_csv_auto from_parquet from_query"
_OF_DATASETS = "csv json parquet text"
# By module, the functions and methods whose arguments name files. `read_*` is any such name.
READERS = {
    "pandas": "read_parquet read_feather read_orc read_hdf read_sql*",
    "polars": "read_* scan_* sql SQLContext.execute",
    "pyarrow": "memory_map input_stream",
    "pyarrow.ipc": "open_file open_stream",
    "pyarrow.orc": "read_table ORCFile.__init__",
    "pyarrow.csv": "read_csv open_csv",
    "pyarrow.json": "read_json open_json",
    "pyarrow.feather": "read_table read_feather",
    "pyarrow.parquet": "read_table read_pandas ParquetFile.__init__ ParquetDataset.__init__",
    "pyarrow.dataset": "dataset",
    "duckdb": f"connect {_OF_DUCKDB} "
    + " ".join(f"DuckDBPyConnection.{method}" for method in _OF_DUCKDB.split()),
    # With a warm cache these open nothing, and only look at the files' times.
    "datasets.load": "load_dataset",
    "datasets.arrow_dataset": " ".join(f"Dataset.from_{kind}" for kind in _OF_DATASETS.split()),
    "h5py": "File.__init__",
    "safetensors": "safe_open",
    "cv2": "imread VideoCapture",
    "soundfile": "SoundFile.__init__",
    "xarray": "open_dataset open_mfdataset",
    "torchvision.io": "read_file read_image decode_image",
    "xgboost.core": "DMatrix.__init__ Booster.load_model",
    "lightgbm.basic": "Dataset.__init__ Booster.__init__",
    "catboost.core": "Pool.__init__ CatBoost.load_model",
    "psycopg2": "connect",
    "psycopg": "connect",
}
_DATABASES = ("read_sql", "read_database", "psycopg")
_MOST_SPLITS = 20
_SQL = re.compile(r"(?i)\s*(select|with|from|copy|create|insert)\s")
_WRITING = ("w", "w-", "x", "a", "r+")
_PATH_KEYWORDS = re.compile("path|file|source|name|data|query")


def patch(name: str) -> Callable[[ModuleType], None] | None:
    return partial(_wrap_all, READERS[name]) if name in READERS else None


def _wrap_all(names: str, module: ModuleType) -> None:
    if module.__name__ == "datasets.arrow_dataset":
        maps.wrap(module)
    for owner, name in named_in(module, names):
        is_database = any(kind in f"{module.__name__}.{name}" for kind in _DATABASES)
        setattr(owner, name, _noting(getattr(owner, name), module, is_database=is_database))


def named_in(module: ModuleType, names: str) -> Iterator[tuple[Any, str]]:
    """The owner and the name of each function or method that an entry of `READERS` lists."""
    for dotted in names.split():
        holder, _, wanted = dotted.rpartition(".")
        owner = getattr(module, holder, None) if holder else module
        for name, original in [*vars(owner).items()] if owner else ():
            is_wanted = name.startswith(wanted[:-1]) if wanted[-1] == "*" else name == wanted
            if is_wanted and callable(original):
                yield owner, name


def _noting(original: Any, module: ModuleType, *, is_database: bool) -> Callable[..., Any]:
    @wraps(original, updated=())
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        named = (it for key, it in keywords.items() if _PATH_KEYWORDS.search(key))
        note = _note_database if is_database else _note_files
        values = [*arguments[:2], *named]
        mode = keywords.get("mode", arguments[2] if arguments[2:] else None)
        if isinstance(mode, str) and mode in _WRITING:
            note = _note_written
        log.guarded(note, values, spoils="files")
        return original(*arguments, **keywords)

    # So that pickle finds this function under its name.
    if "." not in getattr(original, "__qualname__", "."):
        wrapper.__module__ = module.__name__
    return wrapper


def _note_database(values: list[Any]) -> None:
    """SQLite and DuckDB keep theirs in a file, which is noted when it is opened."""
    described = " ".join(it if isinstance(it, str) else type(it).__module__ for it in values)
    if "sqlite" not in described and "duckdb" not in described:
        file_events.once("outside", "a database")


def _note_written(values: list[Any]) -> None:
    for path in filter(None, map(file_events.absolute, values)):
        file_events.once("wrote", path)


def _note_files(values: list[Any]) -> None:
    queries = (it for it in values if isinstance(it, str))
    _note_written(
        copied := [it for sql in queries for it in re.findall(r"(?i)\bTO\s+'([^']+)'", sql)]
    )
    for text in (it for it in _texts(values) if it not in copied):
        if re.match(r"(?!file:)\w\w+://", text):
            file_events.used_network()
        elif path := file_events.absolute(os.path.expanduser(text)):
            for file in _files_at(path):
                file_events.read(file)


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if type(value) is dict:  # As in data_files={"train": ...}.
            yield from _texts(value.values() if len(value) <= _MOST_SPLITS else ())
            continue
        for item in value if type(value) in (list, tuple) else [value]:
            if type(item).__module__.startswith("pathlib"):
                yield os.fspath(item)
            elif not isinstance(item, str):
                break
            else:
                if not _SQL.match(item):  # Its * would be taken for a glob.
                    yield item
                # SQL names its files in quotes, and DuckDB's also without.
                yield from re.findall(r"""['"]([^'"\n]*\w[^'"\n]*)['"]""", item)
                yield from re.findall(r"(?i)\b(?:from|join)\s+(\w+(?:\.\w+)+)", item)


def _files_at(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        for folder, _, names in os.walk(path):
            file_events.once("listed", folder)
            yield from (os.path.join(folder, name) for name in names)
    elif re.search(r"[*?[]", path) and "\0" not in path and not os.path.exists(path):
        from glob import glob

        for file in glob(path, recursive=True):
            file_events.once("listed", os.path.dirname(file))
            yield file
    else:
        yield path
