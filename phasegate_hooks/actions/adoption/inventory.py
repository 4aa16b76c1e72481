"""What lies in a repository, going by names alone."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from phasegate_hooks.contract.builtins import LOCK_FILES, REQUIREMENTS
from phasegate_hooks.contract.layout import FOLDER, is_within, join
from phasegate_hooks.evidence.records import dvc_files
from phasegate_hooks.evidence.records.shelf import Shelf, UnreadableError
from phasegate_hooks.ml.tables.opening import TABLE

_DEEPEST = 6
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= {"holdout": "test"} | dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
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
_SHARD = r"(?i)(?<=[-_.])(\d+-of-\d+[^./]*|(part|shard)[-_]?\d+|00\d+)(?=\.[a-z.]+$)"


class Inventory:
    """Paths are from the project's root. What DVC tracks counts, though it may not be here."""

    def __init__(self, folder: Path, shelf: Shelf) -> None:
        self._folder = folder
        self._split_folders: list[str] = []
        self._model_folders: list[str] = []
        self.dvc_files = [shelf.name(it) for it in shelf.dvc_files if is_within(it, shelf.root)]
        self._added, made = _dvc_outputs(shelf)
        self.absent = [it for it in (*self._added, *made) if not (folder / it).exists()]
        self._files = sorted({*self._walk("", _DEEPEST), *self.absent})
        self._split_folders += [it for it in self.absent if "." not in _name(it) and split_of(it)]

    def tables(self) -> list[str]:
        """Shards are one table, as a glob."""
        found: dict[str, list[str]] = {}
        for path in filter(TABLE.fullmatch, self._files):
            found.setdefault(re.sub(_SHARD, "*", path), []).append(path)
        return [glob if paths[1:] else paths[0] for glob, paths in found.items()]

    def split_folders(self) -> list[str]:
        """One that stands alone, such as `dev`, is likelier to be something else."""
        found = sorted(self._split_folders)
        return [it for it in found if any(family(it) == family(o) for o in found if o != it)]

    def models(self) -> list[str]:
        return sorted([*self._model_folders, *filter(_is_model, self._files)])

    def sources(self) -> list[str]:
        """The data that nothing here makes: raw folders, and what was added to DVC."""
        others = [*self.models(), *filter(is_named_as_predictions, self._added)]
        added = [it for it in self._added if not any(is_within(other, it) for other in others)]
        raw = [
            folder
            for folder in ("data/raw", "data/external", "raw")
            if any(is_within(it, folder) for it in (*self._files, *self._split_folders))
            and not any(is_within(it, folder) or is_within(folder, it) for it in added)
        ]
        return sorted([*added, *raw])

    def locks(self) -> list[str]:
        """Best first."""
        patterns = (*LOCK_FILES, "pdm.lock", "Pipfile.lock", *REQUIREMENTS)
        files = (file for pattern in patterns for file in sorted(self._folder.glob(pattern)))
        return [file.relative_to(self._folder).as_posix() for file in files]

    def cards(self) -> list[str]:
        return [it for it in self._files if re.fullmatch(r"(?i)model[-_ ]?card\.md", _name(it))]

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
        elif split_of(folder) and not any(it.endswith((*_CODE, *_MODELS)) for it in visible):
            self._split_folders.append(folder)
        else:
            for name in visible:
                if not os.path.isdir(entries[name]):
                    yield join(folder, name)
                elif depth and name not in _NOT_THE_PROJECTS:
                    yield from self._walk(join(folder, name), depth - 1)


def split_of(path: str) -> str | None:
    splits = {_SPLITS[word] for word in _words(_name(path)) if word in _SPLITS}
    return splits.pop() if len(splits) == 1 else None


def family(path: str) -> tuple[str, ...]:
    """The same for the splits that were written together."""
    words = _words(re.sub(_SHARD, "", _name(path)))
    return (str(PurePosixPath(path).parent), *(word for word in words if word not in _SPLITS))


def is_named_as_predictions(path: str) -> bool:
    return any(re.fullmatch(r"preds?|predict(ed|ions?)|submissions?", it) for it in _words(path))


def is_sample(path: str) -> bool:
    """Such as a competition's sample_submission.csv, which no model made."""
    return bool({"sample", "example"}.intersection(_words(_name(path))))


def is_target_alone(path: str) -> bool:
    """Such as y_train.csv."""
    return bool({"y", "labels", "targets"}.intersection(_words(_name(path))))


def _dvc_outputs(shelf: Shelf) -> tuple[list[str], list[str]]:
    """What was added to DVC, and what its stages make."""
    added, made = [], []
    for path in shelf.dvc_files:
        # The checks that read such a file name its fault.
        with suppress(UnreadableError):
            if dvc_files.is_lock(path):
                made += [it.name for step in dvc_files.stages(shelf, path) for it in step.outputs]
            else:
                added += [it.name for it in dvc_files.pinned_by(shelf, path)]
    return _inside(added), _inside(made)


def _inside(paths: list[str]) -> list[str]:
    return [path for path in paths if not is_within(path, "..")]


def _is_model(path: str) -> bool:
    name, suffix = _name(path), PurePosixPath(path).suffix.lower()
    is_called_one = any(
        re.fullmatch(r"models?|clf|classifier|regressor", it) for it in _words(path)
    )
    if path.startswith("models/") and name in ("model.json", "model.txt"):
        return True
    return is_called_one if suffix in _PERHAPS_MODELS else suffix in _MODELS and not split_of(path)


def _is_model_folder(names: Iterable[str]) -> bool:
    has_weights = any(name.endswith((".safetensors", "_model.bin")) for name in names)
    return bool(_MODEL_FOLDERS.intersection(names)) or (has_weights and "config.json" in names)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+|\d+", text)]
