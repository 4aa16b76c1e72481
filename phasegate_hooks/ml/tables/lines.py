"""The lines of a text file, plain or gzipped."""

import gzip
import re
import zlib
from collections.abc import Generator

from phasegate_hooks.ml.files import not_utf8
from phasegate_hooks.ml.tables.part import File, damaged

_UNDECODED = re.compile("[\0\udc80-\udcff]")


def lines(file: File) -> Generator[str]:
    """With any line end as a newline."""
    opener = gzip.open if file.is_gzipped else open
    try:
        with opener(file.path, "rt", encoding="utf-8-sig", errors="surrogateescape") as stream:
            for number, line in enumerate(stream, 1):
                if ("\0" in line or not line.isascii()) and _UNDECODED.search(line):
                    raise not_utf8(file.shown, number)
                yield line
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise damaged(file, "gzip") from None


def check_whole(file: File) -> None:
    """DuckDB reads what there is of a gzip file that was cut short."""
    if file.is_gzipped:
        for _ in lines(file):
            pass


def compression(file: File) -> str:
    return f"compression = '{'gzip' if file.is_gzipped else 'none'}', hive_partitioning = false"
