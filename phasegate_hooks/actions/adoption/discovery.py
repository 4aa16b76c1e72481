"""What `adopt` can tell of a project: from ml.yml, a capture, a run's files or all files."""

from collections.abc import Mapping, Sequence
from contextlib import chdir
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from phasegate_hooks.actions.adoption import answers, evaluation, from_run
from phasegate_hooks.actions.adoption.description import Ask, Description
from phasegate_hooks.actions.adoption.inventory import Inventory
from phasegate_hooks.actions.adoption.scaffold import Known
from phasegate_hooks.contract.captures import Capture
from phasegate_hooks.contract.check_inputs import LOCK_FILES, REQUIREMENTS
from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.metrics import METRICS, SCORES
from phasegate_hooks.contract.ml_keys import as_map, has_folds, paths_at, value_at
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import RunRecord, names_in
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.lineage.step_files import StepFiles
from phasegate_hooks.ml.survey import Outline, Survey
from phasegate_hooks.project.workspace import Workspace

_OF_SCORES = ("roc_auc", "average_precision", "log_loss", "brier")
_PREDICTED = ("predictions.test", "predictions.folds")
_BESIDE_CAPTURE = ("accept", "model", "columns.group", "columns.time")


class Found(NamedTuple):
    known: Known
    notes: Sequence[Reason] = ()
    needless: Sequence[str] = ()
    """The keys that this layout of the data does without."""
    others: Mapping[str, Any] = {}
    """`lock`, `card` and `dvc`."""


def in_files(records: Records, given: Mapping[str, Any], ask: Ask | None) -> Found:
    inventory = Inventory(folder := _home(records), records)
    return _with_other_files(_described(folder, inventory, given, ask), inventory)


def in_description(records: Records, ml: Document, given: Mapping[str, Any]) -> Found:
    """ml.yml stays as it is, and says which checks apply."""
    folder = _home(records)
    values = {key: value for key in ("task", "data.train") if (value := value_at(ml, key))}
    notes = [RunWhy.FLAGS_NOT_APPLIED(keys=[*given])] if given else []
    found = Found(Known(values), notes, _needless(folder, values))
    return _with_other_files(found, Inventory(folder, records))


def in_run(
    workspace: Workspace,
    records: Records,
    record: RunRecord,
    given: Mapping[str, Any],
    ask: Ask | None,
) -> Found:
    folder, read, written = _home(records), names_in(record.inputs), names_in(record.outputs)
    inventory = from_run.RunInventory(folder, records, read, written)
    if capture := from_run.capture_of(folder, record):
        found = _captured(folder, capture, given)
    else:
        found = uncaptured(folder, inventory, given, ask, written)
    values = from_run.for_any_run_of(record, found.known.values)
    candidates = {**found.known.candidates}
    contents = StepFiles(workspace.repo, workspace.progress).contents
    if sources := from_run.sources(records, record, contents, capture):
        values["sources"] = sources
        candidates.pop("sources", None)
    pins = dict(from_run.pins(records, contents, values.get("sources", [])))
    known = found.known._replace(values=values, candidates=candidates, pins=pins)
    return _with_other_files(found._replace(known=known), inventory)


def possible_metrics(task: str, columns: Sequence[str]) -> list[str]:
    """Those that predictions with these columns give."""
    has_scores = any(column.startswith("score") for column in columns)
    return [
        name
        for name, metric in METRICS.items()
        if metric.task == task and (has_scores or name not in _OF_SCORES)
    ]


def _described(
    folder: Path, inventory: Inventory, given: Mapping[str, Any], ask: Ask | None
) -> Found:
    start = Path.cwd()
    with TemporaryDirectory() as scratch, chdir(folder):
        survey = Survey(Path(scratch), given.get("columns.target"))
        if evaluated := evaluation.described(start, inventory, survey, given):
            return Found(evaluated, (), _needless(folder, evaluated.values))
        found = Description(start, inventory, survey, given, ask)
    table = found.table
    columns = () if table.is_folder else table.names
    known = Known(found.values, found.candidates, columns, table.is_folder)
    return Found(known, found.notes, _needless(folder, found.values))


def _needless(folder: Path, values: Mapping[str, Any]) -> list[str]:
    if values.get("task") == SCORES:
        return ["data.train", "data.test", "columns.target"]
    layout = as_map(values.get("data.train") or values.get("data.test"))
    if not layout.get("path"):
        return []
    needless = ["data.test", "predictions.test"] if "folds" in layout else []
    if "labels" in layout or _is_folder_of_files(folder, layout["path"]):
        needless.append("columns.target")
    return needless


def _is_folder_of_files(folder: Path, path: str) -> bool:
    return (folder / path).is_dir() and outline_of(folder, path).is_folder


def uncaptured(
    folder: Path,
    inventory: Inventory,
    given: Mapping[str, Any],
    ask: Ask | None,
    written: Sequence[str] = (),
) -> Found:
    """What a script read are its splits only if it wrote predictions for them, or a flag says so.

    Otherwise it is likely to be the source that the script splits. And a later capture would find
    no blank left to fill. A script that only prepares the data names its splits by writing them.
    """
    found = _described(folder, inventory, given, None)
    values, candidates = found.known.values, found.known.candidates
    splits = [values.get(key) for key in ("data.train", "data.test")]
    is_prepared = "model" not in values and all(split in written for split in splits)
    has_predictions = any(key in values or key in candidates for key in _PREDICTED)
    if "data.train" in given or has_predictions or is_prepared:
        return _described(folder, inventory, given, ask) if ask else found
    sure = {key: value for key, value in values.items() if key in given}
    return Found(Known(sure))


def _captured(folder: Path, capture: Capture, given: Mapping[str, Any]) -> Found:
    values = from_run.values(capture)
    values |= {key: given[key] for key in _BESIDE_CAPTURE if key in given}
    if "accept" in given:
        values["accept"] = answers.accept(given["accept"], None)
    if "model" in given:
        values["model"] = answers.path(given["model"], Path.cwd(), folder)
    predicted = outline_of(folder, paths_at(capture.ml, *_PREDICTED)[0]).names
    possible, bars = possible_metrics(values["task"], predicted), values.get("accept", {})
    notes = []
    if (lacking := [*bars.keys() - possible]) or not bars:
        notes.append(RunWhy.METRICS_POSSIBLE(names=possible, lacking=lacking))
    if unused := [key for key in given if key not in _BESIDE_CAPTURE]:
        notes.append(RunWhy.FLAGS_NOT_CAPTURED(keys=unused))
    train = outline_of(folder, paths_at(capture.ml, "data.train")[0]).names
    columns = [column for column in train if column != values["columns.id"]]
    needless = ["model", *(("data.test", "predictions.test") if has_folds(capture.ml) else ())]
    return Found(Known(values, {}, columns, is_captured=True), notes, needless)


def outline_of(folder: Path, table: str) -> Outline:
    with TemporaryDirectory() as scratch, chdir(folder):
        return Survey(Path(scratch), None).outline(table)


def _with_other_files(found: Found, inventory: Inventory) -> Found:
    locks, cards = inventory.locks(), inventory.cards()
    lock, card = locks[0] if locks else "", cards[0] if len(cards) == 1 else ""
    # `pinned` is told only of a file that it would miss, so that it follows a change of tool.
    is_usual = not lock or any(map(PurePosixPath(lock).match, (*LOCK_FILES, *REQUIREMENTS)))
    known = found.known._replace(files={"pinned": "" if is_usual else lock, "card": card})
    others = {"lock": lock, "card": card, "dvc": inventory.dvc_files}
    return found._replace(known=known, others={key: file for key, file in others.items() if file})


def _home(records: Records) -> Path:
    return records.subject.repo.root / records.root
