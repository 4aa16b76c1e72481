"""The code that a command runs is found in every clone, and a change to it is seen."""

import shutil

import pytest

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree, WorkingTree
from phasegate_hooks.lineage.code import code_run_by
from tests.lineage.support import gated, inputs_of
from tests.support import ML, TOP
from tests.team import clone_for

FILES = {
    ".gitignore": "_version.py",
    "src/__init__.py": "from ._version import number\n",
    "src/_version.py": "number = 1\n",
    "src/predict.py": "import os, src.features as f\nfrom .models import (\n net, # a\n tree)",
    "src/features.py": "def f():\n    from config import RATE\n",
    "src/models/__init__.py": "",
    "src/models/net.py": "from .. import features\n",
    "src/models/tree.py": "from ..scaling import *\n",
    "src/scaling.py": "",
    "src/models/unused.py": "",
    "config.py": "RATE = 1\n",
    "scripts/train.py": "import helper\n",
    "scripts/helper.py": "",
}
PREDICTING = {path for path in FILES if "unused" not in path and "_version" not in path}
PREDICTING -= {".gitignore", *(TRAINING := {"scripts/train.py", "scripts/helper.py"})}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["python", "-m", "src.predict", "{input}"], PREDICTING),
        (["uv", "run", "./scripts/train.py", "--out=model.bin"], TRAINING),
        (["sh", "-c", "cd scripts && python train.py"], TRAINING),
        (["python", "-m", "pytest", "absent.py", "../outside.py"], set()),
    ],
)
def test_the_scripts_that_are_named_and_all_that_they_import(repo, command, expected):
    for path, text in FILES.items():
        repo.write(path, text)
    repo.commit()
    with Repository.discover(repo.path) as git:
        for subject in (WorkingTree(git), Tree.staged(git)):
            assert {*code_run_by(subject, "", "", command)} == expected


def test_ci_sees_a_change_to_what_a_predict_command_imports(repo):
    released = TOP / "fixtures/release-0.1.0-8b652a3/projects/command"
    repo.git("fast-import", "--quiet", stdin=(released / "history.fast-export").read_text("utf-8"))
    repo.git("reset", "--quiet", "--hard")
    shutil.copytree(released / "ignored", repo.path, dirs_exist_ok=True)
    repo.cli("advance", "M4", "--reason", "to predict by module").ok()
    repo.edit(ML, "predict.py", "-m, predict")
    repo.cli("amend", "--reason", "by module").ok()
    repo.commit()
    repo.cli("attest").ok()
    ci = clone_for(repo, "ci")
    ci.cli("verify", "--attested").ok()
    ci.edit("features.py", "1 / (1 +", "2 / (2 +")
    ci.commit()
    ci.cli("verify", "--attested").refused("050", "features.py changed since it was attested")


def test_what_a_teams_own_metric_imports_is_an_input_of_the_checks_that_call_it(repo):
    gated(repo, task="classification", accept={"top": {"min": 0.5}})
    repo.describe(metrics={"top": {"function": "src/metrics.py:top"}})
    repo.builtin("020", "metrics")
    (repo.path / "work/checks/020-fresh.check.yml").unlink()
    repo.write("src/metrics.py", "import ranking")
    repo.write("src/ranking.py", "")
    repo.commit()
    assert {"src/metrics.py", "src/ranking.py"} <= set().union(*inputs_of(repo, "020"))
