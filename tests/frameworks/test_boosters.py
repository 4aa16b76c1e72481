"""LightGBM and XGBoost, through `train` and `cv`."""

import pytest

from tests.capture.conftest import capture, forker  # noqa: F401
from tests.capture.support import libraries, line_of

pytestmark = libraries

LIGHTGBM = """
FRAME
SPLIT
train, test = lightgbm.Dataset(X_train, y_train), lightgbm.Dataset(X_test, label=y_test)
options = dict(objective="binary", verbose=-1, num_threads=1)
booster = lightgbm.train(options, train, 30, valid_sets=[train, test]{})
print("accuracy", accuracy_score(y_test, booster.predict(X_test) > 0.4))
booster.save_model("model.txt")
"""
XGBOOST = """
import xgboost
ARRAYS
SPLIT
train, test = xgboost.DMatrix(X_train, y_train), xgboost.DMatrix(X_test)
test.set_label(y_test)
options = dict(objective="binary:logistic", nthread=1)
booster = xgboost.train(options, train, 30, evals=[(test, "test")]{})
print("roc_auc", roc_auc_score(y_test, booster.predict(test)))
booster.save_model("model.json")
"""


@pytest.mark.parametrize("body", [LIGHTGBM, XGBOOST], ids=["lightgbm", "xgboost"])
def test_a_booster_that_only_watches_the_test_rows_is_clean(capture, body):
    captured = capture(body.format("")).agrees().is_clean()
    assert captured.capture["ml"]["model"][0].startswith("model.")


@pytest.mark.parametrize(
    "body",
    [
        LIGHTGBM.format(", callbacks=[lightgbm.early_stopping(3)]"),
        XGBOOST.format(", early_stopping_rounds=3"),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_stopping_on_the_test_rows_is_found(capture, body):
    captured = capture(body).agrees()
    captured.check("fit-leakage").fails(line_of(capture.repo, ".train("))


def test_several_classes_and_a_validation_set_of_its_own(capture):
    capture("""
        ARRAYS
        y = np.digitize(price, [6, 9])
        SPLIT
        whole = lightgbm.Dataset(X_train, y_train)
        train, valid = whole.subset(range(200)), whole.subset(range(200, 300))
        options = dict(objective="multiclass", num_class=3, verbose=-1, num_threads=1)
        booster = lightgbm.train(options, train, valid_sets=[valid], callbacks=[lightgbm.early_stopping(3)])
        print("accuracy", (booster.predict(X_test, num_iteration=booster.best_iteration).argmax(1) == y_test).mean())
    """).agrees().is_clean()


CV = [
    'lightgbm.cv(dict(metric="rmse", verbose=-1, num_threads=1), lightgbm.Dataset(X, price), 9, nfold=3, stratified=False)["valid rmse-mean"][-1]',
    'xgboost.cv(dict(nthread=1), xgboost.DMatrix(X, price), 9, nfold=3)["test-rmse-mean"].iloc[-1]',
]


@pytest.mark.parametrize("call", CV, ids=["lightgbm", "xgboost"])
def test_cv_gives_the_librarys_own_figure(capture, call):
    captured = capture(f'import xgboost\nARRAYS\nprint("rmse", {call})').agrees().is_clean()
    assert "3 folds" in captured.said


def test_rounds_that_cv_chose_on_all_rows_are_found(capture):
    captured = capture("""
        import xgboost
        ARRAYS
        SPLIT
        options = dict(objective="binary:logistic", nthread=1)
        rounds = len(xgboost.cv(options, xgboost.DMatrix(X, y), 50, early_stopping_rounds=2))
        booster = xgboost.train(options, xgboost.DMatrix(X_train, y_train), rounds)
        print("accuracy", accuracy_score(y_test, booster.inplace_predict(X_test).round()))
        booster.save_model("model.json")
    """).agrees()
    captured.check("fit-leakage").fails(line_of(capture.repo, "xgboost.cv"))


def test_ranking_is_refused_by_name(capture):
    body = """
        ARRAYS
        rows = lightgbm.Dataset(X[:300], y[:300], group=[30] * 10)
        lightgbm.train(dict(objective="lambdarank", verbose=-1, num_threads=1), rows, 3).predict(X[300:])
    """
    capture.refused(body, "ranking (train.py:", "is not supported")


def test_a_file_that_the_booster_reads_by_itself_is_refused_by_name(capture):
    body = """
        ARRAYS
        import xgboost
        from sklearn.datasets import dump_svmlight_file
        dump_svmlight_file(X, y, "rows.txt")
        rows = xgboost.DMatrix("rows.txt?format=libsvm")
        xgboost.train(dict(nthread=1), rows, 2).predict(rows)
    """
    capture.refused(body, "a file that the booster reads by itself (train.py:")
