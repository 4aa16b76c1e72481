import pytest

from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import Artifact, PhaseEvidence
from phasegate_hooks.contract.state import State, Status
from phasegate_hooks.rules.evaluation import blockers_in, status_of
from phasegate_hooks.views.wording import say
from tests.rules.support import FLOW, after, evaluation, run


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
    evidence = PhaseEvidence(
        FLOW.phases[0], runs, (Artifact("fine"), Artifact("x", Why.ARTIFACT_EMPTY(path="x")))
    )
    assert [(*blocker[:4], say(blocker.reason)) for blocker in blockers_in(evidence)] == [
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
        ("A", "artifact", "x", Code.ARTIFACT_MISSING, "x is empty; make it again"),
    ]


def test_only_a_phase_without_any_exit_never_passes():
    (blocker,) = blockers_in(PhaseEvidence(Phase("A", "a")))
    assert blocker[:4] == ("A", "check", "", Code.CHECK_FAILED)
    assert "no check and no artifact" in say(blocker.reason)
    assert not list(blockers_in(PhaseEvidence(Phase("A", "a", (), ("x",)))))
