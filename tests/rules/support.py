"""States in short form, on the flow A B C D."""

from itertools import count

from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import CheckRun, PhaseEvidence, Source
from phasegate_hooks.contract.state import CheckResult, Status
from phasegate_hooks.rules import transitions
from phasegate_hooks.rules.evaluation import evaluate
from phasegate_hooks.rules.history import (
    Claim,
    changes_recorded,
    declared_is_recorded,
    history_kept,
)
from phasegate_hooks.views.wording import message

_seconds = count()


def flow_of(ids):
    return Flow(tuple(Phase(id, id, (f"{ord(id.upper()):03}",)) for id in ids))


FLOW = flow_of("ABCD")


def tick():
    n = next(_seconds)
    return f"2026-01-01T{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}.000Z"


def result(stdout="said", stderr="warned"):
    return CheckResult("A", "010", 0, Status.PASS, stdout, stderr, 1, "t")


def after(state, steps, at=None):
    """Take honest steps: a phase id moves there, "+" sets a defer and "-" clears it."""
    for step in steps:
        now = at or tick()
        if step == "+":
            state = transitions.deferred(state, "later", "someone", None, now)
        elif step == "-":
            state = transitions.defer_cleared(state, "done", now)
        elif state and FLOW.position(step) < FLOW.position(state.declared):
            state = transitions.rolled_back(state, step, "regressed", now)
        else:
            state = transitions.advanced(state, step, [result()], None, now)
    return state


def faults(parent, child, flow=FLOW):
    found = [
        *history_kept(parent, child),
        *changes_recorded(Claim(FLOW, parent), Claim(flow, child)),
        *declared_is_recorded(child),
    ]
    return [message(fault) for fault in dict.fromkeys(found)]


def with_entry(state, position, **changes):
    history = list(state.history)
    history[position] = history[position]._replace(**changes)
    return state._replace(history=tuple(history))


def run(status=Status.PASS, exit_code=0, **output):
    outcome = result(**output)._replace(status=status, exit_code=exit_code)
    return CheckRun(None, outcome, "check.py", Source.WORKING_TREE, Why.NO_INPUTS())


def evaluation(state, failing="", phases=FLOW.phases):
    def examine(phase):
        return PhaseEvidence(phase, (run(Status.FAIL, 1) if phase.id in failing else run(),))

    return evaluate(FLOW, state, [*map(examine, phases)], "now")
