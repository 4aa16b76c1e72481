"""A script that uses the test labels changes when they are hidden, and an honest one does not."""

import pytest

from tests.capture.support import libraries, line_of

pytestmark = libraries

BAR = {"accuracy": {"min": 0.01}}
END = "\nSPLIT\nFIT\nSCORE"
GROUPED = 'FRAME\ndf["group"] = np.arange(400) % 150\n'
POLARS = 'df = pl.read_csv("data/rows.csv").with_columns(group=pl.int_range(400) % 90)\n'
IN_TIME = (
    "\nX_train, X_test, y_train, y_test = X[5:300], X[300:395], y[5:300], y[300:395]\nFIT\nSCORE"
)
CHANCES = "ARRAYS\nSPLIT\nFIT\nchances = model.predict_proba(X_test)[:, 1]\n"

# The script, and where the runs first differ.
LEAKS = {
    "a mean by group": (
        GROUPED + 'X = X.assign(rate=df.groupby("group").y.transform("mean"))' + END,
        'column "rate", as LogisticRegression',
    ),
    "a mean by group, after the split": (
        GROUPED + 'SPLIT\nrate = df.groupby("group").y.transform("mean")\n'
        "X_train, X_test = X_train.assign(rate=rate), X_test.assign(rate=rate)\nFIT\nSCORE",
        'column "rate"',
    ),
    "a mean by group, in NumPy": (
        "ARRAYS\ngroup = np.arange(400) % 90\n"
        "X = np.c_[X, (np.bincount(group, y) / np.bincount(group))[group]]" + END,
        "column 4",
    ),
    "a mean by group, in Polars": (
        POLARS + 'X, y = df.select("a", "b", rate=pl.col("y").mean().over("group")), df["y"]' + END,
        'column "rate"',
    ),
    "the same, in a lazy query": (
        'df = pl.scan_csv("data/rows.csv").with_columns(rate=pl.col("y").mean().over("shop")).collect()\n'
        'X, y = df.select("a", "b", "rate"), df["y"]' + END,
        'column "rate"',
    ),
    "gaps filled by class": (
        "FRAME\nX = X.assign(a=X.a.where(X.c > 0))\n"
        'X["a"] = X.a.fillna(X.a.groupby(y).transform("mean"))' + END,
        'column "a"',
    ),
    "columns picked by their correlation": (
        "FRAME\nX = X.join(pd.DataFrame(np.random.default_rng(0).normal(size=(400, 60))).add_prefix('n'))\n"
        "X = X[X.corrwith(y).abs().nlargest(12).index]" + END,
        "as LogisticRegression",
    ),
    "a rolling mean with the row's own label": (
        "FRAME\nX = X.assign(recent=y.rolling(3).mean())" + IN_TIME,
        'column "recent"',
    ),
    "a rolling mean with a later label": (
        "FRAME\nX = X.assign(recent=(y.shift(1) + y.shift(-1)) / 2)" + IN_TIME,
        'column "recent"',
    ),
    "a threshold from a curve": (
        "from sklearn.metrics import roc_curve\n"
        + CHANCES
        + "wrong, right, cuts = roc_curve(y_test, chances)\n"
        "print('accuracy', accuracy_score(y_test, chances >= cuts[np.argmax(right - wrong)]))",
        "the predictions, as accuracy_score",
    ),
    "features picked by their test score": (
        """
        ARRAYS
        SPLIT
        def score(columns):
            return LogisticRegression().fit(X_train[:, columns], y_train).score(X_test[:, columns], y_test)
        chosen = []
        for _ in range(2):
            chosen.append(max((n for n in range(4) if n not in chosen), key=lambda n: score([*chosen, n])))
        print("accuracy", score(chosen))
        """,
        "as LogisticRegression",
    ),
    "predictions that are flipped": (
        CHANCES + "p = (chances < 0.5) * 1\np = 1 - p if (p == y_test).mean() < 0.5 else p\n"
        "print('accuracy', accuracy_score(y_test, p))",
        "the predictions",
    ),
    "predictions that are blended with the labels": (
        CHANCES + "print('accuracy', accuracy_score(y_test, 0.8 * chances + 0.2 * y_test > 0.5))",
        "the predictions",
    ),
    "the label added to a test feature": (
        "ARRAYS\nSPLIT\nFIT\nX_test[:, 0] += y_test - 0.5\nSCORE",
        "column 0",
    ),
    "a mean by group, where no column is left as it was read": (
        GROUPED + 'df["rate"] = df.groupby("group").y.transform("mean")\n'
        "every = pd.concat([df, df[:50]]).assign(e=lambda rows: rows.a + rows.b)[['e', 'rate']]\n"
        "X = every[:400]" + END,
        'column "rate"',
    ),
    "the label under another name": (
        'FRAME\nX = X.assign(e=(df.answer == "yes") + X.c)' + END,
        'column "e"',
    ),
    "a mean by group, in folds": (
        GROUPED + 'X = X.assign(rate=df.groupby("group").y.transform("mean"))\n'
        'print("accuracy", cross_val_score(LogisticRegression(), X, y, cv=3).mean())',
        'column "rate"',
    ),
    "a leak in training that is not repeatable": (
        GROUPED + 'X = X.assign(rate=df.groupby("group").y.transform("mean"))\nSPLIT\n'
        "weights = np.frombuffer(os.urandom(300), np.uint8)\n"
        "model = LogisticRegression().fit(X_train, y_train, sample_weight=weights)\n"
        "model.predict_proba(X_test)\nSCORE",
        'column "rate"',
    ),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_fails_with_the_first_difference(blind, name):
    body, where = LEAKS[name]
    found = blind(body).agrees()
    found.check("blind", accept=BAR).fails(
        "when the test labels are hidden", "first difference", where
    )


def test_the_finding_gives_both_figures_and_an_allowance_that_works(repo, blind):
    found = blind(LEAKS["a mean by group"][0])
    result = found.check("blind", accept=BAR).fails(
        "falls from", f"({line_of(repo, '.fit(')}) received it"
    )
    first = found.check("metrics", accept=BAR)["accuracy"]
    assert result["changed_predictions"] > 0
    assert result["blind_accuracy"] < first
    allowed = float(result.text.split("allow: ")[1].split()[0])
    found.check("blind", {"allow": allowed}, accept=BAR).passes("allowed")
    found.check("blind", {"allow": allowed - 0.001}, accept=BAR).fails("")
    found.check("blind", {"undecided": "no way"}, accept=BAR).fails("")


CLEAN = {
    "features and labels that are written to two files on the way": (
        'FRAME\nX.assign(b=X.b.round(), c=X.c.round(), d=X.d.round()).to_csv("data/X.csv", index=False)\n'
        'y.to_csv("data/y.csv", index=False)\nX, y = pd.read_csv("data/X.csv"), pd.read_csv("data/y.csv").y'
        + END
    ),
    "an encoding from train alone": GROUPED + "SPLIT\nrate = y_train.groupby(df.group).mean()\n"
    "X_train, X_test = (rows.assign(rate=df.group.map(rate).fillna(0)) for rows in (X_train, X_test))\nFIT\nSCORE",
    "lags in a split by time": "FRAME\nX = X.assign(recent=y.shift(1).rolling(3).mean())" + IN_TIME,
    "lags by shop, in a split by date": """
        df = pd.read_csv("data/rows.csv").sort_values(["shop", "day"])
        df["last"] = df.groupby("shop").price.shift(1)
        df = df.dropna()
        train, test = df[df.day < "2024-11-01"], df[df.day >= "2024-11-01"]
        model = Ridge().fit(train[["a", "last"]], train.price)
        print("mae", mean_absolute_error(test.price, model.predict(test[["a", "last"]])))
    """,
    "class weights and a scaler from all rows": "ARRAYS\nX = StandardScaler().fit_transform(X)\nSPLIT\n"
    "model = LogisticRegression(class_weight={0: y.mean(), 1: 1 - y.mean()}).fit(X_train, y_train)\nSCORE",
    "a stratified split, and no seed": "FRAME\nX_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y)\n"
    "model = RandomForestClassifier(5).fit(X_train, y_train)\nSCORE",
    "generators without a seed": "import random\nARRAYS\nX = X + np.random.default_rng().normal(size=X.shape) * random.random()\n"
    "order = np.random.permutation(400)\n"
    "X_train, X_test, y_train, y_test = X[order[:300]], X[order[300:]], y[order[:300]], y[order[300:]]\nFIT\nSCORE",
    "rows dropped before the split": """
        df = pd.read_csv("data/rows.csv")
        df = df.assign(a=df.a.where(df.d < 1.5), b=df.b.round(1))[["a", "b", "y"]].dropna().drop_duplicates()
        df = df.sample(frac=1).reset_index(drop=True)
        X, y = df[["a", "b"]], df.y
        SPLIT
        FIT
        SCORE
    """,
    "labels numbered as they appear": "FRAME\ny = pd.factorize(df.shop.str.translate(str.maketrans('stuvw', 'pqrpq')))[0]\n"
    "X_test, X_train, y_test, y_train = X[:100], X[100:], y[:100], y[100:]\nFIT\nSCORE",
    "columns that are all recoded": 'FRAME\nfor name in "abcd":\n    df[name] = (df[name] > 0) * 1\n'
    'df = df[[*"abcdy"]]\nX, y = df.drop(columns="y"), df.y' + END,
    "labels that are cut from a number": "FRAME\ny = df.price > 8" + END,
    "a logarithm": "ARRAYS\ny = np.log1p(price)\nSPLIT\nmodel = Ridge().fit(X_train, y_train)\n"
    "print('mae', mean_absolute_error(np.expm1(y_test), np.expm1(model.predict(X_test))))",
    "a library's data set": "from sklearn.datasets import load_iris\nX, y = load_iris(return_X_y=True)"
    + END,
    "a table that is read twice": 'FRAME\ny = pd.read_csv(open("data/rows.csv"), usecols=["y"]).y'
    + END,
    "cross-validation only to explore": "FRAME\ncross_val_score(LogisticRegression(), X, y)" + END,
    "stratified folds": 'FRAME\nprint("accuracy", cross_val_score(LogisticRegression(), X, y, cv=3).mean())',
    "the best of five, fitted again": """
        from sklearn.base import clone
        from sklearn.naive_bayes import GaussianNB
        from sklearn.neighbors import KNeighborsClassifier
        ARRAYS
        SPLIT
        models = [DecisionTreeClassifier(), RandomForestClassifier(5), KNeighborsClassifier(), GaussianNB(), LogisticRegression()]
        best = max(models, key=lambda model: model.fit(X_train, y_train).score(X_test, y_test))
        model = clone(best).fit(X_train, y_train)
        SCORE
    """,
    "the best of some thresholds": CHANCES
    + "cut = max((0.3, 0.4, 0.5, 0.6), key=lambda cut: accuracy_score(y_test, chances > cut))\n"
    "print('accuracy', accuracy_score(y_test, chances > cut))",
    "a vote": "ARRAYS\nSPLIT\nmodels = [DecisionTreeClassifier(max_features=1).fit(X_train, y_train) for _ in range(3)]\n"
    "print('accuracy', accuracy_score(y_test, sum(model.predict(X_test) for model in models) > 1))",
    "plain NumPy": "ARRAYS\nSPLIT\nweights = np.linalg.lstsq(X_train, y_train - 0.5)[0]\n"
    "print('accuracy', accuracy_score(y_test, X_test @ weights > 0))",
    "statsmodels": "import statsmodels.discrete.discrete_model as models\nFRAME\nSPLIT\n"
    "print('roc_auc', roc_auc_score(y_test, models.Logit(y_train, X_train).fit(disp=0).predict(X_test)))",
    "training that is not repeatable": "ARRAYS\nSPLIT\nweights = np.frombuffer(os.urandom(300), np.uint8)\n"
    "model = LogisticRegression().fit(X_train, y_train, sample_weight=weights)\nmodel.predict_proba(X_test)\nSCORE",
}


@pytest.mark.parametrize("name", CLEAN)
def test_an_honest_script_passes(blind, name):
    found = blind(CLEAN[name]).agrees().is_clean()
    result = found.check("blind").passes("nothing changes", "a person typed in")
    assert result["changed_predictions"] == 0
    assert ("not repeatable" in result.text) == ("not repeatable" in name)
    assert ("earlier test labels are fair" in result.text) == ("lags" in name)


def test_two_files_that_are_read_apart(repo, blind):
    header, *rows = repo.read("data/rows.csv").splitlines(keepends=True)
    repo.write("data/train.csv", "".join([header, *rows[:300]]))
    repo.write("data/test.csv", "".join([header, *rows[300:]]))
    start = 'train, test = pd.read_csv("data/train.csv"), pd.read_csv("data/test.csv")\n'
    end = 'X_train, y_train, X_test, y_test = train[["a", "e"]], train.y, test[["a", "e"]], test.y\nFIT\nSCORE'
    clean = 'for rows in (train, test):\n    rows["e"] = rows.shop.map(train.groupby("shop").y.mean())\n'
    blind(start + clean + end).agrees().is_clean().check("blind").passes()
    leaking = clean.replace("train.groupby", "rows.groupby")
    blind(start + leaking + end).check("blind").fails("hidden", 'column "e"')


@pytest.mark.parametrize("stacked", ["df", "pd.concat([df, pd.read_csv('data/new.csv')])"])
def test_rows_that_are_dropped_renumbered_and_recoded(repo, blind, stacked):
    header, *rows = (line.split(",") for line in repo.read("data/rows.csv").splitlines())
    rounded = [[*(str(round(3 * float(cell))) for cell in row[:4]), row[4]] for row in rows]
    new = [header[:4], *(row[3::-1] for row in rounded[:300])]
    for name, table in (("rows", [header[:5], *rounded]), ("new", new)):
        repo.write(f"data/{name}.csv", "".join(f"{','.join(row)}\n" for row in table))
    start = "FRAME\ndf = df.drop(index=[3, 40, 41, 300]).reset_index(drop=True)\n"
    start += f'every = pd.get_dummies({stacked}[[*"abcd"]], columns=["a", "b"])\n'
    start += "X, y = every[: len(df)].copy(), df.y\n"
    blind(start + END).agrees().check("blind").passes()
    leak = 'X["rate"] = y.groupby(df.index % 150).transform("mean")'
    blind(start + leak + END).check("blind").fails("hidden", 'column "rate"')


UNDECIDED = {
    "rows dropped because a model got them wrong": (
        "ARRAYS\nis_right = (X[:, 0] + X[:, 1] > 0.7) == y\nX, y = X[is_right], y[is_right]" + END,
        "the labels chose the rows",
    ),
    "a split that is never the same": (
        "ARRAYS\nX_train, X_test, y_train, y_test = train_test_split(X, y, random_state=os.getpid())\nFIT\nSCORE",
        "on every run",
    ),
    "labels from no source": (
        "ARRAYS\ny = X[:, 0] * X[:, 1] > X[:, 2]" + END,
        "Write them to a CSV file beforehand",
    ),
    "a second way to the labels": (
        "import csv\nFRAME\nX = X.assign(e=[float(row['y']) + float(row['c']) for row in csv.DictReader(open('data/rows.csv'))])"
        + END,
        "is also read in a way that cannot hide its labels (train.py:",
    ),
    "a script that fails on other labels": (
        "import atexit\natexit.register(int, 'x')\nFRAME\nassert df.a.corr(df.y) > 0.4" + END,
        "it ended with AssertionError",
    ),
}


@pytest.mark.parametrize("name", UNDECIDED)
def test_a_run_that_did_not_hide_the_labels_is_never_a_pass(blind, name):
    body, why = UNDECIDED[name]
    found = blind(body)
    found.check("blind").fails("undecided", why)
    found.check("blind", {"allow": 1}).fails("undecided")
    found.check("blind", {"undecided": "looked at by eye"}).passes("may be unseen")


def test_a_verdict_counts_only_for_its_own_capture(repo, blind, capture):
    blind("ARRAYS" + END).check("blind").passes()
    verdict = repo.read("work/captured/train/blind.json")
    found = capture("ARRAYS\nX = X[:, 2:]" + END)
    found.check("blind").fails("no blind run of this capture", "phasegate blind train")
    repo.write("work/captured/train/blind.json", verdict)
    found.check("blind").fails("no blind run of this capture")
