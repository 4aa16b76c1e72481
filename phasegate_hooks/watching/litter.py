"""Files that a run touches, and that say nothing about what it made."""

import os
import re
import tempfile

_LITTER = re.compile(
    r"(^|/)(\.|(__pycache__|catboost_info|wandb|nohup\.out|dvc\.lock)(/|$))|\.egg-info(/|$)|(~|\.pyc)$"
)
_TRACKERS = re.compile(
    r"(^|/)(mlruns|mlartifacts|lightning_logs|dvclive|tensorboard|multirun|mlflow\.db|optuna[^/]*)(/|$)"
)
_DATASETS_CACHE = re.compile(
    r"/(csv|json|parquet|arrow|text|pandas|[a-z]+folder)/[^/]+/0\.0\.0/[0-9a-f]{16,}[^/]*(/|$)"
)
_DATA = re.compile(
    r"(?i)\.([ct]sv|parquet|pq|orc|arrow|feather|jsonl|xlsx?|np[yz]|pk[lz]|pickle|joblib|h5|hdf5|arff|db"
    r"|sqlite3?|duckdb|gz|zip|jpe?g|png|tiff?|wav|pth?|safetensors|bin|onnx)$"
)


def is_litter(path: str) -> bool:
    """Every hidden file counts as litter."""
    return bool(_LITTER.search(path))


def belongs_to_tracker(path: str) -> bool:
    """An experiment tracker reads its earlier runs whenever it starts a new one."""
    return bool(_TRACKERS.search(path))


def belongs_to_system(file: str) -> bool:
    return file.startswith(("/etc/", "/usr/", "/proc/", "/sys/", "/run/"))


def follows_its_source(file: str) -> bool:
    """What `datasets` makes of local files lies in a new folder whenever they change."""
    return bool(_DATASETS_CACHE.search(file.replace(os.sep, "/")))


def is_result_of_map(file: str) -> bool:
    """`datasets` knows an imported function only by its name, so an edit leaves this in use."""
    return bool(re.search(r"[/\\]cache-[0-9a-f]{16}[^/\\]*\.arrow$", file))


def is_hidden(path: str) -> bool:
    return "/." in f"/{path}"


def looks_like_data(path: str) -> bool:
    return bool(_DATA.search(path))


def looks_like_outside_data(file: str) -> bool:
    """Libraries keep JSON and text of their own in hidden, temporary and system folders."""
    is_systems = belongs_to_system(file) or file.startswith(tempfile.gettempdir())
    is_text = file.endswith((".json", ".txt", ".xml")) and f"{os.sep}." not in file
    return looks_like_data(file) or (is_text and not is_systems)
