"""Gating a repository that exists. It overwrites nothing, and commits nothing."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from phasegate_hooks.actions.adoption import files
from phasegate_hooks.actions.adoption.description import Ask, Description
from phasegate_hooks.actions.adoption.inventory import Inventory
from phasegate_hooks.actions.init import ignored_among, write_new
from phasegate_hooks.contract.builtins import LOCK_FILES, REQUIREMENTS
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
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.evidence.records.shelf import Shelf
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace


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
    needs_target: bool = True
    """A folder of files has one by itself."""


def adopt(
    workspace: Workspace, folder: Path, given: Mapping[str, Any], ask: Ask | None
) -> Adoption:
    """`given` has the flags, by the keys of ml.yml that they stand for."""
    project = workspace.on_disk(root := workspace.relative(folder))
    if not folder.is_dir():
        raise RefusalError(Code.NO_PROJECT_ROOT, Why.NOTHING_TO_ADOPT(path=root))
    is_described = (folder / ML_FILE).exists()
    unused = [Why.FLAGS_NOT_APPLIED(keys=[*given])] if given and is_described else []
    if project.subject.exists(project.files[PHASES]):
        return _already_gated(project, unused)
    inventory = Inventory(folder, Shelf(project.subject, root, workspace.store))
    description = Description(folder, inventory, *(({}, None) if is_described else (given, ask)))
    others = _other_files(inventory)
    prefixes = files.numbered(project.scripts)
    if (folder / CONFIG_FILE).exists() and not project.settings.attestations:
        del prefixes["review"]
    contents = files.contents(description, prefixes, _options(others))
    contents[project.settings.phases_file] = contents.pop(PHASES_FILE)
    written = [path for path, text in contents.items() if write_new(folder / path, text.encode())]
    notes = [*(unused if is_described else description.notes)]
    notes += [Why.SETTINGS_KEPT(has_review="review" in prefixes)] * (CONFIG_FILE not in written)
    return Adoption(
        workspace.on_disk(root),
        written,
        [path for path in contents if path not in written],
        others if is_described else description.values | others,
        {} if is_described else description.candidates,
        notes,
        ignored_among(folder, [*written, STATE_FILE]) or (),
        needs_target=not description.table.is_folder,
    )


def _already_gated(project: Project, notes: list[Reason]) -> Adoption:
    scripts = [path for paths in project.scripts.values() for path in paths]
    if not any(path.endswith(BUILTIN_SUFFIXES) for path in scripts):
        own = (project.files[PHASES], project.files[CONFIG], project.path(CHECKS_FOLDER))
        top = project.location.top
        paths = [os.path.relpath(top / it) for it in own if project.subject.exists(it)]
        error = RefusalError(Code.CONFIG_INVALID, Why.GATED_BY_SCRIPTS(paths=paths))
        error.location = project.location
        raise error
    return Adoption(project, kept=[ML_FILE, project.settings.phases_file, *scripts], notes=notes)


def _other_files(inventory: Inventory) -> dict[str, Any]:
    locks, cards = inventory.locks(), inventory.cards()
    found = {"lock": locks and locks[0], "card": len(cards) == 1 and cards[0]}
    return {name: it for name, it in (found | {"dvc": inventory.dvc_files}).items() if it}


def _options(found: Mapping[str, Any]) -> dict[str, str]:
    """`pinned` is told only of a file that it would miss, so that it follows a change of tool."""
    lock = PurePosixPath(found.get("lock", ""))
    is_usual = not lock.name or any(map(lock.match, (*LOCK_FILES, *REQUIREMENTS)))
    return {"pinned": "" if is_usual else str(lock), "card": found.get("card", "")}
