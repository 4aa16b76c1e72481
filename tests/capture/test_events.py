"""The analysis on events alone, with no process and no library."""

from itertools import count

import numpy as np
import pytest

from phasegate_hooks.capture import events, figures, writing
from phasegate_hooks.capture.batches import joined_batches
from phasegate_hooks.capture.choice import Wanted
from phasegate_hooks.capture.judgement import Judgement
from phasegate_hooks.capture.places import Places
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.probe import containers
from phasegate_hooks.probe.locating import positions_in

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
Y = (X[:, 0] + RANDOM.normal(size=200) > 0).astype(int)
TRAIN, TEST = np.split(RANDOM.permutation(200), [140])
GUESSES = (X[:, 0] > 0).astype(int)


def table(values):
    live = containers.table_of(values)
    kept = events.Table(str(id(live)), "", {"length": live.length, "width": live.width}, {})
    kept.blocks = live.blocks
    return kept


class Told:
    """Each call is on a line of its own, unless it is given one."""

    def __init__(self):
        self.events, self._clock = [], count(1)
        self.model = events.Model("fitted", "Net", "fitted", task="classification")
        self.add(events.Read, table(np.c_[X, Y]), "rows.csv")

    def add(self, kind, *facts, line=None, **more):
        at = next(self._clock)
        self.events.append(kind(at, events.Site("", line or at, (line or at,)), *facts, **more))

    def split(self, train=TRAIN, test=TEST):
        self.add(events.Split, "holdout", [table(X), table(Y)], 200, [train, test], line=90)

    def fit(self, rows=TRAIN, name="Net", role="weighs", model=None, **more):
        self.add(events.Learned, name, role, table(X[rows]), table(Y[rows]), model, line=91, **more)

    def predict(self, rows, model=None, **more):
        given, made = table(X[rows]), table(GUESSES[rows])
        self.add(events.Predicted, model or self.model, given, "prediction", made, line=92, **more)

    def score(self, rows, labels=Y):
        value = (labels[rows] == GUESSES[rows]).mean()
        self.add(
            events.Scored,
            "score",
            [table(labels[rows]), table(GUESSES[rows])],
            "accuracy",
            value,
            line=93,
        )

    def judged(self):
        return Judgement(Survey(joined_batches(self.events)), Wanted("train"), Places([], ""))


@pytest.fixture
def told():
    told = Told()
    told.split()
    told.fit(model=told.model)
    return told


def accuracy(judged):
    return np.mean([figures.figure(trial, "accuracy") for trial in judged.trials])


@pytest.mark.parametrize("size", [1, 7, 30, 60])
def test_batches_are_one_split(told, size):
    for start in range(0, 60, size):
        told.predict(TEST[start : start + size])
    told.score(TEST)
    (trial,) = told.judged().trials
    assert (sorted(trial.ids), len(trial.scorings)) == (sorted(TEST), 1)
    assert accuracy(told.judged()) == pytest.approx((Y == GUESSES)[TEST].mean())


def test_the_split_keeps_the_rows_that_were_not_predicted(told):
    told.predict(TEST[::2])
    told.score(TEST[::2])
    assert sorted(told.judged().trials[0].held.left_out) == sorted(TEST[1::2])


def test_edited_labels_are_no_scoring(told):
    told.predict(TEST)
    told.score(TEST, np.where(np.arange(200) % 2, GUESSES, Y))
    (trial,) = told.judged().trials
    assert accuracy(told.judged()) == pytest.approx((Y == GUESSES)[TEST].mean())
    assert "other labels" in next(figures.differences(trial)).cause


def test_repeats_give_their_mean():
    told, figures = Told(), []
    for seed in range(4):
        train, test = np.split(np.random.default_rng(seed).permutation(200), [140])
        model = events.Model(f"state {seed}", "Net", f"state {seed}", task="classification")
        told.split(train, test)
        told.fit(train, model=model)
        told.predict(test, model)
        told.score(test)
        figures.append((Y == GUESSES)[test].mean())
    assert accuracy(told.judged()) == pytest.approx(np.mean(figures))


@pytest.mark.parametrize(
    ("rows", "role", "found"),
    [
        (np.r_[TRAIN, TEST[:2]], "chooses", [("chooses", True)]),
        (np.arange(200), "weighs", [("other", True)]),
        (TRAIN[:100], "chooses", []),
    ],
)
def test_a_call_that_read_test_labels(told, rows, role, found):
    told.fit(rows, "Search", role)
    told.predict(TEST)
    steps = writing.steps_of(told.judged())
    assert [(step.role, step.is_on_test) for step in steps if step.name == "Search"] == found


def test_what_an_adapter_did_not_understand_is_unknown(told):
    told.add(events.Learned, "Search", "chooses", None, table(Y[:50]))
    told.predict(TEST, in_train_mode=["Dropout"])
    found = {(step.role, step.is_on_test) for step in writing.steps_of(told.judged())}
    assert found == {("model", False), ("chooses", None), ("train-mode", True)}


def test_a_saved_state_that_was_not_scored_is_refused(told):
    told.predict(TEST)
    told.add(events.Saved, events.Model("edited", "Net", "edited", was="fitted"), "model.pkl")
    with pytest.raises(RefusalError) as refusal:
        told.judged()
    assert refusal.value.reason.kind is CaptureWhy.SAVED_NOT_SCORED


@pytest.mark.parametrize("spread", [1, 10**9])
def test_positions_are_those_that_a_plain_search_finds(spread):
    values, wanted = RANDOM.permutation(50) * spread - 7, RANDOM.integers(-9, 60, 80) * spread - 7
    places = {value: position for position, value in enumerate(values.tolist())}
    assert positions_in(values, wanted).tolist() == [places.get(value, -1) for value in wanted]
