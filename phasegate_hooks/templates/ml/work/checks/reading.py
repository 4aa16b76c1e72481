"""Files as the checks read them. What cannot be read is refused, with the cause."""

from __future__ import annotations

import hashlib
import io
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, BinaryIO

# What editors, notebooks, version control and file managers leave in a folder.
CLUTTER = re.compile(
    r"\.(git(ignore|keep|attributes)?|keep|dvcignore|DS_Store|ipynb_checkpoints)"
    r"|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini|(\._|~\$|\.~lock\.).*|.*\.dvc"
)

# phasegate reads a check's output as UTF-8, whatever the locale.
for output in (sys.stdout, sys.stderr):
    if isinstance(output, io.TextIOWrapper):
        output.reconfigure(encoding="utf-8", errors="surrogateescape")


def require(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(re.sub(r"(.{500}).+", r"\1...", otherwise))


def as_path(text: str) -> Path:
    """Names on disk are UTF-8, even where the locale says ASCII."""
    return Path(os.path.normpath(os.fsdecode(text.encode())))


def open_file(file: Path, advice: str = "fetch it") -> BinaryIO:
    require(file.exists(), f"{file} is missing; {advice}")
    require(file.is_file(), f"{file} is not a file; {advice}")
    try:
        stream = file.open("rb")
    except OSError as error:
        sys.exit(f"{file} cannot be read: {error.strerror}")
    is_pointer = stream.read(64).startswith(b"version https://git-lfs.")
    require(not is_pointer, f"{file} is only a Git LFS pointer; run `git lfs pull`")
    stream.seek(0)
    return stream


def read_text(file: Path, advice: str) -> str:
    with open_file(file, advice) as stream:
        data = stream.read()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        sys.exit(f"line {line} of {file} is not UTF-8 text; save the file as UTF-8")
    require("\0" not in text, f"{file} is not text; {advice}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(file: Path, shape: str) -> dict[str, Any]:
    try:
        value = json.loads(read_text(file, f"write it like this: {shape}"))
    except ValueError as error:
        sys.exit(f"{file} is not valid JSON: {error}")
    require(isinstance(value, dict), f"{file} must look like this: {shape}")
    return dict(value)


def files_in(folder: Path) -> list[Path]:
    require(os.access(folder, os.R_OK | os.X_OK), f"{folder} cannot be read")
    found = []
    for entry in folder.iterdir():
        if not CLUTTER.fullmatch(entry.name):
            found += files_in(entry) if entry.is_dir() else [entry]
    return sorted(found, key=Path.as_posix)


def sha256(file: Path, line_end: bytes | None = None) -> str:
    """Of a folder, it is that of the lines `SHA256  ./PATH` of its files, by path."""
    digest = hashlib.sha256()
    if file.is_dir():
        for inner in files_in(file):
            line = f"{sha256(inner, line_end)}  ./{inner.relative_to(file).as_posix()}"
            digest.update(os.fsencode(f"{line}\n"))
        return digest.hexdigest()
    with open_file(file) as stream:
        block = stream.read(1 << 20)
        # git takes a file for binary by the same sign, and leaves it as it is.
        line_end = None if b"\0" in block[:8000] else line_end
        while block:
            if line_end:
                block = re.sub(rb"\r?\n", line_end, block + stream.readline())
            digest.update(block)
            block = stream.read(1 << 20)
    return digest.hexdigest()


def has_sha256(file: Path, wanted: str) -> bool:
    """Under core.autocrlf, a text file's line ends differ from clone to clone."""
    return any(sha256(file, end) == wanted.lower() for end in (None, b"\n", b"\r\n"))
