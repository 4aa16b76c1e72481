"""A captured model that was picked from several by its score on the test rows."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, average_precision_score, roc_auc_score

from phasegate_hooks.contract.metrics import METRICS
from phasegate_hooks.ml.candidates import Candidates
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Report
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats import rankings
from tests.ml.support import check, job, write, write_marked

CAPTURED = {"predictions": {"test": "predictions.parquet"}, "columns": {"id": "id"}}
LABELS = np.arange(100) % 2


def capture(truth, judged, others, classes=None, more=None, **marks):
    """Each candidate is a dictionary that may have a prediction, and a score for each label."""
    ids = np.arange(len(truth))
    write("train.csv", {"id": ids - len(ids), "y": truth})
    write("test.csv", {"id": ids[::-1], "y": truth[::-1], "g": ids[::-1] // 5})
    columns, listed = {"id": ids, **judged, **(more or {})}, []
    for n, other in enumerate(others):
        named = {name: f"candidate_{n}_{name}" for name in other}
        columns |= {named[name]: values for name, values in other.items()}
        prediction = named.pop("prediction", None)
        scores = {name.removeprefix("score_"): column for name, column in named.items()}
        model_class = classes[n] if classes else "SVC"
        listed.append({"class": model_class, "prediction": prediction, "scores": scores})
    write_marked("predictions.parquet", columns, judged="SVC", candidates=listed, **marks)


def guesses(count=60, by=lambda it: accuracy_score(LABELS, it > 0.5)):
    """Scores of models that know nothing, with the best first."""
    return sorted(np.random.default_rng(4).random((count, 100), np.float32), key=by, reverse=True)


def both(score):
    return {"prediction": (score > 0.5) * 1, "score_1": score}


def judged(score):
    return {"score_0": 1.0 - score} | both(score.astype(float))


def classes_of(score):
    return {"prediction": (score > 0.5) * 1}


def test_bars_are_held_to_the_corrected_figure_and_reported_figures_to_the_scripts():
    best, *others = guesses()
    capture(LABELS, judged(best), [*map(both, others)])
    own = accuracy_score(LABELS, best > 0.5)
    options = {"reported": write("figures.json", f'{{"accuracy": {own}}}')}
    result = check("metrics", options, accept={"accuracy": {"min": 0.6}}, **CAPTURED)
    result.fails(f"is {own:.4f}, and corrected", "60 candidates", "validation split")
    assert "figures.json" not in result.text
    assert (result["accuracy"], result["candidates"]) == (own, 60)
    assert own > 0.6
    plain, corrected = result.find("accuracy"), result.find("corrected_accuracy")
    cost = own - corrected["value"]
    assert 0.07 < cost < 0.2
    for end in ("low", "high"):
        assert corrected[end] == pytest.approx(plain[end] - cost)
    low = {"accuracy": {"min": corrected["low"] + 0.01}}
    check("metrics", accept=low, **CAPTURED).passes("(corrected ")
    check("metrics", {"bound": "interval"}, accept=low, **CAPTURED).fails("whole interval")


def test_the_best_guess_does_not_beat_the_baseline():
    best, *others = guesses(200)
    capture(LABELS, judged(best), [])
    assert "candidates" not in str(check("beats-baseline", **CAPTURED).passes().measurements)
    capture(LABELS, judged(best), [*map(both, others)])
    result = check("beats-baseline", **CAPTURED).fails("does not clearly beat", "validation split")
    assert result["gain_accuracy"] == pytest.approx(result["corrected_accuracy"] - 0.5)
    assert result["corrected_accuracy"] == check("metrics", **CAPTURED)["corrected_accuracy"]


def names(result):
    return {it["name"] for it in result.measurements}


def test_only_a_model_that_is_the_best_of_all_or_of_its_class_is_corrected():
    best, _, _, _, fifth, *others = guesses()
    candidates = [*map(both, (best, *others))]
    capture(LABELS, judged(fifth), candidates)
    assert names(check("metrics", **CAPTURED)) == {"accuracy", "candidates"}
    capture(LABELS, judged(fifth), candidates, classes=["Other"] * 56)
    assert names(check("metrics", **CAPTURED)) == {"accuracy", "candidates"}
    capture(LABELS, judged(fifth), candidates, classes=["Other", *["SVC"] * 55])
    result = check("metrics", **CAPTURED)
    assert result["corrected_accuracy"] < result["accuracy"] - 0.03


def test_each_candidates_own_figure_is_known():
    scores = guesses(5)
    capture(LABELS, judged(scores[0]), [*map(both, scores[1:])], classes="ABCD")
    given = Job(**job("metrics", **CAPTURED), scratch=Path.cwd(), shared=Path.cwd())
    brier = METRICS["brier"]
    scoring = Scoring(given, Report(), Splits(given, "test"), "test", [brier])
    scoring.of_model()
    classes, figures = zip(*Candidates(scoring, [brier]).figures(brier), strict=True)
    assert classes == ("SVC", *"ABCD")
    assert figures == pytest.approx([np.mean((score - LABELS) ** 2) for score in scores])


def test_a_copy_in_float32_does_not_hide_the_choice():
    best, *others = guesses(by=lambda it: -np.mean((it - LABELS) ** 2))
    nudged = best.astype(float) - 1e-9 * (2 * LABELS - 1)
    capture(LABELS, judged(nudged), [*map(both, (best, *others))])
    result = check("metrics", accept={"brier": {"max": 0.3}}, **CAPTURED)
    assert result["corrected_brier"] > result["brier"] + 0.03


@pytest.mark.parametrize("kept", [both, classes_of])
def test_a_choice_by_a_metric_that_the_script_computed_costs_the_barred_one(kept):
    best, *others = guesses()
    ranks_well = {"prediction": LABELS * 0, "score_1": LABELS / 4} if kept is both else kept(best)
    ml = CAPTURED | {"accept": {"roc_auc": {"min": 0.5}}}
    capture(LABELS, judged(best), [ranks_well, *map(kept, others)])
    assert "corrected_roc_auc" not in names(check("metrics", **ml))
    capture(LABELS, judged(best), [ranks_well, *map(kept, others)], computed=["r2", "accuracy"])
    result = check("metrics", **ml)
    assert result["corrected_roc_auc"] < result["roc_auc"] - 0.05


def test_a_threshold_costs_a_ranking_nothing():
    score = (0.2 * LABELS + 0.8 * guesses()[30]).astype(np.float32)
    tried = [{"prediction": (score > it) * 1, "score_1": score} for it in np.linspace(0.3, 0.7, 30)]
    best = max(tried, key=lambda it: accuracy_score(LABELS, it["prediction"]))
    capture(LABELS, judged(score) | best, tried)
    result = check(
        "metrics", accept={"accuracy": {"min": 0.5}, "roc_auc": {"min": 0.5}}, **CAPTURED
    )
    assert result["corrected_accuracy"] < result["accuracy"]
    assert result["corrected_roc_auc"] == result["roc_auc"]


@pytest.mark.parametrize("metric", ["r2", "rmse"])
def test_a_clear_winner_loses_nothing_even_on_30_rows(metric):
    random = np.random.default_rng(0)
    truth = random.normal(size=30)
    best, *others = ({"prediction": truth + it * random.normal(size=30)} for it in (0.2, 1, 2))
    capture(truth, best, [*others, {"prediction": truth * np.nan}])
    accept = {metric: {"min" if metric == "r2" else "max": 0.5}}
    result = check("metrics", task="regression", accept=accept, **CAPTURED).passes()
    assert result[f"corrected_{metric}"] == result[metric]
    assert "corrected" not in result.text


def test_names_margins_and_the_first_class_as_positive_give_the_same():
    scores = guesses(by=lambda it: average_precision_score(LABELS, it))
    accept = {"average_precision": {"min": 0.5}, "f1": {"min": 0.5}}
    capture(LABELS, judged(scores[0]), [*map(both, scores[1:])])
    expected = check("metrics", accept=accept, **CAPTURED)
    spelt = np.array(["Stays", "Leaves"])
    margins = [{"score_Stays": 0.5 - it} for it in scores]
    own = {"prediction": spelt[(scores[0] > 0.5) * 1], "score_Leaves": scores[0] - 0.5}
    capture(spelt[LABELS], own | margins[0], margins[1:])
    result = check("metrics", accept=accept, positive="Leaves", **CAPTURED)
    for name in accept:
        assert result[f"corrected_{name}"] == pytest.approx(expected[f"corrected_{name}"])
    # These cannot be computed here, and are passed over.
    capture(spelt[LABELS], own | margins[0], margins[1:], computed=["f1", "log_loss"])
    assert "corrected_accuracy" not in names(check("metrics", **CAPTURED))


def test_several_classes_some_of_which_the_judged_model_never_predicts():
    truth, random = np.arange(90) % 3, np.random.default_rng(0)
    others = [{"prediction": random.integers(4, size=90)} for _ in range(20)]
    own = {"prediction": np.where(np.arange(90) < 20, truth % 2, 0)}
    capture(truth, own, others)
    result = check("metrics", **CAPTURED)
    assert 0.2 < result["corrected_accuracy"] < result["accuracy"]
    capture(truth, own, [*others, {"prediction": truth}])
    assert "corrected_accuracy" not in names(check("metrics", **CAPTURED))


def test_groups_are_resampled_whole():
    truth = np.arange(100) // 5 % 2
    tried = (np.repeat(it[:20], 5) for it in guesses())
    best, *others = sorted(tried, key=lambda it: -accuracy_score(truth, it > 0.5))
    capture(truth, judged(best), [*map(both, others)])
    by_row = check("metrics", **CAPTURED)["corrected_accuracy"]
    grouped = check("metrics", **CAPTURED | {"columns": {"id": "id", "group": "g"}})
    assert grouped["corrected_accuracy"] < by_row - 0.05


def test_folds_that_stand_for_the_test_split_are_corrected_too():
    best, *others = guesses()
    capture(LABELS, judged(best), [*map(both, others)])
    expected = check("metrics", **CAPTURED)["corrected_accuracy"]
    write("train.csv", {"id": range(99, -1, -1), "y": LABELS[::-1], "k": np.arange(100) // 25})
    ml = CAPTURED | {
        "data": {"train": {"path": "train.csv", "folds": "k"}},
        "predictions": {"folds": "predictions.parquet"},
    }
    for uses in ("metrics", "beats-baseline"):
        assert check(uses, **ml)["corrected_accuracy"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("reference", [roc_auc_score, average_precision_score])
def test_the_influence_on_a_ranking_is_the_slope_of_scikit_learns_figure(reference):
    random = np.random.default_rng(0)
    truth, owners = random.random(200) < 0.3, random.integers(7, size=200)
    score = np.round(truth + random.normal(size=200), 1)
    metric = reference.__name__.removesuffix("_score")
    value, by_owner = rankings.influence(metric, truth, score, owners, 7)
    assert value == pytest.approx(reference(truth, score))
    nudged = [reference(truth, score, sample_weight=1 + 1e-6 * (owners == n)) for n in range(7)]
    assert by_owner == pytest.approx(7e6 * (np.array(nudged) - value), abs=1e-5)
