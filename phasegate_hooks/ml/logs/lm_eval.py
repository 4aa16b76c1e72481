"""The samples that lm-evaluation-harness writes with --log_samples, beside its results."""

import math
import os
import re
from collections.abc import Iterator
from typing import Any

from phasegate_hooks.ml.logs.attempts import NO_MEAN, Attempt, cut_short, document, documents
from phasegate_hooks.ml.report import Finding

NAME = "lm-evaluation-harness"
SAMPLES = re.compile(r"(.*/)?samples_(.+)_(\d{4}-\d\d-\d\dT[^_/]*)\.jsonl")


def recognises(path: str, start: bytes) -> bool:
    return bool(re.match(rb'\{"doc_id": \d+, "doc": ', start))


def read(path: str) -> Iterator[Attempt]:
    named = SAMPLES.fullmatch(path)
    if not named or not os.path.isfile(beside := f"{named[1] or ''}results_{named[3]}.json"):
        cause = f"{path} has no results file beside it, to show that the run was whole"
        raise Finding(cause, "keep both files, under the names that lm_eval gave them")
    task, results, rows = named[2], document(beside), [*documents(path)]
    total = results["n-samples"][task]["original"]
    for filter in dict.fromkeys(row["filter"] for row in rows):
        own = sorted((it for it in rows if it["filter"] == filter), key=lambda it: it["doc_id"])
        if len(own) < total:
            why = f"was cut short, as by --limit: it has {len(own):,} of {total:,} items"
            raise cut_short(path, why)
        reported = results["results"][task]
        means = [
            it for it in own[0]["metrics"] if _is_mean(own, it, reported.get(f"{it},{filter}"))
        ]
        for row in own:
            scores = {it: row[it] if it in means else NO_MEAN for it in row["metrics"]}
            fields = {**row["doc"], "doc_id": row["doc_id"]}
            variant = {"task": task, "filter": filter}
            id = row["doc"].get("id", row["doc_id"])
            yield Attempt(id, row["doc"], row["target"], scores, fields, variant)


def _is_mean(rows: list[Any], name: str, reported: Any) -> bool:
    """An item's `f1` is a pair, and its `perplexity` a logarithm. The tool's own figure tells."""
    values = [row.get(name) for row in rows]
    if not all(isinstance(it, int | float) for it in (*values, reported)):
        return False
    return math.isclose(sum(values) / len(values), reported, rel_tol=1e-6, abs_tol=1e-9)
