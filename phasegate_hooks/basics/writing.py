"""Writing a file so that it is whole after a crash."""

import os
from contextlib import suppress
from pathlib import Path


def partial_file(file: Path) -> Path:
    return file.with_name(f".{file.name}.partial")


def write_durably(file: Path, data: bytes) -> None:
    partial = partial_file(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as stream:
            with suppress(FileNotFoundError):
                partial.chmod(file.stat().st_mode)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
