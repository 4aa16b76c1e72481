"""Steps that saw the test rows are found, each with its line."""

import pytest

from tests.capture.support import libraries, line_of

pytestmark = libraries

# The class that leaks, and the script.
LEAKS = {
    "SMOTE before the split": (
        "SMOTE",
        "FRAME\nX, y = SMOTE().fit_resample(X, y)\nSPLIT\nFIT\nSCORE",
    ),
    "SMOTE, and then arithmetic": (
        "SMOTE",
        "ARRAYS\nX, y = SMOTE().fit_resample(X, y)\nX = (X - X.mean(0)) / X.std(0)\nSPLIT\nFIT\nSCORE",
    ),
    "oversampling before cross-validation": (
        "RandomOverSampler",
        "FRAME\nX, y = RandomOverSampler().fit_resample(X, y)\n"
        'print("accuracy", cross_val_score(LogisticRegression(), X, y).mean())',
    ),
    "oversampling by hand": (
        "resample",
        """
        FRAME
        more = resample(df[df.y == 1], n_samples=280, random_state=0)
        df = pd.concat([df[df.y == 0], more], ignore_index=True)
        X, y = df.drop(columns=["y", "day", "shop", "answer", "text"]), df.y
        SPLIT
        FIT
        SCORE
        """,
    ),
    "a selector": (
        "SelectKBest",
        "ARRAYS\nX = SelectKBest(k=2).fit_transform(X, y)\nSPLIT\nFIT\nSCORE",
    ),
    "a selector that is applied after the split": (
        "SelectKBest",
        """
        FRAME
        SPLIT
        best = SelectKBest(k=2).fit(X, y)
        X_train, X_test = best.transform(X_train), best.transform(X_test)
        FIT
        SCORE
        """,
    ),
    "a selector's choice of names": (
        "SelectKBest",
        "FRAME\nX = X[X.columns[SelectKBest(k=2).fit(X, y).get_support()]]\nSPLIT\nFIT\nSCORE",
    ),
    "a selector's scores": (
        "SelectKBest",
        'FRAME\nX = X.iloc[:, SelectKBest(k="all").fit(X, y).scores_.argsort()[-2:]]\n'
        "SPLIT\nFIT\nSCORE",
    ),
    "a selector's mask": (
        "RFE",
        "from sklearn import feature_selection\nARRAYS\n"
        "X = X[:, feature_selection.RFE(Ridge()).fit(X, y).support_]\nSPLIT\nFIT\nSCORE",
    ),
    "a forest's importances": (
        "RandomForestClassifier",
        "FRAME\nX = X.iloc[:, RandomForestClassifier(9).fit(X, y).feature_importances_.argsort()[-2:]]\n"
        "SPLIT\nFIT\nSCORE",
    ),
    "importances, where some columns look alike": (
        "DecisionTreeClassifier",
        "ARRAYS\nX = np.c_[X, np.arange(400) > 300, np.zeros(400)]\nX[300:, 4] *= 2 * y[300:] - 1\n"
        "X = X[:, DecisionTreeClassifier(random_state=0).fit(X, y).feature_importances_ > 0.1]\n"
        "SPLIT\nFIT\nSCORE",
    ),
    "the weights at the end of a pipeline": (
        "Ridge",
        "ARRAYS\nX = X[:, abs(make_pipeline(StandardScaler(), Ridge()).fit(X, y)[-1].coef_) > 0.1]\n"
        "SPLIT\nFIT\nSCORE",
    ),
    "a linear model's weights": (
        "Ridge",
        "ARRAYS\nX = X[:, abs(Ridge().fit(X, y).coef_) > 0.1]\nSPLIT\nFIT\nSCORE",
    ),
    "mutual information": (
        "mutual_info_classif",
        "ARRAYS\nX = X[:, mutual_info_classif(X, y).argsort()[-2:]]\nSPLIT\nFIT\nSCORE",
    ),
    "an F-test": (
        "f_classif",
        "FRAME\nX = X.loc[:, f_classif(X, y)[1] < 0.001]\nSPLIT\nFIT\nSCORE",
    ),
    "a chi-squared test": (
        "chi2",
        "ARRAYS\nX = np.exp(X)\nX = X[:, chi2(X, y)[0].argsort()[-2:]]\nSPLIT\nFIT\nSCORE",
    ),
    "importances by permuting the test rows": (
        "permutation_importance",
        """
        ARRAYS
        SPLIT
        FIT
        best = permutation_importance(model, X_test, y_test).importances_mean.argsort()[-2:]
        X_train, X_test = X_train[:, best], X_test[:, best]
        FIT
        SCORE
        """,
    ),
    "the same, with several scorers": (
        "permutation_importance",
        """
        ARRAYS
        SPLIT
        FIT
        found = permutation_importance(model, X_test, y_test, scoring=["f1", "roc_auc"])
        best = found["roc_auc"].importances_mean.argsort()[-2:]
        X_train, X_test = X_train[:, best], X_test[:, best]
        FIT
        SCORE
        """,
    ),
    "another model's predictions as a feature": (
        "RandomForestClassifier",
        "FRAME\nX = X.assign(p=RandomForestClassifier(9).fit(X, y).predict_proba(X)[:, 1])\n"
        "SPLIT\nFIT\nSCORE",
    ),
    "a frozen model that is calibrated": (
        "DecisionTreeClassifier",
        "ARRAYS\ntree = DecisionTreeClassifier().fit(X, y)\nSPLIT\n"
        "model = CalibratedClassifierCV(FrozenEstimator(tree)).fit(X_train, y_train)\nSCORE",
    ),
    "a booster that goes on from another": (
        "XGBClassifier",
        "ARRAYS\nfirst = XGBClassifier().fit(X, y)\nSPLIT\n"
        "model = XGBClassifier().fit(X_train, y_train, xgb_model=first.get_booster())\nSCORE",
    ),
    "a warm start in each fold": (
        "RandomForestClassifier",
        """
        ARRAYS
        scores, model = [], None
        for train, test in KFold(3).split(X):
            model = (model or RandomForestClassifier(5, warm_start=True)).fit(X[train], y[train])
            scores.append(model.score(X[test], y[test]))
        print("accuracy", np.mean(scores))
        """,
    ),
    "the round at which another model stopped": (
        "XGBClassifier",
        """
        FRAME
        SPLIT
        probe = XGBClassifier(early_stopping_rounds=2).fit(X_train, y_train, eval_set=[(X_test, y_test)])
        model = XGBClassifier(n_estimators=probe.best_iteration + 1).fit(X_train, y_train)
        SCORE
        """,
    ),
    # A person may have copied their choice, so no link to the model is needed.
    "columns that are not a selector's choice": (
        "SelectKBest",
        """
        FRAME
        print(SelectKBest(k=2).fit(X, y).scores_)
        X = X[["a", "c"]]
        SPLIT
        FIT
        SCORE
        """,
    ),
    "columns chosen on train, whose importances on test are only shown": (
        "permutation_importance",
        """
        FRAME
        SPLIT
        FIT
        permutation_importance(model, X_test, y_test, random_state=0)
        best = X.columns[SelectKBest(k=2).fit(X_train, y_train).get_support()]
        X_train, X_test = X_train[best], X_test[best]
        FIT
        SCORE
        """,
    ),
    "a target encoder": (
        "TargetEncoder",
        'FRAME\nX = X.assign(shop=TargetEncoder().fit_transform(df[["shop"]], y))\nSPLIT\nFIT\nSCORE',
    ),
    "a pipeline's encoder that is fitted again": (
        "TargetEncoder",
        """
        FRAME
        X = df[["shop"]]
        SPLIT
        encoder = None
        for rows, labels in ((X_train, y_train), (X, y)):
            encoder = (encoder or TargetEncoder()).fit(rows, labels)
            if rows is X_train:
                model = make_pipeline(encoder, LogisticRegression()).fit(rows, labels)
        SCORE
        """,
    ),
    "a search whose choice is copied": (
        "GridSearchCV",
        """
        ARRAYS
        search = GridSearchCV(LogisticRegression(), {"C": [0.02, 0.5]}).fit(X, y)
        SPLIT
        model = LogisticRegression(**search.best_params_).fit(X_train, y_train)
        SCORE
        """,
    ),
    "a model fitted on all rows": (
        "LogisticRegression",
        "FRAME\nSPLIT\nmodel = LogisticRegression().fit(X, y)\nSCORE",
    ),
    "the same, without a split": (
        "LogisticRegression",
        'ARRAYS\nprint("accuracy", LogisticRegression().fit(X, y).score(X[::3], y[::3]))',
    ),
    "a model scored on its training rows alone": (
        "LogisticRegression",
        'ARRAYS\nprint("accuracy", LogisticRegression().fit(X, y).score(X, y))',
    ),
    "XGBoost's early stopping": (
        "XGBClassifier",
        "FRAME\nSPLIT\nmodel = XGBClassifier(early_stopping_rounds=2)"
        ".fit(X_train, y_train, eval_set=[(X_test, y_test)])\nSCORE",
    ),
    "LightGBM's": (
        "LGBMClassifier",
        "FRAME\nSPLIT\nmodel = LGBMClassifier().fit(X_train, y_train, "
        "eval_set=[(X_test, y_test)], callbacks=[lightgbm.early_stopping(2)])\nSCORE",
    ),
    "CatBoost's choice of its best model": (
        "CatBoostClassifier",
        "FRAME\nSPLIT\nmodel = CatBoostClassifier(5)"
        ".fit(X_train, y_train, eval_set=Pool(X_test, y_test))\nSCORE",
    ),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak(repo, capture, name):
    step, body = LEAKS[name]
    found = capture(body).agrees()
    result = found.check("fit-leakage").fails(f"{step} ({line_of(repo, f'{step}(')})")
    assert (result["leaking_steps"], "could not be traced" in result.text) == (1, False)
    excepted = result.text.split("except: [")[1].split('"')[1]
    found.check("fit-leakage", {"except": [excepted]}).passes("Excepted")


def test_a_scaler_fails_only_if_asked_and_an_encoder_of_categories_never(repo, capture):
    body = """
        FRAME
        df["shop"] = LabelEncoder().fit_transform(df.shop)
        df[["a", "b"]] = StandardScaler().fit_transform(df[["a", "b"]])
        X = df[["a", "b", "c", "shop"]]
        SPLIT
        FIT
        SCORE
    """
    found = capture(body)
    found.check("fit-leakage").passes("StandardScaler", "plain pandas or NumPy are left to `blind`")
    strict = found.check("fit-leakage", {"strict": True}).fails(line_of(repo, "StandardScaler("))
    assert strict["leaking_steps"] == 1


def test_a_selector_whose_rows_cannot_be_traced_is_undecided(repo, capture):
    body = """
        ARRAYS
        SPLIT
        def shuffled(rows):
            return np.random.default_rng(0).permutation(rows)
        best = SelectKBest(k=2).fit(shuffled(X * 3).round(), shuffled(y))
        X_train, X_test = best.transform(X_train), best.transform(X_test)
        FIT
        SCORE
    """
    capture(body).check("fit-leakage").fails("could not be traced")
