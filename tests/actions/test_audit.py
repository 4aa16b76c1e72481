"""`audit` on real runs: what it says, how it exits, and that it leaves nothing behind."""

import json
import re
import shutil

import pytest

from tests.capture.support import libraries, line_of, rows, script
from tests.support import ML, TOP, Repo, posix_only

pytestmark = posix_only

HONEST = "FRAME\nSPLIT\nFIT\nSCORE"
SELECTING = "FRAME\nX = SelectKBest(k=3).fit_transform(X, y)\nSPLIT\nFIT\nSCORE"
TRAIN = ("--", "python", "train.py")
OUR_WORDS = (
    r"(?i)\bM\d\b|\b0\d\d\b(?<!\.\d{3})|phase\b|record|attest|ml\.yml|work/|columns\.\w|<waiver>"
)
SCORING = """\
open("runs", "a").write("x")
lines = (f"{n},{int(n % 4 > 0)}\\n" for n in range(80))
open("results.csv", "w").write("id,correct\\n" + "".join(lines))
"""


def with_script(repo, body):
    repo.write("data/rows.csv", rows(seed=4))
    repo.write("train.py", script(f"open('../runs', 'a').write('x')\n{body}"))
    return repo


def files(repo):
    paths = (path.relative_to(repo.path) for path in repo.path.rglob("*"))
    return {path for path in paths if path.parts[0] != ".git"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """No repository. Temporary files go to a folder that the test can look into."""
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    (tmp_path / "plain").mkdir()
    return Repo(tmp_path / "plain")


def test_an_evaluations_table_is_judged_outside_git_and_nothing_is_kept(folder, tmp_path):
    folder.write("evaluate.py", SCORING)
    result = folder.cli("audit", "--", "python", "evaluate.py")
    result.ok("correct  0.7500  95% interval", "Whether the scorer is right")
    assert not re.search(OUR_WORDS, result.text)
    assert "--last-run" not in result.text
    assert {path.name for path in files(folder)} == {"evaluate.py", "results.csv", "runs"}
    assert not [*(tmp_path / "temp").iterdir()]
    folder.cli("audit", "--last-run").refused("no last run")


def test_written_splits_whose_labels_have_a_name_of_their_own_have_a_way_on(repo):
    script = """
rows = [f"{n},{n * 7 % 11},{n % 2}\\n" for n in range(200)]
for name, own in (("train", rows[:120]), ("test", rows[120:])):
    open(f"{name}.csv", "w").write("id,x,Churned\\n" + "".join(own))
lines = (f"{n},{n % 2}\\n" for n in range(120, 200))
open("predictions.csv", "w").write("id,prediction\\n" + "".join(lines))
"""
    repo.write("train.py", script)
    repo.cli("audit", *TRAIN).refused("phasegate audit --last-run --target COLUMN")
    assert "accuracy  1.0000" in repo.cli("audit", "--last-run", "--target", "Churned").out


def test_a_bar_can_be_tried_on_the_last_run_and_adopt_goes_on_from_it(repo):
    repo.write("evaluate.py", SCORING)
    repo.cli("audit", "--", "python", "evaluate.py").ok("phasegate adopt --last-run")
    missed = repo.cli("audit", "--last-run", "--accept", "correct>=0.9", "--json").refused().json
    assert [(result["check"], result["status"]) for result in missed["results"]] == [
        ("metrics", "fail")
    ]
    assert (missed["ok"], missed["measurements"][0]["value"]) == (False, 0.75)
    assert "amend" not in missed["problems"][0]["fix"]
    repo.cli("audit", "--last-run", "--accept", "correct>=0.7").ok("Every bar that you set is met")
    repo.cli("adopt", "--last-run").ok("every bar holds on 80 rows")
    assert (repo.read("runs"), "correct: {min: 0.7}" in repo.read(ML)) == ("x", True)
    repo.edit("evaluate.py", "% 4", "% 5")
    repo.cli("audit", "--last-run").refused("evaluate.py has changed", "phasegate audit -- COMMAND")


def test_the_log_that_this_run_wrote_is_judged_and_no_earlier_one(repo):
    logs = TOP / "tests/ml/logs"
    (repo.path / "logs").mkdir()
    name = "logs/2026-01-0{}T10-00-00_task_{}.eval"
    shutil.copy(logs / "failed.eval", repo.path / name.format(1, "a" * 22))
    for log, code in (("two-epochs.eval", "metrics"), ("cancelled.eval", None)):
        copy = f"import shutil; shutil.copyfile({str(logs / log)!r}, {name.format(2, 'b' * 22)!r})"
        answer = repo.cli("audit", "--json", "--", "python", "-c", copy).refused().json
        assert answer.get("results", [{}])[0].get("check") == code
        assert bool(answer.get("measurements")) == bool(code)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("python", "-c", "exit(3)"), "the command failed (exit 3)"),
        (("python", "-c", "print('accuracy 0.99')"), "there is no result to judge"),
        (("no-such-program",), "cannot start the command"),
    ],
)
def test_a_run_with_no_result_gets_one_message_and_never_looks_clean(folder, command, said):
    result = folder.cli("audit", "--output", "page.html", "--", *command).refused(said)
    assert not re.search(OUR_WORDS, result.text)
    assert (result.out, files(folder), "E_RUN_FAILED" in result.err) == ("", set(), True)
    assert folder.cli("audit", "--json", "--", *command).refused().json["ok"] is False


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("", 2),
        ("--last-run -- touch ran", 2),
        ("--output gone/page.html -- touch ran", 2),
        ("--accept acuracy>=1 -- touch ran", 1),
    ],
)
def test_a_slip_is_refused_before_the_command_starts(folder, words, code):
    folder.cli("audit", *words.split()).expect(code)
    assert not files(folder)


def test_predictions_from_a_training_that_was_not_seen_are_never_clean(repo):
    for split, seed in (("train", 1), ("test", 2)):
        lines = (line.split(",") for line in rows(seed=seed).splitlines()[1:])
        repo.write(
            f"{split}.csv", "a,b,y\n" + "".join(f"{a},{b},{y}\n" for a, b, _, _, y, *_ in lines)
        )
    repo.write(
        "model.py",
        "open('train.csv').read(); rows = [line.split(',') for line in open('test.csv')][1:]\n"
        "guesses = ''.join(f'{int(float(a) + float(b) > 0.7)}\\n' for a, b, _ in rows)\n"
        "open('test_predictions.csv', 'w').write('prediction\\n' + guesses)",
    )
    result = repo.cli("audit", "--", "python", "model.py")
    result.refused("Cannot tell", "accuracy  0.", "How the model was trained could not be seen")


@libraries
def test_an_honest_script_is_clean_and_the_gate_agrees(repo):
    project = with_script(repo / "churn", HONEST)
    before = files(repo)
    result = project.run("phasegate", "audit", "--no-blind", *TRAIN).ok("Nothing was found")
    figure = float(re.search(r"accuracy (0\.\d+)", result.out)[1])
    assert f"accuracy  {figure:.4f}  95% interval" in result.out
    assert not re.search(OUR_WORDS, result.text)
    assert {path.name for path in files(repo) - before} == {"runs"}
    audited = project.cli("audit", "--last-run", "--no-blind", "--json").ok().json
    flags = ("--last-run", "--no-blind", "--accept", "accuracy>=0.7", "--json")
    gated = project.cli("adopt", *flags).ok().json

    def figures(answer):
        return [{**found, "check": ""} for found in answer["measurements"]]

    assert figures(audited) == figures(gated)


@libraries
def test_a_leak_is_given_with_its_line_and_its_fix(folder):
    with_script(folder, SELECTING)
    result = folder.cli("audit", "--no-blind", "--output", "page.html", *TRAIN)
    found = (
        f"SelectKBest ({line_of(folder, 'fit_transform')}) was fitted on the labels of test rows"
    )
    result.refused("Do not trust this number", found, "Fix: Fit it on the training rows alone")
    assert not re.search(OUR_WORDS, result.text)
    assert found in folder.read("page.html")


@libraries
def test_a_leak_in_plain_pandas_is_found_and_its_mended_run_is_gated_without_training(repo):
    repo.cli("demo", "--copy", "demo").ok()
    project = repo / "demo"
    project.edit("train.py", "table = ", 'print("training")\ntable = ')
    result = project.run("phasegate", "audit", *TRAIN)
    result.refused("predictions change when the test labels are hidden", '"branch_rate"')
    assert re.search(r"0\.9345 .*\n +0\.\d+  with the test labels hidden", result.out)
    assert not re.search(OUR_WORDS, result.text)
    project.edit("train.py", "table.groupby", "train.groupby")
    project.cli("audit", *TRAIN).ok("the script makes the same predictions")
    trained = (project.path / "model.pkl").stat().st_mtime_ns
    adopted = project.run("phasegate", "adopt", "--last-run", "--accept", "roc_auc>=0.8").ok()
    assert "training" not in adopted.out.split()
    assert "again" not in adopted.err
    assert (project.path / "model.pkl").stat().st_mtime_ns == trained
    project.cli("run", "061", "062").ok()


@libraries
def test_a_blind_run_that_may_do_harm_waits_to_be_asked_for_and_until_then_nothing_is_clean(repo):
    repo.write("data/rows.csv", rows(seed=4))
    repo.write("train.py", script(f"{HONEST}\nos.system('true')"))
    repo.cli("audit", *TRAIN).refused("Cannot tell", "`phasegate audit --last-run --blind`")
    repo.cli("audit", "--last-run", "--no-blind").ok("since you gave --no-blind")
    repo.cli("audit", "--last-run", "--blind").ok("the script makes the same predictions")


@libraries
def test_data_above_the_current_folder_is_part_of_the_blind_run_outside_git(folder):
    folder.write("data/rows.csv", rows(seed=4))
    folder.write("my code/train.py", script(HONEST).replace("data/", "../data/"))
    (folder / "my code").cli("audit", *TRAIN).ok("the script makes the same predictions")


@libraries
def test_a_notebook_is_audited_outside_git(folder):
    folder.write("data/rows.csv", rows(seed=4))
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    cells = [cell | {"source": script(SELECTING)}]
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": kernel, "cells": cells}
    folder.write("train.ipynb", json.dumps(notebook))
    result = folder.cli("audit", "--", "jupyter", "execute", "train.ipynb")
    result.refused("SelectKBest (train.ipynb, code cell 1, line ")
    assert "Why it cannot tell" not in result.out


@libraries
def test_the_best_of_many_is_corrected_and_the_page_shows_them_all(repo):
    trees = "[make(n).fit(X_train, y_train) for n in range(15)]"
    make = "lambda n: DecisionTreeClassifier(max_features=1, random_state=n)"
    best = "max(trees, key=lambda tree: accuracy_score(y_test, tree.predict(X_test)))"
    with_script(repo, f"FRAME\nSPLIT\nmake = {make}\ntrees = {trees}\nmodel = {best}\nSCORE")
    said = repo.cli("audit", "--no-blind", "--output", "page.html", *TRAIN).out
    assert "corrected for picking the best of 15 on the test rows" in said
    assert repo.read("page.html").count('"point other"') == 15


@libraries
def test_groups_and_times_can_be_named_afterwards(repo):
    with_script(repo, "FRAME\nSPLIT\nFIT\nSCORE").cli("audit", "--no-blind", *TRAIN).ok("--group")
    again = ("audit", "--last-run", "--no-blind")
    repo.cli(*again, "--group", "shops").refused('no column "shops"; name one of shop')
    result = repo.cli(*again, "--group", "shop", "--time", "day")
    result.refused("have a group that is also in the training data", "a time that is not after")
    assert not re.search(OUR_WORDS, result.text)
    assert "✓ No test row is a copy" in result.out
    assert "No group is in both" not in result.out
    assert repo.read("../runs") == "x"


@libraries
def test_a_group_is_said_to_be_checked_only_if_its_values_repeat(repo):
    header, *lines = rows(seed=4).splitlines()
    cells = (f"{line},visit-{n},person-{n // 4}\n" for n, line in enumerate(lines))
    with_script(
        repo,
        "FRAME\nX_train, X_test, y_train, y_test = X[:300], X[300:], y[:300], y[300:]\nFIT\nSCORE",
    )
    repo.write("data/rows.csv", f"{header},visit,person\n" + "".join(cells))
    first = repo.cli("audit", "--no-blind", "--group", "visit", *TRAIN).ok(
        "The test set has 100 rows"
    )
    assert "warning" not in first.err
    assert 'No value of "visit" repeats' in first.out.partition("Not looked at")[2]
    assert "No group is in both" not in first.out
    again = repo.cli("audit", "--last-run", "--no-blind", "--group", "person")
    assert "repeats" not in again.ok("✓ No group is in both").out


@libraries
def test_an_existing_gate_and_its_last_run_are_left_alone(repo):
    with_script(repo, HONEST).cli("adopt", "--accept", "accuracy>=0.7", *TRAIN).ok()
    repo.write("other.py", script(SELECTING))
    repo.commit()
    captured = {path: path.read_bytes() for path in repo.path.glob("work/captured/*/*")}
    repo.cli("audit", "--no-blind", "--", "python", "other.py").refused("SelectKBest")
    assert repo.git("status", "--short") == ""
    assert {path: path.read_bytes() for path in captured} == captured
    repo.cli("record", "train", "--last-run").ok("The record is as it was")
