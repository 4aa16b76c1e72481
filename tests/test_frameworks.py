"""This repository, pinned and installed by the real pre-commit and the real prek."""

import os
import re
import shutil

import pytest

from phasegate_hooks.views.setup import pin_lines
from tests.support import AUTHOR, ML, TOP, Repo
from tests.team import clone_for, outcome, pull

pytestmark = pytest.mark.long


@pytest.fixture(params=["pre-commit", "prek"])
def pin(request, source, once, monkeypatch):
    """Pins the hooks in a repository. Each framework builds its environment once."""
    framework = request.param
    monkeypatch.setenv("PREK_NO_FAST_PATH", "1")

    def install(repo, extra=""):
        repo.write(
            ".pre-commit-config.yaml", f"{pin_lines(source.path.as_posix(), source.head)}\n{extra}"
        )
        repo.commit("Pin phasegate")
        repo.run(framework, "install").ok()
        return framework

    def use(home):
        for name in ("PRE_COMMIT_HOME", "PREK_HOME"):
            monkeypatch.setenv(name, str(home))

    def build(home):
        use(home)
        repo = Repo.create(home / "first-user")
        install(repo)
        repo.run(framework, "install-hooks", env={"PIP_COMPILE": "false"}).ok()

    use(once(f"{framework}-home", build))
    return install


@pytest.mark.parametrize("pin", ["prek"], indirect=True)
def test_from_an_advance_to_a_refusal_and_a_defer(repo, pin, tmp_path):
    repo.standard_project(phases=2)
    repo.git("remote", "add", "origin", Repo.create(tmp_path / "origin", "--bare").path)
    pin(repo)
    repo.cli("advance", "M1", "--through").ok("advance M0 -> M1")
    repo.run("git", "push", "--set-upstream", "origin", "main").ok("Passed")

    repo.write("proof/1", "bad")
    words = "proof 1 is bad"
    repo.try_commit().refused("M1 is declared, but the evidence stops at M0", words)
    repo.commit("Sneak it in")
    repo.run("git", "push").refused(words)
    repo.git("reset", "--quiet", "--soft", "HEAD~1")

    repo.cli("defer", "--reason", "resplitting on Monday").ok()
    repo.try_commit().ok("warning", "resplitting on Monday", words)
    repo.run("git", "push").ok("resplitting on Monday")
    sign_offs = repo.git(
        "log", "--format=%(trailers:key=Signed-off-by,valueonly)", "--", ".dsh-ml-phase/state.json"
    )
    assert [line for line in sign_offs.splitlines() if line] == [AUTHOR] * 3
    repo.cli("doctor").ok()


@pytest.mark.parametrize("pin", ["pre-commit"], indirect=True)
def test_from_an_ungated_repository_to_m8_with_no_check_written(repo, pin):
    shutil.copytree(TOP / "fixtures/digit-reader", repo.path, dirs_exist_ok=True)
    repo.run("python", "prepare.py").ok()
    made = ["models/digits.joblib", "outputs/validation.csv", "outputs/test.csv"]
    paths = ["--in=train.py", "--in=data/processed", *(f"--out={path}" for path in made)]
    repo.run("python", "train.py").ok()
    repo.cli("adopt", "--accept", "accuracy>=0.97").ok()
    repo.edit(ML, "from:", "from: UCI Machine Learning Repository")
    repo.edit(ML, "licence:", "licence: CC BY 4.0")
    digest = re.search(r"sha256: \w{64}", repo.cli("run", "020").refused().text)[0]
    repo.edit(ML, "    from:", f"    {digest}\n    from:")
    repo.edit("work/checks/070-slices.check.yml", "by:", "by: [label]")
    repo.cli("record", "train", *paths, "--", "python", "train.py").ok()
    framework = pin(repo)
    repo.cli("advance", "M7", "--through").ok("advance M6 -> M7")
    repo.cli("status").ok("with your work committed:  phasegate attest M8")
    repo.cli("attest", "M8").ok("090-card.json")
    repo.cli("advance").refused("someone other than Test Author", "If you work alone")
    reviewer = clone_for(repo, "reviewer")
    reviewer.run(framework, "install").ok()
    reviewer.cli("approve").ok("accuracy (test)", "approve M8")
    pull(repo, reviewer)
    repo.cli("advance").ok("advance M7 -> M8")
    pull(reviewer, repo)
    assert outcome(reviewer, "--attested") == "attested"
    assert "warning" not in reviewer.try_commit().ok("Passed").text

    repo.edit(ML, "0.97", "0.9")
    repo.try_commit().refused("accept.accuracy.min went from 0.97 to 0.9")
    repo.git("reset", "--quiet", "--hard")
    repo.edit("train.py", "GAMMA = 0.001", "GAMMA = 0.01")
    repo.cli("record", "train").ok()
    repo.try_commit().refused("M8 is declared, but the evidence stops at M4", "accuracy")


def test_a_check_gets_the_users_python_and_not_the_hooks(repo, pin):
    repo.single_check('python3 -c "import sklearn" && echo "$VIRTUAL_ENV" > ../seen')
    pin(repo, "      - id: phasegate-validate\n")
    repo.try_commit().ok("phasegate (validate)")
    assert os.environ["PREK_HOME"] not in repo.read("../seen")


def test_a_deletion_a_merge_and_a_run_over_all_files(at_m2, pin):
    framework = pin(at_m2)
    at_m2.git("switch", "--quiet", "-c", "topic")
    at_m2.git("rm", "--quiet", "proof/1")
    at_m2.try_commit().refused("proof 1 is bad")
    at_m2.commit()
    at_m2.write("proof/0", "bad, but not staged")
    at_m2.run(framework, "run", "--all-files").refused("proof 1 is bad")
    at_m2.git("switch", "--quiet", "--force", "main")
    at_m2.run("git", "merge", "--no-ff", "topic").refused("proof 1 is bad")


def test_every_kind_of_push_gets_its_range(at_m2, remote, pin, tmp_path):
    framework = pin(at_m2)
    at_m2.run("git", "push").ok("Passed")
    at_m2.git("switch", "--quiet", "-c", "topic")
    at_m2.state |= {"history": at_m2.state["history"][1:]}
    at_m2.commit()
    at_m2.commit("Bury it")
    at_m2.git("tag", "-a", "v1", "-m", "v1")
    at_m2.run(framework, "run", "--hook-stage", "pre-push").refused("history is kept")
    at_m2.git("switch", "--quiet", "main")
    at_m2.git("remote", "add", "empty", Repo.create(tmp_path / "empty", "--bare").path)
    for push in (
        "origin topic:main",
        "origin topic",
        "origin v1",
        "empty topic",
        f"{remote.path} topic",
    ):
        at_m2.run("git", "push", *push.split()).refused("history is kept")

    at_m2.commit("Published")
    at_m2.git("push", "--quiet", "--no-verify")
    at_m2.run("git", "push", "--force", "origin", "topic:main").refused("history is kept")
    at_m2.git("commit", "--quiet", "--amend", "--allow-empty", "--no-verify", "-m", "Reworded")
    at_m2.run("git", "push", "--force").ok("Passed")
    at_m2.run("git", "push", "origin", "main:copy").ok()
    at_m2.run("git", "push", "origin", ":copy").ok()
