import numpy as np
import pytest

from phasegate_hooks.attestations.manifests import settings_of
from phasegate_hooks.contract.checks import BuiltinCall
from tests.ml.support import check, write

FORECAST = {"task": "regression", "accept": {"mae": {"max": 50}}, "columns": {"time": "t"}}
DAYS = np.arange(200)
SALES = 100 * np.sin(DAYS * 2 * np.pi / 7) + np.random.default_rng(0).normal(0, 10, 200)


def split(path, rows, **more):
    rows = np.random.default_rng(0).permutation(rows)
    columns = {"t": DAYS, "y": SALES} | more
    write(path, {name: column[rows] for name, column in columns.items()})
    return rows


def predict(rows, error, truth=SALES):
    write("predictions.csv", {"prediction": truth[rows] + error})


def test_a_forecast_that_beats_the_mean_is_pointed_to_a_lag_which_it_does_not_beat():
    split("train.csv", DAYS[:140])
    predict(rows := split("test.csv", DAYS[140:]), 30)
    check("beats-baseline", **FORECAST).passes("against: {lag: N}")
    assert "lag" not in check("beats-baseline", **FORECAST | {"columns": {}}).passes().text
    weekly = {"against": {"lag": 7}}
    result = check("beats-baseline", weekly, **FORECAST).fails("the target 7 rows earlier")
    assert result["baseline_mae"] == pytest.approx(np.abs(SALES[140:] - SALES[133:-7]).mean())
    predict(rows, 1)
    assert "lag:" not in check("beats-baseline", weekly, **FORECAST).passes().text
    check("beats-baseline", weekly, **FORECAST | {"columns": {}}).fails("needs columns.time")
    check("beats-baseline", {"against": {"lag": 200}}, **FORECAST).fails("has 200 rows before it")


def test_dates_that_run_on_from_train_get_the_hint_undeclared():
    dates = (np.datetime64("2020-01-01") + DAYS).astype(str)
    for train, test, has_hint in (DAYS[:140], DAYS[140:], True), (DAYS[::2], DAYS[1::2], False):
        split("train.csv", train, t=dates)
        predict(split("test.csv", test, t=dates), 30)
        assert ("lag" in check("beats-baseline", **FORECAST | {"columns": {}}).text) == has_hint


def test_a_poor_lag_is_no_way_around_the_mean():
    split("train.csv", DAYS[:140])
    predict(split("test.csv", DAYS[140:]), 70)
    result = check("beats-baseline", {"against": {"lag": 3}}, **FORECAST)
    assert result.fails("does not clearly beat predicting the me")["gain_mae"] > 30


def test_a_lag_stays_within_its_group_and_leaves_out_the_first_rows():
    more = {"t": DAYS // 2, "shop": np.where(DAYS < 140, -1, DAYS % 2)}
    split("train.csv", DAYS[:140], **more)
    predict(split("test.csv", DAYS[140:], **more), 1)
    ml = FORECAST | {"columns": {"time": "t", "group": "shop"}}
    result = check("beats-baseline", {"against": {"lag": 7}}, **ml)
    assert "Not compared, with fewer than 7 rows before them: 14 rows" in result.text
    assert result["baseline_mae"] == pytest.approx(np.abs(SALES[154:] - SALES[140:-14]).mean())


def test_a_lag_of_classes_over_the_folds_of_a_backtest():
    weather = DAYS // 10 % 2
    rows = split("train.csv", DAYS, y=weather, k=DAYS // 50 - 1)
    predict(rows[rows >= 50], 0, weather)
    ml = {
        "data": {"train": {"path": "train.csv", "folds": "k"}},
        "predictions": {"folds": "predictions.csv"},
        "columns": {"time": "t"},
    }
    result = check("beats-baseline", {"against": {"lag": 1}}, **ml).passes()
    assert result["baseline_accuracy"] == pytest.approx(0.9)
    write("train.csv", {"t": [1, None, 3], "y": [0, 1, 0], "k": [0, 1, 1]})
    check("beats-baseline", {"against": {"lag": 1}}, **ml).fails("no date or number in 1 row")


def test_a_rival_takes_the_map_that_predictions_take():
    rows = split("test.csv", DAYS[140:])
    predict(rows, 1)
    guesses = np.concatenate([SALES[rows], SALES[rows] + 5])
    write("rivals.csv", {"model": ["new"] * 60 + ["old"] * 60, "guess": guesses})
    against = {"path": "rivals.csv", "prediction": "guess", "where": {"model": "old"}}
    result = check("beats-baseline", {"against": against}, **FORECAST).passes("beats rivals.csv")
    assert result["baseline_mae"] == pytest.approx(5)


@pytest.mark.parametrize("columns", [{}, {"target": "y"}])
def test_the_time_column_is_attested_only_for_a_lag(columns):
    def attested(against, **time):
        ml = {"task": "regression", "columns": columns | time}
        return settings_of(BuiltinCall.of({"uses": "beats-baseline", "against": against}, ml))

    assert attested(None, time="t") == attested(None)
    assert attested({"lag": 7}, time="t") != attested({"lag": 7}, time="u")
