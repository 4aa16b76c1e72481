"""Which model and which rows are judged, and what is said when that is not certain."""

import json
import re

import pytest

from tests.capture.support import (
    CAPTURED,
    RECORD,
    Captured,
    captured,
    libraries,
    line_of,
    project,
    record,
    script,
)

SEVERAL = """
    ARRAYS
    SPLIT
    X_train, X_val, y_train, y_val = train_test_split(X_train, y_train, random_state=0)
    print("run", file=open("runs.log", "a"))
    for model in (LogisticRegression(), LogisticRegression(C=0.001), DecisionTreeClassifier(random_state=0)):
        model.fit(X_train, y_train)
        print(type(model).__name__, model.score(X_val, y_val), model.score(X_test, y_test))
"""


def tables(repo):
    return {file.name: file.read_bytes() for file in (repo.path / CAPTURED).iterdir()}


@pytest.mark.long
def test_choosing_again_costs_no_training(repo):
    found = captured(repo, SEVERAL)
    assert f"DecisionTreeClassifier ({line_of(repo, '.fit(')}): the last one" in found.said
    assert "Also scored: LogisticRegression#1" in found.said
    printed = re.findall(r"(?m)^(\w+) ([\d.]+) ([\d.]+)$", found.result.err)

    def accuracy(*options):
        again = Captured(repo, record(repo, "--last-run", *options, command=None))
        return again.check("metrics", accept={"accuracy": {"min": 0.1}})["accuracy"]

    assert accuracy() == float(printed[2][2])
    record(repo, "--last-run", "--pick", "LogisticRegression", command=None).refused("#1", "#2")
    assert accuracy("--pick", "LogisticRegression#2") == float(printed[1][2])
    assert accuracy("--test", "1") == pytest.approx(float(printed[1][1]))
    record(repo, "--last-run", "--test", "3", command=None).refused("has 2 sets")
    assert repo.read("runs.log") == "run\n"

    before = tables(repo)
    record(repo, command=None).ok()
    stored = json.loads(repo.read(RECORD))["capture"]
    assert (stored["pick"], stored["test"]) == ("LogisticRegression#2", 1)
    assert tables(repo) == before
    repo.write("data/rows.csv", repo.read("data/rows.csv") + "\n")
    record(repo, "--last-run", command=None).refused("data/rows.csv has changed since the last run")


@libraries
@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ("exit(3)", "the command failed"),
        (
            "pickle.dump(Ridge().fit(X, y), open('m.pkl', 'wb'))",
            "but only other models were scored",
        ),
        (
            "import _phasegate_probe.keeping as k; k.keep = None; model.predict(X)",
            "watching it failed",
        ),
    ],
)
def test_a_run_that_is_refused_leaves_the_old_capture_whole(repo, ending, said):
    body = "ARRAYS\nSPLIT\nFIT\nSCORE\n"
    captured(repo, body)
    before = tables(repo), repo.read(RECORD)
    repo.write("train.py", script(body.replace("FIT", "X_train = X_train * 2\nFIT") + ending))
    record(repo).refused(said)
    assert (tables(repo), repo.read(RECORD)) == before


@libraries
@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("ARRAYS\nprint(X.mean())", "no model was fitted"),
        ("ARRAYS\nLogisticRegression().fit(X, y)", "fitted, but not scored"),
        (
            "ARRAYS\nRidge().fit(X[:300], data[:300, 4:]).score(X[300:], data[300:, 4:])",
            "several targets",
        ),
        ("ARRAYS\nr2_score(np.tanh(price), X[:, 0])", "could not be traced"),
    ],
)
def test_nothing_is_guessed(repo, body, said):
    record(project(repo, body)).refused(said)
    assert not (repo.path / CAPTURED).exists()


@libraries
@pytest.mark.parametrize(
    ("body", "said"),
    [
        *(
            (f"model = {model}\ncross_val_score(model, X, y)", "was never fitted")
            for model in ("Ridge()", "XGBClassifier()", "CatBoostClassifier(2, verbose=0)")
        ),
        (
            "model = make_pipeline(PCA(), Ridge())\n"
            "GridSearchCV(model, {'ridge__alpha': [1, 2]}).fit(X_train, y_train).score(X_test, y_test)",
            "was never fitted",
        ),
        *(
            (
                "last = Ridge()\nmodel = make_pipeline(PCA(), last).fit(X_train, y_train)\n"
                "make_pipeline(StandardScaler(), last).fit(X_train, y_train).score(X_test, y_test)"
                + ending,
                "not as it was scored",
            )
            for ending in ("", "\nmodel = copy.deepcopy(model)")
        ),
        (
            "model = make_pipeline(PCA(), Ridge()).fit(X_train, y_train)\n"
            "model.score(X_test, y_test)\nmodel[0].fit_transform(X_test)",
            "not as it was scored",
        ),
    ],
)
def test_a_saved_model_that_cannot_give_the_scored_predictions_is_refused(repo, body, said):
    project(repo, f"ARRAYS\nSPLIT\n{body}\njoblib.dump(model, 'model.pkl')")
    result = record(repo).refused(said, line_of(repo, "joblib.dump("))
    scored = re.search(r"pick one of (\w+)", result.out)[1]
    picked = Captured(repo, record(repo, "--last-run", "--pick", scored, command=None))
    assert "not the one that was saved" in picked.said


@libraries
def test_a_model_that_is_loaded_from_among_several_is_not_taken_for_another(repo):
    body = """
        ARRAYS
        SPLIT
        models = [make_pipeline(PCA(), LogisticRegression()).fit(X, y)]
        models += [make_pipeline(PCA(), OTHER()).fit(X_train, y_train)]
        joblib.dump(models, "models.pkl")
        model = joblib.load("models.pkl")[0]
        SCORE
    """
    found = captured(repo, body.replace("OTHER", "DecisionTreeClassifier"))
    found.check("fit-leakage").fails("LogisticRegression")
    repo.write("train.py", script(body.replace("OTHER", "LogisticRegression")))
    Captured(repo, record(repo)).check("fit-leakage").fails(line_of(repo, ".fit(X, y)"))


@libraries
def test_a_perfect_model_is_not_taken_for_the_labels(repo):
    body = """
        ARRAYS
        X = np.column_stack([X, y])
        SPLIT
        model = DecisionTreeClassifier().fit(X_train, y_train)
        SCORE
        accuracy_score(y_test, np.zeros(len(y_test), int))
    """
    captured(repo, body).agrees().check("target-leakage").fails('"x4"')


def test_a_metric_is_not_credited_to_an_earlier_model_with_the_same_predictions(repo):
    body = """
        ARRAYS
        SPLIT
        FIT
        SCORE
        twin = LogisticRegression(C=1.001).fit(X_train, y_train)
        accuracy_score(y_test, twin.predict(X_test))
    """
    assert "The model is LogisticRegression#2" in captured(repo, body).said


@libraries
def test_a_cell_is_told_from_another_with_the_same_text(repo):
    import nbformat.v4 as notebooks

    tree = "model = DecisionTreeClassifier().fit(X_train, y_train)"
    cells = (script(it) for it in ("ARRAYS\nSPLIT", "FIT", "SCORE", tree, "SCORE", "FIT"))
    notebook = notebooks.new_notebook(cells=[*map(notebooks.new_code_cell, cells)])
    project(repo).write("train.ipynb", notebooks.writes(notebook))
    found = Captured(repo, record(repo, command="jupyter execute train.ipynb"))
    assert "scored at train.ipynb, code cell 5, line 2" in found.said


@libraries
def test_rows_that_are_dropped_after_they_were_predicted_still_count(repo):
    body = """
        ARRAYS
        SPLIT
        FIT
        is_right = model.predict(X_test) == y_test
        accuracy_score(y_test[is_right], model.predict(X_test[is_right]))
        print("accuracy", is_right.mean())
    """
    assert "Set 1, test split: 100 rows" in captured(repo, body).agrees().said


@libraries
def test_probabilities_hold_for_either_positive_class_and_a_threshold_is_told(repo):
    body = """
        ARRAYS
        SPLIT
        FIT
        scores = model.predict_proba(X_test)[:, 1]
        f1_score(y_test, scores > 0.2)
        print("roc_auc", roc_auc_score(y_test, scores))
    """
    found, bar = captured(repo, body).agrees(), {"roc_auc": {"min": 0.7}}
    one, other = (found.check("metrics", accept=bar, positive=it)["roc_auc"] for it in (0, 1))
    assert one == pytest.approx(other)
    assert "a threshold of your own" in found.said


@libraries
def test_a_pick_of_another_model_than_the_saved_one_is_told(repo):
    body = (
        "ARRAYS\nSPLIT\nFIT\nSCORE\nmodel = DecisionTreeClassifier().fit(X_train, y_train)\nSCORE\n"
    )
    body += "joblib.dump(model, 'model.pkl')"
    assert "not the one that was saved" in captured(repo, body, "--pick", "LogisticRegression").said
    repo.flow([])
    repo.commit()
    repo.cli("report").ok("**Picked**: run record train judges LogisticRegression")


@libraries
def test_a_pick_after_a_refused_adoption_leads_on(repo):
    project(repo, "ARRAYS\nSPLIT\nFIT\nSCORE\njoblib.dump(model.fit(X[:40], y[:40]), 'model.pkl')")
    (repo.path / ".dsh-ml-phase/ml.yml").unlink()
    repo.cli("adopt", "--accept", "accuracy>=0.7", "--", "python", "train.py").ok("--pick CLASS")
    repo.cli("record", "train", "--last-run", "--pick", "LogisticRegression").ok("phasegate adopt")
    repo.cli("adopt").ok()
    repo.cli("run", "060").ok()


@libraries
def test_a_refit_is_refused_with_other_settings_or_without_its_scaler(repo):
    body = """
        ARRAYS
        SPLIT
        scaler = StandardScaler()
        X_train, X_test = scaler.fit_transform(X_train), scaler.transform(X_test)
        FIT
        SCORE
        joblib.dump(LogisticRegression(C=2).fit(scaler.fit_transform(X), y), "model.pkl")
    """
    record(project(repo, body)).refused("it has another C")
    repo.write("train.py", script(body.replace("C=2", "")))
    assert re.search(r"fitted again \(train.py:\d+\)\.", Captured(repo, record(repo)).said)
    repo.write("train.py", script(body.replace("scaler.fit_transform(X),", "X,")))
    record(repo).refused("only one of them has StandardScaler")


@libraries
def test_validation_without_probabilities_does_not_hold_up_a_ranking(repo):
    body = """
        ARRAYS
        SPLIT
        model = LogisticRegression().fit(X_train[:200], y_train[:200])
        model.score(X_train[200:], y_train[200:])
        print("roc_auc", roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
    """
    run = captured(repo, body).agrees()
    run.check("beats-baseline", accept={"roc_auc": {"min": 0.7}}).passes("on test")
    run.check("schema").passes("validation 100")
