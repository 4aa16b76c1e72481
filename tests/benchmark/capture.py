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
ALONE = [sys.executable, "train.py"]
RECORDED = ["phasegate", "record", "train", "--", *ALONE]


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
    alone, watched, whole = _own_times(repo, 3)
    row("100,000 images: the command watched / alone", watched, alone, watched / alone, limit=1.2)
    row("the same, with finding and comparing its files", whole, alone, whole / alone, limit=1.7)
