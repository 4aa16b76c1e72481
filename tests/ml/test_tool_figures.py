"""A mean is the evaluation tool's own figure, or the check fails with both and the cause."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from phasegate_hooks.ml.formats import lines
from tests.ml.support import write
from tests.ml.test_scores import LOGS, header, promptfoo_row, scored


@pytest.fixture(autouse=True)
def logs(project):
    shutil.copytree(LOGS, project / "logs")


def edit(path, change):
    (file,) = Path().glob(path)
    is_lines = file.suffix == ".jsonl"
    found = [*map(json.loads, file.read_text().splitlines())]
    change(found if is_lines else found[0])
    file.write_text("".join(json.dumps(it) + "\n" for it in found))


@pytest.mark.parametrize("name", ["pass-at-1", "max-of-one", "two-reducers"])
def test_a_reducer_that_comes_to_the_mean_is_read(name):
    own = header(path := f"logs/{name}.eval")["results"]["scores"][-1]["metrics"]["accuracy"]
    assert scored(path, "graded").passes("on 4 rows")["graded"] == pytest.approx(own["value"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("unscored", '2 rows of logs/unscored.eval have no "graded"'),
        ("invalidated", "marked as invalid"),
        ("own-metric", "Inspect gives 0.5000, and their mean is 0.7500. Its metric strict"),
    ],
)
def test_inspect_logs_that_will_not_do(name, cause):
    scored(f"logs/{name}.eval", "graded").fails(cause)


def test_a_score_that_is_not_inspects_spares_the_others():
    def count_otherwise(log):
        log["results"]["scores"][0]["metrics"]["accuracy"]["value"] = 0.125

    edit("logs/inspect.json", count_otherwise)
    scored("logs/inspect.json", "includes").fails("Inspect gives 0.1250")
    scored("logs/inspect.json", "polite").passes()


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "arrow"])
def test_nan_is_a_missing_score(format):
    path = write(f"s.{format}", {"id": range(40), "ok": [1.0] * 2 + [np.nan] * 38})
    scored(path, "ok").fails(f'38 rows of {path} have no "ok"')
    assert scored(path, "ok", onError="worst")["ok"] == 0.05


def test_documents_that_share_an_id_are_no_repeats():
    path = "logs/by-size/samples_a_*"
    for columns in ({}, {"id": "id"}, {"id": "ans"}):
        assert scored(path, "exact_match", columns=columns).passes("6 rows")["exact_match"] == 0.5
    write(
        "test.csv", {"id": [f"q{min(n, 3)}" for n in range(6)], "q": [f"a{n}?" for n in range(6)]}
    )
    assert scored(path, "exact_match", data={"test": "test.csv"})["exact_match"] == 0.5


@pytest.mark.parametrize("where", [{}, {"task": "by_size_true"}, {"task": ["a", "b"]}])
def test_a_group_of_tasks_is_gated_as_a_whole(where):
    path = {"path": "logs/by-size/samples_*"} | ({"where": where} if where else {})
    assert scored(path, "exact_match").passes("10 rows")["exact_match"] == 0.6


def test_a_group_that_is_not_whole_or_not_a_mean_of_items_is_refused():
    both = "gives 0.6250, and their mean is 0.6000"
    scored("logs/by-task/samples_*", "exact_match").fails(both, "weight_by_size")
    scored("logs/by-*/samples_*", "exact_match").fails("more than one task", '"by_size_true"')
    edit("logs/by-task/run1_*", lambda it: it["results"]["b"].pop("exact_match,none"))
    scored("logs/by-task/samples_*", "exact_match").fails("not among the metrics of every task")
    next(Path("logs/by-size").glob("samples_b_*")).unlink()
    picked = {"path": "logs/by-size/samples_*", "where": {"task": "by_size_true"}}
    scored(picked, "exact_match").fails('has "b" in "task"')


def test_an_older_log_of_the_harness():
    def make_older(rows):
        for row in rows:
            del row["filter"], row["metrics"]

    picks = [
        {"path": "logs/lm_eval/samples_say_*", "where": {"filter": it}}
        for it in ("strict", "upper")
    ]
    expected = [scored(it, "exact_match")["exact_match"] for it in picks]
    edit("logs/lm_eval/samples_say_*", make_older)
    assert [scored(it, "exact_match")["exact_match"] for it in picks] == expected
    edit("logs/lm_eval/results_*", lambda it: it.pop("n-samples"))
    scored(picks[0], "exact_match").fails("does not say if the run was whole")


@pytest.mark.parametrize("kept", ["everything", "the count of repeats", "rows"])
def test_promptfoos_columns_repeats_and_weights(kept):
    log = json.loads(Path(path := "logs/promptfoo/twice.json").read_text())
    own, rows = log["results"]["prompts"][1]["metrics"], log["results"]["results"]
    for row in rows if kept != "everything" else ():
        del row["repeatGroupId"]
    write(path, json.dumps(log))
    if kept == "rows":
        path = write("out.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    scored(path, "success").fails("more than one promptIdx", "where: {promptIdx: NAME}")
    result = scored({"path": path, "where": {"promptIdx": 1}}, "success", "tone", "cost")
    result.passes("on 5 rows", "Up to 2 repeats", "the 3 items that assert it, by the weights")
    assert result["success"] == own["testPassCount"] / 10
    assert result["tone"] == pytest.approx(
        own["namedScores"]["tone"] / own["namedScoreWeights"]["tone"]
    )


def test_promptfoo_logs_that_will_not_do():
    path = "logs/promptfoo/no-cost.json"
    scored(path, "cost", onError="worst").fails("the provider reported none")
    scored(path, "tone").fails(f'1 row of {path} has no "tone"')
    assert scored(path, "tone", onError="worst")["tone"] == pytest.approx(2 / 6)
    scored("logs/promptfoo/first-two.json", "success").fails("it has 2 of 4 tests")
    edit(path, lambda it: it["results"]["prompts"][0]["metrics"].update(testFailCount=9))
    scored(path, "success", onError="worst").fails("gives 0.1000, and their mean is 0.2500")


def promptfoo(rows):
    return write("out.json", json.dumps({"evalId": "e", "results": {"results": rows}}))


def test_tests_that_share_their_variables_each_count():
    rows = [promptfoo_row(n, f"q{min(n, 40)}", "a", n < 40) for n in range(60)]
    assert scored(promptfoo(rows), "success").passes("60 rows")["success"] == pytest.approx(2 / 3)


def test_a_metric_that_half_of_the_tests_assert():
    named = [{"tone": float(n >= 4)} if n < 40 else {} for n in range(80)]
    rows = [promptfoo_row(n, n // 40, "a", True, namedScores=it) for n, it in enumerate(named)]
    for row in rows:
        row["vars"]["n"] = row["testIdx"]
    tone = scored(path := promptfoo(rows), "tone").passes("the 40 items").find("tone")
    alone = scored(write("s.csv", {"tone": [it["tone"] for it in named[:40]]}), "tone").find("tone")
    assert tone["value"] == 0.9
    assert tone == pytest.approx(alone, abs=0.03)
    scored(path, "tone", options={"minRows": 50}).fails("fewer than minRows (50)")
    scored(path, "tone", uses="slices", options={"by": ["q"]}).passes()


def test_what_came_from_promptfoos_cache_was_not_measured():
    cached = {"cost": 0, "latencyMs": 1, "response": {"cost": 0, "cached": True}}
    path = promptfoo([promptfoo_row(0, "q", "a", True, **cached)])
    for name in ("cost", "latencyMs"):
        scored(path, name).fails("cache", "--no-cache")


@pytest.mark.parametrize("name", ["s.json", "s.jsonl", "s.csv", "s.jsonl.gz"])
def test_a_huge_line_is_refused_before_it_is_read(name, monkeypatch):
    monkeypatch.setattr(lines, "_LONGEST_MEGABYTES", 1)
    scored(write(name, '[{"a": "' + "x" * 2**21), "a").fails("holds more than 1 MB in line 1")
