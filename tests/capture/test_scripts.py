"""Clean scripts pass, and phasegate computes the figure that each one prints."""

import pytest

from tests.capture.support import libraries

pytestmark = libraries

CLEAN = {
    "a report, and then the specificity": """
        from sklearn.metrics import classification_report
        ARRAYS
        SPLIT
        FIT
        report = classification_report(y_test, model.predict(X_test), output_dict=True)
        recall_score(y_test, model.predict(X_test), pos_label=0)
        print("recall", report["1"]["recall"])
    """,
    "a calibrated model, and then its base": """
        ARRAYS
        SPLIT
        forest = RandomForestClassifier(9, random_state=0).fit(X_train[:200], y_train[:200])
        model = CalibratedClassifierCV(FrozenEstimator(forest)).fit(X_train[200:], y_train[200:])
        print("log_loss", log_loss(y_test, model.predict_proba(X_test)))
        log_loss(y_test, forest.predict_proba(X_test))
        joblib.dump(model, "model.pkl")
    """,
    "a baseline, early stopping, and a refit with the best round": """
        ARRAYS
        SPLIT
        XGBClassifier(max_depth=1).fit(X_train, y_train).score(X_test, y_test)
        model = XGBClassifier(early_stopping_rounds=2)
        model.fit(X_train[:250], y_train[:250], eval_set=[(X_train[250:], y_train[250:])])
        SCORE
        joblib.dump(XGBClassifier(n_estimators=model.best_iteration + 1).fit(X, y), "model.pkl")
    """,
    "early stopping, a second model with the best round, and a refit with more": """
        ARRAYS
        SPLIT
        first = XGBClassifier(early_stopping_rounds=2)
        first.fit(X_train[:250], y_train[:250], eval_set=[(X_train[250:], y_train[250:])])
        first.score(X_train[250:], y_train[250:])
        model = XGBClassifier(n_estimators=first.best_iteration + 1).fit(X_train, y_train)
        SCORE
        joblib.dump(XGBClassifier(n_estimators=first.best_iteration + 3).fit(X, y), "model.pkl")
    """,
    "stacking on predictions out of fold": """
        ARRAYS
        SPLIT
        forest, folded = RandomForestClassifier(9, random_state=0), np.zeros(len(X_train))
        for train, test in KFold(3).split(X_train):
            folded[test] = forest.fit(X_train[train], y_train[train]).predict_proba(X_train[test])[:, 1]
        X_test = np.c_[X_test, forest.fit(X_train, y_train).predict_proba(X_test)[:, 1]]
        X_train = np.c_[X_train, folded]
        FIT
        SCORE
    """,
    "models of all rows that are only looked at": """
        ARRAYS
        print(RandomForestClassifier(9).fit(X, y).feature_importances_, mutual_info_classif(X, y))
        LogisticRegression().fit(X[:, :1], y).predict_proba(X[:, :1])
        SPLIT
        FIT
        SCORE
    """,
    "nested cross-validation": """
        ARRAYS
        search = GridSearchCV(LogisticRegression(), {"C": [0.02, 0.5]}, cv=2)
        print("accuracy", cross_val_score(search, X, y, cv=4).mean())
        joblib.dump(search.fit(X, y), "model.pkl")
    """,
    "a pickle that is written afterwards": """
        ARRAYS
        SPLIT
        FIT
        SCORE
        data = pickle.dumps(model)
        open("model.pkl", "wb").write(data)
    """,
    "the first class as the positive one": """
        FRAME
        y = df.answer
        SPLIT
        FIT
        print("recall", recall_score(y_test, model.predict(X_test), pos_label="no"))
    """,
    "the recall of both classes": """
        ARRAYS
        SPLIT
        FIT
        print("specificity", recall_score(y_test, model.predict(X_test), pos_label=0))
        print("recall", recall_score(y_test, model.predict(X_test)))
    """,
    "slices": """
        ARRAYS
        X_train, X_test, y_train, y_test = X[:300], X[300:], y[:300], y[300:]
        FIT
        print("accuracy", model.score(X_test, y_test))
    """,
    "by date": """
        df = pd.read_csv("data/rows.csv", parse_dates=["day"])
        train, test = df[df.day < "2024-11-01"], df[df.day >= "2024-11-01"]
        model = Ridge().fit(train[["a", "c"]], train.price)
        print("rmse", mean_squared_error(model.predict(test[["a", "c"]]), test.price) ** 0.5)
    """,
    "two files": """
        FRAME
        df[:300].to_csv("data/train.csv", index=False), df[300:].to_csv("data/test.csv", index=False)
        train, test = pd.read_csv("data/train.csv"), pd.read_csv("data/test.csv")
        scaler = StandardScaler()
        X_train, y_train = scaler.fit_transform(train[X.columns]), train.y
        X_test, y_test = scaler.transform(test[X.columns]), test.y
        FIT
        SCORE
    """,
    "a pipeline that drops columns": """
        FRAME
        X = df.drop(columns="y")
        SPLIT
        columns = ColumnTransformer([("n", StandardScaler(), ["a", "b"]), ("t", TargetEncoder(), ["shop"])])
        model = make_pipeline(columns, SelectKBest(k=2), LogisticRegression()).fit(X_train, y_train)
        print("roc_auc", roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
    """,
    "steps by hand": """
        FRAME
        train, test = train_test_split(df, random_state=0, stratify=df.y)
        scaler, encoder = StandardScaler().fit(train[["a", "b"]]), TargetEncoder().fit(train[["shop"]], train.y)
        def features(rows):
            return np.hstack([scaler.transform(rows[["a", "b"]]), encoder.transform(rows[["shop"]])])
        X_train, y_train, X_test, y_test = features(train), train.y, features(test), test.y
        FIT
        SCORE
    """,
    "a search in workers": """
        ARRAYS
        SPLIT
        pipeline = make_pipeline(SelectKBest(), RandomForestClassifier(5, random_state=0, n_jobs=2))
        search = GridSearchCV(pipeline, {"selectkbest__k": [2, 3]}, n_jobs=2, cv=2).fit(X_train, y_train)
        model = search.best_estimator_
        joblib.dump(model, "model.pkl", compress=3)
        SCORE
    """,
    "text, with labels as text": """
        FRAME
        X, y = df.text, df.answer
        SPLIT
        words = TfidfVectorizer()
        X_train, X_test = words.fit_transform(X_train), words.transform(X_test)
        FIT
        print("f1", f1_score(y_test, model.predict(X_test), pos_label="yes"))
    """,
    "text beside numbers": """
        FRAME
        train, test, y_train, y_test = train_test_split(df, y, random_state=0)
        words = TfidfVectorizer().fit(train.text)
        X_train, X_test = (hstack([words.transform(it.text), it[["a"]].values]) for it in (train, test))
        FIT
        SCORE
    """,
    "cross_val_score": """
        FRAME
        pipeline = Pipeline([("more", SMOTE(random_state=0)), ("model", LogisticRegression())])
        print("roc_auc", cross_val_score(pipeline, X, y, scoring="roc_auc", n_jobs=2).mean())
    """,
    "cross_validate, then a fit on all rows": """
        ARRAYS
        found = cross_validate(Ridge(3), X, price, cv=2, return_train_score=True)
        cross_validate(Ridge(300), X, price)
        pickle.dump(Ridge(3).fit(X, price), open("model.pkl", "wb"))
        print("r2", found["test_score"].mean())
    """,
    "a series in time": """
        ARRAYS
        print("accuracy", cross_val_score(LogisticRegression(), X, y, cv=TimeSeriesSplit(3)).mean())
    """,
    "folds by hand": """
        FRAME
        scores = []
        for train, test in KFold(4, shuffle=True, random_state=0).split(X):
            scaler = StandardScaler().fit(X.iloc[train])
            model = LogisticRegression().fit(scaler.transform(X.iloc[train]), y.iloc[train])
            scores.append(accuracy_score(y.iloc[test], model.predict(scaler.transform(X.iloc[test]))))
        print("accuracy", np.mean(scores))
    """,
    "folds that are scored together": """
        ARRAYS
        found = np.zeros(len(y))
        for train, test in KFold(4, shuffle=True, random_state=0).split(X):
            found[test] = LogisticRegression().fit(X[train], y[train]).predict(X[test])
        print("accuracy", accuracy_score(y, found))
    """,
    "nine models, of which the best is pickled": """
        ARRAYS
        SPLIT
        log, best = open("train.log", "w"), (0, None)
        for depth in range(1, 10):
            model = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X_train, y_train)
            print(score := accuracy_score(y_test, model.predict(X_test)), file=log)
            best = (score, copy.deepcopy(model)) if score > best[0] else best
        assert best[1].max_depth < 9
        pickle.dump(best[1], open("model.pkl", "wb"))
        print("accuracy", best[0])
    """,
    "scored on train, on all and on a slice too": """
        FRAME
        SPLIT
        FIT
        SCORE
        model.score(X_train, y_train), model.score(X, y), model.score(X_test[:40], y_test[:40])
    """,
    "a threshold": """
        ARRAYS
        SPLIT
        FIT
        model.predict(X_test)
        print("f1", f1_score(y_test, model.predict_proba(X_test)[:, 1] > 0.3))
    """,
    "expm1": """
        ARRAYS
        y = np.log1p(price)
        SPLIT
        model = Ridge().fit(X_train, y_train)
        print("mae", mean_absolute_error(np.expm1(y_test), np.expm1(model.predict(X_test))))
    """,
    "labels that are encoded and decoded": """
        FRAME
        encoder = LabelEncoder()
        y = encoder.fit_transform(df.answer)
        SPLIT
        FIT
        true, found = (encoder.inverse_transform(it) for it in (y_test, model.predict(X_test)))
        print("f1", f1_score(true, found, pos_label="yes"))
    """,
    "several classes": """
        FRAME
        y = pd.cut(df.price, [0, 6, 9, 99], labels=["low", "mid", "high"])
        SPLIT
        FIT
        print("roc_auc", roc_auc_score(y_test, model.predict_proba(X_test), multi_class="ovr"))
    """,
    "no metric": """
        ARRAYS
        SPLIT
        FIT
        print("accuracy", (model.predict(X_test) == y_test).mean())
    """,
    "SMOTE on train alone": """
        FRAME
        SPLIT
        X_train, y_train = SMOTE(random_state=0).fit_resample(X_train, y_train)
        FIT
        SCORE
    """,
    "copies of training rows": """
        FRAME
        train, test = train_test_split(df, random_state=0)
        train = pd.concat([train[train.y == 0], resample(train[train.y == 1], n_samples=200, random_state=0)])
        X_train, y_train, X_test, y_test = train[X.columns], train.y, test[X.columns], test.y
        FIT
        SCORE
    """,
    "a selector and a plot that lead nowhere": """
        FRAME
        SelectKBest(k=2).fit_transform(X, y), PCA(2).fit_transform(X), SMOTE().fit_resample(X, y)
        X = X.assign(e=X.a * X.b)
        SPLIT
        FIT
        SCORE
    """,
    "a selector's scores on the training rows": """
        FRAME
        SPLIT
        best = X.columns[SelectKBest(k=2).fit(X_train, y_train).scores_.argsort()[-2:]]
        X_train, X_test = X_train[best], X_test[best]
        FIT
        SCORE
    """,
    "thresholds that are only tried": """
        FRAME
        SPLIT
        FIT
        SCORE
        for cut in (0.2, 0.4, 0.9):
            f1_score(y_test, model.predict_proba(X_test)[:, 1] > cut)
    """,
    "a threshold that is chosen after others were tried": """
        FRAME
        SPLIT
        FIT
        chances = model.predict_proba(X_test)[:, 1]
        tried = [f1_score(y_test, chances > cut) for cut in (0.2, 0.4, 0.9)]
        print("accuracy", accuracy_score(y_test, chances > 0.2))
    """,
    "an error in prices, and then a score in logarithms": """
        ARRAYS
        y = np.log(price)
        SPLIT
        found = Ridge().fit(X_train, y_train).predict(X_test)
        print("mae", mean_absolute_error(np.exp(y_test), np.exp(found)))
        r2_score(y_test, found)
    """,
    "a threshold on cross_val_predict": """
        FRAME
        chances = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")[:, 1]
        print("accuracy", accuracy_score(y, chances > 0.15))
        for cut in (0.3, 0.5, 0.7):
            f1_score(y, chances > cut)
    """,
    "folds by hand, scored together after an exponential": """
        ARRAYS
        found = np.zeros(len(y))
        for train, test in KFold(4, shuffle=True, random_state=0).split(X):
            found[test] = Ridge().fit(X[train], np.log(price[train])).predict(X[test])
        print("mae", mean_absolute_error(price, np.exp(found)))
    """,
    "Polars": """
        df = pl.read_csv("data/rows.csv")
        X, y = df.select("a", "b"), df["y"]
        SPLIT
        FIT
        SCORE
    """,
    "XGBoost, stopped by a validation split": """
        FRAME
        SPLIT
        X_train, X_val, y_train, y_val = train_test_split(X_train, y_train, random_state=0)
        model = XGBClassifier(early_stopping_rounds=3).fit(X_train, y_train, eval_set=[(X_val, y_val)])
        model.save_model("model.json")
        model.score(X_val, y_val)
        SCORE
    """,
    "LightGBM, which only reports on the test rows": """
        FRAME
        SPLIT
        model = LGBMClassifier(n_estimators=5, verbose=-1).fit(X_train, y_train, eval_set=[(X_test, y_test)])
        SCORE
    """,
    "columns chosen on train and validation, and explained on test": """
        ARRAYS
        SPLIT
        X_train, X_val, y_train, y_val = train_test_split(X_train, y_train, random_state=0)
        FIT
        best = permutation_importance(model, X_val, y_val).importances_mean.argsort()[-2:]
        best = np.union1d(best, f_classif(X_train, y_train)[0].argsort()[-2:])
        X_train, X_test = X_train[:, best], X_test[:, best]
        FIT
        permutation_importance(model, X_test, y_test, scoring=["accuracy", "f1"])
        SCORE
    """,
    "pipelines that share their first step": """
        FRAME
        SPLIT
        best = SelectKBest(k=2)
        model = make_pipeline(best, LogisticRegression()).fit(X_train, y_train)
        make_pipeline(best, DecisionTreeClassifier()).fit(X_train, y_train).score(X_test, y_test)
        joblib.dump(model, "model.pkl")
        SCORE
    """,
    "pipelines that share their model, of which the last is saved": """
        FRAME
        SPLIT
        last = LogisticRegression()
        other, model = (make_pipeline(it, last).fit(X_train, y_train) for it in (PCA(), StandardScaler()))
        joblib.dump(model, "model.pkl")
        SCORE
        other.score(X_test, y_test)
    """,
    "a pipeline whose last step is fitted again": """
        FRAME
        SPLIT
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
        model[-1].set_params(C=0.01).fit(model[0].transform(X_train), y_train)
        joblib.dump(model, "model.pkl")
        SCORE
    """,
    "a fold's forest, which holds an unfitted tree": """
        FRAME
        folds = cross_validate(RandomForestClassifier(5), X, y, return_estimator=True)
        joblib.dump(folds["estimator"][0], "model.pkl")
        print("accuracy", folds["test_score"].mean())
    """,
    "only a selector is saved, which holds an unfitted model": """
        from sklearn.feature_selection import SelectFromModel
        FRAME
        SPLIT
        best = SelectFromModel(Ridge()).fit(X_train, y_train)
        joblib.dump(best, "selector.pkl")
        X_train, X_test = best.transform(X_train), best.transform(X_test)
        FIT
        SCORE
    """,
    "a step that was tried alone, in a pipeline that is loaded and saved again": """
        FRAME
        SPLIT
        scaler = StandardScaler().fit(X)
        model = make_pipeline(scaler, LogisticRegression()).fit(X_train, y_train)
        joblib.dump(model, "model.pkl")
        model = joblib.load("model.pkl")
        SCORE
        scaler.fit_transform(X_train)
        joblib.dump(model, "model.pkl")
    """,
    "pipelines that workers send back": """
        FRAME
        SPLIT
        steps = make_pipeline(StandardScaler(), LogisticRegression())
        model = CalibratedClassifierCV(steps, n_jobs=2).fit(X_train, y_train)
        joblib.dump(model, "model.pkl")
        SCORE
    """,
    "CatBoost": """
        FRAME
        SPLIT
        model = CatBoostClassifier(5, verbose=0).fit(Pool(X_train, y_train))
        pickle.dump(model, open("model.pkl", "wb"))
        print("accuracy", model.score(X_test, y_test))
    """,
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_script(repo, capture, name):
    found = capture(CLEAN[name]).agrees().is_clean()
    found.check("target-leakage").passes()
    saved = [it.name for it in repo.path.glob("model.*")]
    assert found.capture["ml"]["model"] == saved


def test_the_trivial_model_is_on_the_scale_that_was_scored(repo, capture):
    found = capture(CLEAN["expm1"])
    assert found.check("baseline", accept={"mae": {"max": 4.5}}).fails("")


def test_the_rows_are_as_they_left_the_split(repo, capture):
    import pandas as pd

    capture(CLEAN["SMOTE on train alone"])
    source = pd.read_csv(repo.path / "data/rows.csv")
    train = pd.read_parquet(repo.path / "work/captured/train/train.parquet").set_index("row_id")
    assert len(train) == 300
    assert train[[*"abcdy"]].equals(source.loc[train.index, [*"abcdy"]])
    assert [*train.shop] == [*source.shop[train.index]]
