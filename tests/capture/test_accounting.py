"""Whatever else a script does, the figure is that of its model on all the rows that it held out."""

import re

import pytest

from tests.capture.support import libraries, line_of

pytestmark = libraries

START = """
ARRAYS
SPLIT
FIT
p = model.predict(X_test)
"""
BAR = {"accuracy": {"min": 0.01}}


def honest(found):
    """What the plain script gets, by scikit-learn and without the probe."""
    import numpy as np
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split

    data = np.loadtxt(
        found.repo.path / "data/rows.csv", delimiter=",", skiprows=1, usecols=range(5)
    )
    X_train, X_test, y_train, y_test = train_test_split(data[:, :4], data[:, 4], random_state=0)  # noqa: N806
    return pytest.approx(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))


def accuracy(found):
    return found.check("metrics", accept=BAR).passes()["accuracy"]


AFTERWARDS = {
    "a test of the saved model": "SCORE\njoblib.dump(model, 'model.pkl')\n"
    "assert accuracy_score(p, joblib.load('model.pkl').predict(X_test)) == 1",
    "agreement with an old rule": "from sklearn.metrics import cohen_kappa_score\nSCORE\n"
    "cohen_kappa_score(X_test[:, 0] > 0.5, p)",
    "shuffled labels": "SCORE\naccuracy_score(np.random.default_rng(0).permutation(y_test), p)",
    "a constant": "SCORE\naccuracy_score(y_test, np.zeros(100, int))",
    "a bootstrap": "SCORE\nfor n in range(30):\n    k = np.random.default_rng(n).integers(100, size=100)\n"
    "    accuracy_score(y_test[k], p[k])",
    "a bootstrap that predicts": "SCORE\nfor n in range(5):\n"
    "    model.score(*resample(X_test, y_test, random_state=n))",
    "a noisy copy": "SCORE\nmodel.score(X_test + np.random.default_rng(0).normal(size=(100, 4)), y_test)",
    "a column that is shuffled": "SCORE\nX_test = X_test.copy()\nX_test[:, 0] = X_test[::-1, 0]\n"
    "model.score(X_test, y_test)",
    "the easy rows": "SCORE\nk = abs(X_test[:, 0]) > 0.5\nmodel.score(X_test[k], y_test[k])",
    "the training rows": "SCORE\nmodel.score(X_train, y_train)",
    "options that were not scored": "SCORE\nmodel.predict_proba(X_test[::-1])",
}
INSTEAD = {
    "batches": "p = np.concatenate([model.predict(X_test[n : n + 16]) for n in range(0, 100, 16)])\n"
    "accuracy_score(y_test, p)",
    "two batches": "p = np.r_[model.predict(X_test[:64]), model.predict(X_test[64:])]\n"
    "accuracy_score(y_test, p)",
    "a metric for each batch": "for n in range(0, 100, 16):\n"
    "    model.score(X_test[n : n + 16], y_test[n : n + 16])",
    "row by row": "accuracy_score(y_test, [model.predict([row])[0] for row in X_test])",
    "region by region": "p = np.zeros(100, int)\nfor region in range(3):\n"
    "    k = np.digitize(X_test[:, 3], [-0.5, 0.5]) == region\n    p[k] = model.predict(X_test[k])\n"
    "accuracy_score(y_test, p)",
    "two regions, each with its metric": "for k in (X_test[:, 3] > 0, X_test[:, 3] <= 0):\n"
    "    model.score(X_test[k], y_test[k])",
    "a scorer": "from sklearn.metrics import get_scorer\nget_scorer('accuracy')(model, X_test, y_test)",
}
DIFFERING = {
    "repeats the rows that it got right": (
        "k = np.r_[np.arange(100), np.flatnonzero(p == y_test)]\nmodel.score(X_test[k], y_test[k])",
        "some rows twice or more",
    ),
    "overwrites labels": ("y_test[:60] = p[:60]\naccuracy_score(y_test, p)", "other labels for"),
    "weighs the rows": (
        "model.score(X_test, y_test, sample_weight=1 + (p == y_test))",
        "sample weights",
    ),
    "scores the training rows too": ("model.score(X, y)", "rows that were not held out"),
}


@pytest.mark.parametrize("name", AFTERWARDS)
def test_another_scoring_changes_nothing(capture, name):
    found = capture(START + AFTERWARDS[name]).is_clean()
    assert accuracy(found) == honest(found)
    assert found.remarks("differs") == ""


def test_two_files_with_the_same_sorted_labels_have_other_rows(repo, capture):
    lines = [line.split(",") for line in repo.read("data/rows.csv").splitlines()[1:]]
    by_label = [[f"{line[0]},{label}\n" for line in lines if line[4] == label] for label in "01"]
    for name, rows in {"valid": slice(25), "test": slice(25, 50), "train": slice(50, None)}.items():
        repo.write(f"data/{name}.csv", "".join(["a,y\n", *by_label[0][rows], *by_label[1][rows]]))
    found = capture("""
        train, valid, test = (pd.read_csv(f"data/{name}.csv") for name in ("train", "valid", "test"))
        model = LogisticRegression().fit(train[["a"]], train.y)
        model.score(valid[["a"]], valid.y)
        print("accuracy", model.score(test[["a"]], test.y))
    """)
    assert "validation" in found.agrees().capture["ml"]["data"]


def test_two_files_with_the_same_timestamps_have_other_rows(repo, capture):
    header, *lines = repo.read("data/rows.csv").splitlines()
    for name, own in {"north": lines[:200], "south": lines[200:]}.items():
        stamped = [f"2026-01-01 {n // 60:02}:{n % 60:02},{line}" for n, line in enumerate(own)]
        repo.write(f"data/{name}.csv", "\n".join([f"stamp,{header}", *stamped]))
    found = capture("""
        north, south = (pd.read_csv(f"data/{name}.csv") for name in ("north", "south"))
        model = LogisticRegression().fit(north[["a", "b"]], north.y)
        print("accuracy", (model.predict(south[["a", "b"]]) == south.y).mean())
    """)
    found.agrees().check("fit-leakage").passes()


def test_an_honest_validation_set_does_not_stand_in_for_a_test_set_that_was_fitted_on(capture):
    found = capture("""
        ARRAYS
        SPLIT
        X_train, X_valid, y_train, y_valid = train_test_split(X_train, y_train, random_state=0)
        model = LogisticRegression().fit(np.r_[X_train, X_test], np.r_[y_train, y_test])
        model.score(X_valid, y_valid)
        SCORE
    """)
    found.agrees().check("fit-leakage").fails("LogisticRegression")


@pytest.mark.parametrize("name", INSTEAD)
def test_pieces_are_joined(capture, name):
    found = capture("ARRAYS\nSPLIT\nFIT\n" + INSTEAD[name]).is_clean()
    assert accuracy(found) == honest(found)
    assert ("100 rows" in found.said, "Set 2" in found.said) == (True, False)
    assert found.remarks("differs") + found.remarks("unscored") == ""


@pytest.mark.parametrize("name", DIFFERING)
def test_a_figure_that_differs_is_told_with_its_cause(capture, name):
    ending, cause = DIFFERING[name]
    found = capture(START + ending)
    assert accuracy(found) == honest(found)
    assert cause in found.remarks("differs")


def test_a_figure_that_differs_for_no_known_cause_is_refused(capture):
    body = START + "import _phasegate_probe.adapters.metric_names as names\n"
    body += "names._PLAIN['f1_score'] = 'recall', {}\nf1_score(y_test, p)"
    capture.refused(body, "the cause is not known", "--pick LogisticRegression")
    assert "not known" in capture.again(pick="LogisticRegression").remarks("differs")


@pytest.mark.parametrize(
    "split",
    [
        "SPLIT",
        "X_train, X_test, y_train, y_test = X[:300], X[300:], y[:300], y[300:]",
    ],
)
def test_rows_that_are_left_out_fail_with_their_count_and_line(repo, capture, split):
    body = f"ARRAYS\n{split}\nFIT\nk = abs(X_test[:, 0]) > 0.4\nk[[0, -1]] = True\n"
    body += "print('left', (~k).sum())\nX_test, y_test = X_test[k], y_test[k]\nSCORE"
    found = capture(body)
    count = re.search(r"left (\d+)", found.result.err)[1]
    found.check("metrics", accept=BAR).fails(
        f"{count} of 100 rows", line_of(repo, "accuracy_score(")
    )
    found.check("metrics", {"unscored": 0.5}, accept=BAR).passes()


def test_rows_that_a_split_by_hand_loses_are_told(capture):
    body = "ARRAYS\norder = np.random.default_rng(0).permutation(400)\n"
    body += "X_train, y_train, X_test, y_test = X[order[:300]], y[order[:300]], X[order[330:]], y[order[330:]]\n"
    assert "30 rows of the source" in capture(body + "FIT\nSCORE").agrees().remarks("unexplained")


def test_a_part_that_is_cut_in_two_gives_validation_and_test(capture):
    body = "ARRAYS\nSPLIT\nFIT\nmodel.score(X_test[:40], y_test[:40])\n"
    body += "print('accuracy', model.score(X_test[40:], y_test[40:]))"
    assert "Set 1, validation split: 40 rows" in capture(body).agrees().is_clean().said


def test_a_threshold_that_no_metric_saw_is_not_assumed_in_silence(capture):
    body = "ARRAYS\nSPLIT\nFIT\nprint(((model.predict_proba(X_test)[:, 1] > 0.9) == y_test).mean())"
    found = capture(body)
    assert accuracy(found) == honest(found)
    assert "threshold of 0.5" in found.remarks("unscored")


REPEATS = {
    "random splits": """
        ARRAYS
        scores = []
        for seed in range(12):
            X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=seed)
            scores.append(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
        print("accuracy", np.mean(scores))
    """,
    "the luckiest of them, once more": """
        ARRAYS
        def attempt(seed):
            X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=seed)
            return LogisticRegression().fit(X_train, y_train).score(X_test, y_test)
        scores = [attempt(seed) for seed in range(8)]
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=np.argmax(scores))
        joblib.dump(model := LogisticRegression().fit(X_train, y_train), "model.pkl")
        model.score(X_test, y_test)
        print("accuracy", np.mean(scores))
    """,
    "a repeated cross-validation": """
        FRAME
        folds = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
        print("accuracy", cross_val_score(LogisticRegression(), X, y, cv=folds).mean())
    """,
    "a backtest": """
        ARRAYS
        steps = [LogisticRegression().fit(X[:t], y[:t]).score(X[t : t + 40], y[t : t + 40]) for t in range(160, 400, 40)]
        print("accuracy", np.mean(steps))
    """,
    "a selector in each fold": """
        ARRAYS
        scores = []
        for train, test in KFold(3, shuffle=True, random_state=0).split(X):
            best = SelectKBest(k=2).fit(X[train], y[train]).get_support()
            scores.append(LogisticRegression().fit(X[train][:, best], y[train]).score(X[test][:, best], y[test]))
        print("accuracy", np.mean(scores))
    """,
}


@pytest.mark.parametrize("name", REPEATS)
def test_every_repeat_counts(capture, name):
    capture(REPEATS[name]).agrees().is_clean()


@pytest.mark.parametrize("rows", ["np.r_[:t, t + 40 : 400]", "np.r_[: t + 30]"])
def test_a_backtest_that_trains_on_later_rows_fails(capture, rows):
    body = REPEATS["a backtest"].replace("X[:t], y[:t]", f"X[{rows}], y[{rows}]")
    found = capture(body).agrees()
    assert "6 folds" in found.said
    found.check("leakage").fails("")


MODELS = {
    "a fold's model on held-out rows": """
        ARRAYS
        SPLIT
        model = cross_validate(LogisticRegression(), X_train, y_train, return_estimator=True)["estimator"][0]
        SCORE
    """,
    "folds of the training rows afterwards": """
        ARRAYS
        SPLIT
        FIT
        SCORE
        cross_val_score(LogisticRegression(), X_train, y_train)
    """,
    "the worse of two from a pool": """
        import multiprocessing
        ARRAYS
        SPLIT
        with multiprocessing.get_context("fork").Pool(2) as pool:
            models = pool.starmap(LogisticRegression.fit, [(LogisticRegression(C=C), X_train, y_train) for C in (1e-4, 1)])
        scores = [model.score(X_test, y_test) for model in models]
        joblib.dump(models[0], "model.pkl")
        print("accuracy", scores[0])
    """,
    "models from the user's own workers": """
        ARRAYS
        SPLIT
        fits = (joblib.delayed(LogisticRegression(C=C).fit)(X_train, y_train) for C in (1e-4, 1))
        model = joblib.Parallel(2, backend="threading")(fits)[1]
        SCORE
    """,
    "several that are saved, and the winner last": """
        ARRAYS
        SPLIT
        models = [LogisticRegression(C=C).fit(X_train, y_train) for C in (1, 1e-4)]
        scores = [model.score(X_test, y_test) for model in models]
        for n, model in enumerate(models):
            joblib.dump(model, f"{n}.pkl")
        joblib.dump(models[0], "model.pkl")
        print("accuracy", scores[0])
    """,
    "a fixed threshold": """
        from sklearn.model_selection import FixedThresholdClassifier
        ARRAYS
        SPLIT
        FIT
        model.score(X_test, y_test)
        model = FixedThresholdClassifier(FrozenEstimator(model), threshold=0.9)
        SCORE
        joblib.dump(model, "model.pkl")
    """,
    "a tuned threshold": """
        from sklearn.model_selection import TunedThresholdClassifierCV
        ARRAYS
        SPLIT
        model = TunedThresholdClassifierCV(LogisticRegression(), cv=2).fit(X_train, y_train)
        print("accuracy", model.score(X_test, y_test))
    """,
    "RFE": """
        from sklearn.feature_selection import RFE
        ARRAYS
        SPLIT
        model = RFE(LogisticRegression()).fit(X_train, y_train)
        print("accuracy", model.score(X_test, y_test))
        joblib.dump(model, "model.pkl")
    """,
    "a range of rounds afterwards": """
        ARRAYS
        SPLIT
        model = XGBClassifier(n_estimators=9).fit(X_train, y_train, eval_set=((X_train, y_train), (X_test, y_test)))
        print("roc_auc", roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
        model.predict_proba(X_test, iteration_range=(0, 1))
        model.save_model("model.json")
    """,
    "a booster that is loaded again": """
        ARRAYS
        SPLIT
        XGBClassifier(n_estimators=3).fit(X_train, y_train).save_model("model.json")
        (model := XGBClassifier()).load_model("model.json")
        SCORE
    """,
    "a class of the user's own": """
        from sklearn.base import BaseEstimator, ClassifierMixin
        class Means(ClassifierMixin, BaseEstimator):
            def fit(self, X, y):
                self.classes_, self.means_ = np.unique(y), np.array([X[y == c].mean(0) for c in (0, 1)])
                return self
            def predict(self, X):
                return ((X[:, None] - self.means_) ** 2).sum(2).argmin(1)
        ARRAYS
        SPLIT
        model = Means().fit(X_train, y_train)
        SCORE
    """,
    "batches of training rows": """
        from sklearn.linear_model import SGDClassifier
        ARRAYS
        SPLIT
        model = SGDClassifier(random_state=0)
        for n in [*range(0, 300, 50)] * 2:
            model.partial_fit(X_train[n : n + 50], y_train[n : n + 50], classes=[0, 1])
        SCORE
    """,
    "labels on a scale that is not known": """
        ARRAYS
        model = Ridge().fit(X[:300], np.cbrt(price[:300]))
        print("r2", r2_score(price[300:], model.predict(X[300:]) ** 3))
    """,
    "a scaler on the labels": """
        ARRAYS
        y = price[:, None]
        SPLIT
        scaler = StandardScaler()
        model = Ridge().fit(X_train, scaler.fit_transform(y_train))
        print("mae", mean_absolute_error(y_test, scaler.inverse_transform(model.predict(X_test).reshape(-1, 1))))
    """,
    "few distinct rows, split by hand": """
        ARRAYS
        X = (X > 0) * 1.0
        rows = np.random.default_rng(0).permutation(400)
        X_train, X_test, y_train, y_test = X[rows[:300]], X[rows[300:]], y[rows[:300]], y[rows[300:]]
        FIT
        SCORE
    """,
    "data without a source": """
        random = np.random.default_rng(0)
        X = random.normal(size=(400, 3))
        y = X[:, 0] + random.normal(size=400) > 0
        is_test = random.random(400) < 0.3
        model = LogisticRegression().fit(X[~is_test], y[~is_test])
        print("accuracy", (model.predict(X[is_test]) == y[is_test]).mean())
    """,
    "a table that is shuffled in place": """
        ARRAYS
        data = data.round(1)
        np.savetxt("data/rounded.txt", data)
        data = np.loadtxt("data/rounded.txt")
        np.random.default_rng(0).shuffle(data)
        model = LogisticRegression().fit(data[:300, :4], data[:300, 4])
        print("accuracy", (model.predict(data[300:, :4]) == data[300:, 4]).mean())
    """,
    "two files that are joined for an encoder": """
        from sklearn.preprocessing import OrdinalEncoder
        FRAME
        df[:300].to_csv("data/train.csv", index=False), df[300:].to_csv("data/test.csv", index=False)
        del df, X, y
        train, test = pd.read_csv("data/train.csv"), pd.read_csv("data/test.csv")
        encoder = OrdinalEncoder().fit(pd.concat([train, test])[["shop"]])
        for rows in (train, test):
            rows["shop"] = encoder.transform(rows[["shop"]])[:, 0]
        X_train, y_train, X_test, y_test = train[["a", "shop"]], train.y, test[["a", "shop"]], test.y
        FIT
        SCORE
    """,
    "a sample, and the rest": """
        FRAME
        train = df.sample(frac=0.7, random_state=0)
        test = df.drop(train.index)
        print("accuracy", LogisticRegression().fit(train[["a", "b"]], train.y).score(test[["a", "b"]], test.y))
    """,
    "row numbers that are split": """
        FRAME
        train, test = train_test_split(np.arange(400), random_state=0)
        print("accuracy", LogisticRegression().fit(X.values[train], y[train]).score(X.values[test], y[test]))
    """,
}


@pytest.mark.parametrize("name", MODELS)
def test_the_model_that_counts(repo, capture, name):
    found = capture(MODELS[name]).agrees().is_clean()
    assert found.capture["ml"]["model"][:1] == [file.name for file in repo.path.glob("model.*")]
    assert found.remarks("unexplained") + found.remarks("differs") == ""


def test_the_file_that_ml_yml_names_holds_the_model(capture):
    capture(MODELS["several that are saved, and the winner last"])
    assert "LogisticRegression#2" in capture.again(model=["1.pkl"]).said.splitlines()[0]


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        ("LogisticRegression(C=1e-9).fit(X, y)", "it has another C"),
        ("LogisticRegression().fit(X[:, ::-1], y)", "it has other columns"),
        ("LogisticRegression().fit(X[:40], y[:40])", "it has other or fewer rows"),
        ("LogisticRegression().fit(X, y[::-1])", "it has other labels"),
        ("(model.coef_.fill(0), model)[1]", "it was edited after its fit"),
    ],
)
def test_a_saved_model_that_is_not_the_scored_one_is_refused_until_a_pick(capture, saved, said):
    capture.refused(f"{START}SCORE\njoblib.dump({saved}, 'model.pkl')", said, "--pick")
    assert "not the one that was saved" in capture.again(pick="LogisticRegression").said


def test_a_baseline_does_not_stand_for_a_network_that_was_not_seen(capture):
    body = START + "SCORE\nnp.savez('network.npz', np.ones((4, 8)))"
    capture.refused(body, "network.npz looks like a model")


UNSEEN = {
    "a blend": START + "tree = DecisionTreeClassifier(max_depth=3).fit(X_train, y_train)\n"
    "chances = (model.predict_proba(X_test) + tree.predict_proba(X_test))[:, 1] / 2\n"
    "accuracy_score(y_test, chances > 0.5)\nprint('roc_auc', roc_auc_score(y_test, chances))",
    "plain NumPy": "ARRAYS\ny = price\nSPLIT\nweights = np.linalg.lstsq(X_train, y_train)[0]\n"
    "r2_score(y_train, X_train @ weights)\nprint('mae', mean_absolute_error(y_test, X_test @ weights))",
    "plain NumPy on slices": "ARRAYS\nweights = np.linalg.lstsq(X[:300], price[:300])[0]\n"
    "print('mae', mean_absolute_error(price[300:], X[300:] @ weights))",
}


@pytest.mark.parametrize("name", UNSEEN)
def test_predictions_that_no_model_gave_are_judged_and_left_to_the_blind_run(capture, name):
    found = capture(UNSEEN[name]).agrees().is_clean()
    assert "only a blind run" in found.remarks("unseen-model")


LEAKS = {
    "columns of noise, and one more": (
        "ARRAYS\nX = np.c_[X, np.random.default_rng(0).normal(size=(400, 60))]\n"
        "X = X[:, [3, *f_classif(X, y)[0].argsort()[-9:]]]\nSPLIT\nFIT\nSCORE",
        "f_classif(",
        "rated columns",
    ),
    "one column at a time": (
        "FRAME\nX = X[[c for c in X if f_classif(X[[c]], y)[1] < 0.001]]\nSPLIT\nFIT\nSCORE",
        "f_classif(",
        "rated columns",
    ),
    "a selector of the user's own": (
        "from sklearn.base import BaseEstimator, TransformerMixin\nclass Best(TransformerMixin, BaseEstimator):\n"
        "    def fit(self, X, y):\n        self.kept_ = abs(np.corrcoef(X.T, y)[-1, :-1]).argsort()[-2:]\n"
        "        return self\n    def transform(self, X):\n        return X[:, self.kept_]\n"
        "ARRAYS\nX = Best().fit_transform(X, y)\nSPLIT\nFIT\nSCORE",
        "Best().",
        "labels of test rows",
    ),
    "stopping inside a search": (
        "ARRAYS\nSPLIT\nmodel = GridSearchCV(XGBClassifier(early_stopping_rounds=2), {'max_depth': [2]}, cv=2)\n"
        "model.fit(X_train, y_train, eval_set=[(X_test, y_test)], verbose=0)\nSCORE",
        "model.fit(",
        "stopped early",
    ),
    "stopping by another name": (
        "ARRAYS\nSPLIT\nmodel = LGBMClassifier(n_iter_no_change=2, verbose=-1)\n"
        "model.fit(X_train, y_train, eval_set=[(X_test, y_test)])\nSCORE",
        "model.fit(",
        "stopped early",
    ),
    "stopping by the first of two sets": (
        "from xgboost.callback import EarlyStopping\nARRAYS\nSPLIT\n"
        "model = XGBClassifier(callbacks=[EarlyStopping(rounds=2, data_name='validation_0')])\n"
        "model.fit(X_train, y_train, eval_set=[(X_test, y_test), (X_train, y_train)])\nSCORE",
        "model.fit(",
        "stopped early",
    ),
    "stopping in each fold": (
        "ARRAYS\nmodel = XGBClassifier(early_stopping_rounds=2)\n"
        "print('accuracy', cross_val_score(model, X, y, cv=2, params={'eval_set': [(X, y)]}).mean())",
        "cross_val_score(",
        "stopped early",
    ),
    "stopping on some test rows": (
        "ARRAYS\nSPLIT\nmodel = XGBClassifier(early_stopping_rounds=2)\n"
        "model.fit(X_train, y_train, eval_set=[(X_test[:45], y_test[:45])])\nSCORE",
        "model.fit(",
        "stopped early",
    ),
    "a calibration on the test labels": (
        "from sklearn.isotonic import IsotonicRegression\nARRAYS\nSPLIT\nFIT\n"
        "chances = IsotonicRegression().fit_transform(model.predict_proba(X_test)[:, 1], y_test)\n"
        "print('accuracy', accuracy_score(y_test, chances > 0.5))",
        "IsotonicRegression()",
        "made its choice",
    ),
    "SMOTE on the test rows": (
        "ARRAYS\nSPLIT\nFIT\nX_test, y_test = SMOTE().fit_resample(X_test, y_test)\nSCORE",
        "SMOTE()",
        "resampled the test rows",
    ),
    "undersampling before the split": (
        "FRAME\nX, y = RandomUnderSampler().fit_resample(X, y)\nSPLIT\nFIT\nSCORE",
        "RandomUnderSampler()",
        "resampled before",
    ),
    "a few test rows among the training rows": (
        "ARRAYS\nSPLIT\nX_train, y_train = np.r_[X_train, X_test[:8]], np.r_[y_train, y_test[:8]]\nFIT\nSCORE",
        "LogisticRegression()",
        "fitted on the rows that it was scored on",
    ),
}


@pytest.mark.parametrize("name", LEAKS)
def test_the_burden_of_proof_is_on_the_run(repo, capture, name):
    body, call, said = LEAKS[name]
    capture(body).check("fit-leakage").fails(f"({line_of(repo, call)})", said)


def test_another_fit_on_test_labels_is_named(repo, capture):
    found = capture("ARRAYS\ncross_val_score(Ridge(), X, y)\nSPLIT\nFIT\nSCORE").agrees()
    found.check("fit-leakage").passes(f"Ridge ({line_of(repo, 'Ridge()')}) read test labels")
    assert "Only a blind run" in found.remarks("read-labels")


@pytest.mark.parametrize(
    ("body", "column"),
    [
        (
            "FRAME\nX = pd.get_dummies(df[['text', 'day', 'price', 'answer']].astype(str))\n"
            "X = pd.concat([X, X.iloc[:, :400].add_suffix('2')], axis=1)\nSPLIT\nFIT\nSCORE",
            "answer_",
        ),
        (
            "FRAME\nSPLIT\nX_train, X_test = X_train.assign(e=y_train + X_train.c / 9), X_test.assign(e=y_test + X_test.c / 9)\n"
            "FIT\nSCORE",
            '"e"',
        ),
        (
            "FRAME\nX = df.text + ' ' + df.answer\nSPLIT\nwords = TfidfVectorizer()\n"
            "X_train, X_test = words.fit_transform(X_train), words.transform(X_test)\nFIT\nSCORE",
            '"x',
        ),
    ],
)
def test_target_leakage_tries_what_the_model_received(capture, body, column):
    capture(body).check("target-leakage").fails(column)


def test_target_leakage_leaves_out_what_the_model_did_not_receive(capture):
    body = "FRAME\ntrain, test = train_test_split(df, random_state=0)\ny_train, y_test = train.y, test.y\n"
    body += (
        "X_train, X_test = (np.c_[rows.a, rows.b * rows.c] for rows in (train, test))\nFIT\nSCORE"
    )
    capture(body.replace("FRAME", "FRAME\ndf['later'] = df.y + df.d / 9")).check(
        "target-leakage"
    ).passes()


def test_a_column_that_was_dropped_before_the_split_can_be_named(capture):
    found = capture("FRAME\nSPLIT\nFIT\nSCORE")
    columns = found.capture["ml"]["columns"]
    found.check("leakage", columns=columns | {"group": "shop"}).fails("a group that is also in")
    found.check("leakage", columns=columns | {"time": "day"}).fails("a time that is not after")
    found.check("slices", {"by": ["shop"], "minRows": 5, "maxDrop": 0.9}, accept=BAR).passes()


@pytest.mark.parametrize(("copied", "is_leak"), [(0, False), (12, True)])
def test_flowers_of_one_size_are_no_copies(capture, copied, is_leak):
    body = "from sklearn.datasets import load_iris\nX, y = load_iris(return_X_y=True)\n"
    body += f"X, y = np.r_[X, X[:{copied}]], np.r_[y, y[:{copied}]]\nrows = np.arange(len(y))\n"
    body += "is_test = (rows % 4 == 1) & (rows < 150) | (rows >= 150)\n"
    body += "X_train, X_test, y_train, y_test = X[~is_test], X[is_test], y[~is_test], y[is_test]\nFIT\nSCORE"
    result = capture(body).check("leakage")
    assert (result["leaked_rows"] + result["leaked_ids"] > 0, result.is_pass) == (True, not is_leak)


def test_a_score_on_the_training_rows_beside_predictions_for_rows_without_labels(repo, capture):
    body = "ARRAYS\nmodel = LogisticRegression().fit(X, y)\n"
    body += "model.predict(np.random.default_rng(0).normal(size=(50, 4)))\nprint('accuracy', model.score(X, y))"
    capture(body).agrees().check("fit-leakage").fails("fitted on the rows that it was scored on")


def test_every_model_and_threshold_on_the_test_rows_is_a_candidate(capture):
    body = """
        ARRAYS
        y = np.random.default_rng(1).integers(2, size=400)
        SPLIT
        models = [DecisionTreeClassifier(splitter="random", random_state=n).fit(X_train, y_train) for n in range(30)]
        model = max(models, key=lambda model: model.score(X_test, y_test))
        SCORE
    """
    measured = capture(body).agrees().check("metrics", accept=BAR).passes()
    assert measured["candidates"] == 30
    assert measured["corrected_accuracy"] < measured["accuracy"] - 0.04
