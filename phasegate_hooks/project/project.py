"""One project, as one subject has it."""

import os
import shlex
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property

from phasegate_hooks.contract.errors import Code, Fault, Pointer, Problem, RefusalError, Step
from phasegate_hooks.contract.flow import BUILT_IN_FLOW, Flow
from phasegate_hooks.contract.layout import (
    CHECKS_FOLDER,
    CONFIG,
    CONFIG_FILE,
    FOLDER,
    PHASES,
    STATE,
    Format,
    join,
)
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.contract.results import Evaluation
from phasegate_hooks.contract.settings import MODES, Settings
from phasegate_hooks.contract.state import State
from phasegate_hooks.contract.text import counted
from phasegate_hooks.evidence.request import Scope
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Subject, Tree, WorkingTree
from phasegate_hooks.project.documents import Documents, locate
from phasegate_hooks.rules.binding import binding_faults, listed_checks, scripts_by_prefix
from phasegate_hooks.rules.history import Version
from phasegate_hooks.rules.verdict import defer_lapse


class Project:
    def __init__(self, documents: Documents, subject: Subject, root: str) -> None:
        self._documents = documents
        self.subject = subject
        self.root = root
        config = documents.load(subject, CONFIG, self.path(CONFIG_FILE))
        self.committed_settings: Settings = config.value or Settings.from_json({})
        self.files = {
            CONFIG: self.path(CONFIG_FILE),
            PHASES: self.path(self.committed_settings.phases_file),
            STATE: self.path(self.committed_settings.state_file),
        }
        phases = documents.load(subject, PHASES, self.files[PHASES])
        state = documents.load(subject, STATE, self.files[STATE])
        self.flow: Flow | None = phases.value if phases.exists else BUILT_IN_FLOW
        self._phases = phases.untyped
        self.state: State | None = state.value
        self.has_state = state.exists
        self.has_readable_settings = not config.problems
        self._reading_problems = [*config.problems, *phases.problems, *state.problems]

    @property
    def name(self) -> str:
        return self.root or "."

    @property
    def exists(self) -> bool:
        return self.subject.exists(self.path(FOLDER))

    def path(self, relative: str) -> str:
        return join(self.root, relative)

    def without_state(self) -> "Project":
        """For evaluating a flow that no longer has the declared phase."""
        twin = object.__new__(Project)
        vars(twin).update(vars(self), state=None)
        vars(twin).pop("problems", None)
        return twin

    @property
    def version(self) -> Version | None:
        return Version(self.flow, self.state) if self.flow and self.state else None

    @cached_property
    def settings(self) -> Settings:
        """config.yml with this clone's overrides."""
        return _with_overrides(self.committed_settings, self.subject.repo)

    @cached_property
    def scripts(self) -> dict[str, list[str]]:
        folder = self.subject.follow(self.path(CHECKS_FOLDER))
        return scripts_by_prefix(self.subject.file_names(folder) if folder is not None else ())

    @property
    def scope(self) -> Scope:
        phases = self.flow.phases if self.flow else ()
        return Scope(self.subject, self.root, self.settings, self.scripts, phases)

    @cached_property
    def problems(self) -> list[Problem]:
        """All that keeps the files from being well formed. History is not looked at."""
        problems = self._reading_problems + self.locate(CONFIG, self._input_faults())
        problems += self.locate(PHASES, binding_faults(listed_checks(self._phases), self.scripts))
        return problems + self.locate(STATE, self._declared_faults())

    @cached_property
    def warnings(self) -> list[Problem]:
        if not self.flow:
            return []
        listed = {prefix for phase in self.flow.phases for prefix in phase.checks}
        faults = [
            Fault(("checks", prefix), f'no phase lists check "{prefix}", so this has no effect')
            for prefix in self.committed_settings.checks
            if prefix not in listed
        ]
        return self.locate(CONFIG, faults)

    def locate(self, format: Format, faults: Iterable[Fault]) -> list[Problem]:
        return locate(self.subject, format, self.files[format], faults)

    def locate_blockers(self, evaluation: Evaluation) -> list[Problem]:
        """Each blocker at the line of the flow that asks for it."""
        flow, faults = self.well_formed_flow(), []
        for blocker in evaluation.blockers:
            phase = flow.phase(blocker.stage)
            listed = phase.checks if blocker.kind == "check" else phase.artifacts
            item: Pointer = (
                (f"{blocker.kind}s", listed.index(blocker.check)) if blocker.check else ()
            )
            pointer = ("phases", flow.position(phase.id), "exit", *item)
            faults.append(Fault(pointer, blocker.message, blocker.code))
        return self.locate(PHASES, faults)

    def well_formed_flow(self) -> Flow:
        if self.problems or not self.flow:
            raise self.refusal(self.problems)
        return self.flow

    def refusal(self, problems: list[Problem]) -> RefusalError:
        message = f"{self.subject.label} has {counted(len(problems), 'problem')}"
        step = Step("Mend that, and look again", self.command("validate", self.subject.option))
        return RefusalError(
            problems[0].code or Code.PHASES_INVALID, message, step, problems=problems
        )

    def command(self, *words: str) -> str:
        """A command line for this project that works from where the user is."""
        repo = self.subject.repo
        return " ".join(filter(None, ("phasegate", *words, _project_option(repo, self.root))))

    def defer_lapse(self) -> str | None:
        """Why no defer is in force, or None if one is."""
        assert self.version
        return defer_lapse(self.version, self.committed_settings.max_defer_days, datetime.now(UTC))

    def needs_staging(self) -> bool:
        """Would a transition have to be made with --no-commit, to join other work?"""
        repo = self.subject.repo
        parents = repo.parents_of_next_commit()
        if len(parents) != 1 or repo.operation_in_progress() or not repo.branch():
            return True
        committed = Project(self._documents, Tree.of(repo, parents[0]), self.root)
        return committed.state != Project(self._documents, WorkingTree(repo), self.root).state

    def _declared_faults(self) -> Iterator[Fault]:
        if self.flow and self.state and self.state.declared not in self.flow.ids:
            yield Fault(
                ("declared",),
                f'the declared phase "{self.state.declared}" is not in the flow '
                f"({', '.join(self.flow.ids)}); if it was renamed, run "
                '`phasegate advance NEW_ID --no-commit --reason "..."`',
            )

    def _input_faults(self) -> Iterator[Fault]:
        for prefix, own in self.committed_settings.checks.items():
            for n, text in enumerate(own.get("inputs", ())):
                if ".." in text and Pattern(self.root, text).leaves_repository:
                    message = f'"{text}" leaves the repository; name a link to it from inside'
                    yield Fault(("checks", prefix, "inputs", n), message)


def _project_option(repo: Repository, root: str) -> str:
    # git starts a hook at the top, and says in this variable where the user is.
    prefix = os.environ.get("GIT_PREFIX")
    relative = os.path.relpath(repo.root / root, repo.root / prefix if prefix else ".")
    is_above = set(relative.split(os.sep)) <= {".", ".."}
    return "" if not root or is_above else f"--project {shlex.quote(relative)}"


def _with_overrides(settings: Settings, repo: Repository) -> Settings:
    mode = repo.config.get("phasegate.mode", [settings.mode])[-1]
    if mode not in MODES:
        message = f'git config phasegate.mode is "{mode}", not one of {", ".join(MODES)}'
        step = Step("Set it", "git config phasegate.mode enforce")
        raise RefusalError(Code.CONFIG_INVALID, message, step)
    settings = settings._replace(mode=mode)
    if not (launcher := repo.config.get("phasegate.launcher")):
        return settings
    try:
        words = shlex.split(launcher[-1].replace(os.sep, "/"))
        return settings._replace(launcher=tuple(words))
    except ValueError as error:
        message = f"git config phasegate.launcher is not a command line: {str(error).lower()}"
        step = Step("Set it", 'git config phasegate.launcher "uv run"')
        raise RefusalError(Code.CONFIG_INVALID, message, step) from None
