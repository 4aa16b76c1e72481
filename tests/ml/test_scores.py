"""Given scores, and the logs that hold them.

Inspect 0.3.298 and lm-evaluation-harness 0.4.13 wrote the files in logs/, with their mock models.
promptfoo 0.126 wrote its own with local providers. Transcripts and paths were then taken out.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.ml.logs import attempts, inspect_ai
from tests.ml.support import check, write

LOGS = Path(__file__).with_name("logs")


@pytest.fixture(autouse=True)
def logs(project):
    shutil.copytree(LOGS, project / "logs")


def scored(path, *names, uses="metrics", options=None, **ml):
    ml = {"task": "scores", "data": {}, "accept": {it: {"min": 0} for it in names}} | ml
    return check(uses, {"minRows": 1} | (options or {}), predictions={"test": path}, **ml)


def header(path):
    if path.endswith(".json"):
        return json.loads(Path(path).read_bytes())
    with inspect_ai.zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("header.json"))


@pytest.mark.parametrize("path", ["logs/two-epochs.eval", "logs/inspect.json"])
def test_each_mean_is_inspects_own(path):
    own = {
        it["name"]: next(iter(it["metrics"].values()))["value"]
        for it in header(path)["results"]["scores"]
    }
    result = scored(path, *own).passes("6 rows", "The scores were given")
    assert {name: result[name] for name in own} == pytest.approx(own)
    assert len(own) == 3
    assert "number?" not in result.text


@pytest.mark.parametrize(
    ("task", "filter", "name"),
    [("even", "none", "acc"), ("say", "strict", "exact_match"), ("say", "upper", "exact_match")],
)
def test_each_mean_is_the_harnesss_own(task, filter, name):
    (results,) = LOGS.glob("lm_eval/results_*")
    own = json.loads(results.read_bytes())["results"][task][f"{name},{filter}"]
    picked = {"path": "logs/lm_eval/samples_*.jsonl", "where": {"task": task, "filter": filter}}
    assert scored(picked, name).passes()[name] == pytest.approx(own)


@pytest.mark.parametrize(
    ("path", "name", "cause"),
    [
        ("limit.eval", "includes", "as by --limit: it has 4 of 6 items"),
        ("cancelled.eval", "includes", "was cancelled"),
        ("failed.eval", "includes", "ended in an error"),
        ("one-error.eval", "includes", '1 row of logs/one-error.eval has no "includes"'),
        ("max-of-epochs.eval", "includes", "is no mean"),
        ("two-epochs.eval", "correct", 'has no score "correct"'),
        ("two-epochs.eval", "topic", '"topic" is not a number in 12 rows'),
        ("*-e*.eval", "includes", "logs of several runs"),
        ("lm_eval/samples_even_*", "f1", "is no mean"),
        ("lm_eval/samples_ppl_*", "perplexity", "is no mean"),
        ("lm_eval/samples_say_*", "exact_match", 'more than one filter: "strict", "upper"'),
        ("lm_eval/samples_*", "acc", 'more than one task: "even", "ppl", "say"'),
    ],
)
def test_a_log_that_will_not_do_fails_with_its_cause(path, name, cause):
    scored(f"logs/{path}", name).fails(cause)


def test_the_harness_must_have_run_every_item(project):
    (samples,), (results,) = (
        project.glob(f"logs/lm_eval/{it}_*") for it in ("samples_even", "results")
    )
    samples.write_text("".join(samples.read_text().splitlines(keepends=True)[:4]))
    scored(path := "logs/lm_eval/samples_even_*.jsonl", "acc").fails("it has 4 of 6 items")
    results.unlink()
    scored(path, "acc").fails("no results file beside it")
    inputs = BUILTINS["metrics"].inputs({}, {"task": "scores", "predictions": {"test": path}})
    assert inputs.optional == ["logs/lm_eval/results_*.json"]


def test_an_error_can_count_as_the_worst_score():
    assert scored("logs/one-error.eval", "includes", onError="worst")["includes"] == 4 / 6
    write("test.csv", "id\na\nb\nc\n")
    write("s.csv", "id,ok,cost\na,true,2\na,false,4\nb,true,\n")
    ml = {"data": {"test": "test.csv"}, "accept": {"ok": {"min": 0.5}, "cost": {"max": 4}}}
    scored("s.csv", **ml).fails("1 item of test.csv has no score in s.csv", "test.csv row 3")
    result = scored("s.csv", onError="worst", **ml).passes("Up to 2 repeats")
    assert (result["ok"], result["cost"]) == pytest.approx((0.5, 11 / 3))


def test_a_large_or_damaged_log_is_refused(monkeypatch):
    write("cut.eval", Path("logs/limit.eval").read_bytes()[:99])
    scored("cut.eval", "a").fails("not a whole Inspect file")
    with zipfile.ZipFile("bomb.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * 2**21)
    monkeypatch.setattr(attempts, "MOST_BYTES", 2**12)
    for path in ("bomb.eval", "logs/inspect.json"):
        scored(path, "a").fails("holds more than")


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_log_must_be_of_the_items_of_the_test_split(has_ids):
    def judged(numbers, word="number"):
        test = {"q": [f"Is {n} a {word if n == 3 else 'number'}?" for n in numbers]}
        write("test.jsonl", test | ({"id": numbers} if has_ids else {}))
        return scored("logs/two-epochs.eval", "includes", data={"test": "test.jsonl"})

    judged(range(1, 7)).passes("6 rows of test.jsonl")
    judged(range(1, 7), "letter").fails("has other items than test.jsonl", "differs in 2 rows")
    judged(range(1, 6)).fails("other items than" if has_ids else "has 6 items, but")


def promptfoo_row(index, question, provider, success, **more):
    return {
        "testIdx": index,
        "promptIdx": "ab".index(provider),
        "provider": {"id": provider, "label": ""},
        "prompt": {"label": "Answer {{q}}"},
        "vars": {"q": question},
        "success": success,
        "namedScores": {"tone": 0.5},
        "failureReason": 0 if success else 1,
        **more,
    }


def test_promptfoo():
    tries = [("x", True), ("x", False), ("y", True), ("y", True)]
    rows = [promptfoo_row(n, q, it, ok) for n, (q, ok) in enumerate(tries) for it in "ab"]
    rows[1] |= {"failureReason": 2}
    write("out.json", json.dumps({"evalId": "e", "results": {"results": rows[::-1]}}))
    scored("out.json", "success").fails('more than one provider: "a", "b"')
    result = scored({"path": "out.json", "where": {"provider": "a"}}, "success", "tone")
    assert (result.passes("on 2 rows")["success"], result["tone"]) == (0.75, 0.5)
    scored({"path": "out.json", "where": {"provider": "b"}}, "success").fails("after an error")
    write("out.jsonl", "".join(json.dumps(it) + "\n" for it in rows[::2] * 2))
    scored("out.jsonl", "success").fails("holds several runs")


def test_the_other_checks_take_given_scores():
    items = {"id": range(200), "topic": ["a", "b"] * 100}
    write("s.csv", items | {"f1": [n % 2 == 0 or n % 4 == 1 for n in range(200)]})
    write("old.csv", items | {"f1": [n % 4 == 0 for n in range(200)]})
    scored("s.csv", "f1", uses="slices", options={"by": ["topic"]}).fails('0.5000 for "topic=b"')
    result = scored("s.csv", "f1", uses="beats-baseline", options={"against": "old.csv"})
    assert result.passes()["gain_f1"] == 0.5
    scored("s.csv", "f1", uses="beats-baseline").fails("task: scores has none", "against")
    for figure, passes in ((75, True), (0.9, False)):
        write("MODEL_CARD.md", f"---\nmodel-index: [{{type: f1, value: {figure}}}]\n---\n# A\nb\n")
        assert scored("s.csv", "f1", uses="card").is_pass == passes


def test_the_test_set_is_its_inputs_and_answers_and_not_its_scores():
    def test_set(path, name="includes", **ml):
        return scored(path, name, **ml).sighting.test_set

    assert test_set("logs/two-epochs.eval") == test_set("logs/inspect.json")
    text = Path("logs/inspect.json").read_text()
    for old, new in (("Is 3 a", "Is 33 a"), ('"target": "yes"', '"target": "no"')):
        assert test_set(write("other.json", text.replace(old, new))) != test_set(
            "logs/inspect.json"
        )
    tables = [write(f"{n}.csv", f"id,ok\na,{n}\n") for n in range(2)]
    assert test_set(tables[0], "ok") == test_set(tables[1], "ok")
    tests = [{"test": write(f"t{n}.csv", f"id,q\na,why {n}\n")} for n in range(2)]
    assert test_set(tables[0], "ok", data=tests[0]) != test_set(tables[0], "ok", data=tests[1])


def twice(**columns):
    """Four ids, twice each. The mean is 0.75, and 0.5 in the first half."""
    scores = {"id": [0, 1, 2, 3] * 2, "correct": [0, 1, 0, 1, 1, 1, 1, 1]}
    return write("scores.csv", scores | columns)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("model", [*"aaaabbbb"]), ("step", [5] * 4 + [9] * 4), ("question", range(8))],
)
def test_rows_that_only_share_an_id_are_not_averaged_as_repeats(name, cells):
    path = twice(**{name: cells})
    scored(path, "correct").fails(f'share an id differ in "{name}"')
    scored(path, "correct", columns={"id": ["id", name]}).passes("8 rows")
    scored(path, "correct", columns={"ignore": [name]}).passes("Up to 2 repeats")
    if name != "question":
        assert scored({"path": path, "where": {name: cells[0]}}, "correct")["correct"] == 0.5


@pytest.mark.parametrize(
    "columns",
    [
        {"seed": [*"77779999"], "day": [*"aaaabbbb"]},
        {"idx": [*"00001111"]},
        {"seconds": range(8), "choice": [*"ABABABBA"]},
    ],
)
def test_repeats_may_differ_in_their_number_and_in_what_they_measured(columns):
    assert scored(twice(**columns), "correct").passes("Up to 2 repeats")["correct"] == 0.75
