"""Starting a project from a template."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.actions.adoption.scaffold import TEMPLATES, Known, contents, schemas
from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.layout import (
    CHECKS_FOLDER,
    CONFIG,
    CONFIG_FILE,
    PHASES,
    PHASES_FILE,
    STATE_FILE,
    VERIFY_ENTRIES,
)
from phasegate_hooks.git.repository import NotARepositoryError, Repository
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.binding import scripts_by_prefix


class Started(NamedTuple):
    folder: Path
    template: str
    written: list[str]
    kept: list[str]
    in_repository: bool
    ignored: list[str]


def chosen_folder(named: Path | None) -> Path:
    """As for every command, --project stays inside the repository that the user is in."""
    if named:
        with suppress(NotARepositoryError), Repository.discover(Path.cwd()) as repo:
            Workspace(repo).relative(named)
    return (named or Path.cwd()).resolve()


def init(folder: Path, template: str) -> Started:
    """Beside a flow that is there already, it writes nothing."""
    scripts = scripts_by_prefix(file.name for file in (folder / CHECKS_FOLDER).glob("*"))
    if template == "ml":
        texts = contents(Known(), scripts, with_review=not (folder / CONFIG_FILE).exists())
        files = {path: text.encode() for path, text in texts.items()}
    else:
        files = _minimal(folder, scripts)
    kept = sorted(path for path in files if os.path.lexists(folder / path))
    new = {} if PHASES_FILE in kept else files
    written = sorted(path for path, data in new.items() if write_new(folder / path, data))
    ignored = ignored_among(folder, [*written, STATE_FILE])
    return Started(folder, template, written, kept, ignored is not None, ignored or [])


def write_new(file: Path, data: bytes) -> bool:
    """False if something is there already."""
    if os.path.lexists(file):
        return False
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as stream:
        stream.write(data)
    return True


def ignored_among(folder: Path, paths: list[str]) -> list[str] | None:
    """None outside a repository."""
    with suppress(NotARepositoryError), Repository.discover(folder) as repo:
        root = Workspace(repo).relative(folder)
        ignored = repo.ignored_among([join(root, path) for path in paths])
        return [path for path in paths if join(root, path) in ignored]
    return None


def files_of(template: str) -> dict[str, bytes]:
    top = TEMPLATES / template
    files = (file for file in top.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {file.relative_to(top).as_posix(): file.read_bytes() for file in files}


def _minimal(folder: Path, scripts: Mapping[str, list[str]]) -> dict[str, bytes]:
    """Without the files that would get in the way of the user's own entry or checks."""
    files = files_of("minimal") | {
        path: it.encode() for path, it in schemas(PHASES, CONFIG).items()
    }
    taken = [f"{CHECKS_FOLDER}/{prefix}-" for prefix in scripts]
    if any((folder / entry).exists() for entry in VERIFY_ENTRIES):
        taken += VERIFY_ENTRIES
    return {
        p: it for p, it in files.items() if (folder / p).exists() or not p.startswith((*taken,))
    }
