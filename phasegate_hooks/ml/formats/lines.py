"""The lines of a text file, plain or gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from phasegate_hooks.ml.project_files import not_utf8
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.part import File, damaged

_UNDECODED = re.compile("[\0\udc80-\udcff]")
_LONGEST_MEGABYTES = 64


def lines(file: File) -> Generator[str]:
    """With any line end as a newline. A longer line is refused before it fills the memory."""
    most = _LONGEST_MEGABYTES * 2**20
    with (
        opened(file) as stream,
        io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape") as text,
    ):
        for number, line in enumerate(iter(partial(text.readline, most), ""), 1):
            if len(line) == most:
                cause = f"{file.shown} holds more than {_LONGEST_MEGABYTES} MB in line {number}"
                raise Finding(cause, "write a table with a short line for each row, or Parquet")
            if ("\0" in line or not line.isascii()) and _UNDECODED.search(line):
                raise not_utf8(file.shown, number)
            yield line


def count_lines(file: File) -> int:
    """The number of lines, without empty ones at the end."""
    count, last = 1, b""
    with opened(file) as stream:
        while block := stream.read(2**20):
            count, last = count + block.count(b"\n"), block
    return count - last[len(last.rstrip(b"\r\n")) :].count(b"\n")


@contextmanager
def opened(file: File) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with gzip.open(file.path) if file.is_gzipped else open(file.path, "rb") as stream:
            yield stream
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise damaged(file, "gzip") from None


def compression(file: File) -> str:
    return f"compression = '{'gzip' if file.is_gzipped else 'none'}', hive_partitioning = false"


@contextmanager
def created(stem: Path, suffix: str, like: File) -> Iterator[tuple[Path, TextIO]]:
    """A new text file, which is gzipped if `like` is."""
    path = stem.with_suffix(f".{suffix}.gz" if like.is_gzipped else f".{suffix}")
    with (gzip.open if like.is_gzipped else open)(path, "wt", encoding="utf-8", newline="") as text:
        yield path, text
