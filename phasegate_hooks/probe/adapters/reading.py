"""What the adapters share for a function that reads a table."""

from __future__ import annotations

import os
from typing import Any

from .. import events, file_events, frames, log
from ..plan import plan
from ..wrapping import Call, Watch

_PATH_KEYWORDS = ("filepath_or_buffer", "path", "path_or_buf", "io", "source", "file", "fname")


def reading(call: Call) -> Watch:
    is_opened = hasattr(call.argument(0, *_PATH_KEYWORDS), "read")

    def finish(table: Any) -> Any:
        if hasattr(table, "get_chunk") and plan:
            log.note("opened-source", source_of(call), frames.site())
        return events.read(table, source_of(call), is_opened)

    return Watch(finish)


def source_of(call: Call) -> str:
    """The file, or else the function's name."""
    given = call.argument(0, *_PATH_KEYWORDS)
    path = file_events.absolute(given) or file_events.absolute(getattr(given, "name", None))
    if plan and path.startswith(plan["top"]) and not path.startswith(plan["scratch"]):
        path = plan["scratch"] + path[len(plan["top"]) :]
    return path if path and os.path.exists(path) else call.name
