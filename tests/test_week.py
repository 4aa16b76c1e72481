"""Two people and real hooks, from `adopt` to a release and on, with no override.

Each piece of advice is run as it was printed, with only a reason filled in.
"""

import random
import re
import shlex
from importlib import metadata

import pytest

from tests.support import CONFIG, ML, PHASES, Repo, needs, posix_only
from tests.team import EVIDENCE, act_as, clone_for

pytestmark = [posix_only, pytest.mark.long]

TRAIN = """\
import pickle

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split


def features(rows):
    return rows[:, :4]


rows = np.loadtxt("data/rows.csv", delimiter=",", skiprows=1)
X_train, X_test, y_train, y_test = train_test_split(features(rows), rows[:, -1], random_state=0)
model = LogisticRegression().fit(X_train, y_train)
print("roc_auc", roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
with open("model.pkl", "wb") as file:
    pickle.dump(model, file)
"""


TOP_TENTH = """\
import numpy as np


def precision_at_top(labels, scores):
    return labels[np.argsort(-scores)[: len(labels) // 10]].mean()
"""
SEARCH = """
for strength in np.logspace(-3, 0, 20):
    tried = LogisticRegression(C=strength).fit(X_train[:300], y_train[:300])
    roc_auc_score(y_train[300:], tried.predict_proba(X_train[300:])[:, 1])
model = """
FORECAST = """\
import csv

with open("data/train.csv") as train, open("data/test.csv") as test:
    past, future = list(csv.DictReader(train)), list(csv.DictReader(test))
sales = {}
for row in past:
    sales.setdefault(int(row["day"]) % 7 > 4, []).append(float(row["sales"]))
with open("data/forecast.csv", "w") as forecast:
    print("day,prediction", file=forecast)
    for row in future:
        alike = sales[int(row["day"]) % 7 > 4]
        print(row["day"], sum(alike) / len(alike), sep=",", file=forecast)
"""


def fetch_data(person, count):
    """More rows are the same rows, and then some."""
    chance, lines = random.Random(0), ["a,b,c,d,label"]
    for _ in range(count):
        a, b, c, d = (round(chance.gauss(0, 1), 4) for _ in range(4))
        lines.append(f"{a},{b},{c},{d},{int(2 * a + b + chance.gauss(0, 1) > 0)}")
    person.write("data/rows.csv", "\n".join(lines) + "\n")


def commands(result):
    """Those in a sentence, and those that stand as steps on lines of their own, in order."""
    found = re.findall(r"(?m)`((?:phasegate|git) [^`]*)`|:  +((?:phasegate|git) .*)$", result.text)
    return [quoted or step for quoted, step in found]


def run(person, command):
    program, *arguments = shlex.split(command.replace("...", "as agreed"))
    return person.cli(*arguments) if program == "phasegate" else person.run(program, *arguments)


def follow(person, result, start):
    """The first command that it printed, which has to be the expected one."""
    command = commands(result)[0]
    assert command.startswith(start), result.text
    return run(person, command).ok()


def next_step(person, start):
    shown = person.cli("status")
    assert commands(shown)[-1].startswith(start), shown.text
    return run(person, commands(shown)[-1]).ok()


def warnings(result):
    return result.text.count("warning: ")


def push(person, *refs):
    return person.run("git", "push", "--quiet", "origin", *(refs or ["HEAD"])).ok()


def pull(person):
    person.git("pull", "--quiet", "--no-rebase", "origin", "main")


def test_a_week(repo, tmp_path):
    maker, origin = act_as(repo, "maker"), Repo.create(tmp_path / "origin.git", "--bare")
    maker.git("remote", "add", "origin", origin.path)
    first = adopt(maker)
    an_experiment_stays_on_disk(maker)
    a_retrain_is_worse(maker)
    reviewer = clone_for(origin, "reviewer")
    reviewer.cli("install").ok()
    the_release(maker, reviewer, first)
    a_function_is_renamed(maker)
    the_pins_go_back(maker)
    rows_are_added_on_disk(maker)
    a_branch_meets_new_data(maker, reviewer)
    the_reviewer_has_an_experiment_on_disk(maker, reviewer)
    the_business_has_its_own_metric(maker, reviewer)

    ci = origin.clone("ci")
    ci.cli("verify", "--attested", "--no-defer").ok("attested at M4")
    ci.cli("verify", "--attested", "v1").ok("attested at M4")
    pull(maker)
    maker.cli("verify", "--cache").ok("verified at M4")


def adopt(maker):
    maker.write(".gitignore", "/data\n*.pkl\n")
    fetch_data(maker, 600)
    maker.write("train.py", TRAIN)
    maker.write("requirements.txt", f"scikit-learn=={metadata.version('scikit-learn')}\n")
    maker.cli("adopt", "--accept", "roc_auc>=0.7", "--", "python", "train.py").ok("every bar holds")
    maker.write(ML, re.sub(r"(from|licence):.*", r"\1: ours", maker.read(ML)))
    maker.flow(
        ["010"], ["020"], ["030", "031", "033"], ["050", "060", "061", "062"], ["080", "091"]
    )
    maker.cli("install").ok()
    maker.try_commit().ok()
    maker.cli("advance", "M3", "--through").ok()
    push(maker)
    return maker.head


def an_experiment_stays_on_disk(maker):
    maker.edit("train.py", "[:, :4]", "[:, 2:4]")
    maker.cli("record", "train").ok()
    maker.git("stash", "--quiet")
    maker.write("README.md")
    told = maker.try_commit().ok("from another run")
    assert (warnings(told), commands(told)) == (1, [])
    assert maker.cli("attest", "--json").ok().json["commit"] is None

    maker.git("switch", "--quiet", "-c", "experiment")
    maker.git("stash", "pop", "--quiet")
    setting = re.search(r"evidenceBranches: \[main\]", maker.try_commit().refused().text)[0]
    maker.write(CONFIG, f"{maker.read(CONFIG)}{setting}\n")
    maker.try_commit().silent()
    maker.git("switch", "--quiet", "main")


def a_retrain_is_worse(maker):
    maker.edit("train.py", "[:, :4]", "[:, [0, 2]]")
    next_step(maker, "phasegate record train")
    told = maker.try_commit().ok("roc_auc went from")
    maker.cli("attest").refused("roc_auc went from")
    follow(maker, told, "phasegate attest M3 --reason")
    assert "020-provenance" not in maker.git("show", "--name-only")
    renewed = maker.git("show", "--format=", "--", EVIDENCE)
    assert len(renewed.splitlines()) / renewed.count("diff --git") < 33
    push(maker)


def the_release(maker, reviewer, first):
    """The reviewer has no data, and a comment needs no training."""
    pull(reviewer)
    reviewer.edit("train.py", "model =", "# Kept simple.\nmodel =")
    reviewer.try_commit().silent()
    page = reviewer.cli("report", f"{first}..HEAD").ok("## Attested", "**Worse**")
    assert "better" not in page.out
    next_step(reviewer, "phasegate approve M4").ok("of predictions scored")
    next_step(reviewer, "phasegate advance M4")
    reviewer.git("tag", "v1")
    push(reviewer, "main", "v1")
    pull(maker)


def a_function_is_renamed(maker):
    """Every line after it moves too."""
    before = maker.head
    maker.edit("train.py", "features(", "columns_of(")
    maker.edit("train.py", "    return rows[", "    rows = np.asarray(rows)\n    return rows[")
    told = maker.try_commit().ok("fresh (061)", "train.py changed")
    assert warnings(told) == 1
    follow(maker, told, "phasegate record train")
    follow(maker, maker.try_commit().ok(), "phasegate attest M4")
    push(maker).silent()
    maker.cli("verify", "--cache").ok("verified at M4")
    maker.cli("report", f"{before}..HEAD").ok("Code changed", "the approval stands")


def the_pins_go_back(maker):
    maker.write("requirements.txt", "scikit-learn==1.0.2\n")
    maker.try_commit().refused("080-pinned", "scikit-learn", "1.0.2")
    maker.git("reset", "--quiet", "--hard")


def rows_are_added_on_disk(maker):
    fetch_data(maker, 700)
    maker.git("switch", "--quiet", "-c", "notes")
    for branch in ("notes", "main"):
        maker.git("switch", "--quiet", branch)
        maker.write("README.md", f"On {branch}\n")
        told = maker.try_commit().ok("data/rows.csv on this disk is not what was attested")
        assert warnings(told) == warnings(push(maker)) == 1
    maker.cli("verify", "--cache").refused("data/rows.csv")
    follow(maker, told, "phasegate status").ok("data/rows.csv")


def a_branch_meets_new_data(maker, author):
    """The branch attests later than main does, and on the data that main has replaced."""
    pull(author)
    author.git("switch", "--quiet", "-c", "tidy")

    next_step(maker, "phasegate record train").ok("data/rows.csv")
    told = maker.try_commit().ok("the test set changed", "the data is pinned anew: data/rows.csv")
    assert "bars moved" not in told.text
    follow(maker, told, "phasegate attest M4 --reason")
    push(maker)
    reasons = maker.read(PHASES)

    fetch_data(author, 600)
    author.edit("train.py", "LogisticRegression()", "LogisticRegression(C=min(1.0, len(rows)/700))")
    follow(author, author.try_commit().ok(), "phasegate record train")
    follow(author, author.try_commit().ok(), "phasegate attest M4")

    author.run("git", "pull", "--no-rebase", "origin", "main").refused("CONFLICT")
    finish, record, attest = commands(author.cli("resolve").ok())
    assert warnings(run(author, finish).ok("data/rows.csv here is older", record)) == 2
    fetch_data(author, 700)
    shown = author.cli("status")
    assert (commands(shown)[-1], "older" in shown.text) == (record, False)
    run(author, record).ok()
    assert (author.path / "model.pkl").read_bytes() == (maker.path / "model.pkl").read_bytes()
    told = author.try_commit().ok().text + run(author, attest).ok().text
    assert "older" not in told
    assert author.read(PHASES) == reasons
    next_step(author, "phasegate approve M4")
    author.cli("verify", "--cache").ok("verified at M4")
    push(author, "HEAD:main")


def the_reviewer_has_an_experiment_on_disk(maker, reviewer):
    pull(maker)
    maker.git("switch", "--quiet", "-c", "more-features")
    maker.edit("train.py", "[:, [0, 2]]", "[:, :3]")
    next_step(maker, "phasegate record train")
    follow(maker, maker.try_commit().ok(), "phasegate attest M4")
    push(maker).ok("must run `phasegate approve M4`")

    reviewer.edit("train.py", "[:, [0, 2]]", "[:, 2:4]")
    reviewer.cli("record", "train").ok()
    reviewer.git("stash", "--quiet")
    reviewer.git("fetch", "--quiet")
    reviewer.git("switch", "--quiet", "more-features")
    reviewer.cli("approve", "M4").ok()
    push(reviewer, "HEAD:main")


def the_business_has_its_own_metric(maker, reviewer):
    maker.git("switch", "--quiet", "main")
    pull(maker)
    maker.write("business.py", TOP_TENTH)
    own = 'metrics:\n  top_tenth: {function: "business.py:precision_at_top", takes: score}\n'
    maker.write(ML, f"{maker.read(ML)}  top_tenth: {{min: 0.35}}\n{own}")
    follow(maker, maker.try_commit().ok(), "phasegate attest M4")

    maker.edit("business.py", ".mean()", ".mean() * np.nan")
    maker.try_commit().refused("a looser bar needs a reason", "top_tenth")
    maker.git("reset", "--quiet", "--hard")
    maker.edit(ML, "min: 0.35", "min: 0.05")
    refusal = maker.try_commit().refused("top_tenth.min went from 0.35 to 0.05")
    follow(maker, refusal, "phasegate amend --reason")
    follow(maker, maker.try_commit().ok(), "phasegate attest M4")
    push(maker)

    pull(reviewer)
    reviewer.cli("approve").ok("top_tenth: min 0.05", "as agreed")
    push(reviewer, "HEAD:main")


def test_a_forecast_has_to_beat_the_last_season(repo):
    chance, maker = random.Random(0), act_as(repo, "maker")
    weekly = (100, 140, 180, 140, 100, 400, 460)
    rows = [f"{day},{day % 7},{weekly[day % 7] + chance.gauss(0, 5):.1f}\n" for day in range(280)]
    for split, part in (("train", rows[:210]), ("test", rows[210:])):
        maker.write(f"data/{split}.csv", "day,weekday,sales\n" + "".join(part))
    maker.write(".gitignore", "/data\n")
    maker.write("forecast.py", FORECAST)
    maker.describe(task="regression", columns={"id": "day", "time": "day", "target": "sales"})
    maker.describe(data={"train": "data/train.csv", "test": "data/test.csv"})
    maker.describe(predictions={"test": "data/forecast.csv"}, accept={"mae": {"max": 50}})
    maker.flow(["050"])
    maker.builtin("050", "beats-baseline")
    maker.configure(attestations=True)
    maker.cli("record", "train", "--", "python", "forecast.py").ok()
    maker.cli("install").ok()
    maker.try_commit().ok()
    maker.cli("advance").ok()
    maker.cli("run", "050").ok("predicting the median", "against: {lag: N}")

    maker.builtin("050", "beats-baseline", against={"lag": 7})
    maker.try_commit().refused("does not clearly beat")
    maker.edit("forecast.py", "% 7 > 4", "% 7")
    next_step(maker, "phasegate record train")
    follow(maker, maker.try_commit().ok(), "phasegate attest M0")
    maker.clone("ci").cli("verify", "--attested").ok("attested at M0")


@needs("make")
def test_a_search_under_make_is_quiet_when_it_runs_again(repo):
    repo.write(".gitignore", "/data\n*.pkl\n")
    fetch_data(repo, 600)
    repo.write("train.py", TRAIN.replace("\nmodel = ", SEARCH))
    repo.write("Makefile", "train:\n\tpython train.py\n")
    repo.cli("adopt", "--accept", "roc_auc>=0.7", "--", "make", "train").ok("make reads cannot")
    again = repo.cli("record", "train").ok()
    assert "make reads cannot" not in again.text
    assert len(again.text.splitlines()) < 12, again.text
