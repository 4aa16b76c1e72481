import re

import pytest

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.state import Defer, Entry, State
from phasegate_hooks.rules import transitions
from phasegate_hooks.views import shapes
from tests.rules.support import FLOW, result


class TestTransitions:
    def test_each_writes_the_entry_that_the_contract_gives(self):
        first = transitions.advanced(None, "A", [result()], " ", "t0")
        deferred = transitions.deferred(first, " why ", "", " scope ", "t1")
        defer = Defer("why", "unknown", "t1", "scope")
        assert deferred.defer == defer
        assert transitions.defer_cleared(deferred, "done", "t2").history == (
            Entry(None, "A", "t0", (result(),), None, "forward"),
            Entry("A", "A", "t1", (), None, "defer set: why"),
            Entry("A", "A", "t2", (), defer, "defer clear: done"),
        )
        moved = transitions.advanced(deferred, "B", [], "ready", "t3")
        assert (moved.defer, moved.history[-1]) == (None, Entry("A", "B", "t3", (), defer, "ready"))
        back = transitions.rolled_back(moved, "A", "broke", "t4")
        assert back.history[-1] == Entry("B", "A", "t4", (), None, "rollback: broke")
        assert transitions.defer_cleared(back, "done", "t5") is back

    def test_targets(self):
        assert [
            transitions.default_target(FLOW, s) for s in (None, State("A"), State("D"))
        ] == list("ABD")
        assert transitions.forward_steps(FLOW, 0, "B", through=False) == ["B"]
        assert transitions.forward_steps(FLOW, -1, "C", through=True) == list("ABC")

    @pytest.mark.parametrize(
        ("attempt", "code", "words"),
        [
            (
                lambda: transitions.forward_steps(FLOW, 0, "C", through=False),
                Code.INVALID_TRANSITION,
                "skip B\nTake the next step: phasegate advance B\n"
                "Or take them all: phasegate advance C --through",
            ),
            (
                lambda: transitions.forward_steps(FLOW, 0, "Z", through=True),
                Code.INVALID_TRANSITION,
                "are A, B, C, D\nSee them: phasegate phases$",
            ),
            (
                lambda: transitions.rolled_back(State("B"), "A", " ", "t"),
                Code.INVALID_TRANSITION,
                "advance A --reason",
            ),
            (
                lambda: transitions.deferred(State("B"), "", "me", None, "t"),
                Code.DEFERRED,
                'needs a reason\nSay why: phasegate defer --reason "..."$',
            ),
            (
                lambda: transitions.defer_cleared(None, "why", "t"),
                Code.DEFERRED,
                "nothing to defer\nDeclare the first: phasegate advance$",
            ),
        ],
    )
    def test_refusals(self, attempt, code, words):
        with pytest.raises(RefusalError) as refusal:
            attempt()
        assert re.search(words, shapes.refusal(refusal.value)["error"]["message"])
        assert refusal.value.code is code

    def test_a_flow_knows_no_other_phase(self):
        assert Flow(()).after(None) is None
