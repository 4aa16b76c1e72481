"""What `promptfoo eval --output` writes, as JSON or as JSON Lines."""

import hashlib
import json
import re
from collections.abc import Iterator

from phasegate_hooks.ml.logs.attempts import Attempt, document, documents
from phasegate_hooks.ml.report import Finding

NAME = "promptfoo"
_ERROR = 2
"""Its failureReason. The key `error` is also set where an assertion merely failed."""


def recognises(path: str, start: bytes) -> bool:
    has_rows = all(key in start for key in (b'"promptIdx"', b'"testIdx"'))
    return bool(re.match(rb'\s*\{\s*"evalId"', start)) or (start[:1] == b"{" and has_rows)


def read(path: str) -> Iterator[Attempt]:
    rows = [*documents(path)] if path.endswith(".jsonl") else document(path)["results"]["results"]
    if len({(row["testIdx"], row["promptIdx"]) for row in rows}) < len(rows):
        cause = f"{path} holds several runs, since promptfoo appends to JSON Lines"
        raise Finding(cause, "delete it before each run, or write JSON")
    labels = (row["prompt"]["label"] for row in sorted(rows, key=lambda it: it["promptIdx"]))
    prompts = [*dict.fromkeys(labels)]
    for row in sorted(rows, key=lambda it: it["testIdx"]):
        scores = {it: row[it] for it in ("success", "score", "cost", "latencyMs") if it in row}
        scores |= row.get("namedScores") or {}
        # Each repeat has a new testIdx, so only its variables identify an item.
        variables = row.get("vars") or {}
        spelt = json.dumps(variables or row["testIdx"], sort_keys=True)
        id = variables.get("id", hashlib.sha256(spelt.encode()).hexdigest()[:16])
        provider = row["provider"].get("label") or row["provider"]["id"]
        # A prompt goes by its number, since its label is often its whole text.
        variant = {"provider": provider, "prompt": prompts.index(row["prompt"]["label"])}
        scores = {} if row.get("failureReason") == _ERROR else scores
        yield Attempt(id, variables, None, scores, variables, variant)
