"""Training scripts as people write them, and what phasegate makes of one run."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import pytest

from phasegate_hooks.actions.recording import blinding
from phasegate_hooks.blind import replaying
from phasegate_hooks.capture import writing
from phasegate_hooks.capture.choice import Wanted
from phasegate_hooks.capture.judgement import Judgement
from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.running import run
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.views.wording import say
from phasegate_hooks.watching.runs import Run, watching
from tests.ml import support as ml
from tests.support import TOP, Result

libraries = pytest.mark.libraries
CAPTURED = "work/captured/train"
RECORD = ".dsh-ml-phase/runs/train.json"

# A script names what it uses, and gets the imports for those names.
IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "pl": "import polars as pl",
    **{name: f"import {name}" for name in ("pickle", "joblib", "copy", "os", "lightgbm", "json")},
    **{
        name: f"from {module} import {name}"
        for module, names in {
            "sklearn.model_selection": "train_test_split cross_val_score cross_val_predict KFold "
            "StratifiedKFold TimeSeriesSplit GridSearchCV cross_validate RepeatedKFold",
            "sklearn.linear_model": "LogisticRegression Ridge",
            "sklearn.tree": "DecisionTreeClassifier",
            "sklearn.ensemble": "RandomForestClassifier",
            "sklearn.calibration": "CalibratedClassifierCV",
            "sklearn.frozen": "FrozenEstimator",
            "sklearn.pipeline": "make_pipeline",
            "sklearn.compose": "ColumnTransformer",
            "sklearn.decomposition": "PCA",
            "sklearn.preprocessing": "StandardScaler OneHotEncoder LabelEncoder TargetEncoder",
            "sklearn.feature_selection": "SelectKBest mutual_info_classif f_classif chi2",
            "sklearn.inspection": "permutation_importance",
            "sklearn.feature_extraction.text": "TfidfVectorizer",
            "sklearn.metrics": "accuracy_score f1_score roc_auc_score mean_squared_error "
            "mean_absolute_error r2_score recall_score log_loss",
            "sklearn.utils": "resample",
            "scipy.sparse": "hstack",
            "imblearn.over_sampling": "SMOTE RandomOverSampler",
            "imblearn.under_sampling": "RandomUnderSampler",
            "imblearn.pipeline": "Pipeline",
            "xgboost": "XGBClassifier",
            "lightgbm": "LGBMClassifier",
            "catboost": "CatBoostClassifier Pool",
        }.items()
        for name in names.split()
    },
}
SNIPPETS = {
    "ARRAYS": 'data = np.loadtxt("data/rows.csv", delimiter=",", skiprows=1, usecols=range(6))\n'
    "X, y, price = data[:, :4], data[:, 4].astype(int), data[:, 5]",
    "FRAME": 'df = pd.read_csv("data/rows.csv")\nX, y = df[["a", "b", "c", "d"]], df["y"]',
    "SPLIT": "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)",
    "FIT": "model = LogisticRegression().fit(X_train, y_train)",
    "SCORE": 'print("accuracy", accuracy_score(y_test, model.predict(X_test)))',
}


def rows(count=400, seed=0):
    random = np.random.default_rng(seed)
    a, b, c, d = random.normal(size=(4, count)).round(4)
    y = (a + b + random.normal(size=count) > 0.7).astype(int)
    price = np.exp(2 + 0.5 * a - 0.3 * c + 0.2 * random.normal(size=count)).round(2)
    days = np.datetime64("2024-01-01") + np.arange(count)
    words = random.integers(0, 300, size=(count, 9))
    texts = [
        " ".join(f"w{n + 100 * label}" for n in row) for row, label in zip(words, y, strict=True)
    ]
    shops, answers = random.choice([*"pqrstuvw"], count), np.where(y, "yes", "no")
    columns = zip(a, b, c, d, y, price, days, shops, answers, texts, strict=True)
    return "a,b,c,d,y,price,day,shop,answer,text\n" + "".join(
        ",".join(map(str, row)) + "\n" for row in columns
    )


def script(body):
    body = textwrap.dedent(body).strip()
    for name, snippet in SNIPPETS.items():
        body = re.sub(rf"(?m)^{name}$", snippet, body)
    used = (line for name, line in IMPORTS.items() if re.search(rf"(?<![.\w]){name}\b", body))
    return "\n".join([*used, body, ""])


def project(repo, body=None):
    repo.write(".gitignore", "/data\n*.pkl\n__pycache__\n")
    repo.write("data/rows.csv", rows())
    repo.describe(predictions={"test": f"{CAPTURED}/test-predictions.parquet"})
    if body:
        repo.write("train.py", script(body))
    return repo


def record(repo, *options, command="python train.py", name="train"):
    """The command's own output is in `err`."""
    words = ("--", *command.split()) if command else ()
    return repo.run("phasegate", "record", name, "--json", *options, *words)


@contextlib.contextmanager
def fork_server(folder, modules, **variables):
    """Importing the libraries takes far longer than most of these scripts do."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    env = Run(folder, folder, [], False, ".", captures=True).environment(os.environ) | variables
    # The probe leaves a function's variables alone while a tracer runs, and users run none.
    env.pop("COVERAGE_PROCESS_CONFIG", None)
    command = [sys.executable, TOP / "tests/capture/forker.py", "numpy.random", *modules]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, cwd=folder, text=True, **pipes) as process:
        yield process


class Forked:
    """Runs a script under the probe, and captures it as `record` does."""

    def __init__(self, repo, forker):
        self.repo, self._forker = project(repo), forker

    def __call__(self, body, **wanted):
        self.run(body)
        return self.again(**wanted)

    def refused(self, body, *phrases):
        self.run(body)
        with pytest.raises(RefusalError) as refusal:
            self.again()
        said = say(refusal.value.reason)
        assert all(phrase in said for phrase in phrases), said
        return said

    def run(self, body):
        top, self._output = self.repo.path, self.repo.path.parent / "output"
        self.repo.write("train.py", script(body))
        self.last = Run(top.parent / "notes", top, ["python", "train.py"], False, ".", True)
        with watching(Repository.discover(top), self.last):
            code = self.fork(top, self.last.environment(os.environ), self._output)
            assert code == 0, self._output.read_text()

    def fork(self, folder, env, output):
        request = {"env": env, "folder": str(folder), "output": str(output)}
        print(json.dumps(request), file=self._forker.stdin, flush=True)
        return int(self._forker.stdout.readline())

    def blind(self, body, **ml):
        """Also makes its blind run, in a fork too."""
        found = self(body)

        def exit_code(command, folder, env, output, seconds):
            assert command[1:] == ["train.py"]
            return self.fork(folder, env, output.name)

        with Repository.discover(self.repo.path) as repo, pytest.MonkeyPatch.context() as patch:
            patch.setattr(replaying, "_exit_code", exit_code)
            workspace, folder = Workspace(repo, Progress()), self.repo.path / CAPTURED
            blinding.blind(workspace, self.last, folder, Capturing(), name="train", ml=ml)
        return found

    def again(self, model=(), **wanted):
        folder = self.repo.path / CAPTURED
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        judged = Judgement.of([self.last], Wanted("train", Capturing(**wanted), model), "")
        said = [*map(say, writing.account(judged, writing.write(judged, folder)))]
        shown = json.dumps({"captured": said})
        return Captured(self.repo, Result(0, shown, self._output.read_text()))


class Captured:
    def __init__(self, repo, result, name="train"):
        self.repo, self.result = repo, result.ok()
        self.said = "\n".join(result.json["captured"])
        self.capture = json.loads(repo.read(f"work/captured/{name}/steps.json"))

    def check(self, uses, options=None, **more):
        keys = {key: it for key, it in self.capture["ml"].items() if it != []} | more
        with contextlib.chdir(self.repo.path), tempfile.TemporaryDirectory() as scratch:
            builtin, folder = BUILTINS[uses], Path(scratch)
            told = builtin.with_defaults(options or {}), builtin.used_keys(keys)
            return ml.Result(run(Job(uses, f"{uses}.check.yml", *told, folder, folder)))

    def agrees(self):
        """With the figure that the script printed last."""
        name, printed = re.findall(r"(?m)^(\w+) ([-\d.e]+)$", self.result.err)[-1]
        bar = {"max": 1e9} if name in ("rmse", "mae", "log_loss") else {"min": 0.01}
        computed = self.check("metrics", accept={name: bar}).passes()[name]
        assert computed == pytest.approx(float(printed), rel=1e-6)
        return self

    def remarks(self, kind):
        return " ".join(one["text"] for one in self.capture["remarks"] if one["kind"] == kind)

    def blind(self):
        return self.check(
            "blind", accept={"accuracy" if self.is_of_classes else "r2": {"min": 0.01}}
        )

    @property
    def is_of_classes(self):
        return self.capture["ml"]["task"] == "classification"

    def is_clean(self):
        for uses in ("schema", "leakage", "fit-leakage"):
            self.check(uses).passes()
        return self


def captured(repo, body, *options):
    return Captured(project(repo, body), record(repo, *options))


def line_of(repo, text):
    numbered = enumerate(repo.read("train.py").splitlines(), start=1)
    return f"train.py:{next(number for number, line in numbered if text in line)}"
