"""What would make the gate silently useless, or wrong."""

import os
import re
import shlex
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.actions.install import HOOK_TYPES, owner
from phasegate_hooks.contract.layout import CHECKS_FOLDER, CONFIG, PHASES, STATE, VERIFY_ENTRIES
from phasegate_hooks.contract.state import Status
from phasegate_hooks.contract.text import some_of
from phasegate_hooks.evidence.environment import which
from phasegate_hooks.evidence.probes import Probes
from phasegate_hooks.evidence.request import Check
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.project.writing import PLUGIN_LOCK_SECONDS, StateFile
from phasegate_hooks.rules.evaluation import last_words
from phasegate_hooks.rules.verdict import defer_lapse

OLD_DEFER_DAYS = 14
_FRAMEWORK_CONFIGS = (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml")


class Finding(NamedTuple):
    kind: str
    message: str
    fix: str


def doctor(workspace: Workspace, project: Project, *, inputs: bool) -> list[Finding]:
    findings = [
        *_hooks(workspace.repo),
        *_settings(project),
        *_ignored(project),
        *_defer(project),
        *_locks(project),
        *(Finding("invalid", str(p), project.command("validate")) for p in project.problems),
    ]
    if project.flow and not project.problems:
        checks = [
            Check(phase.id, prefix) for phase in project.flow.phases for prefix in phase.checks
        ]
        probes = Probes(project.scope, workspace.store)
        findings += _unlisted(project, checks)
        findings += _idle_inputs(project, probes, checks)
        findings += list(dict.fromkeys(_interpreters(probes, checks))) or _entry(
            project, probes, checks
        )
        findings += _incomplete_inputs(project, probes, checks) if inputs else ()
    return findings


def _hooks(repo: Repository) -> Iterator[Finding]:
    folder = repo.hooks_dir
    configs = [repo.root / name for name in _FRAMEWORK_CONFIGS if (repo.root / name).is_file()]
    config = b"".join(file.read_bytes() for file in configs)
    pinned = set(re.findall(rb"^[^#\n]*?\bid\W+(phasegate[\w-]*)", config, re.MULTILINE))
    owners = {name: owner(repo, name) for name in HOOK_TYPES}
    framework = next(filter(None, owners.values()), None)
    for name in HOOK_TYPES:
        hook_id = "phasegate-push" if name == "pre-push" else "phasegate"
        is_pinned = owners[name] and (hook_id.encode() in pinned or b"phasegate-hook" in config)
        is_plain = _calls_us(folder / name, under_framework=bool(owners[name]))
        if is_pinned and is_plain:
            yield Finding("hook", f"the {name} hook runs phasegate twice", "phasegate uninstall")
        elif is_pinned or is_plain:
            continue
        elif owners[name]:
            message = f"the {name} hook does not run phasegate: `id: {hook_id}` is not configured"
            yield Finding("hook", message, "add the lines that `phasegate install` prints")
        else:
            fix = f"{framework or 'pre-commit'} install --hook-type {name}"
            message = f"the {name} hook is not installed"
            yield Finding("hook", message, fix if framework or pinned else "phasegate install")


def _calls_us(hook: Path, *, under_framework: bool) -> bool:
    # A framework goes on running the hook that it moved aside. husky runs a script one folder up.
    helper = hook.with_suffix(".legacy") if under_framework else hook.parent.parent / hook.name
    return os.access(hook, os.X_OK) and (_mentions_us(hook) or _mentions_us(helper))


def _mentions_us(script: Path) -> bool:
    return script.is_file() and b"phasegate-hook" in script.read_bytes()


def _settings(project: Project) -> Iterator[Finding]:
    if project.settings.activation == "off":
        fix = f"remove activationMode from {project.files[CONFIG]}"
        yield Finding("settings", "activationMode is off, so the hooks do nothing", fix)
    if project.settings.mode == "observe":
        is_committed = project.committed_settings.mode == "observe"
        fix = (
            f"remove mode from {project.files[CONFIG]}"
            if is_committed
            else "git config --unset phasegate.mode"
        )
        yield Finding("settings", "mode is observe, so the hooks block nothing", fix)


def _ignored(project: Project) -> Iterator[Finding]:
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
        fix = f"remove the rule that `git check-ignore -v {shlex.quote(ignored[0])}` shows"
        yield Finding(
            "ignored", f"git ignores {some_of(ignored)}, so no commit will hold that", fix
        )


def _defer(project: Project) -> Iterator[Finding]:
    version = project.version
    if version and (defer := version.state.defer):
        is_old = defer_lapse(version, OLD_DEFER_DAYS, datetime.now(UTC))
        if cause := project.defer_lapse() or (is_old and f"it is over {OLD_DEFER_DAYS} days old"):
            fix = "mend the evidence, then " + project.command('defer --clear --reason "..."')
            yield Finding(
                "defer", f"the defer of {defer.at} in {project.files[STATE]}: {cause}", fix
            )


def _locks(project: Project) -> Iterator[Finding]:
    file = StateFile(project)
    if file.plugin_lock.exists() and not 0 <= (file.plugin_lock_age() or -1) <= PLUGIN_LOCK_SECONDS:
        message = f"{file.plugin_lock} is a stuck lock: it is unreadable, or its holder is gone"
        yield Finding("lock", message, "delete it")
    if (lock := project.subject.repo.git_dir / "index.lock").exists():
        yield Finding(
            "lock", f"{lock} blocks every commit", "if no git command is running, delete it"
        )


def _unlisted(project: Project, checks: list[Check]) -> Iterator[Finding]:
    listed = {check.prefix for check in checks}
    for prefix in sorted(project.scripts.keys() - listed):
        message = f"{project.scripts[prefix][0]} is in no phase, so it never runs"
        yield Finding(
            "unlisted", message, f'list "{prefix}" in {project.files[PHASES]}, or delete it'
        )


def _idle_inputs(project: Project, probes: Probes, checks: list[Check]) -> Iterator[Finding]:
    """The inputs of a phase that lies ahead are expected to be missing."""
    flow, state = project.well_formed_flow(), project.state
    horizon = flow.position(state.declared if state else None)
    for stage, prefix in checks:
        for text in probes.idle_inputs(prefix) if flow.position(stage) <= horizon else ():
            message = f'the input "{text}" of check {prefix} matches nothing, so it is never cached'
            yield Finding("inputs", message, f"create it, or correct it in {project.files[CONFIG]}")


def _interpreters(probes: Probes, checks: list[Check]) -> Iterator[Finding]:
    for check in checks:
        invocation = probes.commands.invocation(check)
        if obstacle := invocation.obstacle or probes.commands.script_obstacle(check.prefix):
            cause, _, fix = obstacle.rpartition(": ")
            yield Finding("interpreter", cause, fix)
        elif not os.path.dirname(program := invocation.command[0]) and not which(
            program, probes.env
        ):
            message = f"the launcher {program} is not on PATH"
            yield Finding(
                "interpreter", message, "install it, or set `git config phasegate.launcher`"
            )


def _entry(project: Project, probes: Probes, checks: list[Check]) -> list[Finding]:
    free = (f"{n:03}" for n in range(999, -1, -1) if f"{n:03}" not in project.scripts)
    if not probes.commands.entries or not checks or not (unbound := next(free, None)):
        return []
    answer, real = probes.run(Check("", unbound)), probes.run(checks[0])
    fix = "make it run only the check that -Only names, and exit 3 if there is none"
    is_same = (answer.status, answer.output) == (real.status, real.output)
    if is_same and answer.output:
        message = f"the verify entry ignores -Only: {unbound}- and {checks[0].prefix}- do the same"
        return [Finding("entry", message, fix)]
    if answer.status is Status.PASS:
        return [
            Finding("entry", f"the verify entry passes -Only {unbound}-, which binds nothing", fix)
        ]
    return []


def _incomplete_inputs(project: Project, probes: Probes, checks: list[Check]) -> Iterator[Finding]:
    for check in checks:
        if (
            project.settings.for_check(check.prefix).inputs
            and probes.run(check).status is Status.PASS
        ):
            alone = probes.run_on_inputs_alone(check)
            if alone.status is not Status.PASS:
                message = f"check {check.prefix} passes, but not on its declared inputs alone"
                fix = f"add what it reads to its inputs in {project.files[CONFIG]}"
                yield Finding("inputs", f"{message}: {last_words(alone) or alone.status}", fix)
