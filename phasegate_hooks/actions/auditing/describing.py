"""What there is to judge after a run, in the keys that `adopt` would write to ml.yml."""

import json
from collections.abc import Mapping
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from phasegate_hooks.actions.adoption import answers, discovery, from_run
from phasegate_hooks.actions.auditing.outcome import NAME, Judged
from phasegate_hooks.actions.recording import capturing
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.captures import CAPTURED_FOLDER, STEPS_FILE, Capture, captured_path
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.metrics import METRICS, SCORES, Bar, Metric, given_score
from phasegate_hooks.contract.ml_keys import as_map, has_scores, paths_at, predicted_files, value_at
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.inputs.filesystem import link_folder
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.ml.layouts.reading import Layout, Reader
from phasegate_hooks.ml.logs import opening as logs
from phasegate_hooks.ml.predictions import is_expected
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.watching.run_files import RunFiles
from phasegate_hooks.watching.runs import Run

_USUAL = ("accuracy", "roc_auc", "rmse", "r2")
_USUAL_SCORES = ("correct", "is_correct", "passed")
_FEWEST_ITEMS = 10
_MOST_FIGURES = 4
_ROLES = ("columns.group", "columns.time")


def describe(
    records: Records,
    run: Run,
    seen: RunFiles,
    given: Mapping[str, Any],
    wanted: Capturing,
    scratch: Path,
) -> Judged:
    """The captured tables go under `scratch`."""
    home = run.top / records.root
    (tables := scratch / captured_path(NAME)).mkdir(parents=True)
    try:
        account = capturing.write(records, run, NAME, wanted, tables)
    except RefusalError as error:
        if any(wanted) or not (judged := _from_files(records, seen, given, scratch)):
            error.steps += (RunWhy.TARGET_UNNAMED(), RunWhy.SCORES_UNNAMED()) * _has_table(seen)
            raise
        return judged
    capture = Capture.from_json(json.loads((tables / STEPS_FILE).read_bytes()))
    values = from_run.values(capture)
    if "columns.file" in values:
        _link_folders(home, scratch)
    for role in given.keys() & _ROLES:
        columns = discovery.outline_of(scratch, paths_at(capture.ml, "data.train")[0]).names
        values[role] = answers.column(given[role], columns, "the data")
    ml, bars = _nested(values), _bars(given, values["task"])
    metrics = [bar.metric for bar in bars] or _of_script(scratch, ml, scratch)
    return Judged(scratch, ml, metrics, bars, account, capture)


def _from_files(
    records: Records, seen: RunFiles, given: Mapping[str, Any], scratch: Path
) -> Judged | None:
    """An evaluation's scores, or the predictions that a script wrote itself."""
    home = records.subject.repo.root / records.root
    written = sorted(map(records.name, seen.written))
    inventory = from_run.RunInventory(home, records, [*map(records.name, seen.read)], written)
    if "accept" not in given and (score := _usual_score(home, inventory.tables(), written)):
        flags: Mapping[str, Any] = {"accept": [f"{score}>=0"]}
    else:
        flags = given
    found = discovery.uncaptured(home, inventory, flags, None).known.values
    keys = found.keys() - {"accept", "sources", "model"}
    values = {key: _of_this_run(found[key], written) for key in keys}
    ml = _nested(values | {role: given[role] for role in given.keys() & _ROLES})
    made = [path for paths in predicted_files(ml).values() for path in paths]
    is_whole = has_scores(ml) or ("task" in ml and value_at(ml, "columns.target"))
    if not made or not is_whole or not {*made} <= {*written}:
        return None
    metrics = [bar.metric for bar in _bars(flags, ml["task"])] or _of_script(home, ml, scratch)
    account = [RunWhy.JUDGED_FILES(paths=made, is_scores=has_scores(ml))]
    return Judged(home, ml, metrics, _bars(given, ml["task"]), account)


def _usual_score(home: Path, tables: list[str], written: list[str]) -> str | None:
    """Without a bar, only its name tells a column of scores. A bare `score` is mostly a model's."""
    for table in (table for table in tables if table in written):
        outline = discovery.outline_of(home, table)
        names = [name for name in outline.names if name.lower() in _USUAL_SCORES]
        if names and outline.rows >= _FEWEST_ITEMS:
            return names[0]
    return None


def _of_this_run(value: Any, written: list[str]) -> Any:
    """A glob for a tool's logs also matches those of earlier runs."""
    if isinstance(value, str) and "*" in value:
        matches = [path for path in written if Pattern("", value).matches(path)]
        return matches[0] if len(matches) == 1 else value
    return value


def _bars(given: Mapping[str, Any], task: str) -> list[Bar]:
    bars = []
    for name, limits in answers.accept(given.get("accept", ()), task).items():
        is_floor = "min" in limits
        metric = (
            given_score(name, "min" if is_floor else "max") if task == SCORES else METRICS[name]
        )
        bars.append(Bar(metric, limits[metric.side]))
    return bars


def _of_script(folder: Path, ml: dict[str, Any], scratch: Path) -> list[Metric]:
    """The metrics that the command computed, or else the task's usual ones."""
    key = "predictions.test" if value_at(ml, "predictions.test") else "predictions.folds"
    with chdir(folder):
        if ml["task"] == SCORES:
            return [*map(given_score, _scores_in(as_map(value_at(ml, key))["path"]))]
        computed, columns = [], []
        with suppress(Finding):  # The checks will say what is wrong with the table.
            reader = Reader(Engine(scratch), {})
            table = reader.predictions(Layout.of(key, value_at(ml, key)), is_expected)
            computed, columns = table.marks.get("computed", []), [*table.names]
    possible = discovery.possible_metrics(ml["task"], columns)
    names = [name for name in computed if name in possible]
    names = names or [name for name in _USUAL if name in possible]
    return [METRICS[name] for name in names[:_MOST_FIGURES]]


def _scores_in(log: str) -> list[str]:
    tool = logs.tool_of(log)
    assert tool
    try:
        attempts = tool.read(log).attempts
    except Finding as finding:
        raise answers.refusal(RunWhy.LOG_UNUSABLE(cause=finding.cause, fix=finding.fix)) from None
    names = dict.fromkeys(name for attempt in attempts for name in attempt.scores)
    refused = {name for attempt in attempts for name in attempt.refusals}
    return ([name for name in names if name not in refused] or [*names])[:_MOST_FIGURES]


def _has_table(seen: RunFiles) -> bool:
    return any(path.endswith((".csv", ".tsv", ".jsonl", ".parquet")) for path in seen.written)


def _link_folders(home: Path, scratch: Path) -> None:
    """Captured rows may be the names of the project's files."""
    for folder in home.iterdir():
        if folder.is_dir() and folder.name != CAPTURED_FOLDER.partition("/")[0]:
            link_folder(str(folder), str(scratch / folder.name))


def _nested(values: Mapping[str, Any], into: dict[str, Any] | None = None) -> dict[str, Any]:
    ml = into or {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        (ml.setdefault(section, {}) if section else ml)[name] = value
    return ml
