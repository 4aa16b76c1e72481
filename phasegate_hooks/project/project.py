"""One project, as one subject has it."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.attestation import ProjectId
from phasegate_hooks.contract.builtins import Builtins
from phasegate_hooks.contract.errors import Location, Pointer, Problem
from phasegate_hooks.contract.flow import BUILT_IN_FLOW, Flow
from phasegate_hooks.contract.layout import (
    BUILTIN_SUFFIXES,
    CHECK,
    CHECKS_FOLDER,
    CONFIG,
    CONFIG_FILE,
    FOLDER,
    ML,
    ML_FILE,
    PHASES,
    STATE,
    Format,
)
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.contract.state import State
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.inputs.documents import load_document, locate
from phasegate_hooks.rules.binding import listed_checks, scripts_by_prefix
from phasegate_hooks.rules.history import Claim


class Project(NamedTuple):
    subject: Subject
    root: str
    exists: bool
    files: dict[Format, str]
    settings: Settings
    """As the subject has them, without this clone's overrides."""
    flow: Flow | None
    state: State | None
    has_state: bool
    """Also if it cannot be read."""
    scripts: dict[str, list[str]]
    listed: list[tuple[Pointer, str]]
    """The check prefixes in the flow, even in one that has problems."""
    builtins: Builtins
    unreadable: tuple[Problem, ...]
    markers: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.root or "."

    @property
    def location(self) -> Location:
        return Location(self.subject.repo.root, self.root, self.subject.revision, self.markers)

    @property
    def claim(self) -> Claim | None:
        return Claim(self.flow, self.state) if self.flow and self.state else None

    @property
    def id(self) -> ProjectId:
        return ProjectId.of(self.root, self.state)

    @property
    def declared(self) -> str | None:
        return self.state.declared if self.state else None

    @property
    def has_readable_settings(self) -> bool:
        return all(problem.file != self.files[CONFIG] for problem in self.unreadable)

    def path(self, relative: str) -> str:
        return join(self.root, relative)

    def locate(self, format: Format, problems: Iterable[Problem]) -> list[Problem]:
        return locate(self.subject, format, self.files[format], problems)


def load(subject: Subject, root: str) -> Project:
    config = load_document(subject, CONFIG, join(root, CONFIG_FILE))
    settings: Settings = config.value or Settings.from_json({})
    paths = {CONFIG: CONFIG_FILE, PHASES: settings.phases_file, STATE: settings.state_file}
    paths[ML] = ML_FILE
    files = {format: join(root, path) for format, path in paths.items()}
    phases, state = (load_document(subject, format, files[format]) for format in (PHASES, STATE))
    folder = subject.follow(join(root, CHECKS_FOLDER))
    scripts = scripts_by_prefix(() if folder is None else subject.file_names(folder))
    ml = load_document(subject, ML, files[ML])
    check_files = {
        prefix: load_document(subject, CHECK, join(folder or "", posixpath.basename(path)))
        for prefix, paths in scripts.items()
        for path in paths
        if path.endswith(BUILTIN_SUFFIXES)
    }
    read = (config, phases, state, ml, *check_files.values())
    return Project(
        subject,
        root,
        subject.exists(join(root, FOLDER)),
        files,
        settings,
        flow=phases.value if phases.exists else BUILT_IN_FLOW,
        state=state.value,
        has_state=state.exists,
        scripts=scripts,
        listed=list(listed_checks(phases.untyped)),
        builtins=Builtins(ml.value or {}, {p: d.value for p, d in check_files.items() if d.value}),
        unreadable=tuple(problem for document in read for problem in document.problems),
    )
