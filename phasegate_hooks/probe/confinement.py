"""In a blind run: nothing is written outside the scratch folder, and nothing is connected to.

Paths are led there first. An audit hook then refuses whatever still points elsewhere.
"""

from __future__ import annotations

import builtins
import io
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial, update_wrapper
from types import ModuleType
from typing import Any

from . import frames, log, readers, wrapping
from .plan import plan

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_SYSTEM = ("/dev/", "/proc/", "/sys/", "\\\\.\\")
_LARGEST_COPIED = 200_000_000
# By function of `os`, whether it changes what each of its first arguments names.
_OF_OS = {
    **dict.fromkeys("stat lstat listdir scandir chdir access readlink statvfs".split(), (False,)),  # noqa: SIM905
    **dict.fromkeys("rmdir remove unlink chmod utime truncate".split(), (True,)),  # noqa: SIM905
    **dict.fromkeys(("rename", "replace"), (True, True)),
    **dict.fromkeys(("link", "symlink"), (False, True)),
}
# These write in native code, where no audit event is raised. `write_*` is any such name.
_WRITERS = {
    "sqlite3": "connect",
    "sqlite3.dbapi2": "connect",
    "duckdb": "connect",
    "polars": "DataFrame.write_* LazyFrame.sink_*",
    "pyarrow": "output_stream",
    "pyarrow.csv": "write_csv",
    "pyarrow.dataset": "write_dataset",
    "pyarrow.feather": "write_feather",
    "pyarrow.parquet": "write_table write_to_dataset ParquetWriter.__init__",
    "xgboost.core": "Booster.save_model DMatrix.save_binary",
    "lightgbm.basic": "Booster.save_model Dataset.save_binary",
    "catboost.core": "CatBoost.save_model",
    "h5py": "File.__init__",
    "cv2": "imwrite",
    "torch": "save",
    "torch.serialization": "save",
    "safetensors.numpy": "save_file",
    "safetensors.torch": "save_file",
}
_CHANGES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.chmod", "os.utime", "os.truncate"), (0,)),
    **dict.fromkeys(("os.link", "os.symlink"), (1,)),
    "os.rename": (0, 1),
}
_lstat = os.lstat


class RefusedInBlindRunError(RuntimeError):
    """No `OSError`, which libraries would try again for minutes."""


def confine() -> None:
    builtins.open = io.open = _Led(io.open, _open)
    os.open = _Led(os.open, _open_descriptor)
    os.mkdir = _Led(os.mkdir, _make_folder)
    for name in _OF_OS.keys() & vars(os).keys():
        setattr(os, name, _Led(getattr(os, name), partial(_with_paths, _OF_OS[name])))
    sys.addaudithook(_guard)


def patch(name: str) -> Callable[[ModuleType], None] | None:
    return _lead_native_calls if name in _WRITERS or name in readers.READERS else None


def moved(path: Any, is_writing: bool = False, is_kept: bool = False) -> Any:
    """Where the blind run is to have this path. With `is_kept`, the old content is still there."""
    if not isinstance(path, (str, bytes, os.PathLike)) or not (text := os.fsdecode(path)):
        return path
    file = os.path.abspath(text)
    if _is_inside(file, plan["own"]) or file.startswith(_SYSTEM):
        return path
    if _is_inside(file, [plan["top"]]) and not _is_inside(file, plan["shared"]):
        return plan["scratch"] + file[len(plan["top"]) :]
    copy = os.path.join(plan["outside"], file.replace(":", "").lstrip(os.sep))
    if is_writing:
        _prepare(file, copy, is_kept)
    is_there = _exists(copy) and not (_is_folder(file) and not is_writing)
    return copy if is_writing or is_there or file in plan["hidden"] else path


class _Led:
    """Like the built-in function that it stands for, it does not turn into a method."""

    def __init__(self, original: Any, call: Callable[..., Any]) -> None:
        update_wrapper(self, original)
        self._call = partial(call, original)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __reduce__(self) -> str:
        return str(getattr(self, "__name__", ""))


def _open(original: Any, file: Any, mode: str = "r", *others: Any, **keywords: Any) -> Any:
    is_writing = bool({*mode} & {*"wax+"})
    return original(moved(file, is_writing, "w" not in mode), mode, *others, **keywords)


def _open_descriptor(original: Any, path: Any, flags: int, *others: Any, **keywords: Any) -> Any:
    if keywords.get("dir_fd") is None:
        path = moved(path, bool(flags & _WRITING), not flags & os.O_TRUNC)
    return original(path, flags, *others, **keywords)


def _make_folder(original: Any, path: Any, *others: Any, **keywords: Any) -> Any:
    is_there = _is_folder(own := moved(path))
    return original(own if is_there else moved(path, True), *others, **keywords)


def _with_paths(changes: tuple[bool, ...], original: Any, *arguments: Any, **keywords: Any) -> Any:
    if not any(keywords.get(name) is not None for name in ("dir_fd", "src_dir_fd")):
        paths = (moved(path, is_writing, True) for path, is_writing in zip(arguments, changes))
        arguments = (*paths, *arguments[len(changes) :])
    return original(*arguments, **keywords)


def _prepare(file: str, copy: str, is_kept: bool) -> None:
    """The copy's folder, and the old content if that is wanted."""
    if _is_folder(os.path.dirname(file)):
        os.makedirs(os.path.dirname(copy), exist_ok=True)
    if is_kept and file not in plan["hidden"] and not _exists(copy) and _exists(file):
        with suppress(OSError):
            if _lstat(file).st_size <= _LARGEST_COPIED:
                wrapping.unheard(shutil.copyfile, file, copy)


def _lead_native_calls(module: Any) -> None:
    if module.__name__ == "pyarrow":
        module.OSFile = _led_file(module.OSFile)
    for names, is_writing in ((readers.READERS, False), (_WRITERS, True)):
        for owner, name in readers.named_in(module, names.get(module.__name__, "")):
            setattr(owner, name, _leading(getattr(owner, name), is_writing))


def _led_file(native: Any) -> type:
    """pandas opens a Parquet file with this class, and hands that on."""

    def __new__(kind: type, path: Any, mode: str = "r", *others: Any, **keywords: Any) -> Any:  # noqa: N807
        own = moved(path, mode[0] != "r", mode[0] != "w")
        return native.__new__(kind, own, mode, *others, **keywords)

    return type(native.__name__, (native,), {"__new__": __new__})


def _leading(original: Any, is_writing: bool) -> Any:
    def lead(value: Any, may_write: bool) -> Any:
        is_path = isinstance(value, os.PathLike) or (isinstance(value, str) and _is_path(value))
        found = moved(value, may_write, True) if is_path else value
        if is_path and not may_write:
            _note_unswapped(os.path.abspath(found))
        return found

    def led(*arguments: Any, **keywords: Any) -> Any:
        may_write = is_writing and "r" not in (keywords.get("mode"), *map(_mode, arguments))
        own = {name: lead(value, may_write) for name, value in keywords.items()}
        return original(*(lead(value, may_write) for value in arguments), **own)

    return update_wrapper(led, original, updated=())


def _mode(value: Any) -> str | None:
    return value if type(value) is str else None


def _is_path(text: str) -> bool:
    return "\0" not in text and "\n" not in text and (os.sep in text or "." in text)


def _guard(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(arguments[0], int):
        if arguments[2] & _WRITING:
            _refuse_outside(arguments[0])
        else:
            _note_unswapped(os.path.abspath(os.fsdecode(arguments[0])))
    elif event in _CHANGES:
        for number in _CHANGES[event]:
            _refuse_outside(arguments[number], follows_links=event in ("os.chmod", "os.truncate"))
    elif event == "os.mkdir" and not _exists(arguments[0]):
        _refuse_outside(arguments[0])
    elif event in ("socket.connect", "socket.sendto") and not _is_own_address(arguments[1]):
        raise RefusedInBlindRunError("a blind run may connect to nothing")


def _refuse_outside(path: Any, follows_links: bool = True) -> None:
    if isinstance(path, int):
        return
    folder, name = os.path.split(text := os.path.abspath(os.fsdecode(path)))
    if text.startswith(_SYSTEM):
        return
    real = os.path.realpath(text) if follows_links else os.path.join(os.path.realpath(folder), name)
    if not _is_inside(real, plan["own"]):
        raise PermissionError(13, "a blind run may write only to its scratch folder", text)


def _note_unswapped(file: str) -> None:
    """Only a reader that an adapter knows hands out the swapped labels."""
    if file in plan["sources"] and not wrapping.thread.depth:
        log.note("opened-source", file, frames.site())


def _is_own_address(address: Any) -> bool:
    """A socket file in the run's own folders, as workers use. A kernel connects in native code."""
    if not isinstance(address, (str, bytes)):
        return False
    text = os.fsdecode(address)
    return text.startswith("\0listener-") or _is_inside(text, plan["own"])


def _is_inside(path: str, folders: list[str]) -> bool:
    return any(path == folder or path.startswith(folder + os.sep) for folder in folders)


def _exists(path: Any) -> bool:
    try:
        _lstat(path)
    except (OSError, ValueError):
        return False
    return True


def _is_folder(path: Any) -> bool:
    return _exists(os.path.join(os.fsdecode(path), "."))
