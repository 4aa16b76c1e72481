"""What lies in a repository, going by names alone."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from phasegate_hooks.actions.adoption.names import (
    SHARD,
    family,
    is_named_as_labels,
    is_named_as_predictions,
    name_of,
    split_of,
    words,
)
from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.contract.check_inputs import LOCK_FILES, REQUIREMENTS
from phasegate_hooks.contract.layout import FOLDER, MIB
from phasegate_hooks.lineage.dvc import dvc_files
from phasegate_hooks.lineage.records import Records, UnreadableError
from phasegate_hooks.ml.formats.opening import TABLE

_DEEPEST = 6
_NOT_THE_PROJECTS = {"__pycache__", "node_modules", "site-packages", "tests", "wandb", "mlruns"}
_NOT_THE_PROJECTS |= {"logs", "lightning_logs", "catboost_info"}
_NOT_TO_ENTER = {"pyvenv.cfg", "conda-meta", FOLDER}
_CODE = (".py", ".ipynb", ".R", ".sh", ".js", ".yaml", ".yml")
_MODELS: tuple[str, ...] = (
    ".joblib",
    ".skops",
    ".pt",
    ".pth",
    ".ckpt",
    ".onnx",
    ".keras",
    ".safetensors",
)
_MODELS += (".cbm", ".ubj", ".gguf", ".tflite")
_PERHAPS_MODELS = (".pkl", ".pickle", ".h5", ".bin", ".rds")
_MODEL_FOLDERS = {"MLmodel", "saved_model.pb"}
_RUN_ID = r"[0-9a-f]{32}"


class Inventory:
    """Paths are from the project's root. What DVC tracks counts, though it may not be here."""

    def __init__(self, folder: Path, records: Records) -> None:
        self._folder = folder
        self._split_folders: list[str] = []
        self._model_folders: list[str] = []
        self.dvc_files = [
            records.name(path) for path in records.dvc_files if is_within(path, records.root)
        ]
        self._added, made = _dvc_outputs(records)
        self.absent = [path for path in (*self._added, *made) if not (folder / path).exists()]
        self._files = sorted({*self._walk("", _DEEPEST), *self.absent})
        self._split_folders += [
            path for path in self.absent if "." not in name_of(path) and split_of(path)
        ]

    def tables(self) -> list[str]:
        return self.all_tables()

    def all_tables(self) -> list[str]:
        """Shards are one table, as a glob."""
        found: dict[str, list[str]] = {}
        for path in (
            path for path in self._files if _is_table(path) or _is_json_lines(self._folder / path)
        ):
            found.setdefault(re.sub(SHARD, "*", path), []).append(path)
        return [glob if paths[1:] else paths[0] for glob, paths in found.items()]

    def split_folders(self) -> list[str]:
        """One that stands alone, such as `dev`, is likelier to be something else."""
        found = sorted(self._split_folders)
        return [
            folder
            for folder in found
            if any(family(folder) == family(other) for other in found if other != folder)
        ]

    def logs(self) -> list[str]:
        """The files that may be the logs of an evaluation."""
        usual = (
            file.relative_to(self._folder).as_posix() for file in self._folder.glob("logs/**/*.*")
        )
        return sorted(
            path for path in {*self._files, *usual} if path.endswith((".eval", ".json", ".jsonl"))
        )

    def evaluated(self) -> list[str]:
        """The files that an evaluation is known to have read."""
        return []

    def folders(self) -> list[str]:
        """Those that may hold a file for each example."""
        others = (path for path in self._files if not _is_table(path) and not path.endswith(_CODE))
        return sorted({*self._split_folders, *map(os.path.dirname, others)} - {""})

    def archives(self) -> list[str]:
        """Raw data often comes in a format that is no table to us."""
        return [path for path in self._files if path.endswith((".xlsx", ".xls", ".zip", ".data"))]

    def models(self) -> list[str]:
        """MLflow's are a glob, since each run gets a new folder."""
        found = sorted([*self._model_folders, *filter(_is_model, self._files)])
        runs = ("mlruns/*/*/artifacts/*/MLmodel", "mlruns/*/models/*/artifacts/MLmodel")
        marks = (mark for pattern in runs for mark in self._folder.glob(pattern))
        logged = (mark.parent.relative_to(self._folder).as_posix() for mark in marks)
        return found or sorted({re.sub(_RUN_ID, "*", path) for path in logged})

    def sources(self) -> list[str]:
        """The data that nothing here makes: raw folders, and what was added to DVC."""
        others = [*self.models(), *filter(is_named_as_predictions, self._added)]
        added = [
            path for path in self._added if not any(is_within(other, path) for other in others)
        ]
        raw = [
            folder
            for folder in ("data/raw", "data/external", "raw")
            if any(is_within(path, folder) for path in (*self._files, *self._split_folders))
            and not any(is_within(path, folder) or is_within(folder, path) for path in added)
        ]
        return sorted([*added, *raw])

    def locks(self) -> list[str]:
        """Best first."""
        patterns = (*LOCK_FILES, "pdm.lock", "Pipfile.lock", *REQUIREMENTS)
        files = (file for pattern in patterns for file in sorted(self._folder.glob(pattern)))
        return [file.relative_to(self._folder).as_posix() for file in files]

    def cards(self) -> list[str]:
        return [
            path for path in self._files if re.fullmatch(r"(?i)model[-_ ]?card\.md", name_of(path))
        ]

    def _walk(self, folder: str, depth: int) -> Iterator[str]:
        try:
            entries = {entry.name: entry for entry in os.scandir(self._folder / folder)}
        except OSError:
            return
        visible = [name for name in entries if name[0] != "." and not name.endswith(".dvc")]
        if folder and (_NOT_TO_ENTER & entries.keys() or not visible):
            return
        if folder and _is_model_folder(entries.keys()):
            self._model_folders.append(folder)
        elif split_of(folder) and _is_one_split(visible):
            self._split_folders.append(folder)
        else:
            for name in visible:
                if not os.path.isdir(entries[name]):
                    yield join(folder, name)
                elif depth and name not in _NOT_THE_PROJECTS:
                    yield from self._walk(join(folder, name), depth - 1)


def _dvc_outputs(records: Records) -> tuple[list[str], list[str]]:
    """What was added to DVC, and what its stages make."""
    added, made = [], []
    for path in records.dvc_files:
        # The checks that read such a file name its fault.
        with suppress(UnreadableError):
            if dvc_files.is_lock(path):
                made += [
                    output.name
                    for step in dvc_files.stages(records, path)
                    for output in step.outputs
                ]
            else:
                added += [pinned.name for pinned in dvc_files.pinned_by(records, path)]
    return _inside(added), _inside(made)


def _inside(paths: list[str]) -> list[str]:
    return [path for path in paths if not is_within(path, "..")]


def _is_table(path: str) -> bool:
    is_text = path.endswith((".txt", ".dat")) and "requirements" not in path
    return bool(TABLE.fullmatch(path) or (is_text and split_of(path)))


def _is_json_lines(file: Path) -> bool:
    """Hugging Face writes splits under the suffix .json, which is otherwise that of settings."""
    with suppress(OSError, ValueError):
        if file.suffix == ".json" and split_of(file.name):
            with file.open("rb") as stream:
                return all(isinstance(json.loads(stream.readline(MIB)), dict) for _ in range(2))
    return False


def _is_one_split(names: list[str]) -> bool:
    has_labels_apart = len(names) == 2 and any(
        _is_table(name) and is_named_as_labels(name) for name in names
    )
    return not has_labels_apart and not any(name.endswith((*_CODE, *_MODELS)) for name in names)


def _is_model(path: str) -> bool:
    name, suffix = name_of(path), PurePosixPath(path).suffix.lower()
    is_called_one = any(
        re.fullmatch(r"models?|clf|classifier|regressor", word) for word in words(path)
    )
    if path.startswith("models/") and name in ("model.json", "model.txt"):
        return True
    return is_called_one if suffix in _PERHAPS_MODELS else suffix in _MODELS and not split_of(path)


def _is_model_folder(names: Iterable[str]) -> bool:
    has_weights = any(name.endswith((".safetensors", "_model.bin")) for name in names)
    return bool(_MODEL_FOLDERS.intersection(names)) or (has_weights and "config.json" in names)
