"""What would make the gate silently useless, or wrong."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

from phasegate_hooks.actions import doctor_evidence
from phasegate_hooks.actions.install import HOOK_TYPES, owner, python_word
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.check_inputs import captured_steps
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import CHECKS_FOLDER, CONFIG, ML, PHASES, STATE, VERIFY_ENTRIES
from phasegate_hooks.contract.ml_keys import without_blanks
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.state import Status
from phasegate_hooks.git import lfs_hook
from phasegate_hooks.git.hooks import SIGNATURE, Hook, hooks_for
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.project.clone import clone_settings
from phasegate_hooks.project.gate import checks_of, defer_lapse
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.state_file import PLUGIN_LOCK_SECONDS, StateFile
from phasegate_hooks.project.validation import file_problems, well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules import verdict
from phasegate_hooks.running.environment import which
from phasegate_hooks.running.trials import Trials

_FRAMEWORK_CONFIGS = (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml")

OLD_DEFER_DAYS = 14
_US = r"phasegate-hook|phasegate_hooks\.hooks"


class Diagnosis(NamedTuple):
    kind: str
    reason: Reason


def doctor(workspace: Workspace, project: Project, *, inputs: bool) -> Iterator[Diagnosis]:
    problems = file_problems(project)
    reasons: dict[str, Iterable[Reason]] = {
        "hook": _hooks(workspace.repo),
        "settings": _settings(project),
        "ignored": _ignored(project),
        "defer": _defer(project),
        "lock": _locks(project),
        "signing": doctor_evidence.signing(project),
        "invalid": (Why.FILE_INVALID(problem=problem) for problem in problems),
    }
    if not problems:
        checks = [check for check in checks_of(project).values() if check.phase]
        trials = Trials(workspace.repo, project.root)
        unstartable = dict.fromkeys(_interpreters(trials, checks))
        reasons |= {
            "unlisted": _unlisted(project),
            "blind": _blind(project),
            "interpreter": unstartable,
            "attestation": doctor_evidence.unattested(workspace, project),
            "entry": () if unstartable else _entry(project, trials, checks),
            "inputs": chain(
                _idle_inputs(project, trials, checks),
                _incomplete_inputs(project, trials, checks) if inputs else (),
            ),
        }
    return (Diagnosis(kind, reason) for kind, found in reasons.items() for reason in found)


def _hooks(repo: Repository) -> Iterator[Reason]:
    configs = [repo.root / name for name in _FRAMEWORK_CONFIGS if (repo.root / name).is_file()]
    config = Hook("\n".join(file.read_text("utf-8", errors="replace") for file in configs))
    pinned = set(re.findall(r"(?m)^[^#\n]*?\bid\W+(phasegate[\w-]*)", config.text))
    owners = {name: owner(repo, name) for name in HOOK_TYPES}
    framework = next(filter(None, owners.values()), None)
    for name in HOOK_TYPES:
        hook_id = "phasegate-push" if name == "pre-push" else "phasegate"
        is_pinned = bool(owners[name]) and (hook_id in pinned or config.runs(_US))
        plain = [hook for hook in hooks_for(repo, name) if hook.runs(_US)]
        if (is_pinned and plain) or (plain[1:] and any(SIGNATURE in hook.text for hook in plain)):
            yield Why.HOOK_RUNS_TWICE(hook=name)
        elif is_pinned or plain:
            continue
        elif owners[name]:
            yield Why.HOOK_NOT_CONFIGURED(hook=name, id=hook_id)
        elif framework or pinned:
            yield Why.FRAMEWORK_HOOK_NOT_INSTALLED(hook=name, framework=framework or "pre-commit")
        else:
            yield Why.HOOK_NOT_INSTALLED(hook=name)
    if lfs_hook.is_in_use(repo) and not lfs_hook.is_installed(repo):
        yield from _lfs_upload(repo)


def _lfs_upload(repo: Repository) -> Iterator[Reason]:
    """Our push hook uploads in place of LFS's, if it is this version and is told every ref."""
    hooks = hooks_for(repo, "pre-push")
    ours = [hook for hook in hooks if hook.runs(_US)]
    # git passes the remote to a command from its config, while a script has to pass it on.
    if ours and all(hook.file and not hook.runs(rf"(?:{_US}).*\$") for hook in ours):
        yield Why.LFS_REMOTE_UNKNOWN()
        return
    if any(SIGNATURE not in hook.text or f"python={python_word()}\n" in hook.text for hook in ours):
        return
    if ours:
        yield Why.LFS_LEFT_TO_OTHER_COPY()
    elif first := next((hook for hook in hooks if hook.file), None):
        yield Why.LFS_NOT_UPLOADED(path=f"{first.file}{'.legacy' if first.framework else ''}")


def _settings(project: Project) -> Iterator[Reason]:
    if project.settings.activation == "off":
        yield Why.ACTIVATION_OFF(file=project.files[CONFIG])
    if clone_settings(project).mode == "observe":
        why = Why.PROJECT_OBSERVES if project.settings.mode == "observe" else Why.CLONE_OBSERVES
        yield why(file=project.files[CONFIG])


def _ignored(project: Project) -> Iterator[Reason]:
    repo = project.subject.repo
    code = (
        file for file in (repo.root / project.path(CHECKS_FOLDER)).glob("[!.]*") if file.is_file()
    )
    paths = [
        *project.files.values(),
        *(
            project.path(entry)
            for entry in VERIFY_ENTRIES
            if project.subject.exists(project.path(entry))
        ),
        *(file.relative_to(repo.root).as_posix() for file in code),
    ]
    if ignored := sorted(repo.ignored_among(paths)):
        yield Why.FILES_IGNORED(paths=ignored, first=repo.as_typed(ignored[0]))


def _defer(project: Project) -> Iterator[Reason]:
    if (claim := project.claim) and (defer := claim.state.defer):
        is_old = verdict.defer_lapse(claim, OLD_DEFER_DAYS, datetime.now(UTC))
        if why := defer_lapse(project) or (is_old and Why.DEFER_OLD(days=OLD_DEFER_DAYS)):
            yield Why.DEFER_LINGERS(at=defer.at, file=project.files[STATE], why=why)


def _locks(project: Project) -> Iterator[Reason]:
    file = StateFile(project)
    if file.plugin_lock.exists() and not 0 <= (file.plugin_lock_age() or -1) <= PLUGIN_LOCK_SECONDS:
        yield Why.PLUGIN_LOCK_STUCK(path=file.plugin_lock)
    if (lock := project.subject.repo.git_dir / "index.lock").exists():
        yield Why.INDEX_LOCKED(path=lock)


def _unlisted(project: Project) -> Iterator[Reason]:
    for check in checks_of(project).values():
        if not check.phase:
            yield Why.CHECK_UNLISTED(check=check, file=project.files[PHASES])


def _blind(project: Project) -> Iterator[Reason]:
    ml, files = project.builtins
    is_captured = captured_steps({}, without_blanks(ml)).required
    if is_captured and all(file["uses"] != "blind" for file in files.values()):
        yield Why.BLIND_LACKING()


def _idle_inputs(project: Project, trials: Trials, checks: list[Check]) -> Iterator[Reason]:
    """The inputs of a phase that lies ahead are expected to be missing."""
    claimed = [phase.id for phase in well_formed_flow(project).through(project.declared)]
    needs_data = not project.settings.attestations and clone_settings(project).mode != "validate"
    told = set()
    for check in (check for check in checks if check.phase in claimed):
        file = project.files[ML if check.builtin else CONFIG]
        for text in (text for text in trials.idle_inputs(check) if (text, file) not in told):
            told.add((text, file))
            if not _is_ignored(project, check.patterns[text]):
                yield Why.INPUT_NEVER_CACHED(input=text, check=check, file=file)
            elif needs_data:
                yield Why.INPUT_NOT_FETCHED(input=text, check=check, file=file)


def _is_ignored(project: Project, pattern: Pattern) -> bool:
    """Read as a name, a glob such as data/*.csv also meets a rule that ignores what it matches."""
    paths = (pattern.prefix, f"{pattern.prefix}/", posixpath.normpath(pattern.text))
    return bool(project.subject.repo.ignored_among(paths))


def _interpreters(trials: Trials, checks: list[Check]) -> Iterator[Reason]:
    for check in checks:
        _, command, _, obstacles = trials.commands.invocation(check)
        if found := obstacles or trials.commands.script_obstacles(check):
            yield from (Why.CANNOT_START(cause=cause, fix=fix) for cause, fix in found)
        elif not os.path.dirname(command[0]) and not which(command[0], trials.env):
            yield Why.LAUNCHER_MISSING(program=command[0])


def _entry(project: Project, trials: Trials, checks: list[Check]) -> Iterator[Reason]:
    free = (f"{n:03}" for n in range(999, -1, -1) if f"{n:03}" not in project.scripts)
    check = next(filter(trials.commands.entries, checks), None)
    if not check or not (unbound := next(free, None)):
        return
    answer, real = trials.run(check._replace(prefix=unbound, phase="")), trials.run(check)
    if answer.output and (answer.status, answer.output) == (real.status, real.output):
        yield Why.ENTRY_IGNORES_PREFIX(unbound=unbound, bound=check.prefix)
    elif answer.status is Status.PASS:
        yield Why.ENTRY_PASSES_UNBOUND(unbound=unbound)


def _incomplete_inputs(project: Project, trials: Trials, checks: list[Check]) -> Iterator[Reason]:
    for check in checks:
        if check.inputs and not check.builtin and trials.run(check).status is Status.PASS:
            alone = trials.run_on_inputs_alone(check)
            if alone.status is not Status.PASS:
                said = alone.last_line or alone.status
                yield Why.INPUTS_INCOMPLETE(check=check, said=said, file=project.files[CONFIG])
