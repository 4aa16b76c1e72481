"""What the adapters share for a function that reads a table."""

from __future__ import annotations

import os

from .. import events, files
from ..wrapping import Call, Watch

_PATH_KEYWORDS = ("filepath_or_buffer", "path", "path_or_buf", "io", "source", "file", "fname")


def reading(call: Call) -> Watch:
    return Watch(lambda table: events.read(table, source_of(call)))


def source_of(call: Call) -> str:
    """The file, or else the function's name."""
    given = call.argument(0, *_PATH_KEYWORDS)
    path = files.absolute(given) or files.absolute(getattr(given, "name", None))
    return path if path and os.path.exists(path) else call.name
