import contextlib
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

from phasegate_hooks.actions.reporting.figures import Figure, Reading
from phasegate_hooks.contract.captures import Remark
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.metrics import METRICS, Bar, given_score
from phasegate_hooks.contract.runs import Capturing, RunRecord
from phasegate_hooks.views.reports import runs
from tests.actions.test_report import holds, top
from tests.ml.test_candidates import LABELS, both, capture, guesses, judged
from tests.support import entry, state

KINDS = ("differs", "unscored", "other", "unexplained", "read-labels", "unseen-model")
REMARKS = tuple(Remark(kind, f"It is {kind}") for kind in KINDS)
FILES = (Resource("model", "sha256", "0" * 64),)
RECORD = RunRecord(
    "train", ("python", "train.py"), FILES, FILES, capture=Capturing(), remarks=REMARKS
)
FOLDER = "work/captured/train"


def test_a_captured_project_shows_both_figures_its_remarks_and_a_large_gain(repo):
    def train(best, others, **marks):
        with contextlib.chdir(repo.path / FOLDER):
            capture(LABELS, judged(best), [*map(both, others)], **marks)
        repo.commit()

    repo.flow(["010"])
    repo.builtin("010", "metrics", unscored=0.1)
    repo.configure(attestations=True)
    repo.write(f"{FOLDER}/test.csv")
    repo.write(".dsh-ml-phase/runs/train.json", json.dumps(RECORD.to_json()))
    repo.describe(
        task="classification",
        columns={"target": "y", "id": "id"},
        accept={"accuracy": {"min": 0.4}},
        data={"test": f"{FOLDER}/test.csv"},
        predictions={"test": f"{FOLDER}/predictions.parquet"},
    )
    repo.state = state("M0", entry(None, "M0"))
    best, *others = guesses()
    train(best, others)
    repo.cli("attest").ok()
    page = top(repo.cli("report"))
    decisions, _, rest = page.partition("### Metrics")
    holds(decisions, "**Waived**: check 010 unscored is 0.1", "It is differs", "It is read-labels")
    holds(rest, "from python train.py", "**No blind run**", "**Other scoring**: It is other")
    holds(rest, "picked from 60 on the test rows, so accuracy 0.6300 is corrected to 0.5")
    assert re.findall(r"(?m)^\| (\w+) \(test\) .* ≥ 0.4 ", page) == [
        "accuracy",
        "corrected_accuracy",
    ]
    assert "| candidates" not in page
    holds(repo.cli("report", "--format", "html").ok().out, "<h2>The run</h2>", "It is other")

    train(np.where(np.arange(100) < 5, 1 - LABELS, LABELS).astype(np.float32), others)
    page = top(repo.cli("report", "HEAD~.."))
    holds(page, "**Large gain**: accuracy went from 0.6300 to 0.9500, which removes 86% of")
    assert "corrected" not in page


def evidence(uses, figures, *, has_passed=True, has_run=True):
    traits = SimpleNamespace(measures="bars" if uses == "metrics" else None)
    return SimpleNamespace(
        check=SimpleNamespace(builtin=SimpleNamespace(uses=uses), traits=traits),
        measurements=[Measurement("", name, value) for name, value in figures.items()],
        has_passed=has_passed,
        has_run=has_run,
        attested=None,
        is_outdated=False,
    )


SAME = {"changed_predictions": 0, "blind_accuracy": 0.9}
FALLEN = {"changed_predictions": 71, "blind_accuracy": 0.78}


@pytest.mark.parametrize(
    ("blind", "verdict", "is_vouched_for"),
    [
        (evidence("blind", SAME), "no difference", True),
        (evidence("blind", FALLEN), "from 0.9000 to 0.7800, and the check passes", True),
        (evidence("blind", FALLEN, has_passed=False), "71 predictions change", False),
        (evidence("blind", {}), "no verdict, and the check was waived", False),
        (evidence("blind", {}, has_passed=False), "no verdict, and the check fails", False),
        (evidence("blind", SAME, has_passed=False, has_run=False), "not checked here", False),
    ],
)
def test_only_a_blind_pass_with_a_verdict_settles_what_capture_could_not(
    blind, verdict, is_vouched_for
):
    ml = {"data": {"test": f"{FOLDER}/test.parquet"}}
    report = SimpleNamespace(
        project=SimpleNamespace(builtins=SimpleNamespace(ml=ml)),
        records=[RECORD, RECORD._replace(name="abandoned")],
        findings=[evidence("metrics", {"accuracy": 0.9}), blind],
    )
    _, said, *others = runs.captured(report)
    assert verdict in said.text
    settled = ["other", *(KINDS[4:] if is_vouched_for else ())]
    assert [item.text[6:] for item in others] == settled
    open_ones = [kind for kind in KINDS if kind not in settled]
    assert [item.text[6:] for item in runs.decisions(report)] == open_ones


@pytest.mark.parametrize(
    ("ml", "labels"),
    [
        ({"predictions": {"test": "outputs/test.csv"}}, ["Not captured"]),
        ({"predictions": {"folds": "outputs/folds.csv"}}, ["Not captured"]),
        ({"predictions": {"test": f"{FOLDER}/predictions.parquet"}}, []),
        ({"predictions": {"test": "outputs/scores.csv"}, "task": "scores"}, []),
        ({"data": {"test": "data/test.csv"}}, []),
    ],
)
def test_a_reviewer_is_told_when_no_check_saw_the_training(ml, labels):
    project = SimpleNamespace(builtins=SimpleNamespace(ml=ml))
    report = SimpleNamespace(project=project, records=[], findings=[])
    assert [item.label for item in runs.captured(report)] == labels


@pytest.mark.parametrize(
    ("metric", "old", "new", "share"),
    [
        (METRICS["roc_auc"], 0.8, 0.95, 0.75),
        (METRICS["r2"], -1, 0, 0.5),
        (METRICS["rmse"], 10, 4, 0.6),
        (METRICS["accuracy"], 1, 0.9, 0),
        (given_score("right"), 0.5, 0.9, 0.8),
        (given_score("stars"), 2, 4.5, 0),
        (given_score("cost", "max"), 10, 1, 0),
    ],
)
def test_the_share_of_the_error_that_a_change_removes(metric, old, new, share):
    before, after = (
        Reading(Measurement("", metric.name, value), Bar(metric, 0), test_set="a")
        for value in (old, new)
    )
    assert Figure((), None, before, after).error_removed == pytest.approx(share)
    assert Figure((), None, before, after._replace(test_set="b")).error_removed == 0
