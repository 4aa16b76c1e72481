"""From `adopt -- COMMAND` to M5, for the ways in which people start their training."""

import json
import os
import re
import sys

import pytest
import yaml

from tests.capture.support import RECORD, libraries, project, rows, script
from tests.lineage.support import dvc_environment
from tests.support import ML, needs, posix_only

pytestmark = [posix_only, libraries]

BODY = "FRAME\nSPLIT\nFIT\nSCORE\npickle.dump(model, open('model.pkl', 'wb'))"


@pytest.fixture
def fresh(repo):
    repo.write(".gitignore", "/data\n*.pkl\n__pycache__\n")
    # On 100 test rows, only some draws show a clear gain over the prior, which M4 wants.
    repo.write("data/rows.csv", rows(seed=4))
    repo.write("train.py", script(BODY))
    return repo


def adopt(repo, command, bar="accuracy>=0.75", **options):
    return repo.run("phasegate", "adopt", "--accept", bar, "--", *command.split(), **options).ok()


def reaches_m5(repo):
    repo.write(ML, re.sub(r"(from|licence):.*", r"\1: ours", repo.read(ML)))
    repo.commit()
    repo.cli("advance", "M5", "--through").ok()
    assert "work/captured/train/" not in repo.git("ls-files")
    repo.clone("laptop").cli("verify", "--attested").ok("attested at M5")


def agrees(result, printed=None):
    figure = float(re.search(r"accuracy (0\.\d+)", printed or result.out)[1])
    assert "060 metrics: every bar holds on 100 rows" in result.out
    assert f"accuracy {figure:.4f}" in result.out.partition("060 metrics")[2]


def inputs(repo):
    return [it["name"] for it in json.loads(repo.read(RECORD))["inputs"]]


def test_training_in_one_command_and_scoring_in_another(fresh):
    save = (
        "pickle.dump(model, open('model.pkl', 'wb'))\ndf.loc[X_test.index].to_csv('data/held.csv')"
    )
    fresh.write("train.py", script(f"FRAME\nSPLIT\nFIT\n{save}"))
    load = "held, model = pd.read_csv('data/held.csv'), pickle.load(open('model.pkl', 'rb'))"
    fresh.write("score.py", script(f"{load}\nX_test, y_test = held[[*'abcd']], held.y\nSCORE"))
    assert "phasegate adopt -- THAT-COMMAND" in adopt(fresh, "python train.py").out
    agrees(adopt(fresh, "python score.py"))
    reaches_m5(fresh)
    fresh.edit("train.py", "LogisticRegression()", "LogisticRegression(C=0.9)")
    fresh.run("python", "train.py").ok()
    fresh.cli("record", "evaluate").refused("its fitting was not seen")
    fresh.cli("record", "train").ok()
    fresh.cli("run", "061").refused("phasegate record evaluate")
    fresh.cli("record", "evaluate").ok()
    fresh.cli("run", "061").ok()


def test_a_second_command_leaves_the_first_ones_record_alone(fresh):
    fresh.write(
        "score.py", script("FRAME\nSPLIT\nmodel = pickle.load(open('model.pkl', 'rb'))\nSCORE")
    )
    adopt(fresh, "python train.py")
    adopt(fresh, "python score.py").ok("recorded evaluate", "now point at the capture")


@pytest.mark.parametrize(
    "command",
    [
        "jupyter execute --inplace train.ipynb",
        "jupyter nbconvert --to notebook --execute train.ipynb",
        "papermill train.ipynb done.ipynb",
    ],
)
def test_a_notebook(fresh, command):
    code = script(
        "FRAME\nbest = SelectKBest(k=3).fit(X, y)\nX = best.transform(X)\nSPLIT\nFIT\nSCORE"
    )
    first, mark, second = code.partition("best =")
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [cell | {"source": first}, cell | {"source": f"%xmode plain\n{mark}{second}"}]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    fresh.write(
        "train.ipynb",
        json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": kernel, "cells": cells}),
    )
    result = adopt(fresh, command)
    assert "SelectKBest (train.ipynb, code cell 2, line 2) was fitted" in result.out
    agrees(result, "".join(file.read_text() for file in fresh.path.glob("*.ipynb")))
    assert inputs(fresh) == ["data/rows.csv", "train.ipynb"]
    notebook = json.loads(fresh.read("train.ipynb"))
    notebook["cells"].append({"cell_type": "markdown", "metadata": {}, "source": "Notes"})
    fresh.write("train.ipynb", json.dumps(notebook))
    fresh.cli("run", "061").ok()


@needs("make")
def test_make(fresh):
    fresh.write("Makefile", "train:\n\tpython train.py\n")
    agrees(adopt(fresh, "make train"))
    assert inputs(fresh) == ["Makefile", "data/rows.csv", "train.py"]
    fresh.cli("blind").ok()
    reaches_m5(fresh)


def test_uv_run(fresh):
    env = {"VIRTUAL_ENV": sys.prefix}
    agrees(adopt(fresh, "uv run --offline --no-project train.py", env=env))


def test_dvc_repro(fresh, monkeypatch):
    for name, value in dvc_environment().items():
        monkeypatch.setenv(name, value)
    stages = {
        "copy": {
            "cmd": "cp data/raw.csv data/rows.csv",
            "deps": ["data/raw.csv"],
            "outs": ["data/rows.csv"],
        },
        "train": {
            "cmd": "python train.py",
            "deps": ["train.py", "data/rows.csv"],
            "outs": ["model.pkl"],
        },
    }
    fresh.write("dvc.yaml", json.dumps({"stages": stages}))
    fresh.run(
        "sh",
        "-c",
        "mv data/rows.csv data/raw.csv && dvc init -q && dvc config core.check_update false",
    ).ok()
    agrees(adopt(fresh, "dvc repro").ok("the blind run is undecided"))
    fresh.edit("work/checks/062-blind.check.yml", "# undecided: REASON", "undecided: made by cp")
    reaches_m5(fresh)
    fresh.edit("train.py", "LogisticRegression()", "LogisticRegression(C=0.9)")
    fresh.cli("record", "train").ok()
    fresh.cli("run", "061").ok()


def test_under_autologging_and_coverage(fresh):
    start = "import mlflow\nmlflow.set_tracking_uri('mlruns')\nmlflow.sklearn.autolog(log_models=False)\n"
    fresh.write("train.py", start + script(BODY))
    env = {"MLFLOW_ALLOW_FILE_STORE": "true", "MLFLOW_DISABLE_TELEMETRY": "true"}
    for _ in range(2):
        agrees(adopt(fresh, "python -m coverage run train.py", env=env))
        assert inputs(fresh) == ["data/rows.csv", "train.py"]


def test_the_run_is_never_altered(repo):
    body = """
        FRAME
        np.random.seed(0)
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        steps = make_pipeline(StandardScaler(), SelectKBest(k=3), RandomForestClassifier(5))
        model = GridSearchCV(steps, {"randomforestclassifier__max_depth": [2, 3]}, scoring="f1")
        model.fit(X_train, y_train)
        SCORE
        trees = XGBClassifier(n_estimators=3).fit(X_train, y_train)
        kept = model.best_estimator_, model.scorer_, trees, np.random.get_state(), X_train
        pickle.dump(kept, open("model.pkl", "wb"))
    """
    project(repo, body).run("python", "train.py").ok()
    alone = (repo.path / "model.pkl").read_bytes()
    repo.cli("record", "train", "--", "python", "train.py").ok()
    assert (repo.path / "model.pkl").read_bytes() == alone


def test_it_fills_only_the_blanks_and_says_what_it_can_compute(fresh):
    fresh.cli("init").ok()
    fresh.edit(ML, "group:", "group: shop")
    fresh.write(
        "train.py",
        script(
            "FRAME\nX = df\nSPLIT\nX_train, X_test = X_train[[*'ab']], X_test[[*'ab']]\nFIT\nSCORE"
        ),
    )
    said = adopt(fresh, "python train.py", "roc_auc>=0.8").out
    assert re.search(r"do not give a metric.*compute accuracy, .*mcc;", said)
    assert "the project lacked fit-leakage" in said
    assert "033 fit-leakage" in said
    assert re.search(r"(?s)# What the built-in.*group: shop.*test-predictions", fresh.read(ML))
    fresh.cli("run", "032").ok()
    fresh.edit(ML, "ignore:", "ignore: [a]")
    fresh.cli("run", "032").refused("the captured model received it")


@pytest.mark.skipif("OLD_PYTHON" not in os.environ, reason="OLD_PYTHON names no older environment")
def test_an_old_python_with_an_old_scikit_learn(fresh):
    body = """
        FRAME
        SPLIT
        cross_val_score(LogisticRegression(), X_train, y_train, n_jobs=2)
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
        pickle.dump(model, open("model.pkl", "wb"))
        SCORE
    """
    fresh.write("train.py", script(body))
    result = adopt(fresh, f"{os.environ['OLD_PYTHON']} train.py")
    agrees(result)
    assert "the one that was saved" in result.out
    assert "Also scored: LogisticRegression#1" in result.out


def test_a_refused_capture_leaves_the_splits_blank_and_its_way_on_comes_next(fresh):
    other = "pickle.dump(DecisionTreeClassifier().fit(X_train, y_train), open('model.pkl', 'wb'))"
    fresh.run("mv", "data/rows.csv", "data/train.csv").ok()
    fresh.write("train.py", script(f"FRAME\nSPLIT\nFIT\nSCORE\n{other}").replace("rows.", "train."))
    first = adopt(fresh, "python train.py")
    advice = first.out.partition("What to do next")[2]
    assert "phasegate adopt --last-run --pick CLASS" in advice
    assert "advance" not in advice
    assert yaml.safe_load(fresh.read(ML))["data"]["train"] is None
    agrees(fresh.cli("adopt", "--last-run", "--pick", "LogisticRegression").ok(), first.out)
    fresh.cli("run", "033", "061").ok()


def test_a_model_in_a_folder_for_each_run_is_named_by_a_glob(fresh):
    save = "os.makedirs(out := f'outputs/2026-01-01/10-00-0{len(glob.glob(\"outputs/*/*\"))}')"
    body = BODY.replace("pickle.dump", f"import glob; {save}\npickle.dump")
    fresh.write("train.py", script(body.replace("'model.pkl'", "f'{out}/model.pkl'")))
    adopt(fresh, "python train.py")
    assert yaml.safe_load(fresh.read(ML))["model"] == "outputs/*/*/model.pkl"
    fresh.cli("record", "train").ok()
    fresh.cli("run", "061").ok("10-00-01/model.pkl")
