"""The checks that need no tables: acceptance, pinned and card."""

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


PINS = f"""\ufeff# made by hand
--index-url https://example.org/simple
-e .
a[x]==1.0 ; python_version < "3.12"  # why
b == 2.0+cpu \\
    --hash=sha256:ab
c @ git+https://example.org/c@{"a" * 40}
"""


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"uv.lock": "version = 1", "requirements.txt": "a"}, None),
        ({"pylock.gpu.toml": "lock-version = '1.0'"}, None),
        ({"requirements.txt": PINS, "requirements-dev.txt": "pytest"}, None),
        ({"requirements/a.txt": "-r b.txt", "requirements/b.txt": "-r a.txt\nb==1"}, None),
        ({}, "there is no lock file"),
        ({"poetry.lock": "# nothing\n"}, "poetry.lock is empty"),
        ({"pixi.lock": "<<<<<<< HEAD\n"}, "conflict markers"),
        ({"requirements.txt": "-e ."}, "names no package"),
        ({"requirements.txt": "a==1".encode("utf-16")}, "not UTF-8"),
        ({"requirements.txt": "-r base.txt", "base.txt": "a==1"}, "line 1 includes a file"),
        ({"requirements.txt": "-r requirements-a.txt", "requirements-a.txt": "a"}, "unpinned"),
        (
            {"requirements.txt": PINS + 'd>=1\ne==1.*\nf; os_name=="nt"\n-e git+https://h/g@main'},
            "leaves 4 requirements unpinned",
        ),
    ],
)
def test_pinned(files, cause):
    for path, content in files.items():
        write(path, content)
    result = check("pinned")
    assert result.fails(cause) if cause else result.passes()


def test_a_named_file_is_the_only_one_that_counts():
    write("uv.lock", "version = 1")
    check("pinned", {"file": "env/uv.lock"}).fails("env/uv.lock does not exist")
    check("pinned", {"file": write("env/pins.txt", "a==1\nb")}).fails("1 req", "pins.txt line 2")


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
