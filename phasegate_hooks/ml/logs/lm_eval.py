"""The samples that lm-evaluation-harness writes with --log_samples, beside its results."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from phasegate_hooks.ml.logs.attempts import (
    NO_MEAN,
    Attempt,
    Group,
    Log,
    Refusal,
    agree,
    cut_short,
    document,
    documents,
    mean_of_items,
    no_mean,
)
from phasegate_hooks.ml.report import Finding, quoted

NAME = "lm-evaluation-harness"
SAMPLES = re.compile(r"(.*/)?samples_(.+)_(\d{4}-\d\d-\d\dT[^_/]*)\.jsonl")


def recognises(path: str, start: bytes) -> bool:
    return bool(re.match(rb'\{"doc_id": \d+, "doc": ', start))


def read(path: str) -> Log:
    named = SAMPLES.fullmatch(path)
    if not named or not (beside := _results_file(named[1] or "", named[3])):
        cause = f"{path} has no results file beside it, to show that the run was whole"
        fix = (
            "keep it there as results_TIME.json, with the time that the samples have in their name"
        )
        raise Finding(cause, fix)
    task, results = named[2], document(beside)
    if "n-samples" not in results:
        cause = f"{beside} is from a release of {NAME} that does not say if the run was whole"
        raise Finding(cause, "run the evaluation again with a later one")
    total = results["n-samples"][task]["original"]
    attempts: list[Attempt] = []
    figures = _figures(results["results"][task])
    for filter, rows in _by_filter([*documents(path)], [*figures]).items():
        if (done := len({row["doc_id"] for row in rows})) < total:
            why = f"was cut short, as by --limit: it has {done:,} of {total:,} items"
            raise cut_short(path, why)
        attempts += _attempts(rows, {"task": task, "filter": filter}, figures.get(filter, {}))
    return Log(attempts, tuple(_groups(results, beside)))


def _results_file(folder: str, time: str) -> str | None:
    """With --output_path out/run1.json, it is out/run1_TIME.json."""
    if os.path.isfile(usual := f"{folder}results_{time}.json"):
        return usual
    found = glob.glob(f"{glob.escape(folder)}*_{glob.escape(time)}.json")
    return found[0].replace(os.sep, "/") if len(found) == 1 else None


def _figures(reported: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By filter and metric."""
    found: dict[str, dict[str, Any]] = {}
    for key, value in reported.items():
        metric, comma, filter = key.partition(",")
        if comma and not metric.endswith("_stderr"):
            found.setdefault(filter, {})[metric] = value
    return found


def _by_filter(rows: list[Any], filters: list[str]) -> dict[str, list[Any]]:
    """Older logs do not name the filter. They have a document once for each, in their order."""
    seen: Counter[int] = Counter()
    found: dict[str, list[Any]] = {}
    for row in sorted(rows, key=lambda row: row["doc_id"]):
        filter = row["filter"] if "filter" in row else filters[seen[row["doc_id"]]]
        seen[row["doc_id"]] += 1
        found.setdefault(filter, []).append(row)
    return found


def _attempts(
    rows: list[Any], variant: Mapping[str, str], figures: Mapping[str, Any]
) -> Iterator[Attempt]:
    """An item's `f1` is a pair, and its `perplexity` a logarithm. The tool's own figure tells."""
    names, refusals = rows[0].get("metrics") or [*figures], {}
    for name in names:
        ours = mean_of_items((row["doc_id"], row.get(name)) for row in rows)
        if ours is None or not agree(ours, figures.get(name)):
            why = "The task aggregates it in another way"
            refusals[name] = no_mean(NAME, ours, figures.get(name), why, "use a metric that is")
    # A document's own id is of use for joining it to data.test, but need not be unique.
    own = {str(id).strip() for row in rows if (id := row["doc"].get("id")) is not None} - {""}
    for row in rows:
        id = row["doc"]["id"] if len(own) == len(rows) else row["doc_id"]
        scores = {name: NO_MEAN if name in refusals else row[name] for name in names}
        fields = {**row["doc"], "doc_id": row["doc_id"]}
        yield Attempt(id, row["doc"], row["target"], scores, fields, variant, refusals=refusals)


def _groups(results: Any, run: str) -> Iterator[Group]:
    members = {name: tasks for name, tasks in results.get("group_subtasks", {}).items() if tasks}

    def leaves(name: str) -> list[str]:
        return (
            [leaf for inner in members[name] for leaf in leaves(inner)]
            if name in members
            else [name]
        )

    for name in members:
        tasks = leaves(name)
        yield Group(name, frozenset(tasks), run, dict(_group_refusals(results, name, tasks)))


def _group_refusals(
    results: Any, group: str, tasks: list[str]
) -> Iterator[tuple[tuple[str, str], Refusal]]:
    sizes = {task: results["n-samples"].get(task, {}).get("effective", 0) for task in tasks}
    for filter, figures in _figures(results["results"].get(group, {})).items():
        for metric, theirs in figures.items():
            own = [results["results"].get(task, {}).get(f"{metric},{filter}") for task in tasks]
            if not all(isinstance(value, int | float) for value in own):
                what = f"is not among the metrics of every task of {quoted(group)}"
                yield (metric, filter), Refusal(what, "pick one task, or another metric")
                continue
            total = sum(sizes[task] * value for task, value in zip(tasks, own, strict=True))
            if not agree(ours := total / max(sum(sizes.values()), 1), theirs):
                why = f"The group {quoted(group)} does not weigh its tasks by their size"
                fix = "give the group weight_by_size: true, or pick one task"
                yield (metric, filter), no_mean(NAME, ours, theirs, why, fix)
