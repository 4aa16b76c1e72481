"""The checks that need no tables: acceptance and card."""

import json

import pytest

from tests.ml.support import check, write


@pytest.mark.parametrize(
    ("accept", "cause"),
    [
        ({"roc_auc": {"min": 0.85}, "log_loss": {"max": 0.4}}, None),
        ({"accuracy": {"min": None}}, "needs accept"),
        ({"rmse": {"max": 3}}, "rmse is a metric for regression"),
        ({"log_loss": {"min": 0.4}}, "takes only max"),
        ({"f1": {"min": 0.4, "max": 1}}, "takes only min"),
        ({"log_loss": {"max": float("inf")}}, "not a finite number"),
        ({"accuracy": {"min": 85}}, "no model has"),
        ({"accuracy": {"min": 0}}, "every model has"),
    ],
)
def test_acceptance(accept, cause):
    result = check("acceptance", accept=accept)
    assert result.fails(cause) if cause else result.passes("roc_auc at least 0.85")


BODY = "# Churn\n\n## 1. Intended uses\nRanking.\n\nLimitations\n---\n### Data\n```\n# x\n```\n"


@pytest.mark.parametrize(
    ("card", "sections", "cause"),
    [
        (BODY, [], None),
        ("---\nlicense: mit\n---\n" + BODY + "## Other\n", ["intended use", "Limitations"], None),
        (BODY, ["Ethics"], 'has no section "Ethics"'),
        ("Just words.", [], "has no sections"),
        (BODY + "## Bias\n<!-- Say\n\nmore -->\n", [], 'nothing written under "Bias"'),
        (BODY + "## Bias\n- **Who:** [More Information Needed]\n- _TODO_: write", [], '"Bias"'),
        (BODY + "## Bias\n\nMore information needed\n", [], '"Bias"'),
        (BODY + "## Bias\n\nMore information needed on age, as few are old.\n", [], None),
        ("---\na: [\n---\n" + BODY, [], "MODEL_CARD.md line 3"),
    ],
)
def test_sections_are_filled_in(card, sections, cause):
    write("MODEL_CARD.md", card.replace("\n", "\r\n"))
    result = check("card", {"sections": sections})
    assert result.fails(cause) if cause else result.passes("0 figures")


def test_a_cards_figures_are_the_computed_ones():
    def card(split, figure, **ml):
        metrics = f"[{{type: accuracy, value: {figure}}}, {{type: bleu, value: 3}}]"
        results = f"  - dataset: {{split: {split}}}\n    metrics: {metrics}"
        write("MODEL_CARD.md", f"---\nmodel-index:\n- name: m\n  results:\n{results}\n---\n{BODY}")
        return check("card", **ml)

    write("test.csv", {"y": [0, 1, 1]})
    write("predictions.csv", {"prediction": [0, 1, 0]})
    card("test", 0.667).passes("1 figure confirmed", 'Not confirmed: "bleu"')
    card("test", 0.666).fails("line 6 gives accuracy as 0.666, but on test it is 0.66667")
    card("validation", 0.9).passes("no predictions for validation")
    data = {"validation": write("v.csv", {"y": [1, 1, 1]})}
    ml = {"data": data, "predictions": {"validation": "predictions.csv"}}
    card("validation", 0.667, **ml).fails("on validation it is 0.333")


def card_of(*results):
    write("test.csv", {"y": [0, 0, 0, 1]})
    write("predictions.csv", {"prediction": [0, 0, 1, 1]})
    listed = [{"dataset": dataset, "metrics": [figure]} for dataset, figure in results]
    write("MODEL_CARD.md", f"---\nmodel-index: {json.dumps([{'results': listed}])}\n---\n{BODY}")
    return check("card")


@pytest.mark.parametrize(
    ("words", "true", "false"),
    [
        ({"name": "F1 Macro"}, 0.733, 0.667),
        ({"args": {"average": "weighted"}}, 0.767, 0.667),
        ({"name": "F1 (micro)"}, 0.75, 0.667),
        ({"name": "F1"}, 0.667, 0.733),
    ],
)
def test_the_name_of_a_figure_gives_its_average(words, true, false):
    card_of(({}, {"type": "f1", "value": true} | words)).passes("1 figure confirmed")
    card_of(({}, {"type": "f1", "value": false} | words)).fails(f"as {false}")


def test_results_on_other_data_are_listed_as_not_confirmed():
    true, false = ({"type": "accuracy", "value": it} for it in (0.75, 0.9))
    others = ({"name": "a"}, false), ({"name": "b", "split": "hard"}, false)
    result = card_of(*others, ({"name": "b"}, true)).passes("1 figure confirmed")
    result.passes("is for another data set", "no predictions for hard")
    card_of(*others, ({"name": "b"}, false)).fails("gives accuracy as 0.9")
    card_of(({}, {"type": "precision", "name": "Macro precision", "value": 0.5})).passes(
        "0 figures"
    )
