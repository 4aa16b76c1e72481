"""The words and the page of `audit`, from results that are made up here."""

import re

import pytest

from phasegate_hooks.actions.auditing.outcome import WAIVER, Audit, Checked, Figure
from phasegate_hooks.contract.captures import Remark
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.metrics import METRICS, Bar
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.views.audit import figures, findings, page, screen, words

AUC = METRICS["roc_auc"]
FIGURE = Figure(
    AUC,
    Measurement("metrics", "roc_auc", 0.9, "test", None, 0.85, 0.94),
    Bar(AUC, 0.8),
    baseline=0.5,
    corrected=Measurement("metrics", "corrected_roc_auc", 0.87, "test", None, 0.82, 0.91),
    blind=0.7,
)
CANDIDATES = [("SVC", 0.9), *((name, 0.8 + n / 300) for name in ("SVC", None) for n in range(20))]
CLEAN = Audit(["python", "train.py"], [], [], [], [FIGURE], CANDIDATES, [], [], True, False)


def failing(finding, **more):
    return Checked("leakage", [finding], [], "", [], **more)


@pytest.mark.parametrize(
    ("theirs", "plain"),
    [
        (f"remove them from one split, or {WAIVER}", "remove them from one split"),
        (f"fit it alone, or in a pipeline; or {WAIVER}", "fit it alone, or in a pipeline"),
        (
            f"if not, keep it from the model and list it under columns.ignore. If it is, {WAIVER}",
            "if not, keep it from the model",
        ),
        ("split by it, and name it under columns.time", "split by it, and name it with --time"),
        ("improve it, or move the bar on record with phasegate amend", "improve it"),
        ("3 rows of work/captured/audit/test.parquet", "3 rows of the test data"),
        ("data.csv has a, and b", "data.csv has a, and b"),
    ],
)
def test_advice_loses_only_what_is_about_the_gate(theirs, plain):
    assert words.plain(theirs) == plain


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"remarks": [Remark("other", "It was also scored on a sample.")]}, "clean"),
        ({"remarks": [Remark("differs", "The script has weights.")]}, "found"),
        ({"remarks": [Remark("unexplained", "A call was not understood.")]}, "unknown"),
        ({"remarks": [Remark("read-labels", "A fit read them.")]}, "unknown"),
        ({"doubts": [RunWhy.TRAINING_UNSEEN()]}, "unknown"),
        ({"checks": [failing(Finding("rows are shared", "split"))]}, "found"),
        ({"checks": [failing(Finding("it crashed", "mend it"), is_decided=False)]}, "unknown"),
    ],
)
def test_what_is_unknown_is_never_clean_and_each_answer_says_why(change, verdict):
    answer = screen.shape(CLEAN._replace(**change))
    assert (answer["verdict"], answer["ok"]) == (verdict, verdict == "clean")
    why = {"clean": "notes", "found": "problems", "unknown": "doubts"}
    assert [len(answer[key]) for key in why.values()] == [name == verdict for name in why]


def test_the_page_stands_alone_and_users_text_stays_text():
    markup = "<script>alert(1)</script>"
    checks = [failing(Finding(f"{markup} leaks", markup, markup))]
    html = page.render(CLEAN._replace(command=[markup], checks=checks, candidates=[(markup, 0.9)]))
    assert not re.search(r"<script|src=|href=|url\(", html)
    assert html.count("&lt;script&gt;") == 6


def test_the_page_places_each_figure_on_one_scale():
    html = page.render(CLEAN)
    places = [float(x) for x in re.findall(r'"point" style="left:([\d.]+)%', html)]
    tested, corrected, blind, baseline, bar, _ = places
    shares = [(x - baseline) / (tested - baseline) for x in (corrected, blind, bar)]
    assert shares == pytest.approx([0.37 / 0.4, 0.2 / 0.4, 0.3 / 0.4], abs=0.005)
    assert html.count('"point other"') == len(CANDIDATES)


def shape_with(*checks, **more):
    return screen.shape(CLEAN._replace(checks=checks, **more))


def test_a_time_that_is_a_problem_is_not_also_said_to_be_unseen():
    looks = 'Looks like a time, and was not compared as one: "Date". If it matters, name it'
    leakage = Checked("leakage", [], [looks], "no leak", [])
    limits = [RunWhy.TIME_UNCHECKED()]
    unnamed = shape_with(leakage, limits=limits)
    assert (unnamed["notes"], unnamed["notLookedAt"][0][-23:]) == ([], '--time, such as "Date".')
    mixed = shape_with(
        leakage, failing(Finding('the split mixes the time "Date"', "")), limits=limits
    )
    assert (mixed["notes"], mixed["notLookedAt"]) == ([], [])


@pytest.mark.parametrize("changes", [[], [Finding("predictions change", "mend it")]])
def test_a_step_that_read_labels_is_named_only_if_hiding_them_changed_something(changes):
    note = "SelectKBest (a.py:2) read test labels, which only `blind` can judge"
    checks = [Checked("fit-leakage", [], [note], "", []), Checked("blind", changes, [], "", [])]
    audit = CLEAN._replace(checks=checks)
    suspect = "SelectKBest (a.py:2) read test labels, which may be how they reach the model."
    assert [*findings.notes(audit)] == [suspect] * len(changes)
    assert any("No library step" in line for line in findings.passes(audit)) == (not changes)


@pytest.mark.parametrize(
    ("value", "tested", "shown"),
    [(-3.431e-07, 0.6034, "0.0000"), (-9.192e-04, 0.78, "-0.0009"), (5e-05, 2e-05, "5.000e-05")],
)
def test_a_figure_has_the_decimals_of_the_one_that_it_stands_beside(value, tested, shown):
    assert figures.beside(value, tested) == shown


def test_a_command_in_the_pages_text_is_set_as_code():
    html = page.render(CLEAN._replace(remarks=[Remark("other", "Run `a <b>`.")]))
    assert "Run <code>a &lt;b&gt;</code>." in html
