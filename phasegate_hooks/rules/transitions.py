"""Which moves are allowed, and the state that each leaves."""

from collections.abc import Sequence

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import CheckResult, Defer, Entry, State
from phasegate_hooks.rules.entries import DEFAULT_REASON, Action, reason_for


def default_target(flow: Flow, state: State | None) -> str:
    """The phase after the declared one. At the end of the flow there is only that one."""
    return (flow.after(state.declared if state else None) or flow.phases[-1]).id


def forward_steps(flow: Flow, start: int, to: str, *, through: bool) -> list[str]:
    """The phases to declare, one by one, on the way from position `start` to `to`."""
    if to not in flow.ids:
        raise RefusalError(Code.INVALID_TRANSITION, Why.UNKNOWN_PHASE(to=to, known=flow.ids))
    steps = [phase.id for phase in flow.through(to)[start + 1 :]]
    if len(steps) > 1 and not through:
        reason = Why.WOULD_SKIP(to=to, skipped=steps[:-1], first=steps[0])
        raise RefusalError(Code.INVALID_TRANSITION, reason)
    return steps


def advanced(
    state: State | None, to: str, results: Sequence[CheckResult], reason: str | None, now: str
) -> State:
    return _with_entry(state, to, given(reason) or DEFAULT_REASON, now, results=results)


def rolled_back(state: State, to: str, reason: str | None, now: str) -> State:
    if not (text := given(reason)):
        why = Why.ROLLBACK_NEEDS_REASON(start=state.declared, to=to)
        raise RefusalError(Code.INVALID_TRANSITION, why)
    return _with_entry(state, to, reason_for(Action.ROLLBACK, text), now)


def deferred(state: State | None, reason: str, by: str, scope: str | None, now: str) -> State:
    state, text = _deferrable(state, reason)
    defer = Defer(text, given(by) or "unknown", now, given(scope))
    return _with_entry(state, state.declared, reason_for(Action.DEFER, text), now, defer=defer)


def defer_cleared(state: State | None, reason: str, now: str) -> State:
    state, text = _deferrable(state, reason)
    if state.defer is None:
        return state
    return _with_entry(state, state.declared, reason_for(Action.DEFER_CLEAR, text), now)


def _deferrable(state: State | None, reason: str) -> tuple[State, str]:
    if not (text := given(reason)):
        raise RefusalError(Code.DEFERRED, Why.DEFER_NEEDS_REASON())
    if state is None:
        raise RefusalError(Code.DEFERRED, Why.NOTHING_TO_DEFER())
    return state, text


def _with_entry(
    state: State | None,
    to: str,
    reason: str,
    now: str,
    *,
    results: Sequence[CheckResult] = (),
    defer: Defer | None = None,
) -> State:
    origin, history, earlier_defer = state or (None, (), None)
    return State(
        to, (*history, Entry(origin, to, now, tuple(results), earlier_defer, reason)), defer
    )


def given(text: str | None) -> str | None:
    """The commands that we suggest have "..." for the reason, and some are run as they are."""
    text = (text or "").strip()
    return None if text in ("", "...") else text
