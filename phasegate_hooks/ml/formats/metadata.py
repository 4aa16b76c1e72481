"""What pandas, Dask, Hugging Face and a capture write into a file about its columns."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from phasegate_hooks.contract.captures import MARKS
from phasegate_hooks.ml.tables.part import Column


def marks(metadata: Mapping[bytes, bytes]) -> Mapping[str, Any]:
    found = _at(metadata.get(MARKS.encode()))
    return found if isinstance(found, dict) else {}


def described(columns: list[Column], metadata: Mapping[bytes, bytes]) -> list[Column]:
    index = _at(metadata.get(b"pandas"), "index_columns") or ()
    features = _at(metadata.get(b"huggingface"), "info", "features") or {}
    marked = marks(metadata)
    received = dict.fromkeys(marked.get("unused") or (), False)
    received |= dict.fromkeys(marked.get("received") or (), True)
    folds = [_within(marked, "folds", key) for key in ("heldOutIn", "trainedIn")]
    return [
        column._replace(
            is_index=column.name in index or column.name in folds,
            is_received=received.get(column.name),
            classes=tuple(map(str, _within(features, column.name, "names") or ())),
        )
        for column in columns
    ]


def _at(text: bytes | None, *keys: str) -> Any:
    with suppress(ValueError):
        return _within(json.loads(text or "{}"), *keys)
    return None


def _within(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
