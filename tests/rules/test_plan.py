import pytest

from phasegate_hooks.contract.builtins import Builtins
from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.rules.binding import resolve_checks
from phasegate_hooks.rules.occasion import Change, Occasion, Options
from phasegate_hooks.rules.plan import Isolation, Policy, make_plan

FLOW = Flow((Phase("A", "", ("010", "020")), Phase("B", "", ("030",)), Phase("C", "", ("040",))))
SCRIPTS = {prefix: [f"{prefix}-check.sh"] for prefix in ("010", "020", "030", "040", "999")}
OWN = {
    "020": {"inputs": ["data"]},
    "030": {"inputs": ["data"], "skipIn": ["commit"]},
    "040": {"inputs": ["data"]},
}
LETTERS = {Policy.RUN: "R", Policy.REUSE: "c", Policy.LEAVE_OUT: "-"}
COMMIT, PUSH, STOP, VALIDATE, ADVANCE, VERIFY, LOOK, ATTEST, REVIEW, RUN, PAST = Occasion


def plan(occasion, change=None, options=None, **settings):
    """B is declared. 010 has no inputs, 030 skips the commit hook, and no phase lists 999."""
    settings = Settings.from_json({"checks": OWN, **settings})
    checks = [*resolve_checks("", FLOW, SCRIPTS, settings, Builtins({}, {})).values()]
    change, options = Change(**change or {}), Options(**options or {})
    return make_plan(FLOW, "B", checks, settings, occasion, change, options)


def letters(made):
    return "".join(LETTERS[task.policy] for task in made.tasks.values())


@pytest.mark.parametrize(
    ("occasion", "change", "options", "expected"),
    [
        (COMMIT, {}, {}, "Rc---"),
        (COMMIT, {"moves_forward": True}, {}, "Rcc--"),
        (COMMIT, {"affects_project": False}, {}, "-----"),
        (COMMIT, {"moves_forward": True, "is_judged": True}, {}, "-----"),
        (COMMIT, {}, {"use_cache": False}, "RR---"),
        (PUSH, {}, {}, "Rcc--"),
        (STOP, {}, {}, "Rcc--"),
        (VALIDATE, {"moves_forward": True}, {}, "-----"),
        (VERIFY, {}, {"use_cache": False}, "RRR--"),
        (LOOK, {}, {}, "Rccc-"),
        (ADVANCE, {}, {}, "Rcc--"),
        (ADVANCE, {"declaring": ("C",)}, {}, "RccR-"),
        (ADVANCE, {"declaring": ("B", "C")}, {}, "RcRR-"),
        (ATTEST, {"through": "A"}, {}, "Rc---"),
        (RUN, {"chosen": ("999", "030")}, {}, "--R-R"),
        (PAST, {"chosen": ("020",)}, {}, "-c---"),
    ],
)
def test_each_check_is_run_reused_or_left_out(occasion, change, options, expected):
    assert letters(plan(occasion, change, options)) == expected


@pytest.mark.parametrize(
    ("occasion", "settings", "branch", "expected"),
    [
        (COMMIT, {}, "topic", None),
        (COMMIT, {"mode": "validate"}, None, Why.VALIDATE_MODE),
        (STOP, {"mode": "validate"}, None, Why.NOT_AFFECTED),
        (VERIFY, {"mode": "validate", "evidenceBranches": []}, "main", None),
        (PUSH, {"evidenceBranches": ["main", "release/*"]}, "release/1", None),
        (PUSH, {"evidenceBranches": ["main"]}, None, None),
        (PUSH, {"evidenceBranches": []}, "main", Why.OUTSIDE_EVIDENCE_BRANCHES),
    ],
)
def test_settings_excuse_only_a_hook_and_never_a_forward_move(occasion, settings, branch, expected):
    left_out = plan(occasion, {"branch": branch}, **settings).left_out
    assert (left_out and left_out.kind) is expected
    assert not plan(occasion, {"branch": branch, "moves_forward": True}, **settings).left_out


def test_each_check_has_its_reason():
    made = plan(COMMIT)
    assert [task.why and task.why.kind for task in made.tasks.values()] == [
        *(Why.NO_INPUTS, None, Why.SKIP_IN, Why.BEYOND_CLAIM, Why.BEYOND_CLAIM)
    ]
    assert (made.skipped, made.tasks_of(FLOW.phase("B"))) == (("check (030)",), [])


def test_chosen_checks_keep_their_order_and_run_one_at_a_time_unless_asked():
    made = plan(RUN, {"chosen": ("030", "010")}, jobs=4)
    assert [(phase.id, *phase.checks) for phase in made.phases] == [("B", "030"), ("A", "010")]
    assert (made.jobs, made.keep_going) == (1, True)
    assert (plan(RUN, options={"jobs": 2}).jobs, plan(LOOK, jobs=4).jobs) == (2, 4)


@pytest.mark.parametrize(
    ("occasion", "setting", "expected"),
    [
        (COMMIT, "auto", Isolation.IF_TRACKED_FILES_DIFFER),
        (COMMIT, "strict", Isolation.IF_ANY_FILE_DIFFERS),
        (PUSH, "auto", Isolation.IF_ANY_FILE_DIFFERS),
        (PUSH, "off", Isolation.NEVER),
        (PAST, "off", Isolation.ALWAYS),
    ],
)
def test_isolation(occasion, setting, expected):
    assert plan(occasion, isolation=setting).isolation is expected
