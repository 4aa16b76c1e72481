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


def test_starting_a_project_elsewhere(repo):
    repo.write("README")
    repo.commit()
    for command in ("status", "verify"):
        repo.cli(command, "--project", "app").refused(
            "phasegate init --template minimal --project app"
        )
    repo.cli("init", "--project", "app").ok(
        "`phasegate status --project app`", " app/.dsh-ml-phase/ml.yml"
    )
    repo.cli("advance", "--project", "app").refused("git add app/.dsh-ml-phase app/work")
    repo.commit()
    repo.cli("verify", "--project", "typo").refused("one of app")
    repo.cli("verify", "..HEAD", "--project", "app").refused("phasegate verify --project app")


def test_a_path_in_a_git_command_starts_where_the_user_is(repo):
    app = (repo / "app").single_check("true", "model")
    app.write("model")
    repo.cli("status", "--staged", "--project", "app").ok("`git add -- app/model`")
    (app / "work").cli("status", "--staged").ok("`git add -- ../model`")


def test_a_marker_is_kept_where_the_project_has_no_other(repo):
    repo.write("app/train.py")
    repo.commit()
    for place, options in ((repo / "app", ()), (repo, ("--project", "app"))):
        hint = " ".join(("phasegate phases --marker train.py", *options))
        place.cli("advance", "M9", "--marker", "train.py", *options).refused(f"{hint}\n")
        place.cli(*hint.split()[1:]).ok()
