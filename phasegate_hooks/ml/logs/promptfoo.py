"""What `promptfoo eval --output` writes, as JSON or as JSON Lines."""

import hashlib
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from phasegate_hooks.ml.logs.attempts import (
    Attempt,
    Log,
    Refusal,
    agree,
    cut_short,
    document,
    documents,
    no_mean,
)
from phasegate_hooks.ml.report import Finding

NAME = "promptfoo"
_ERROR = 2
"""Its failureReason. The key `error` is also set where an assertion merely failed."""
_OF_EVERY_ROW = ("success", "score", "cost", "latencyMs")


def recognises(path: str, start: bytes) -> bool:
    has_rows = all(key in start for key in (b'"promptIdx"', b'"testIdx"'))
    return bool(re.match(rb'\s*\{\s*"evalId"', start)) or (start[:1] == b"{" and has_rows)


def read(path: str) -> Log:
    log = {} if path.endswith(".jsonl") else document(path)
    rows = log["results"]["results"] if log else [*documents(path)]
    if len({(row["testIdx"], row["promptIdx"]) for row in rows}) < len(rows):
        cause = f"{path} holds several runs, since promptfoo appends to JSON Lines"
        raise Finding(cause, "delete it before each run, or write JSON")
    rows.sort(key=lambda row: (row["testIdx"], row["promptIdx"]))
    ids = _ids(rows, (log.get("runtimeOptions") or {}).get("repeat"))
    if (done := len({*ids.values()})) < (total := _listed_tests(log)):
        why = f"was cut short, as by --filter-first-n: it has {done:,} of {total:,} tests"
        raise cut_short(path, why)
    # A column of promptfoo's table is one prompt with one provider.
    columns = defaultdict(list)
    for row in rows:
        columns[row["promptIdx"]].append(row)
    prompts = [*dict.fromkeys(columns[index][0]["prompt"]["label"] for index in sorted(columns))]
    totals = dict(enumerate(log["results"].get("prompts", ()) if log else ()))
    attempts = []
    for index, column in sorted(columns.items()):
        provider = column[0]["provider"].get("label") or column[0]["provider"]["id"]
        # A prompt goes by its number, since its label is often its whole text.
        prompt = prompts.index(column[0]["prompt"]["label"])
        variant = {"provider": provider, "prompt": prompt, "promptIdx": index}
        own = [*_attempts(column, ids, variant)]
        refusals = dict(_unmeasured(column))
        refusals |= _disagreements(own, totals.get(index, {}).get("metrics") or {})
        attempts += [attempt._replace(refusals=refusals) for attempt in own]
    return Log(attempts)


def _ids(rows: list[Any], repeats: int | None) -> dict[int, Any]:
    """By testIdx, which is new for each repeat. Different tests may have the same variables."""
    tests = {row["testIdx"]: row for row in rows}
    ids: dict[Hashable, Any] = {}
    taken: Counter[str] = Counter()
    for index, item in (items := _items(tests, repeats)).items():
        if item not in ids:
            variables = tests[index].get("vars") or {}
            spelt = json.dumps(variables or index, sort_keys=True)
            id = variables.get("id", hashlib.sha256(spelt.encode()).hexdigest()[:16])
            taken[str(id)] += 1
            ids[item] = id if taken[str(id)] == 1 else f"{id} ({taken[str(id)]})"
    return {index: ids[item] for index, item in items.items()}


def _items(tests: Mapping[int, Any], repeats: int | None) -> dict[int, Hashable]:
    if all("repeatGroupId" in test for test in tests.values()):
        return {index: test["repeatGroupId"] for index, test in tests.items()}
    alike = defaultdict(list)
    for index, test in tests.items():
        asserted = (test.get("testCase") or {}).get("assert")
        alike[json.dumps([test.get("vars"), asserted], sort_keys=True)].append(index)
    # JSON Lines do not give the number of repeats, but every test has as many.
    repeats = repeats or math.gcd(*map(len, alike.values()))
    numbered = (pair for indexes in alike.values() for pair in _in_runs(indexes, repeats))
    return dict(sorted(numbered))


def _in_runs(indexes: list[int], length: int) -> Iterator[tuple[int, Hashable]]:
    return ((index, indexes[n - n % length]) for n, index in enumerate(indexes))


def _listed_tests(log: Any) -> int:
    """At least so many were to run. A file of tests counts as one."""
    tests = (log.get("config") or {}).get("tests")
    return len(tests) if isinstance(tests, list) else 0


def _attempts(
    column: list[Any], ids: Mapping[int, Any], variant: Mapping[str, Any]
) -> Iterator[Attempt]:
    named = {name for row in column for name in row.get("namedScores") or ()} - {*_OF_EVERY_ROW}
    declared = {name for row in column for name in _asserted(row.get("testCase"))}
    for row in column:
        scores = {name: row[name] for name in _OF_EVERY_ROW if name in row}
        scores |= row.get("namedScores") or {}
        given = (row.get("gradingResult") or {}).get("namedScoreWeights") or {}
        weights = {name: given.get(name, 1) if name in scores else 0 for name in named}
        if row.get("failureReason") == _ERROR:
            # A name that no test declares comes from code, which this test may have run too.
            not_asked = declared - {*_asserted(row.get("testCase"))}
            scores, weights = {}, dict.fromkeys(named & not_asked, 0)
        variables = row.get("vars") or {}
        yield Attempt(ids[row["testIdx"]], variables, None, scores, variables, variant, weights)


def _asserted(test: Any) -> Iterator[str]:
    """The names of the metrics of a test's assertions, also within sets."""
    for assertion in (test or {}).get("assert") or ():
        yield from [assertion["metric"]] if "metric" in assertion else []
        yield from _asserted(assertion)


def _unmeasured(column: list[Any]) -> Iterator[tuple[str, Refusal]]:
    """promptfoo writes 0 for what it does not know."""
    answered = [row for row in column if row.get("failureReason") != _ERROR]
    responses = [(row, row.get("response") or {}) for row in answered]
    free = [response for row, response in responses if not row.get("cost")]
    again = "run it again with --no-cache"
    if any(response.get("cost") is None for response in free):
        fix = "make the provider report its cost, or remove that bar"
        yield "cost", Refusal("is 0 only because the provider reported none", fix)
    elif any(response.get("cached") for response in free):
        yield "cost", Refusal("is 0 for answers that came from the cache", again)
    if any(response.get("cached") and "latencyMs" not in response for _, response in responses):
        yield "latencyMs", Refusal("is that of the cache, and not of the provider", again)


def _disagreements(
    attempts: list[Attempt], totals: Mapping[str, Any]
) -> Iterator[tuple[str, Refusal]]:
    """With the figures that promptfoo gives for the column, where errors count for nothing."""
    figures = {}
    if graded := totals.get("testPassCount", 0) + totals.get("testFailCount", 0):
        figures["success"] = totals["testPassCount"] / graded
    counts = totals.get("namedScoreWeights") or totals.get("namedScoresCount") or {}
    for name, total in (totals.get("namedScores") or {}).items():
        if counts.get(name) and name not in _OF_EVERY_ROW:
            figures[name] = total / counts[name]
    for name, theirs in figures.items():
        scored = [attempt for attempt in attempts if name in attempt.scores]
        if weight := sum(attempt.weights.get(name, 1) for attempt in scored):
            ours = sum(one.weights.get(name, 1) * one.scores[name] for one in scored) / weight
            if not agree(ours, theirs):
                why = "Rows are missing from the log, or a test has several assertions of that name"
                fix = "run the whole evaluation again, with each metric once in a test"
                yield name, no_mean(NAME, ours, theirs, why, fix)
