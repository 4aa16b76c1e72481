"""Filling the blanks of an ml.yml that exists, and leaving all else in it as it is."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from phasegate_hooks.actions.adoption.scaffold import ML_VERSION
from phasegate_hooks.basics.writing import write_durably
from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.ml_keys import value_at, without_blanks


def unfilled(ml: Document, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values, by their dotted keys, that would fill a blank."""
    filled = without_blanks(ml)
    found = {key: value for key, value in values.items() if value_at(filled, key) is None}
    # A capture's keys describe its own tables, and would not fit the user's.
    has_others = any(
        key.startswith(("data.", "predictions.")) and value_at(filled, key) not in (None, value)
        for key, value in values.items()
    )
    if has_others or "predict" in filled:
        return {
            key: value
            for key, value in found.items()
            if key in ("task", "accept", "model", "sources")
        }
    return found


def fill(file: Path, values: Mapping[str, Any], pins: Mapping[str, str]) -> None:
    with editing(file) as document:
        for key, value in values.items():
            section, _, name = key.rpartition(".")
            if section and not document.get(section):
                document[section] = CommentedMap()
            holder = document[section] if section else document
            if key == "sources" and holder.get(name):
                holder[name].clear()
            holder[name] = [_source(path, pins) for path in value] if key == "sources" else value
        document["version"] = ML_VERSION


def _source(path: str, pins: Mapping[str, str]) -> dict[str, str | None]:
    pin = {"sha256": pins[path]} if path in pins else {}
    return {"path": path, "from": None, "licence": None, **pin}


@contextmanager
def editing(file: Path) -> Iterator[Any]:
    """A YAML file's document. Its comments, quotes and line ends are kept."""
    text = file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(text) or CommentedMap()
    yield document
    yaml.dump(document, stream := io.StringIO())
    write_durably(
        file, stream.getvalue().replace("\n", "\r\n" if "\r\n" in text else "\n").encode()
    )
