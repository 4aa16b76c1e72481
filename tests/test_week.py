"""Two people and real hooks, from `adopt` to a release, with no override."""

import re
import shlex

import pytest

from tests.capture.support import rows, script
from tests.support import CONFIG, ML, Repo, posix_only
from tests.team import EVIDENCE, act_as, clone_for

TRAIN = """
    ARRAYS
    SPLIT
    model = LogisticRegression().fit(X_train[:, :9], y_train)
    print("roc_auc", roc_auc_score(y_test, model.predict_proba(X_test[:, :9])[:, 1]))
    pickle.dump(model, open("model.pkl", "wb"))
"""


def advised(result, start):
    """The command that it printed, with a reason filled in."""
    command = re.search(rf"`(phasegate {start}[^`]*)`", result.text)[1]
    return shlex.split(command.replace("...", "as agreed"))[1:]


@posix_only
@pytest.mark.long
def test_a_week(repo, tmp_path):
    maker, origin = act_as(repo, "maker"), Repo.create(tmp_path / "origin.git", "--bare")
    maker.git("remote", "add", "origin", origin.path)
    maker.write(".gitignore", "/data\n*.pkl\n")
    maker.write("data/rows.csv", rows(600))
    maker.write("train.py", script(TRAIN))
    maker.write("requirements.txt", "scikit-learn==1.7.0\n")

    maker.cli("adopt", "--accept", "roc_auc>=0.7", "--", "python", "train.py").ok("every bar holds")
    maker.write(ML, re.sub(r"(from|licence):.*", r"\1: ours", maker.read(ML)))
    maker.flow(["010"], ["020"], ["030", "031", "033"], ["050", "060", "061"], ["080", "091"])
    maker.cli("install").ok()
    maker.try_commit().ok()
    maker.cli("advance", "M3", "--through").ok()
    maker.git("push", "--quiet", "--set-upstream", "origin", "main")
    first = maker.head

    # An experiment fails, and is stashed. Its model stays on disk.
    maker.edit("train.py", "[:, :9]", "[:, 2:4]")
    maker.cli("record", "train").ok()
    maker.git("stash", "--quiet")
    maker.write("README.md")
    assert "attest" not in maker.try_commit().ok("from another run").text
    assert maker.cli("attest", "--json").ok().json["commit"] is None

    # It is kept on a branch of its own.
    maker.git("switch", "--quiet", "-c", "experiment")
    maker.git("stash", "pop", "--quiet")
    setting = re.search(r"evidenceBranches: \[main\]", maker.try_commit().refused().text)[0]
    maker.write(CONFIG, f"{maker.read(CONFIG)}{setting}\n")
    maker.try_commit().silent()
    maker.git("switch", "--quiet", "main")

    # A retrain is worse, and renews only what it changed.
    maker.edit("train.py", "[:, :9]", "[:, :1]")
    maker.cli("record", "train").ok()
    told = maker.try_commit().ok("roc_auc went from")
    maker.cli("attest").refused("roc_auc went from")
    maker.cli(*advised(told, "attest")).ok()
    assert "020-provenance" not in maker.git("show", "--name-only")
    assert len(maker.git("show", "--format=", "--", EVIDENCE).splitlines()) < 200
    maker.git("push", "--quiet")

    # A new month of data.
    maker.write("data/rows.csv", rows(600) + rows(100, seed=1).partition("\n")[2])
    pin = re.search(r"`sha256: (\w+)`", maker.cli("status").text)[1]
    maker.write(ML, re.sub(r"sha256: .*", f'sha256: "{pin}"', maker.read(ML)))
    maker.cli(*advised(maker.cli("status"), "record")).ok()
    maker.cli(*advised(maker.try_commit().ok("the test set changed"), "attest")).ok()
    maker.cli("attest", "M4").ok()
    maker.git("push", "--quiet")

    # The teammate has no data. A comment needs no training.
    reviewer = clone_for(origin, "reviewer")
    reviewer.cli("install").ok()
    reviewer.edit("train.py", "model =", "# Kept simple.\nmodel =")
    reviewer.try_commit().silent()
    page = reviewer.cli("report", f"{first}..HEAD").ok(
        "## Attested", "**Worse**", "**Another test set**"
    )
    assert "better" not in page.out
    reviewer.cli("approve").ok("at least 1 set of predictions")
    reviewer.cli("advance").ok()
    reviewer.git("tag", "v1")
    reviewer.git("push", "--quiet", "origin", "main", "v1")

    origin.clone("ci").cli("verify", "--attested", "--no-defer").ok("attested at M4")
    maker.git("pull", "--quiet")
    maker.cli("verify", "--cache").ok("verified at M4")
