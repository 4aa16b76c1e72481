import pytest

from phasegate_hooks.contract.state import Entry, State
from phasegate_hooks.rules.merging import merged, rebuilt, restored
from phasegate_hooks.rules.transitions import advanced, rolled_back
from phasegate_hooks.rules.verdict import defer_is_current
from tests.rules.support import FLOW, after, faults, flow_of, result, tick, with_entry

BASE = after(None, "AB")


def merge(ours, theirs):
    state = merged(FLOW, ours, theirs, tick())
    assert faults(ours, state) == faults(theirs, state) == []
    assert not state.defer or defer_is_current(FLOW, state)
    return state


@pytest.mark.parametrize(
    ("one", "other", "declared", "is_deferred"),
    [
        ("C", "CD", "D", False),
        ("", "C", "C", False),
        ("CD", "A", "A", False),
        ("CDC", "A", "A", False),
        ("ABC", "CD", "C", False),
        ("+", "C", "C", False),
        ("C+", "C", "C", True),
        ("+", "", "B", True),
        ("+-", "", "B", False),
    ],
)
def test_the_phase_and_the_defer_whichever_side_is_ours(one, other, declared, is_deferred):
    one, other = after(BASE, one), after(BASE, other)
    for state in (merge(one, other), merge(other, one)):
        assert (state.declared, bool(state.defer)) == (declared, is_deferred)


def test_entries_are_sorted_by_time_and_closed_only_where_needed():
    earlier, later = after(BASE, "C"), after(BASE, "CD")
    assert merge(later, earlier).history == (*earlier.history, *later.history[2:])
    closing = merge(later, after(BASE, "C")).history[-1]
    assert (closing.origin, closing.to, closing.reason) == (
        "D",
        "D",
        "merge: two histories were joined at D",
    )


def test_times_are_compared_as_moments():
    east = after(BASE, "C", "2027-01-01T09:00:00+09:00")
    west = after(BASE, "C", "2027-01-01T01:00:00Z")
    assert merge(west, east).history[2:] == (east.history[2], west.history[2])


def test_a_defer_that_one_side_ended_stays_ended():
    deferred = after(BASE, "+")
    assert merge(deferred, after(deferred, "-")).defer is None
    assert merge(deferred, deferred).defer == deferred.defer


def test_the_later_of_two_defers_stands():
    first, second = after(BASE, "+"), after(BASE, "+")
    first = first._replace(defer=first.defer._replace(reason="sorts after the other"))
    assert merge(first, second).defer == merge(second, first).defer == second.defer


def test_higher_and_lower_go_by_the_flow_and_not_by_the_alphabet():
    flow, base = flow_of("DCBA"), State("C")
    near, far = (advanced(base, "B", [], None, tick()) for _ in range(2))
    far = advanced(far, "A", [], None, tick())
    assert merged(flow, near, far, tick()).declared == "A"
    one, other = (rolled_back(far, "C", "why", tick()) for _ in range(2))
    assert merged(flow, advanced(one, "B", [], None, tick()), other, tick()).declared == "C"


def test_a_merge_does_not_revive_a_defer_that_was_not_in_force():
    assert merge(BASE._replace(defer=after(BASE, "+").defer), after(BASE, "+-")).defer is None


@pytest.mark.parametrize("blanked", [result(stdout=""), result(stderr="")])
def test_a_redaction_survives(blanked):
    redacted = with_entry(after(BASE, "C"), 0, evidence=(blanked,))
    assert merge(after(BASE, "C"), redacted).history[0].evidence == (blanked,)


def test_sides_that_differ_only_in_merges_take_the_lower_phase():
    high = after(BASE, "CD")
    low = State("B", (*high.history, Entry("B", "B", tick(), reason="merge: x")))
    assert merge(high, low).declared == merge(low, high).declared == "B"


@pytest.mark.parametrize("steps", ["C", "CD"])
def test_no_phase_is_claimed_that_no_new_entry_leads_to(steps):
    high = after(BASE, steps)
    low = State("B", (*high.history, Entry("B", "B", tick(), reason="merge: x")))
    state = merge(after(high, "+"), low)
    assert (state.declared, state.defer) == ("B", None)


@pytest.mark.parametrize(
    ("undone", "declared", "added"),
    [
        ("C", "B", ["rollback: the move to C was reverted"]),
        ("+", "B", ["defer clear: the defer was reverted"]),
        ("A", "A", []),
        ("", "B", []),
    ],
)
def test_a_revert_is_put_on_record(undone, declared, added):
    before = after(BASE, undone)
    state = restored(FLOW, BASE, [BASE, before, BASE], now := tick())
    assert {entry.at for entry in state.history[len(before.history) :]} <= {now}
    assert (state.declared, state.defer) == (declared, None)
    assert [entry.reason for entry in state.history[len(before.history) :]] == added
    assert faults(before, state) == faults(BASE, state) == []


def test_a_history_that_was_lost_on_one_line_is_closed_at_the_present_time():
    lost, kept = after(BASE, "CD"), after(BASE, "C")
    closing = restored(FLOW, None, [kept, lost], "now").history[-2]
    assert (closing.at, closing.reason) == ("now", "merge: two histories were joined at D")


def test_a_deleted_state_comes_back_at_the_first_phase():
    assert restored(FLOW, None, [BASE], tick()).declared == "A"


def test_an_edit_by_hand_is_undone():
    assert restored(FLOW, BASE._replace(declared="D"), [BASE], tick()) == BASE
    assert restored(FLOW, BASE._replace(defer=after(BASE, "+").defer), [BASE], tick()) == BASE


def test_a_whole_state_is_left_in_its_own_order():
    skewed = after(after(BASE, "C", "2020-01-01T00:00:00Z"), "+")
    assert rebuilt(FLOW, [skewed, BASE], tick()) == restored(FLOW, skewed, [BASE], tick()) == skewed
