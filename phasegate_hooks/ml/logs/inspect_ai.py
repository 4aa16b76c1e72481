"""Inspect's logs: a zip with the suffix .eval, or one JSON object."""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from phasegate_hooks.ml.logs.attempts import NO_MEAN, Attempt, cut_short, document, refuse_large
from phasegate_hooks.ml.report import Finding

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

NAME = "Inspect"
_WORDS = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}


def recognises(path: str, start: bytes) -> bool:
    return path.endswith(".eval") or bool(re.match(rb'\s*\{\s*"version":\s*\d+,\s*"status"', start))


def read(path: str) -> Iterator[Attempt]:
    log = _unzipped(path) if path.endswith(".eval") else document(path)
    if log.get("status") != "success":
        is_error = log.get("status") == "error"
        raise cut_short(path, "ended in an error" if is_error else "was cancelled, or is not over")
    about, samples = log["eval"], log.get("samples")
    if not samples:
        raise Finding(f"{path} holds no samples", "run it again without --no-log-samples")
    done, total = len({it["id"] for it in samples}), about["dataset"]["samples"]
    if done < total or len(samples) < done * (about["config"].get("epochs") or 1):
        raise cut_short(path, f"was cut short, as by --limit: it has {done:,} of {total:,} items")
    is_mean = "mean" in (about["config"].get("epochs_reducer") or ["mean"])
    variant = {"task": about["task"], "model": about["model"]}
    for it in samples:
        scores = {} if it.get("error") else dict(_scores(it.get("scores") or {}))
        scores = scores if is_mean else dict.fromkeys(scores, NO_MEAN)
        fields = {**(it.get("metadata") or {}), "epoch": it["epoch"]}
        yield Attempt(it["id"], _said(it["input"]), it["target"], scores, fields, variant)


def _unzipped(path: str) -> dict[str, Any]:
    """The summaries have all that is needed, so the transcripts stay packed."""

    def entry(name: str) -> Any:
        refuse_large(path, size := archive.getinfo(name).file_size)
        with archive.open(name) as stream:
            return json.loads(stream.read(size))

    try:
        with zipfile.ZipFile(path) as archive:
            if "header.json" not in archive.namelist():
                return {}
            return {**entry("header.json"), "samples": entry("summaries.json")}
    except Finding:
        raise
    except Exception as error:  # Each compression has errors of its own.
        raise ValueError from error


def _scores(by_scorer: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for scorer, score in by_scorer.items():
        values = score["value"] if isinstance(score["value"], dict) else {scorer: score["value"]}
        for name, value in values.items():
            is_word = isinstance(value, str)
            number = _WORDS.get(value, _WORDS.get(value.lower(), value)) if is_word else value
            is_taken = sum(name in _names(*it) for it in by_scorer.items()) > 1
            yield f"{scorer}.{name}" if is_taken and name != scorer else name, number


def _names(scorer: str, score: Any) -> Any:
    return score["value"] if isinstance(score["value"], dict) else [scorer]


def _said(input: Any) -> str:
    """Without the ids of messages, which are new in each run, and without the system's prompt."""
    if isinstance(input, str):
        return input
    parts = (it.get("content", it.get("text", "")) for it in input if it.get("role") != "system")
    return "\n".join(map(_said, parts))
