"""The plan: for each check, whether to run it, reuse a pass if there is one, or leave it out."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.rules.attestations import AttestationPolicy
from phasegate_hooks.rules.occasion import Change, Occasion, Options


class Policy(Enum):
    RUN = auto()
    REUSE = auto()
    """Run it only if no source has a pass for these inputs."""
    LEAVE_OUT = auto()


class Isolation(Enum):
    """When a check runs in the private checkout."""

    NEVER = auto()
    IF_TRACKED_FILES_DIFFER = auto()
    IF_ANY_FILE_DIFFERS = auto()
    ALWAYS = auto()
    """For the project's own code, and on copies of the user's files."""


class Task(NamedTuple):
    check: Check
    policy: Policy
    why: Reason | None = None


class Plan(NamedTuple):
    flow: Flow
    tasks: Mapping[str, Task]
    """By prefix, for every check."""
    phases: tuple[Phase, ...]
    """Those to gather evidence for."""
    left_out: Reason | None
    """Why no evidence is gathered at all."""
    isolation: Isolation
    jobs: int | Literal["auto"]
    keep_going: bool
    """A failure does not stop the phases after it."""
    is_present: bool
    attestations: "AttestationPolicy | None" = None

    def tasks_of(self, phase: Phase) -> list[Task]:
        tasks = (self.tasks[prefix] for prefix in phase.checks)
        return [task for task in tasks if task.policy is not Policy.LEAVE_OUT]

    @property
    def skipped(self) -> tuple[str, ...]:
        return tuple(check.label for check in self._skipped_checks)

    @property
    def routine_skips(self) -> tuple[str, ...]:
        return tuple(check.label for check in self._skipped_checks if check.traits.awaits_training)

    @property
    def _skipped_checks(self) -> list[Check]:
        return [task.check for task in self.tasks.values() if task.why == Why.SKIP_IN()]


def make_plan(
    flow: Flow,
    declared: str | None,
    checks: Sequence[Check],
    settings: Settings,
    occasion: Occasion,
    change: Change,
    options: Options,
) -> Plan:
    left_out = _why_left_out(settings, occasion, change)
    phases = () if left_out else _phases(flow, declared, checks, occasion, change)
    wanted = {prefix for phase in phases for prefix in phase.checks}
    tasks = {
        check.prefix: _task(check, occasion, change, options)
        if check.prefix in wanted
        else Task(check, Policy.LEAVE_OUT, left_out or Why.BEYOND_CLAIM())
        for check in checks
    }
    # `run` shows output as it comes, and that of several checks would be mixed.
    jobs = options.jobs or (1 if occasion is Occasion.RUN else settings.jobs)
    runs_code = any(check.runs_project_code for check in checks if check.prefix in wanted)
    isolation = Isolation.ALWAYS if change.is_old and runs_code else _isolation(settings, occasion)
    is_present = occasion is not Occasion.PAST
    keep_going = bool(change.chosen) or occasion is Occasion.ATTEST
    return Plan(flow, tasks, phases, left_out, isolation, jobs, keep_going, is_present)


def _why_left_out(settings: Settings, occasion: Occasion, change: Change) -> Reason | None:
    if occasion is Occasion.VALIDATE or change.is_judged or not change.affects_project:
        return Why.NOT_AFFECTED()
    is_claim = change.moves_forward or change.has_moved
    if is_claim or occasion not in (Occasion.COMMIT, Occasion.PUSH, Occasion.STOP):
        return None
    if settings.mode == "validate":
        return Why.NOT_AFFECTED() if occasion is Occasion.STOP else Why.VALIDATE_MODE()
    branch, patterns = change.branch, settings.evidence_branches
    if branch and patterns is not None and not any(fnmatchcase(branch, p) for p in patterns):
        return Why.OUTSIDE_EVIDENCE_BRANCHES(branch=branch)
    return None


def _phases(
    flow: Flow, declared: str | None, checks: Sequence[Check], occasion: Occasion, change: Change
) -> tuple[Phase, ...]:
    if change.chosen:
        phase_of = {check.prefix: check.phase for check in checks}
        return tuple(Phase(phase_of[prefix], "", (prefix,)) for prefix in change.chosen)
    if occasion in (Occasion.LOOK, Occasion.REVIEW):
        return flow.phases
    return flow.through(change.declaring[-1] if change.declaring else change.through or declared)


def _task(check: Check, occasion: Occasion, change: Change, options: Options) -> Task:
    is_due = change.moves_forward or (change.has_moved and not check.traits.awaits_training)
    if occasion in check.skip_in and not is_due:
        return Task(check, Policy.LEAVE_OUT, Why.SKIP_IN())
    if occasion is Occasion.ATTEST and check.traits.is_review:
        return Task(check, Policy.LEAVE_OUT, Why.NOT_AFFECTED())
    if not check.has_inputs:
        return Task(check, Policy.RUN, Why.NO_INPUTS())
    if check.traits.reads_records:
        return Task(check, Policy.RUN, Why.READS_RECORDS())
    if not options.use_cache or occasion is Occasion.RUN:
        return Task(check, Policy.RUN, Why.CACHE_OFF())
    if check.phase in change.declaring:
        return Task(check, Policy.RUN, Why.BEING_DECLARED())
    return Task(check, Policy.REUSE)


def _isolation(settings: Settings, occasion: Occasion) -> Isolation:
    if occasion is Occasion.PAST:
        return Isolation.ALWAYS
    # An attestation speaks of the commit, so the check must have seen that.
    may_attest = settings.attestations and occasion in (Occasion.ATTEST, Occasion.ADVANCE)
    if settings.isolation == "off" and not may_attest:
        return Isolation.NEVER
    # Looking for untracked files is slow, and the push still does it.
    is_quick = occasion is Occasion.COMMIT and settings.isolation == "auto"
    return Isolation.IF_TRACKED_FILES_DIFFER if is_quick else Isolation.IF_ANY_FILE_DIFFERS
