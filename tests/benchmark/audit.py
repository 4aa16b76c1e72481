"""What `audit` takes beside the command that it runs."""

import sys

from tests.benchmark.timing import medians, row
from tests.support import Repo

MAKE = """\
import numpy as np, pandas as pd
random = np.random.default_rng(0)
table = pd.DataFrame(random.normal(size=(10_000, 20)).round(4)).add_prefix("x")
table["y"] = (table.x0 + table.x1 + random.normal(size=len(table)) > 0).astype(int)
table.to_csv("rows.csv", index=False)
"""
TRAIN = """\
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
table = pd.read_csv("rows.csv")
X, y = table.drop(columns="y"), table.y
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=1)
model = LogisticRegression().fit(X_train, y_train)
print(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
"""


def audit(top):
    repo = Repo.create(top / "audited")
    repo.run(sys.executable, "-c", MAKE).ok()
    repo.write("train.py", TRAIN)
    train = [sys.executable, "train.py"]
    audits = (["phasegate", "audit", flag, "--", *train] for flag in ("--no-blind", "--blind"))
    alone, once, twice = medians(*((repo, command) for command in (train, *audits)), rounds=5)
    row("audit on 10,000 rows, beside its one run", once, alone, once - alone, " ms")
    row("the same, beside both of its runs", twice, 2 * alone, twice - 2 * alone, " ms", 2000)
