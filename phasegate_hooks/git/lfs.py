"""Git LFS pointers, which stand for files that are kept elsewhere."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

LARGEST_POINTER = 1024
_POINTER = rb"version https://git-lfs\S+\r?\n(?:.*\n)*?oid sha256:(\w+)\r?\nsize (\d+)\s*"


class Pointer(NamedTuple):
    sha256: str
    size: int


def parse_pointer(content: bytes) -> Pointer | None:
    is_candidate = content.startswith(b"version ") and len(content) < LARGEST_POINTER
    match = re.fullmatch(_POINTER, content) if is_candidate else None
    return Pointer(match[1].decode(), int(match[2])) if match else None


def pointer_on_disk(file: str) -> Pointer | None:
    with suppress(OSError):
        if 0 < os.path.getsize(file) < LARGEST_POINTER:
            with open(file, "rb") as stream:
                return parse_pointer(stream.read())
    return None
