"""What a blind run is to do otherwise than the first run did. In a first run, it is empty."""

from __future__ import annotations

import marshal
import os
from typing import Any

FILE = "PHASEGATE_PROBE_PLAN"


def read() -> dict[str, Any]:
    if not (file := os.environ.get(FILE)):
        return {}
    with open(file, "rb") as stream:
        found: dict[str, Any] = marshal.load(stream)
    return found


plan = read()
