"""Starting a project from a template."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.contract.layout import (
    CHECKS_FOLDER,
    CONFIG,
    CONFIG_FILE,
    FOLDER,
    PHASES,
    PHASES_FILE,
    STATE_FILE,
    VERIFY_ENTRIES,
    join,
)
from phasegate_hooks.contract.schema import schema_text
from phasegate_hooks.git.repository import NotARepositoryError, Repository
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.binding import scripts_by_prefix

TEMPLATES = Path(__file__).parent.parent / "templates"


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
    files = files_of("common") | files_of(template)
    for format in (PHASES, CONFIG):
        files[f"{FOLDER}/schemas/{format.name}.json"] = schema_text(format).encode()
    kept = {path for path in files if os.path.lexists(folder / path)}
    own = {p for p in kept if not (folder / p).is_file() or (folder / p).read_bytes() != files[p]}
    own |= {path for path in _occupied(folder) if path not in files}
    written = sorted(set(files) - kept - _clashing(files, own))
    for path in written:
        write_new(folder / path, files[path])
    ignored = ignored_among(folder, [*written, STATE_FILE])
    return Started(
        folder, template, written, sorted(kept | own), ignored is not None, ignored or []
    )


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


def _occupied(folder: Path) -> list[str]:
    names = [file.name for file in (folder / CHECKS_FOLDER).glob("*")]
    scripts = [path for paths in scripts_by_prefix(names).values() for path in paths]
    return [*scripts, *(entry for entry in VERIFY_ENTRIES if (folder / entry).exists())]


def _clashing(files: dict[str, bytes], own: set[str]) -> set[str]:
    """The template's files that would get in the way of the user's `own`."""
    if PHASES_FILE in own:
        return set(files)
    clashing = {*VERIFY_ENTRIES} if own.intersection(VERIFY_ENTRIES) else set()
    start = len(CHECKS_FOLDER) + 1
    taken = scripts_by_prefix(path[start:] for path in own if path.startswith(CHECKS_FOLDER))
    for prefix, paths in scripts_by_prefix(path[start:] for path in files).items():
        if prefix in taken:
            # The template's `inputs` would be wrong for someone else's check.
            clashing |= {*paths, CONFIG_FILE}
    return clashing
