"""Which moves are allowed, and the state that each leaves."""

import shlex
from collections.abc import Sequence

from phasegate_hooks.contract.errors import Code, RefusalError, Step
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.state import CheckResult, Defer, Entry, State
from phasegate_hooks.rules.entries import DEFAULT_REASON, Action, reason_for


def advance_command(to: str, options: str = "") -> str:
    target = to and shlex.quote(to)
    words = [options, "--", target] if to.startswith("-") else [target, options]
    return " ".join(filter(None, ["phasegate advance", *words]))


def default_target(flow: Flow, state: State | None) -> str:
    """The phase after the declared one. At the end of the flow there is only that one."""
    return (flow.after(state.declared if state else None) or flow.phases[-1]).id


def forward_steps(flow: Flow, start: int, to: str, *, through: bool) -> list[str]:
    """The phases to declare, one by one, on the way from position `start` to `to`."""
    if to not in flow.ids:
        message = f'there is no phase "{to}"; the flow has {", ".join(flow.ids)}'
        raise RefusalError(Code.INVALID_TRANSITION, message, Step("See them", "phasegate phases"))
    steps = [phase.id for phase in flow.through(to)[start + 1 :]]
    if len(steps) > 1 and not through:
        raise RefusalError(
            Code.INVALID_TRANSITION,
            f"going to {to} would skip {', '.join(steps[:-1])}",
            Step("Take the next step", advance_command(steps[0])),
            Step("Or take them all", advance_command(to, "--through")),
        )
    return steps


def advanced(
    state: State | None, to: str, results: Sequence[CheckResult], reason: str | None, now: str
) -> State:
    return _with_entry(state, to, _given(reason) or DEFAULT_REASON, now, results=results)


def rolled_back(state: State, to: str, reason: str | None, now: str) -> State:
    if not (text := _given(reason)):
        raise RefusalError(
            Code.INVALID_TRANSITION,
            f"going back from {state.declared} to {to} needs a reason",
            Step("Say why", advance_command(to, '--reason "..."')),
        )
    return _with_entry(state, to, reason_for(Action.ROLLBACK, text), now)


def deferred(state: State | None, reason: str, by: str, scope: str | None, now: str) -> State:
    state, text = _deferrable(state, reason)
    defer = Defer(text, _given(by) or "unknown", now, _given(scope))
    return _with_entry(state, state.declared, reason_for(Action.DEFER, text), now, defer=defer)


def defer_cleared(state: State | None, reason: str, now: str) -> State:
    state, text = _deferrable(state, reason)
    if state.defer is None:
        return state
    return _with_entry(state, state.declared, reason_for(Action.DEFER_CLEAR, text), now)


def _deferrable(state: State | None, reason: str) -> tuple[State, str]:
    if not (text := _given(reason)):
        step = Step("Say why", 'phasegate defer --reason "..."')
        raise RefusalError(Code.DEFERRED, "setting or clearing a defer needs a reason", step)
    if state is None:
        message = "no phase is declared yet, so there is nothing to defer"
        raise RefusalError(Code.DEFERRED, message, Step("Declare the first", "phasegate advance"))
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


def _given(text: str | None) -> str | None:
    """The commands that we suggest have "..." for the reason, and some are run as they are."""
    text = (text or "").strip()
    return None if text in ("", "...") else text
