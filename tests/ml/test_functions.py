"""Metrics that are functions of the project's own."""

import contextlib

import numpy as np
import pytest

from phasegate_hooks.ml.functions import calling
from tests.ml.support import ML, check, write
from tests.ml.test_candidates import CAPTURED, LABELS, both, capture, guesses, judged
from tests.support import entry, state

SOURCE = """
import numpy as np
from .shares import TOP

def at_top(labels, scores):
    print("ranking")
    return np.mean(labels[np.argsort(-scores)[: int(len(labels) * TOP)]] == "yes")

def right(labels, predicted):
    return np.mean(labels == predicted)

def error(targets, predicted):
    return np.abs(targets - predicted).mean()

def given(labels, scores):
    return scores[np.arange(len(labels)), np.searchsorted([2, 10, 30], labels)].mean()
"""


def own(function, bar=None, **more):
    write("src/metrics.py", SOURCE)
    write("src/shares.py", "TOP = 0.1\n")
    function = function if ":" in function else f"src/metrics.py:{function}"
    return {
        "metrics": {"own": {"function": function, **more}},
        "accept": {"own": bar or {"min": 0.7}},
    }


@pytest.fixture
def scores():
    """The positive rows stand first. The model is poor in the south."""
    random, is_positive = np.random.default_rng(0), np.arange(400) < 120
    is_south = np.arange(400) % 4 == 0
    found = np.where(is_south, 0.4 * ~is_positive, 0.4 * is_positive) + 0.6 * random.random(400)
    spelt = np.where(is_positive, "yes", "no")
    write("train.csv", {"y": spelt, "k": np.arange(400) % 3})
    write("test.csv", {"y": spelt, "region": np.where(is_south, "south", "north")})
    write("predictions.csv", {"score": found})
    return found


def test_it_works_wherever_a_built_in_metric_does(scores):
    ml = own("at_top", {"min": 0.5}, takes="score") | {"positive": "yes"}
    expected = np.mean(np.argsort(-scores)[:40] < 120)
    options = {"reported": write("figures.json", f'{{"own": {expected}}}')}
    found = check("metrics", options, **ml).passes().find("own")
    assert found["low"] < found["value"] == expected < found["high"]
    check("acceptance", **ml).passes("own at least 0.5")
    # A constant score must not pick the first rows of the file.
    assert check("baseline", **ml).passes()["baseline_own"] < 0.5
    check("beats-baseline", **ml).passes()
    check("slices", {"by": ["region"]}, **ml).fails("region=south")
    card = "---\nmodel-index:\n- metrics: [{type: own, value: 0.01}]\n---\n## Use\nAny.\n"
    check("card", {"file": write("card.md", card)}, **ml).fails("gives own as 0.01")


def test_a_copy_of_a_built_in_metric_has_its_figures_also_over_folds(scores):
    ml = own("right") | {"positive": "yes", "predictions": {"folds": "predictions.csv"}}
    ml |= {"data": {"train": {"path": "train.csv", "folds": "k"}}}
    ml["accept"] |= {"accuracy": {"min": 0}}
    result = check("metrics", **ml)
    for key in ("value", "low", "high"):
        tolerance = 1e-12 if key == "value" else 0.006
        assert result.find("own")[key] == pytest.approx(result.find("accuracy")[key], abs=tolerance)


def test_and_its_correction():
    best, *others = guesses()
    capture(LABELS, judged(best), [*map(both, others)])
    ml = own("src.metrics:right") | CAPTURED
    ml["accept"] |= {"accuracy": {"min": 0}}
    result = check("metrics", **ml)
    assert result["corrected_own"] == pytest.approx(result["corrected_accuracy"])
    assert result["corrected_own"] < result["own"] - 0.05


def test_the_side_of_the_bar_gives_the_direction():
    targets = np.arange(60.0)
    for name, column in ("train", "y"), ("test", "y"), ("predictions", "prediction"):
        write(f"{name}.csv", {column: targets + (name == "predictions")})
    ml = own("error", {"max": 2}) | {"task": "regression"}
    assert check("beats-baseline", **ml).passes()["gain_own"] == 14
    check("metrics", **own("error", {"max": 0.5}) | {"task": "regression"}).fails("at most 0.5")


def test_the_scores_of_several_classes_are_in_the_order_of_their_labels():
    labels = np.resize([30, 2, 10], 30)
    write("test.csv", {"y": labels})
    columns = {f"score_{it}": np.where(labels == it, 0.8, 0.1) for it in (10, 30, 2)}
    write("predictions.csv", columns)
    assert check("metrics", **own("given", takes="score"))["own"] == pytest.approx(0.8)
    write("predictions.csv", {"prediction": labels})
    check("metrics", **own("given", takes="score")).fails("own takes a score, which")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return {}['top']", "raised KeyError at broken.py:3: 'top'"),
        ("raise ValueError('no way')", "its function raised ValueError at broken.py:3: no way"),
        ("return float('inf')", "returned no finite number"),
        ("return None", "returned NoneType, and not a number"),
        ("return labels == predicted", "returned ndarray, and not a number"),
        ("import absent", "No module named 'absent'"),
        ("return input()", "raised EOFError"),
        ("os._exit(3)", "exit code 3"),
        ("time.sleep(600)", "did not return within 1 seconds"),
        ("return 1 if len({*labels}) > 1 and (labels[:120] == 'yes').all() else {}[0]", "KeyError"),
    ],
)
def test_a_function_that_gives_no_number_fails_the_check(scores, monkeypatch, body, cause):
    if "sleep" in body:
        monkeypatch.setattr(calling, "MOST_SECONDS", 1)
    write("broken.py", f"import os, time\ndef metric(labels, predicted):\n    {body}\n")
    check("metrics", positive="yes", **own("broken.py:metric")).fails(cause)


def test_so_does_one_that_fails_for_a_trivial_model(scores):
    write("broken.py", "def metric(labels, predicted):\n    return 1 / (len({*predicted}) - 1)\n")
    check("baseline", **own("broken.py:metric")).fails("ZeroDivisionError", "return nan")
    check("baseline", **own("broken.py:other")).fails("has no attribute 'other'")
    check("baseline", **own("absent.py:metric")).fails("FileNotFoundError")


def test_without_a_python_it_says_so(scores, monkeypatch):
    monkeypatch.setenv("PATH", "")
    check("baseline", **own("right")).fails("needs a Python on PATH")


def test_what_cannot_work_is_refused_before_any_data_is_read():
    check("acceptance", **own("right") | {"accept": {"onw": {"min": 1}}}).fails('names "onw"')
    check("acceptance", **own("right"), task="scores").fails("needs labels")
    check("acceptance", **own("right", takes="score"), task="regression").fails("takes a score")
    check("metrics", **own("right"), task=None).fails("needs task")


@pytest.mark.long
def test_the_modules_that_it_imports_are_inputs_and_a_timeout_names_it(repo):
    with contextlib.chdir(repo.path):
        write("test.csv", {"y": ["yes", "no"] * 20})
        write("predictions.csv", {"score": [0.9, 0.1] * 20})
        repo.describe(**ML | own("at_top", takes="score"), positive="yes")
    repo.flow(["010"])
    repo.builtin("010", "metrics")
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    repo.write("README.md")
    repo.gate().ok()
    repo.write("src/shares.py", "TOP = 1\n")
    repo.cli("amend", "--reason", "all rows").ok()
    repo.gate().refused("own on test is 0.5000")
    repo.write("src/shares.py", "import time\ntime.sleep(600)\n")
    repo.configure(checkTimeoutMs=10_000)
    repo.cli("amend", "--reason", "waits").ok()
    repo.gate().refused("last step was: calling src/metrics.py:at_top")
