"""The gate's table: when evidence has to run, and what its result means."""

from datetime import datetime, timedelta
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.results import Evaluation
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.contract.state import State, parse_time
from phasegate_hooks.rules.entries import Action, action_of
from phasegate_hooks.rules.evaluation import unproven
from phasegate_hooks.rules.history import Version

_DAY = timedelta(days=1)


class Outcome(StrEnum):
    VERIFIED = "verified"
    DEFERRED = "deferred"
    NOT_STARTED = "not-started"
    NOT_RUN = "not-run"
    BLOCKED = "blocked"


class Decision(NamedTuple):
    outcome: Outcome
    notes: tuple[str, ...] = ()
    """What a person should be told, even when the subject passes."""


def excuse(settings: Settings, branch: str | None) -> str | None:
    """Why a hook need not run the evidence here, unless the project moves forward."""
    if settings.mode == "validate":
        return "mode is validate"
    patterns = settings.evidence_branches
    if branch and patterns is not None and not any(fnmatchcase(branch, p) for p in patterns):
        return f"branch {branch} is outside evidenceBranches"
    return None


def defer_lapse(version: Version, max_days: float | None, now: datetime) -> str | None:
    """Why the state's defer is not in force, or None if it is."""
    flow, state = version
    if state.defer is None:
        return "there is none"
    if not defer_is_current(flow, state):
        return "no entry has set it since the last move"
    if max_days is None:
        return None
    moment = parse_time(state.defer.at)
    # A day's grace covers a wrong clock; a date beyond that would outlive any limit.
    if moment is None or moment - now > _DAY:
        return f"its age cannot be told from the time {state.defer.at}"
    return f"it is past maxDeferDays ({max_days})" if (now - moment) / _DAY > max_days else None


def defer_is_current(flow: Flow, state: State) -> bool:
    """No move follows the entry that set the defer, or the merge that carried it over."""
    for entry in reversed(state.history):
        action = action_of(entry, flow)
        if action is not Action.MERGE or entry.defer == state.defer:
            return action in (Action.DEFER, Action.MERGE) and entry.to == state.declared
    return False


def is_fresh_start(flow: Flow, state: State) -> bool:
    """The first phase is declared, but as the place to work from and not as a claim."""
    if state.declared != flow.ids[0]:
        return False
    # A merge may have reordered the entries, so this asks what happened and not what came last.
    actions = {action_of(entry, flow) for entry in state.history if entry.to == state.declared}
    came_back = Action.ROLLBACK in actions or any(flow.position(e.to) > 0 for e in state.history)
    return came_back or Action.ADVANCE not in actions


def shortfall(evaluation: Evaluation) -> str:
    if evaluation.evidenced:
        return (
            f"{evaluation.declared} is declared, but the evidence stops at {evaluation.evidenced}"
        )
    return f"{evaluation.declared} is declared, but no phase is evidenced"


def defer_notice(state: State) -> tuple[str, ...]:
    if not (defer := state.defer):
        return ()
    scope = defer.scope or state.declared
    return (f"{scope} was deferred by {defer.by} at {defer.at}: {defer.reason}",)


def decide(
    version: Version, evaluation: Evaluation, lapse: str | None, skipped: list[str]
) -> Decision:
    """`lapse` is why no defer counts, and `skipped` names the checks that `skipIn` left out."""
    flow, state = version
    notice = defer_notice(state)
    if not (missing := unproven(flow, evaluation)):
        if skipped:
            left_out = f"not run here, because of skipIn: {', '.join(skipped)}"
            return Decision(Outcome.NOT_RUN, (left_out, *notice))
        clear = 'the evidence holds again; end the defer: phasegate defer --clear --reason "..."'
        return Decision(Outcome.VERIFIED, (*notice, clear) if notice else ())
    if lapse is None:
        gap = f"{shortfall(evaluation)} (unproven: {', '.join(phase.id for phase in missing)})"
        return Decision(Outcome.DEFERRED, (gap, *notice))
    if is_fresh_start(flow, state):
        note = f"{state.declared} is the starting point, and its exit does not pass yet"
        return Decision(Outcome.NOT_STARTED, (note, *notice))
    lapsed = (*notice, f"that defer does not count: {lapse}") if notice else ()
    return Decision(Outcome.BLOCKED, lapsed)
