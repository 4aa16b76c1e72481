"""What `adopt -- COMMAND` checks before the command, and its ways on afterwards."""

import re
import shlex
from unittest.mock import Mock

import pytest
import yaml

from phasegate_hooks.actions.recording import blinding
from tests.capture.support import libraries, rows, script
from tests.support import CONFIG, ML, PHASES, posix_only

pytestmark = posix_only


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--accept accuracy>=0.8 --accept lift>=2", '"lift" is no metric'),
        ("--accept lift>=2 --accept accuracy>=0.8", "phasegate adopt --task scores"),
        ("--accept rmse<=1 --task classification", '"rmse" is no metric for classification'),
        ("--model ../model.pkl", "is not inside the project"),
    ],
)
def test_a_slip_in_a_flag_is_refused_before_the_command_starts(repo, flags, said):
    repo.cli("adopt", *flags.split(), "--", "touch", "ran").refused(said)
    assert not (repo.path / "ran").exists()


def test_an_unreadable_description_is_refused_before_the_command_starts(repo):
    repo.write(ML, "task: [")
    repo.cli("adopt", "--", "touch", "ran").refused(f"{ML}:")
    assert not (repo.path / "ran").exists()


def test_the_way_on_needs_no_project_and_no_second_run(repo):
    repo.write("rows.csv")
    repo.cli("adopt", "--last-run").refused("`phasegate adopt -- COMMAND`")
    command = ("sh", "-c", "echo ran >> model.bin")
    said = repo.cli("adopt", "--accept", "rmse<=1", "--", *command).refused().err
    assert "`phasegate adopt --last-run --in PATH`" in said
    repo.cli("adopt", "--last-run", "--in", "rows.csv").ok("model.bin from rows.csv")
    assert (repo.read("model.bin"), "rmse: {max: 1.0}" in repo.read(ML)) == ("ran\n", True)


def test_a_bar_that_is_not_used_is_named(repo):
    repo.write("rows.csv")
    command = ("--in", "rows.csv", "--", "touch", "model.bin")
    assert "not used" not in repo.cli("adopt", "--accept", "rmse<=1", *command).ok().text
    assert "not used" not in repo.cli("adopt", "--accept", "rmse<=1", *command).ok().text
    repo.cli("adopt", "--accept", "mae<=1", *command).ok("--accept was not used")
    assert "rmse: {max: 1.0}" in repo.read(ML)


def test_a_refusal_after_the_run_says_how_to_go_on_from_it(repo):
    command = ("python", "-c", "open('model.bin', 'a').write('ran')")
    repo.cli("adopt", "--train", "gone.csv", "--", *command).refused("phasegate adopt --last-run")
    repo.write("gone.csv", "a,y\n1,2\n")
    repo.cli("adopt", "--last-run").ok()
    assert (repo.read("model.bin"), "train: gone.csv" in repo.read(ML)) == ("ran", True)


def test_a_script_that_fails_or_does_nothing_gets_one_message(repo):
    repo.cli("adopt", "--", "python", "-c", "exit(3)").refused("E_RUN_FAILED: the command failed")
    said = repo.cli("adopt", "--", "python", "-c", "pass").refused(": nothing was captured").err
    assert "nothing to record" not in said


@libraries
def test_a_gated_project_that_lacks_blind_gets_it_once(repo):
    repo.write("data/rows.csv", rows(seed=4))
    repo.write("train.py", script("FRAME\nSPLIT\nFIT\nSCORE"))
    repo.cli("adopt", "--no-blind", "--accept", "accuracy>=0.7", "--", "python", "train.py").ok()
    whole = {path: yaml.safe_load(repo.read(path)) for path in (PHASES, CONFIG)}
    (repo.path / "work/checks/062-blind.check.yml").unlink()
    repo.edit(PHASES, '        - "062"\n', "")
    repo.write(CONFIG, repo.read(CONFIG).partition('  "062"')[0])
    assert "set a bar" not in repo.cli("adopt").ok("lacked blind", "phasegate blind").text
    assert {path: yaml.safe_load(repo.read(path)) for path in whole} == whole
    assert "# Each pass is committed" in repo.read(CONFIG)
    repo.cli("adopt").ok("nothing was changed")
    repo.cli("blind").ok()
    repo.cli("run", "062").ok()


@libraries
def test_an_automatic_blind_run_weighs_the_risks_once(repo, monkeypatch):
    monkeypatch.setattr(blinding, "risks", risks := Mock(wraps=blinding.risks))
    repo.write("data/rows.csv", rows(seed=4))
    repo.write("train.py", script("FRAME\nSPLIT\nFIT\nSCORE"))
    repo.cli("adopt", "--", "python", "train.py").ok("nothing changes for 100 rows")
    assert risks.call_count == 1


@libraries
@pytest.mark.parametrize("was_declared", [False, True])
def test_a_command_that_tests_the_saved_model_takes_over_from_its_validation(repo, was_declared):
    parts = "FRAME\nSPLIT\nX_train, X_val, y_train, y_val = train_test_split(X_train, y_train, "
    parts += "random_state=0)\n"
    validate = 'accuracy_score(y_val, model.predict(X_val)), joblib.dump(model, "model.pkl")'
    repo.write(".gitignore", "*.pkl\n")
    repo.write("data/rows.csv", rows(1200))
    repo.write("train.py", script(f"{parts}FIT\n{validate}"))
    repo.write("test.py", script(f'{parts}model = joblib.load("model.pkl")\nSCORE'))
    repo.write("other.py", script("FRAME\nSPLIT\nFIT\nSCORE"))
    repo.cli("adopt", "--accept", "accuracy>=0.7", "--", "python", "train.py").ok()
    repo.edit(ML, "from:  #", "from: us  #")
    repo.edit(ML, "licence:  #", "licence: ours  #")
    if was_declared:
        repo.commit()
        repo.cli("advance", "M5", "--through").ok()
    said = repo.cli("adopt", "--", "python", "test.py").ok("now point at", "on 300 rows").text
    assert "captured/train" not in repo.read(ML)
    amend = re.search(r"`phasegate (amend .*?)`", said)
    assert bool(amend) == was_declared
    if amend:
        repo.cli(*shlex.split(amend[1])).ok()
    repo.commit()
    if was_declared:
        assert "the same --reason to `phasegate attest`" in said
        repo.cli("attest", "--reason", "Tested in a command of its own").ok()
    else:
        repo.cli("advance", "M5", "--through").ok()
    repo.cli("verify").ok("M5")
    repo.cli("adopt", "--no-blind", "--", "python", "other.py").ok("this run's are not judged")


@libraries
def test_the_second_command_shows_which_saved_model_counts_or_says_why_not(repo):
    parts = "FRAME\nSPLIT\nX_train, X_val, y_train, y_val = train_test_split(X_train, y_train, "
    parts += "random_state=0)\n"
    fits = """for name, c in ("best", 1), ("last", 0.01):
    model = LogisticRegression(C=c).fit(X_train, y_train)
    accuracy_score(y_val, model.predict(X_val)), joblib.dump(model, f"{name}.pkl")"""
    repo.write("data/rows.csv", rows())
    repo.write("train.py", script(parts + fits))
    adopt = ("adopt", "--no-blind", "--", "python")
    repo.cli(*adopt, "train.py").ok()
    assert "model: last.pkl" in repo.read(ML)
    repo.write("test.py", 'open("best.pkl", "rb").read(), open("plot.png", "w")')
    repo.cli(*adopt, "test.py").ok("nothing was captured")
    repo.write("test.py", script(f'{parts}model = joblib.load("best.pkl")\nSCORE'))
    repo.edit(ML, "model: last.pkl", "model: [last.pkl, train.py]")
    repo.cli(*adopt, "test.py").ok("this run's are not judged")
    repo.edit(ML, "model: [last.pkl, train.py]", "model: last.pkl")
    repo.cli("adopt", "--no-blind", "--last-run").ok("now point at")
    assert "model: best.pkl" in repo.read(ML)
