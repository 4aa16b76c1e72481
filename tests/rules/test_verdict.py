from datetime import UTC, datetime

import pytest

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.results import Artifact, CheckRun, PhaseEvidence, Place
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.contract.state import Defer, Entry, State, Status
from phasegate_hooks.rules import transitions
from phasegate_hooks.rules.binding import binding_faults, listed_checks, scripts_by_prefix
from phasegate_hooks.rules.evaluation import blockers_in, evaluate, status_of
from phasegate_hooks.rules.history import Version
from phasegate_hooks.rules.verdict import Outcome, decide, defer_lapse, excuse, is_fresh_start
from tests.rules.support import FLOW, after, result, with_entry

NOW = datetime(2026, 1, 11, tzinfo=UTC)


def run(status=Status.PASS, exit_code=0, **output):
    outcome = result(**output)._replace(status=status, exit_code=exit_code)
    return CheckRun(outcome, "check.py", Place.WORKING_TREE, "")


def evaluation(state, failing="", phases=FLOW.phases):
    def examine(phase):
        return PhaseEvidence(phase, (run(Status.FAIL, 1) if phase.id in failing else run(),))

    return evaluate(FLOW, state, phases, examine, "now")


@pytest.mark.parametrize(
    ("declared", "failing", "expected"),
    [
        ("B", "", ("D", 0, None, 4)),
        ("B", "C", ("B", 0, "C", 3)),
        ("D", "BC", ("A", 3, "B", 2)),
        ("D", "D", ("C", 1, "D", 4)),
        ("D", "A", (None, 0, "A", 1)),
        (None, "B", ("A", 0, "B", 2)),
    ],
)
def test_evidenced_gap_and_next(declared, failing, expected):
    found = evaluation(declared and State(declared), failing)
    assert (found.evidenced, found.gap, found.next, len(found.evidence)) == expected
    assert (found.declared, found.checked_at) == (declared, "now")
    assert [blocker.stage for blocker in found.blockers] == list(failing[:1])


def test_a_defer_is_shown_and_hides_no_gap():
    state = after(None, "ABC+")
    assert evaluation(state, "B")._asdict().items() >= {("defer", state.defer), ("gap", 2)}


def test_a_checks_name_may_hold_dashes():
    assert scripts_by_prefix(["010-no-leak.py"]) == {"010": ["work/checks/010-no-leak.py"]}


def test_exit_codes():
    assert [*map(status_of, (0, 1, 2, 3, -9))] == ["pass", "fail", "skip", "error", "error"]


def test_every_check_and_artifact_of_a_phase_gives_its_blocker():
    runs = (
        run(),
        run(Status.FAIL, 1, stdout="first\nsecond\n", stderr="a\n\x1b[31mlast\x1b[0m\n"),
        run(Status.SKIP, 2, stdout="", stderr=""),
        run(Status.ERROR, -1),
        run(Status.TIMEOUT, -1),
    )
    evidence = PhaseEvidence(FLOW.phases[0], runs, (Artifact("fine"), Artifact("x", "is empty")))
    assert [tuple(blocker) for blocker in blockers_in(evidence)] == [
        ("A", "check", "010", Code.CHECK_FAILED, "check.py did not pass (exit 1): last"),
        (
            "A",
            "check",
            "010",
            Code.CHECK_FAILED,
            "check.py did not pass (exit 2: a skip is not a pass)",
        ),
        ("A", "check", "010", Code.CHECK_FAILED, "check.py did not pass (no exit code): warned"),
        ("A", "check", "010", Code.CHECK_TIMEOUT, "check.py did not pass (timed out): warned"),
        ("A", "artifact", "x", Code.ARTIFACT_MISSING, "x is empty"),
    ]


def test_only_a_phase_without_any_exit_never_passes():
    (blocker,) = blockers_in(PhaseEvidence(Phase("A", "a")))
    assert blocker[:4] == ("A", "check", "", Code.CHECK_FAILED)
    assert "no check and no artifact" in blocker.message
    assert not list(blockers_in(PhaseEvidence(Phase("A", "a", (), ("x",)))))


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
    version = Version(FLOW, state := after(None, steps))
    decision = decide(version, evaluation(state, failing), defer_lapse(version, None, NOW), [])
    assert decision.outcome is outcome
    assert note in "\n".join(decision.notes) if note else not decision.notes


def test_a_skipped_check_is_never_verified_and_excuses_no_other():
    version = Version(FLOW, state := after(None, "AB"))
    assert decide(version, evaluation(state), "none", ["010", "020"]) == (
        Outcome.NOT_RUN,
        ("not run here, because of skipIn: 010, 020",),
    )
    assert decide(version, evaluation(state, "B"), "none", ["010"]).outcome is Outcome.BLOCKED


def test_a_defer_that_does_not_count_says_why():
    state = after(None, "AB+")
    decision = decide(Version(FLOW, state), evaluation(state, "B"), "too old", [])
    assert (decision.outcome, decision.notes[-1]) == (
        Outcome.BLOCKED,
        "that defer does not count: too old",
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
        ("2026-01-12T00:00:01Z", 1, "cannot be told"),
        ("last week", 30, "cannot be told"),
        ("last week", None, None),
    ],
)
def test_a_defer_lapses_with_age(at, days, cause):
    lapse = defer_lapse(Version(FLOW, after(after(None, "AB"), "+", at)), days, NOW)
    assert cause in lapse if cause else lapse is None


def test_a_defer_needs_an_entry_that_set_it_since_the_last_move():
    deferred = after(None, "AB+")
    merge = Entry("B", "B", "t", reason="merge: x")
    in_force = State("B", (*deferred.history, merge), deferred.defer)
    assert defer_lapse(Version(FLOW, in_force), None, NOW) is None
    for state in (
        State("B"),
        after(deferred, "C"),
        after(deferred, "-"),
        deferred._replace(declared="C"),
    ):
        assert "no entry" in defer_lapse(
            Version(FLOW, state._replace(defer=deferred.defer)), None, NOW
        )
    assert (
        defer_lapse(Version(FLOW, with_entry(State("B", (merge,)), 0)), None, NOW)
        == "there is none"
    )


@pytest.mark.parametrize(
    ("settings", "branch", "expected"),
    [
        ({}, "topic", None),
        ({"mode": "validate"}, None, "mode is validate"),
        ({"evidenceBranches": ["main", "release/*"]}, "release/1", None),
        ({"evidenceBranches": ["main"]}, None, None),
        ({"evidenceBranches": []}, "main", "branch main is outside evidenceBranches"),
    ],
)
def test_excuses(settings, branch, expected):
    assert excuse(Settings.from_json(settings), branch) == expected


def test_binding():
    names = [
        "010-a.ps1",
        "010-a.sh",
        "0200-b.py",
        "030-a.py",
        "030-b.py",
        "040",
        "\u0660\u0665\u0660-x",
    ]
    scripts = scripts_by_prefix(names)
    assert list(scripts) == ["010", "030"]
    document = {"phases": [7, {"exit": {"checks": ["010", "020", 30, "030", "x"]}}]}
    unbound, ambiguous = binding_faults(listed_checks(document), scripts)
    assert (unbound.pointer, unbound.code) == (
        ("phases", 1, "exit", "checks", 1),
        Code.UNKNOWN_CHECK,
    )
    assert "binds no file work/checks/020-*" in unbound.message
    assert (ambiguous.pointer[-1], ambiguous.code) == (3, None)
    assert "work/checks/030-a.py, work/checks/030-b.py" in ambiguous.message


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
                "has A, B, C, D\nSee them: phasegate phases$",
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
        with pytest.raises(RefusalError, match=words) as refusal:
            attempt()
        assert refusal.value.code is code

    def test_an_id_stays_one_word_in_a_command(self):
        assert transitions.advance_command("a; b") == "phasegate advance 'a; b'"
        assert transitions.advance_command("-x", "--through") == "phasegate advance --through -- -x"

    def test_a_flow_knows_no_other_phase(self):
        assert Flow(()).after(None) is None
