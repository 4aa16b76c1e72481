"""Working out ml.yml for a project whose scores an evaluation tool gives."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from phasegate_hooks.actions.adoption import answers
from phasegate_hooks.actions.adoption.inventory import Inventory
from phasegate_hooks.actions.adoption.names import split_of, words
from phasegate_hooks.actions.adoption.scaffold import Known
from phasegate_hooks.contract.keys import as_list
from phasegate_hooks.contract.metrics import SCORES
from phasegate_hooks.ml.logs import opening as logs
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.survey import Survey

_OF_RESULTS = {"scores", "results", "outputs", "predictions"}
_FEWEST_ITEMS = 10
_RUN = r"(?<![^/_])\d{4}-\d\d-\d\dT[\d.+-]+(?=_|\.jsonl)|(?<=_)[A-Za-z0-9]{22}(?=\.(eval|json)$)"
"""The time of a run, and Inspect's id for it."""


def described(
    start: Path, inventory: Inventory, survey: Survey, given: Mapping[str, Any]
) -> Known | None:
    """None if the project is none of that kind. Its root must be the current folder."""
    found = logged = sorted({_glob(path) for path in inventory.logs() if _is_log(path)})
    tables = [path for path in inventory.tables() if not _is_log(path)]
    bars = given.get("accept", ())
    if not found and (given.get("task") == SCORES or answers.may_name_scores(bars)):
        found = _tables_of_scores(tables, survey, answers.accept(bars, SCORES))
    if given.get("task", SCORES if found else None) != SCORES or "columns.target" in given:
        return None
    tables = [path for path in tables if path not in found]
    # An evaluation does not read what the model was trained on.
    trains = [
        path for path in inventory.all_tables() if split_of(path) == "train" and not _is_log(path)
    ]
    tests = [
        path
        for path in tables
        if split_of(path) == "test" or {"eval", "evals", "golden"} & {*words(path)}
    ]
    # A log holds its items and says if its run was whole. A table of scores does neither.
    needs_items = bool(trains) or not logged
    if not logged and len(found) == 1:
        tests = _items_of(found[0], tests, tables, inventory, survey, given.get("columns.id"))
    options = {
        "predictions.test": found,
        "data.train": trains,
        "data.test": tests if needs_items else [],
    }
    options["model"] = inventory.models()
    values: dict[str, Any] = {"task": SCORES}
    values |= {key: paths[0] for key, paths in options.items() if len(paths) == 1}
    if written := [
        path for path in inventory.evaluated() if path not in tables and not _is_log(path)
    ]:
        values["model"] = written
    for key in ("data.train", "data.validation", "data.test", "model"):
        if key in given:
            values[key] = answers.path(given[key], start, Path.cwd())
    if "columns.id" in given:
        values["columns.id"] = given["columns.id"]
    if bars:
        values["accept"] = answers.accept(bars, SCORES)
    if sources := inventory.sources() or [values[key] for key in values if key.startswith("data.")]:
        values["sources"] = sources
    options["sources"] = tables
    return Known(
        values, {key: paths for key, paths in options.items() if paths and key not in values}
    )


def _tables_of_scores(tables: list[str], survey: Survey, bars: Collection[str]) -> list[str]:
    """Those that have a column for every bar, and are neither a split nor a summary."""
    wanted = {*map(str.casefold, bars)}
    likely = (
        path for path in tables if wanted and (not split_of(path) or _OF_RESULTS & {*words(path)})
    )
    outlines = ((path, survey.outline(path)) for path in likely)
    return [
        path
        for path, outline in outlines
        if wanted <= {*map(str.casefold, outline.names)} and outline.rows >= _FEWEST_ITEMS
    ]


def _items_of(
    scores: str, named: list[str], tables: list[str], inventory: Inventory, survey: Survey, id: Any
) -> list[str]:
    """The tables that may hold the items. Those that the run read come first, and then ids tell."""
    ids = {name.casefold() for name in as_list(id) or ["id"]}

    def has_ids(path: str) -> bool:
        return ids <= {*map(str.casefold, survey.outline(path).names)}

    read = [path for path in tables if path in inventory.evaluated() and split_of(path) != "train"]
    likely = [path for path in named if path in read] or ([] if read else named)
    sharing = [path for path in likely or read if has_ids(scores) and has_ids(path)]
    return sharing or likely or named


def _is_log(path: str) -> bool:
    with suppress(Finding):
        return bool(logs.tool_of(path))
    return False


def _glob(path: str) -> str:
    """lm-evaluation-harness also makes up a folder for a model that has no name."""
    glob = re.sub(_RUN, "*", path)
    return re.sub(r"(?<=/)[^/]+(?=/samples_[^/]*$)", "*", glob)
