"""Gating a repository that exists. It overwrites nothing but blanks, and commits nothing."""

import os
from collections.abc import Mapping, Sequence
from contextlib import chdir
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from phasegate_hooks.actions.adoption import answers, blanks, evaluation, files, from_run
from phasegate_hooks.actions.adoption.description import Ask, Description
from phasegate_hooks.actions.adoption.inventory import Inventory
from phasegate_hooks.actions.init import ignored_among, write_new
from phasegate_hooks.contract.captures import Capture
from phasegate_hooks.contract.check_inputs import LOCK_FILES, REQUIREMENTS
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import (
    BUILTIN_SUFFIXES,
    CHECKS_FOLDER,
    CONFIG,
    CONFIG_FILE,
    ML_FILE,
    PHASES,
    PHASES_FILE,
    STATE_FILE,
)
from phasegate_hooks.contract.metrics import METRICS
from phasegate_hooks.contract.ml_keys import has_folds, paths_at
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.lineage.records import Records, run_records
from phasegate_hooks.lineage.step_files import StepFiles
from phasegate_hooks.ml.survey import Survey
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.state_file import write_durably
from phasegate_hooks.project.validation import refusal
from phasegate_hooks.project.workspace import Workspace

_OF_SCORES = ("roc_auc", "average_precision", "log_loss", "brier")
_PREDICTED = ("predictions.test", "predictions.folds")


class Adoption(NamedTuple):
    project: Project
    """As it is now."""
    written: Sequence[str] = ()
    kept: Sequence[str] = ()
    found: Mapping[str, Any] = {}
    """By the keys of ml.yml, and `lock`, `card` and `dvc`."""
    candidates: Mapping[str, list[str]] = {}
    """For the keys that were left blank."""
    notes: Sequence[Reason] = ()
    ignored: Sequence[str] = ()
    needless: Sequence[str] = ()
    """The keys that are needed elsewhere, but that this layout of the data does without."""


def adopt(
    workspace: Workspace,
    folder: Path,
    given: Mapping[str, Any],
    ask: Ask | None,
    record: RunRecord | None = None,
) -> Adoption:
    """`given` has the flags, by the keys of ml.yml that they stand for."""
    project = workspace.on_disk(root := workspace.relative(folder))
    refuse_if_scripted(project, folder)
    records = Records(project.subject, root)
    captured = (it for it in run_records(project.subject, root) if from_run.capture_of(folder, it))
    record = record or next(captured, None)
    is_described, is_gated = (
        (folder / ML_FILE).exists(),
        project.subject.exists(project.files[PHASES]),
    )
    unused = (
        [RunWhy.FLAGS_NOT_APPLIED(keys=[*given])] if given and is_described and not record else []
    )
    if is_gated and not record:
        return Adoption(project, kept=_kept(project), notes=unused)
    inventory = (
        from_run.RunInventory(folder, records, record) if record else Inventory(folder, records)
    )
    is_asked = not is_described or record
    capture = record and from_run.capture_of(folder, record)
    found = (
        _captured(folder, capture, given)
        if capture
        else _described(
            folder, inventory, *((given, None if is_gated else ask) if is_asked else ({}, None))
        )
    )
    known = found.known._replace(files=_options(others := _other_files(inventory)))
    if record:
        known = _with_sources(workspace, records, record, capture, known)
    filled = _fill_blanks(project, known) if record and is_described else {}
    if is_gated:
        now = workspace.on_disk(root)
        lacks = capture and all(it["uses"] != "fit-leakage" for it in now.builtins.files.values())
        notes = [
            *(found.notes if capture else ()),
            *([RunWhy.FIT_LEAKAGE_UNLISTED()] if lacks else ()),
        ]
        written = [ML_FILE] if filled else []
        return Adoption(
            now, written, () if filled else _kept(project), filled, {}, notes, (), found.needless
        )
    with_review = project.settings.attestations or not (folder / CONFIG_FILE).exists()
    contents = files.contents(known, project.scripts, with_review=with_review)
    contents[project.settings.phases_file] = contents.pop(PHASES_FILE)
    written = [path for path, text in contents.items() if write_new(folder / path, text.encode())]
    notes = [*(found.notes if is_asked else unused)]
    if CONFIG_FILE not in written:
        notes.append(RunWhy.SETTINGS_KEPT(has_review=with_review))
    return Adoption(
        workspace.on_disk(root),
        written,
        [path for path in contents if path not in written and not (filled and path == ML_FILE)],
        {**(filled if is_described else known.values), **others},
        {} if is_described else known.candidates,
        notes,
        ignored_among(folder, [*written, STATE_FILE]) or (),
        found.needless,
    )


def refuse_if_scripted(project: Project, folder: Path) -> None:
    if not folder.is_dir():
        raise RefusalError(Code.NO_PROJECT_ROOT, RunWhy.NOTHING_TO_ADOPT(path=project.root))
    has_builtins = any(path.endswith(BUILTIN_SUFFIXES) for path in _kept(project))
    if project.subject.exists(project.files[PHASES]) and not has_builtins:
        own = (project.files[PHASES], project.files[CONFIG], project.path(CHECKS_FOLDER))
        top = project.location.top
        paths = [os.path.relpath(top / it) for it in own if project.subject.exists(it)]
        error = RefusalError(Code.CONFIG_INVALID, RunWhy.GATED_BY_SCRIPTS(paths=paths))
        error.location = project.location
        raise error


class _Found(NamedTuple):
    known: files.Known
    notes: Sequence[Reason]
    needless: Sequence[str]


def _described(
    folder: Path, inventory: Inventory, given: Mapping[str, Any], ask: Ask | None
) -> _Found:
    start = Path.cwd()
    with TemporaryDirectory() as scratch, chdir(folder):
        survey = Survey(Path(scratch), given.get("columns.target"))
        if evaluated := evaluation.described(start, inventory, survey, given):
            return _Found(evaluated, (), ["data.train", "data.test", "columns.target"])
        found = Description(start, inventory, survey, given, ask)
    table = found.table
    columns = () if table.is_folder else table.names
    needless = ["columns.target"] if table.is_folder or table.target else []
    needless += ["data.test", "predictions.test"] if found.has_folds else []
    known = files.Known(found.values, found.candidates, columns, table.is_folder)
    return _Found(known, found.notes, needless)


def _captured(folder: Path, capture: Capture, given: Mapping[str, Any]) -> _Found:
    values = from_run.values(capture)
    if bars := answers.accept(given.get("accept", ()), None):
        values["accept"] = bars
    if model := given.get("model"):
        values["model"] = answers.path(model, Path.cwd(), folder)
    with TemporaryDirectory() as scratch, chdir(folder):
        survey = Survey(Path(scratch), None)
        train, predictions = (
            survey.outline(it).names for it in paths_at(capture.ml, "data.train", *_PREDICTED)[:2]
        )
    has_scores, has_classes = (
        any(it.startswith("score") for it in predictions),
        "prediction" in predictions,
    )
    possible = [
        name
        for name, metric in METRICS.items()
        if metric.task == values["task"]
        and (has_scores or (has_classes and name not in _OF_SCORES))
    ]
    notes = [RunWhy.METRICS_POSSIBLE(names=possible, lacking=[*bars.keys() - possible])]
    notes = notes if not bars or bars.keys() - possible else []
    if unused := [key for key in given if key not in ("accept", "model")]:
        notes.append(RunWhy.FLAGS_NOT_CAPTURED(keys=unused))
    columns = [it for it in train if it != values["columns.id"]]
    needless = ["model", *(("data.test", "predictions.test") if has_folds(capture.ml) else ())]
    return _Found(files.Known(values, {}, columns), notes, needless)


def _with_sources(
    workspace: Workspace,
    records: Records,
    record: RunRecord,
    capture: Capture | None,
    known: files.Known,
) -> files.Known:
    contents = StepFiles(workspace.repo, workspace.progress).contents
    if sources := from_run.sources(records, record, contents, capture):
        candidates = {key: it for key, it in known.candidates.items() if key != "sources"}
        known = known._replace(values={**known.values, "sources": sources}, candidates=candidates)
    pins = dict(from_run.pins(records, contents, known.values.get("sources", [])))
    # A model that was only fitted may be scored by the next command.
    return known._replace(
        pins=pins, is_captured=bool(capture) or from_run.has_fitted(records, record)
    )


def _fill_blanks(project: Project, known: files.Known) -> dict[str, Any]:
    file = project.location.top / project.path(ML_FILE)
    if problems := [it for it in project.unreadable if it.file == project.path(ML_FILE)]:
        raise refusal(project, problems)
    if filled := blanks.unfilled(project.builtins.ml, known.values):
        values = {**filled}
        if "sources" in filled:
            pins = {path: {"sha256": digest} for path, digest in known.pins.items()}
            blank = {"from": None, "licence": None}
            values["sources"] = [
                {"path": it, **blank, **pins.get(it, {})} for it in filled["sources"]
            ]
        values["version"] = files.ML_VERSION
        write_durably(
            file, blanks.filled_in(file.read_bytes().decode("utf-8-sig"), values).encode()
        )
    return filled


def _kept(project: Project) -> list[str]:
    scripts = (path for paths in project.scripts.values() for path in paths)
    return [ML_FILE, project.settings.phases_file, *scripts]


def _other_files(inventory: Inventory) -> dict[str, Any]:
    locks, cards = inventory.locks(), inventory.cards()
    found = {"lock": locks and locks[0], "card": len(cards) == 1 and cards[0]}
    return {name: it for name, it in (found | {"dvc": inventory.dvc_files}).items() if it}


def _options(found: Mapping[str, Any]) -> dict[str, str]:
    """`pinned` is told only of a file that it would miss, so that it follows a change of tool."""
    lock = PurePosixPath(found.get("lock", ""))
    is_usual = not lock.name or any(map(lock.match, (*LOCK_FILES, *REQUIREMENTS)))
    return {"pinned": "" if is_usual else str(lock), "card": found.get("card", "")}
