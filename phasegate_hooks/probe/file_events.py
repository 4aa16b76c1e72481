"""Which files a Python reads, writes and lists, as its audit events tell."""

from __future__ import annotations

import os
import sys
import threading
import time
from stat import S_ISREG
from types import CodeType
from typing import Any

from . import frames, log

_LISTS_FOR_IMPORT = ("importlib", "pkgutil", "pkg_resources")
_TRACKERS = (
    *("mlflow", "optuna", "wandb", "dvclive", "tensorboard"),
    *("lightning", "lightning_fabric", "pytorch_lightning"),
)
# These only read the file that they are given. Other libraries also keep files of their own.
_STORES = (
    *("joblib", "dill", "cloudpickle", "diskcache", "yaml", "fsspec"),
    *("numpy", "scipy", "pandas", "polars", "pyarrow", "h5py", "safetensors"),
)
_MOST_ALIKE = 50
_counts: dict[tuple[str, str], int] = {}
_noted: set[tuple[str, str]] = set()


class _Latest(threading.local):
    """The files that this thread opened last, to which a model is saved or from which it loads."""

    read = written = ""
    written_at = 0
    is_from_network = False
    """Its latest data came from there, so what it writes now is a download and no cache."""


latest = _Latest()


def listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _HANDLERS:
            log.guarded(_HANDLERS[event], *arguments, spoils="files")

    sys.addaudithook(hook)


def once(kind: str, what: str) -> None:
    if (kind, what) not in _noted:
        _noted.add((kind, what))
        log.note(kind, what)


def read(path: str) -> None:
    """With its stamp, which shows whether it changed afterwards."""
    if ("read", path) in _noted:
        return
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return
    if S_ISREG(status.st_mode):
        _noted.add(("read", path))
        log.note("read", path, status.st_size, status.st_ino, status.st_mtime_ns)
        _note_reader(path)


def _note_reader(path: str) -> None:
    """Only for the first of a folder's like files, since a data set can have millions."""
    folder, _, name = path.rpartition(os.sep)
    kind = folder, name.rpartition(".")[2]
    _counts[kind] = _counts.get(kind, 0) + 1
    if _counts[kind] <= _MOST_ALIKE:
        log.note("reader", path, reader := _reader())
        latest.is_from_network = latest.is_from_network and reader != "user"


def _reader() -> str:
    """For whom a file is read: the user's code, an experiment tracker, or joblib's cache."""
    is_direct = True
    for frame in frames.callers():
        path = frame.f_code.co_filename
        if frames.is_users(frame):
            return "user" if is_direct else ""
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if module == "joblib._store_backends":
            return "joblib"
        if package in _TRACKERS:
            return "tracker"
        is_storing = package in _STORES or module == "torch.serialization"
        is_direct = is_direct and package != "importlib" and (is_storing or _is_standard(path))
    return ""


def absolute(path: object) -> str:
    """Empty for a descriptor, and for the files of libraries."""
    is_plain = isinstance(path, (str, bytes)) or type(path).__module__.startswith("pathlib")
    text = os.fsdecode(path) if is_plain else ""  # type: ignore[arg-type]
    if not text or frames.is_installed(text):
        return ""
    try:
        return os.path.abspath(text)
    except FileNotFoundError:  # The working directory is gone.
        return ""


def _opened(path: object, mode: object, flags: int) -> None:
    if not (file := absolute(path)) or file.endswith(".pyc") or file.startswith(log.folder):
        return
    if flags & (os.O_WRONLY | os.O_RDWR):
        latest.written, latest.written_at = file, time.time_ns()
        once("wrote", file)
        if latest.is_from_network:
            once("downloaded", file)
    if not flags & (os.O_WRONLY | os.O_TRUNC):
        latest.read = file
        read(file)


def _ran(code: object) -> None:
    """A module that is loaded from its bytecode is never opened."""
    if isinstance(code, CodeType) and not code.co_filename.startswith("<"):
        _loaded(code.co_filename)


def _loaded(path: object) -> None:
    if file := absolute(path):
        read(file)
        once("code", file)
    elif isinstance(path, str):
        _imported(path)


def _imported(path: str) -> None:
    """The first module of each package, by which its library can be looked up afterwards."""
    folder, packages, file = path.rpartition(f"-packages{os.sep}")
    package = file.partition(os.sep)[0]
    if packages and ("library", package) not in _noted:
        _noted.add(("library", package))
        is_users = any(map(frames.is_users, frames.callers()))
        log.note("library", f"{folder}-packages", file.replace(os.sep, "/"), is_users)


def _renamed(source: object, target: object, *_: object) -> None:
    if (file := absolute(target)) and not file.startswith(log.folder):
        once("wrote", file)
        if not file.endswith(".pyc"):
            log.note("renamed", absolute(source), file)


def _made_folder(path: object, *_: object) -> None:
    if (
        (folder := absolute(path))
        and not folder.startswith(log.folder)
        and not os.path.exists(folder)
    ):
        once("made-folder", folder)


def _listed(path: object) -> None:
    """Only on the user's behalf: imports and tools such as DVC list every folder."""
    if not (folder := absolute("." if path is None else path)) or ("listed", folder) in _noted:
        return
    for frame in frames.callers():
        if any(name in frame.f_code.co_filename for name in _LISTS_FOR_IMPORT):
            return
        if frames.is_users(frame):
            once("listed", folder)
            return


def _started(words: object) -> None:
    """A program that the user's own code starts. Libraries start `git` and `uname` all the time."""
    outside = (it for it in frames.callers() if not _is_standard(it.f_code.co_filename))
    if (caller := next(outside, None)) and frames.is_users(caller):
        listed = words if isinstance(words, (list, tuple)) else [words]
        texts = [os.fsdecode(it) for it in listed if isinstance(it, (str, bytes, os.PathLike))]
        log.note("started", os.getcwd(), texts)


def _is_standard(path: str) -> bool:
    is_packaged = "site-packages" in path or "dist-packages" in path
    return path.startswith((frames.STANDARD_LIBRARY, "<frozen")) and not is_packaged


def _connected(socket: object, address: object) -> None:
    host = str(address[0]) if isinstance(address, tuple) else "localhost"
    if not host.startswith(("127.", "::1", "localhost", "0.0.0.0")):
        used_network()


def _requested(url: str, *_: object) -> None:
    if not url.startswith("file:"):
        used_network()


def used_network() -> None:
    latest.is_from_network = True
    once("outside", "the network")


def _opened_database(path: object) -> None:
    if isinstance(path, str) and path.startswith("file:"):
        path = path[len("file:") :].partition("?")[0]
    if file := absolute(path):
        read(file)
        once("database", file)


_HANDLERS: dict[str, Any] = {
    "open": _opened,
    "exec": _ran,
    "import": lambda module, file, *_: _loaded(file),
    "ctypes.dlopen": _loaded,
    "os.mkdir": _made_folder,
    "os.rename": _renamed,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "os.system": _started,
    "subprocess.Popen": lambda program, words, *_: _started(words),
    "socket.connect": _connected,
    "urllib.Request": _requested,
    "sqlite3.connect": _opened_database,
}
