"""Gating a repository that exists. It overwrites nothing that a user wrote, and commits nothing."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from phasegate_hooks.actions.adoption import (
    additions,
    blanks,
    discovery,
    from_run,
    scaffold,
    succession,
)
from phasegate_hooks.actions.adoption.description import Ask
from phasegate_hooks.actions.amend import is_due as needs_amendment
from phasegate_hooks.actions.init import ignored_among, write_new
from phasegate_hooks.actions.recording import withholding, writing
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
from phasegate_hooks.contract.ml_keys import without_blanks
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import refusal
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.watching.ledger import Ledger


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
    added: Sequence[str] = ()
    """The built-in checks that a project which was gated already has been given."""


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
    ledger = Ledger(workspace.repo, root)
    records = withholding.WholeRecords(WorkingTree(workspace.repo), root, ledger)
    taken_over = record and succession.find(records, folder, project, record)
    record = record or from_run.captured_record(records, folder)
    is_gated = _is_gated(project)
    is_new = not is_gated and not (folder / ML_FILE).exists()
    if record:
        found = discovery.in_run(workspace, records, record, given, None if is_gated else ask)
    elif is_new:
        found = discovery.in_files(records, given, ask)
    else:
        found = discovery.in_description(records, without_blanks(project.builtins.ml), given)
    if "accept" in without_blanks(project.builtins.ml) and "accept" not in given:
        notes = [note for note in found.notes if note.kind is not RunWhy.METRICS_POSSIBLE]
        found = found._replace(notes=notes)

    filled: dict[str, Any] = {}
    if taken_over:
        blanks.fill(folder / ML_FILE, taken_over.values, {})
        filled = {key: value for key, value in taken_over.values.items() if value}
    if record and not is_new:
        filled |= _fill_blanks(workspace.on_disk(root), found.known)
    written, kept, notes, added = _write_what_lacks(workspace.on_disk(root), found.known)
    bars = without_blanks(project.builtins.ml).get("accept")
    if bars and given.get("accept") and bars != found.known.values.get("accept"):
        notes.append(RunWhy.BARS_KEPT())
    if record and taken_over:
        notes.append(RunWhy.CAPTURE_TAKES_OVER(name=record.name, earlier=taken_over.earlier))
        if needs_amendment(workspace, workspace.on_disk(root)):
            notes.append(RunWhy.TAKEOVER_NEEDS_REASON(is_attested=project.settings.attestations))
    if filled:
        written, kept = [ML_FILE, *written], [path for path in kept if path != ML_FILE]
    written += _name_outputs(workspace, root, ledger)
    return Adoption(
        workspace.on_disk(root),
        written,
        kept,
        {**(found.known.values if is_new else filled), **({} if is_gated else found.others)},
        found.known.candidates if is_new else {},
        [*found.notes, *notes],
        ignored_among(folder, [*written, STATE_FILE]) or (),
        found.needless,
        added,
    )


def refuse_if_scripted(project: Project, folder: Path) -> None:
    if not folder.is_dir():
        raise RefusalError(Code.NO_PROJECT_ROOT, RunWhy.NOTHING_TO_ADOPT(path=project.root))
    has_builtins = any(path.endswith(BUILTIN_SUFFIXES) for path in _own_files(project))
    if _is_gated(project) and not has_builtins:
        own = (project.files[PHASES], project.files[CONFIG], project.path(CHECKS_FOLDER))
        top = project.location.top
        paths = [os.path.relpath(top / path) for path in own if project.subject.exists(path)]
        error = RefusalError(Code.CONFIG_INVALID, RunWhy.GATED_BY_SCRIPTS(paths=paths))
        error.location = project.location
        raise error


def refuse_if_unreadable(project: Project) -> None:
    if problems := [found for found in project.unreadable if found.file == project.path(ML_FILE)]:
        raise refusal(project, problems)


def _is_gated(project: Project) -> bool:
    return project.subject.exists(project.files[PHASES])


def _fill_blanks(project: Project, known: scaffold.Known) -> dict[str, Any]:
    refuse_if_unreadable(project)
    filled = blanks.unfilled(project.builtins.ml, known.values)
    if filled:
        blanks.fill(project.location.top / project.path(ML_FILE), filled, known.pins)
    return filled


class _Files(NamedTuple):
    written: list[str]
    kept: list[str]
    notes: list[Reason]
    added: Sequence[str] = ()


def _write_what_lacks(project: Project, known: scaffold.Known) -> _Files:
    """A project that has its phases only gets the checks that read a capture."""
    if _is_gated(project):
        added = additions.add_checks_of_capture(project, known)
        kept = [path for path in _own_files(project) if path not in added.files]
        notes = [RunWhy.CHECKS_ADDED(names=added.checks)] if added.checks else []
        return _Files(added.files, kept, notes, added.checks)
    folder = project.location.top / project.root
    with_review = project.settings.attestations or not (folder / CONFIG_FILE).exists()
    contents = scaffold.contents(known, project.scripts, with_review=with_review)
    contents[project.settings.phases_file] = contents.pop(PHASES_FILE)
    written = [path for path, text in contents.items() if write_new(folder / path, text.encode())]
    notes = [] if CONFIG_FILE in written else [RunWhy.SETTINGS_KEPT(has_review=with_review)]
    return _Files(written, [path for path in contents if path not in written], notes)


def _name_outputs(workspace: Workspace, root: str, ledger: Ledger) -> list[str]:
    """The records that had withheld what ml.yml names now."""
    project = workspace.on_disk(root)
    dependents = withholding.Dependents(Records(project.subject, root), project)
    records = [*dependents.updated(ledger)]
    return [record.file for record in records if writing.write(workspace.repo, root, record)]


def _own_files(project: Project) -> list[str]:
    scripts = (path for paths in project.scripts.values() for path in paths)
    return [ML_FILE, project.settings.phases_file, *scripts]
