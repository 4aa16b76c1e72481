import pytest

from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.state import Entry, State
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.history import (
    Claim,
    changes_recorded,
    declared_is_recorded,
    history_kept,
    moved_forward,
    starting_position,
)
from phasegate_hooks.views.wording import message
from tests.rules.support import FLOW, after, faults, flow_of, result, with_entry

AB = after(None, "AB")


@pytest.mark.parametrize("steps", ["", "C", "CD", "A", "+", "+-", "+C", "CAB", "C+B"])
def test_honest_steps_break_no_rule(steps):
    assert faults(AB, after(AB, steps)) == []


class TestHistoryIsKept:
    def test_order_is_free(self):
        assert not list(history_kept(AB, AB._replace(history=AB.history[::-1])))

    @pytest.mark.parametrize("copy", [result(stdout=""), result(stderr=""), result("", "")])
    def test_output_may_be_blanked_and_not_brought_back(self, copy):
        redacted = with_entry(AB, 0, evidence=(copy,))
        assert faults(AB, redacted) == []
        assert new_entries(redacted.history, AB.history) == []
        assert "1 entry was removed or altered" in faults(redacted, AB)[0]

    @pytest.mark.parametrize(
        "change",
        [
            {"reason": "x"},
            {"at": "x"},
            {"evidence": ()},
            {"evidence": (result("other"),)},
            {"evidence": (result(stderr="other"),)},
        ],
    )
    def test_nothing_else_may_change(self, change):
        (fault,) = history_kept(AB, with_entry(AB, 0, **change))
        assert (fault.pointer, fault.code) == (("history",), Code.INVALID_TRANSITION)
        assert f"start -> A at {AB.history[0].at}" in message(fault)

    def test_twin_entries_are_both_kept(self):
        twice = AB._replace(history=AB.history * 2)
        assert "2 entries were removed" in faults(twice, AB)[0]
        assert new_entries(twice.history[::-1], AB.history) == list(AB.history[::-1])

    def test_the_file_cannot_be_deleted(self):
        (fault,) = history_kept(State("A"), None)
        assert (fault.pointer, "was deleted" in message(fault)) == ((), True)


class TestEveryChangeIsRecorded:
    @pytest.mark.parametrize("declared", "AC")
    def test_declared_is_the_last_entrys_target(self, declared):
        edited = AB._replace(declared=declared)
        (fault,) = declared_is_recorded(edited)
        assert fault.pointer == ("declared",)
        assert list(changes_recorded(Claim(FLOW, AB), Claim(FLOW, edited))) == [fault]
        assert f'"declared" is {declared}, but the last entry goes to B' in message(fault)

    def test_undoing_an_edit_by_hand_needs_no_entry(self):
        assert faults(AB._replace(declared="D"), AB) == faults(AB._replace(declared="A"), AB) == []

    def test_an_edit_that_the_parent_had_is_not_this_changes_fault(self):
        edited = Claim(FLOW, AB._replace(declared="D"))
        assert not list(changes_recorded(edited, edited))

    def test_a_defer_comes_and_goes_with_an_entry(self):
        deferred = after(AB, "+")
        smuggled = Claim(FLOW, AB._replace(defer=deferred.defer))
        (fault,) = changes_recorded(Claim(FLOW, AB), smuggled)
        assert fault.pointer == ("defer",)
        assert '"defer" changed' in faults(deferred, deferred._replace(defer=None))[0]

    def test_each_phase_gained_has_its_own_entry(self):
        (fault,) = changes_recorded(Claim(FLOW, AB), Claim(FLOW, after(AB, "D")))
        assert fault.pointer == ("declared",)
        assert "no new forward entry leads to C;" in message(fault)

    def test_an_old_entry_or_another_kind_does_not_serve(self):
        back = after(AB, "CB")
        for reason in ("merge: x", "defer set: x"):
            again = State("C", (*back.history, Entry("C", "C", "t", reason=reason)))
            assert "leads to C" in faults(back, again)[0]

    @pytest.mark.parametrize("reason", [None, "forward", "rollback: "])
    def test_a_step_back_has_a_reason(self, reason):
        assert (
            "from B to A has no reason"
            in faults(AB, with_entry(after(AB, "A"), -1, reason=reason))[0]
        )

    def test_a_defer_is_no_reason_for_a_step_back(self):
        stepped = State("A", (*AB.history, Entry("A", "A", "t", reason="defer set: x")))
        assert "has no reason" in faults(AB, stepped)[0]

    def test_from_need_not_be_the_previous_target(self):
        assert faults(AB, with_entry(after(AB, "C"), -1, origin="A")) == []

    def test_without_history_declared_stays_or_returns_to_the_first(self):
        assert faults(State("C"), State("C")) == faults(State("C"), State("A")) == []
        for declared in "BD":
            assert f"C became {declared} without an entry" in faults(State("C"), State(declared))[0]

    @pytest.mark.parametrize(
        ("ids", "position"), [("AbCD", 1), ("xAbC", 2), ("abcd", 1), ("A", 0), ("xyAB", 3)]
    )
    def test_a_renamed_phase_keeps_its_place(self, ids, position):
        assert starting_position(Claim(FLOW, AB), flow_of(ids)) == position

    def test_a_rename_is_no_way_to_skip(self):
        renamed = flow_of("AbCD")
        assert faults(AB, State("b", (*AB.history, Entry("B", "b", "t"))), renamed) == []
        assert (
            "leads to C" in faults(AB, State("D", (*AB.history, Entry("B", "D", "t"))), renamed)[0]
        )

    @pytest.mark.parametrize(
        ("steps", "expected"),
        [("", False), ("+", False), ("A", False), ("CB", False), ("C", True), ("AB", True)],
    )
    def test_only_a_new_claim_is_a_forward_move(self, steps, expected):
        assert moved_forward(Claim(FLOW, AB), Claim(FLOW, after(AB, steps))) is expected

    def test_an_edit_by_hand_is_a_forward_move_too(self):
        assert moved_forward(Claim(FLOW, AB), Claim(FLOW, AB._replace(declared="C")))
