"""What watching a command adds to it."""

import json
import sys

from tests.benchmark.timing import PEAK, medians, ratio, row
from tests.support import Repo

IMAGES = """\
import hashlib, os
for folder, _, names in os.walk("data"):
    for name in names:
        with open(f"{folder}/{name}", "rb") as file:
            hashlib.pbkdf2_hmac("sha256", file.read(), b"", 300)  # In place of decoding it.
open("model", "w").write("trained")
"""
TABLE = """\
import pickle, numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
X = np.load("data/X.npy")
X_train, X_test, y_train, y_test = train_test_split(X, X[:, 0] > X[:, 1], random_state=0)
scaler = StandardScaler().fit(X_train)
model = RandomForestClassifier(6, max_depth=8, random_state=0)
model.fit(scaler.transform(X_train), y_train)
print(roc_auc_score(y_test, model.predict_proba(scaler.transform(X_test))[:, 1]))
pickle.dump(model, open("model", "wb"))
"""
START = """\
import numpy as np, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
rows = pd.read_parquet("data/rows.parquet")
X_train, X_test, y_train, y_test = train_test_split(rows.drop(columns="y"), rows.y, random_state=0)
"""
SAMPLES = """\
for seed in range(30):
    some = X_train.sample(frac=0.5, random_state=seed)
    model = LogisticRegression().fit(some, y_train[some.index])
for start in range(0, 800, 8):
    model.predict(X_test[start : start + 8])
accuracy_score(y_test, model.predict(X_test))
"""
BATCHES = """\
model, rows = LogisticRegression().fit(X_train.values, y_train), X_test.values
predicted = [model.predict(rows[start : start + 8]) for start in range(0, len(rows), 8)]
accuracy_score(y_test, np.concatenate(predicted))
"""
FOREST = """\
from sklearn.ensemble import RandomForestClassifier
model = RandomForestClassifier(140, max_depth=10, random_state=0).fit(X_train, y_train)
accuracy_score(y_test, model.predict(X_test))
"""
LARGE = """\
from sklearn.ensemble import HistGradientBoostingClassifier
model = HistGradientBoostingClassifier(max_iter=40, random_state=0).fit(X_train, y_train)
accuracy_score(y_test, model.predict(X_test))
"""
ROWS = """\
import sys, numpy as np, pandas as pd
random = np.random.default_rng(0)
rows = pd.DataFrame(random.normal(size=(int(sys.argv[1]), int(sys.argv[2])))).add_prefix("x")
rows["y"] = (rows.x0 + rows.x1 + random.normal(size=len(rows)) > 0) * 1
rows.to_parquet("data/rows.parquet")
"""
ALONE = [sys.executable, "train.py"]
RECORDED = ["phasegate", "record", "train", "--", *ALONE]
ONCE = {"rounds": 1, "warm_up": False}
ADOPTED = ["phasegate", "adopt", "--accept", "accuracy>=0.6"]


def _project(folder, script):
    repo = Repo.create(folder)
    repo.write(".dsh-ml-phase/config.yml", "")
    repo.write(".gitignore", "/data\n/model\n")
    repo.write("train.py", script)
    return repo


def _own_times(repo, rounds):
    """Of the command itself, alone and under the probe, and of all of `record`."""
    timer = "import time; start = time.perf_counter()\n{}\n"
    timer += "print(time.perf_counter() - start, file=open('../times', 'a'))"
    repo.write("train.py", timer.format(repo.read("train.py")))
    alone, whole = medians((repo, ALONE), (repo, RECORDED), rounds=rounds)
    times = [1000 * json.loads(it) for it in repo.read("../times").split()[2:]]
    (repo.path.parent / "times").unlink()
    unwatched, watched = (sorted(times[n::2])[rounds // 2] for n in (0, 1))
    return alone, alone + watched - unwatched, whole


def _with_rows(folder, script, rows, columns):
    repo = _project(folder, START + script)
    repo.write("data/rows.parquet")
    repo.run(sys.executable, "-c", ROWS, rows, columns).ok()
    return repo


def tracing(top):
    """Many calls, at two sizes, and then one long call with and without its blind run."""
    cases = [
        ("30 fits on samples of 50,000 rows", SAMPLES, 50_000, 20, 2.5),
        ("the same on 500,000 rows", SAMPLES, 500_000, 20, 2.5),
        ("2,000 predictions of 8 rows", BATCHES, 64_000, 4, None),
        ("20,000 predictions of 8 rows", BATCHES, 640_000, 4, None),
        ("a forest that takes over ten seconds", FOREST, 50_000, 20, 1.2),
    ]
    for number, (case, script, rows, columns, limit) in enumerate(cases):
        repo = _with_rows(top / str(number), script, rows, columns)
        repo.describe(predictions={"test": "work/captured/train/test-predictions.parquet"})
        ratio(f"record, {case}", (repo, RECORDED), (repo, ALONE), limit, **ONCE)
    repo = _with_rows(top / "blind", FOREST, 50_000, 20)
    repo.run(*ADOPTED, "--no-blind", "--", *ALONE).ok()
    ratio("blind, on that forest", (repo, ["phasegate", "blind"]), (repo, ALONE), 1.2, **ONCE)

    repo = _with_rows(top / "large", LARGE, 2_000_000, 30)
    adopted = [*ADOPTED, "--no-blind", "--", *ALONE]
    ratio("adopt with its checks, on 2,000,000 rows", (repo, adopted), (repo, ALONE), 2.5, **ONCE)


def capture(top):
    repo = _project(top / "table", TABLE)
    make = (
        "import numpy as np; np.save('data/X.npy', np.random.default_rng(0).random((500_000, 20)))"
    )
    repo.write("data/X.npy")
    repo.run(sys.executable, "-c", make).ok()
    ratio(
        "record, finding files / the command alone", (repo, RECORDED), (repo, ALONE), 1.1, rounds=3
    )
    repo.describe(predictions={"test": "work/captured/train/test-predictions.parquet"})
    alone, watched, whole = _own_times(repo, 3)
    row("the command under capture / alone", watched, alone, watched / alone, limit=1.1)
    row("the same, with tracing and writing the tables", whole, alone, whole / alone)
    peaks = [
        int(repo.run(*words, sys.executable, "-c", PEAK, *ALONE).out.split()[1])
        for words in ((), RECORDED[:4])
    ]
    row("its added memory / the data's 80 MB", 0, 0, (peaks[1] - peaks[0]) / 80e3, limit=1)

    repo = _project(top / "images", IMAGES)
    for n in range(100_000):
        repo.write(f"data/{n % 100}/{n}.png", n.to_bytes(4) * 250)
    alone, watched, whole = _own_times(repo, 1)
    row("100,000 images: the command watched / alone", watched, alone, watched / alone, limit=1.1)
    row("the same, with finding and comparing its files", whole, alone, whole / alone, limit=1.1)
