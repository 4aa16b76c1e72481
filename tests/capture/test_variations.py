"""An honest script keeps its figure, and a leaking one still fails, however it is written."""

import pytest

from tests.capture.support import libraries

pytestmark = libraries

SCRIPT = """
import warnings
warnings.simplefilter("ignore")
df = pd.read_csv("data/rows.csv")
{source}
X, y = {container}
{leak}
{split}
FIT
{model}
p = {predict}
print("accuracy", accuracy_score(y_test, p))
{end}
"""
PLAIN = {
    "source": "",
    "container": 'df[["a", "b", "c", "d"]], df.y',
    "leak": "",
    "split": "SPLIT",
    "model": "",
    "predict": "model.predict(X_test)",
    "end": "",
}
VARIATIONS = {
    "a column is added": {"container": 'df[["a", "b", "c", "d"]].assign(e=df.a * df.d), df.y'},
    "the rows are shuffled": {
        "source": "df = df.sample(frac=1, random_state=1, ignore_index=True)"
    },
    "arrays": {"container": 'df[["a", "b", "c", "d"]].to_numpy("float32"), df.y.to_numpy()'},
    "lists": {"container": 'df[["a", "b", "c", "d"]].values.tolist(), df.y.tolist()'},
    "Polars": {
        "container": 'pl.DataFrame(df[["a", "b", "c", "d"]].to_dict("list")), pl.Series(df.y.values)'
    },
    "labels as text": {"container": 'df[["a", "b", "c", "d"]], df.answer'},
    "slices": {"split": "X_train, X_test, y_train, y_test = X[:300], X[300:], y[:300], y[300:]"},
    "batches": {
        "predict": "np.concatenate([model.predict(X_test[n : n + 7]) for n in range(0, 100, 7)])"
    },
    "a copy of the model": {"model": "model = copy.deepcopy(model)"},
    "a pickle of the model": {"model": "model = pickle.loads(pickle.dumps(model))"},
    "an unrelated metric": {"end": "r2_score(df.price, df.a)\naccuracy_score(df.y, df.a > 0)"},
}
LEAKS = {
    "SelectKBest": "X = SelectKBest(k=3).fit_transform(X, y)",
    "GridSearchCV": "GridSearchCV(Ridge(), {'alpha': [1, 2]}, cv=2).fit(X, np.asarray(y) == y[0])",
}


@pytest.mark.parametrize("name", VARIATIONS)
def test_an_honest_script_keeps_its_figure(capture, name):
    found = capture(SCRIPT.format(**PLAIN | VARIATIONS[name])).agrees().is_clean()
    assert "test split: 100 rows" in found.said
    assert found.remarks("differs") + found.remarks("unscored") == ""


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("name", VARIATIONS)
def test_a_leaking_script_still_fails(capture, name, leak):
    found = capture(SCRIPT.format(**PLAIN | VARIATIONS[name] | {"leak": LEAKS[leak]})).agrees()
    found.check("fit-leakage").fails(leak, "labels of test rows")
