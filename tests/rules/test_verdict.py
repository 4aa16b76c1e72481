from datetime import UTC, datetime

import pytest

from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import Entry, State
from phasegate_hooks.rules.history import Claim
from phasegate_hooks.rules.verdict import Outcome, decide, defer_lapse, is_fresh_start
from phasegate_hooks.views.wording import say
from tests.rules.support import FLOW, after, evaluation, with_entry

NOW = datetime(2026, 1, 11, tzinfo=UTC)


@pytest.mark.parametrize(
    ("steps", "failing", "outcome", "note"),
    [
        ("AB", "C", Outcome.VERIFIED, None),
        ("AB", "B", Outcome.BLOCKED, None),
        ("ABCD", "A", Outcome.BLOCKED, None),
        ("A", "A", Outcome.BLOCKED, None),
        ("ABA", "A", Outcome.NOT_STARTED, "A is the starting point"),
        (
            "ABC+",
            "B",
            Outcome.DEFERRED,
            "C is declared, but the evidence stops at A (unproven: B, C)",
        ),
        ("AB+", "A", Outcome.DEFERRED, "B is declared, but no phase is evidenced"),
        ("AB+", "", Outcome.VERIFIED, "phasegate defer --clear"),
        ("AB+", "B", Outcome.DEFERRED, "B was deferred by someone at 2026"),
        ("AB+-", "B", Outcome.BLOCKED, None),
    ],
)
def test_the_gates_table(steps, failing, outcome, note):
    claim = Claim(FLOW, state := after(None, steps))
    decision = decide(claim, evaluation(state, failing), defer_lapse(claim, None, NOW), ())
    assert decision.outcome is outcome
    assert note in "\n".join(map(say, decision.notes)) if note else not decision.notes


def test_a_skipped_check_is_never_verified_and_excuses_no_other():
    claim = Claim(FLOW, state := after(None, "AB"))
    assert decide(claim, evaluation(state), Why.NO_DEFER(), ("010", "020")) == (
        Outcome.NOT_RUN,
        (Why.CHECKS_SKIPPED(names=("010", "020")),),
    )
    assert (
        decide(claim, evaluation(state, "B"), Why.NO_DEFER(), ("010",)).outcome is Outcome.BLOCKED
    )


def test_a_defer_that_does_not_count_says_why():
    state = after(None, "AB+")
    decision = decide(Claim(FLOW, state), evaluation(state, "B"), Why.DEFER_FORBIDDEN(), ())
    assert (decision.outcome, decision.notes[-1]) == (
        Outcome.BLOCKED,
        Why.DEFER_VOID(why=Why.DEFER_FORBIDDEN()),
    )


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        (State("A"), True),
        (State("B"), False),
        (after(State("A"), "+"), True),
        (after(None, "A+"), False),
        (after(State("C"), "A"), True),
        (State("A", after(None, "ABA").history[::-1]), True),
        (State("A", (*after(None, "AB").history, Entry("A", "A", "t", reason="merge: x"))), True),
    ],
)
def test_fresh_starts(state, expected):
    assert is_fresh_start(FLOW, state) is expected


@pytest.mark.parametrize(
    ("at", "days", "cause"),
    [
        ("2026-01-01T00:00:00Z", 10, None),
        ("2026-01-01T00:00:00", 9.9, "past maxDeferDays (9.9)"),
        ("2026-01-12T00:00:00Z", 1, None),
        ("2026-01-12T00:00:01Z", 1, "cannot be read"),
        ("last week", 30, "cannot be read"),
        ("last week", None, None),
    ],
)
def test_a_defer_lapses_with_age(at, days, cause):
    lapse = defer_lapse(Claim(FLOW, after(after(None, "AB"), "+", at)), days, NOW)
    assert cause in say(lapse) if cause else lapse is None


def test_a_defer_needs_an_entry_that_set_it_since_the_last_move():
    deferred = after(None, "AB+")
    merge = Entry("B", "B", "t", reason="merge: x")
    in_force = State("B", (*deferred.history, merge), deferred.defer)
    assert defer_lapse(Claim(FLOW, in_force), None, NOW) is None
    for state in (
        State("B"),
        after(deferred, "C"),
        after(deferred, "-"),
        deferred._replace(declared="C"),
    ):
        claim = Claim(FLOW, state._replace(defer=deferred.defer))
        assert defer_lapse(claim, None, NOW) == Why.DEFER_OUTDATED()
    assert (
        defer_lapse(Claim(FLOW, with_entry(State("B", (merge,)), 0)), None, NOW) == Why.NO_DEFER()
    )
