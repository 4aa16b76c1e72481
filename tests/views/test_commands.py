import pytest

from phasegate_hooks.views.commands import advance
from tests.support import STATE


def test_an_id_stays_one_word():
    assert advance(None, "a; b") == "phasegate advance 'a; b'"
    assert advance(None, "-x", "--through") == "phasegate advance --through -- -x"


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["advance", "M3"], "phasegate advance M3 --through --project app"),
        (["advance", "M9"], "phasegate phases --project app"),
        (["defer"], 'phasegate defer --reason "..." --project app'),
        (["run", "999"], "phasegate phases --project app"),
    ],
)
def test_a_refusal_keeps_the_project_in_text_and_in_json(repo, arguments, hint):
    (repo / "app").standard_project()
    repo.commit()
    repo.cli(*arguments, "--project", "app").refused(hint)
    answer = repo.cli(*arguments, "--project", "app", "--json").json
    assert hint in answer["error"]["message"]


def test_a_problem_keeps_the_project_also_from_inside_another(at_m2):
    inner = (at_m2 / "app").standard_project(1)
    inner.commit()
    inner.cli("advance").ok()
    for project in (at_m2, inner):
        (project.path / STATE).unlink()
    at_m2.gate().refused("`phasegate resolve`", "`phasegate resolve --project app`")
    inner.cli("validate", "--project", "..").refused("`phasegate resolve --project ..`")
