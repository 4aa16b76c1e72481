"""Inspect's logs: a zip with the suffix .eval, or one JSON object."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from phasegate_hooks.ml.logs.attempts import (
    Attempt,
    Log,
    Refusal,
    agree,
    cut_short,
    document,
    mean_of_items,
    no_mean,
    refuse_large,
)
from phasegate_hooks.ml.report import Finding

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

NAME = "Inspect"
_WORDS = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_MEANS = ("accuracy", "mean")
_SPREAD = re.compile(r"(.*_)?(stderr|std|var|ci)(\d*|_.*)")


class _Score(NamedTuple):
    name: str
    value: Any
    scorer: str
    key: str
    """Within the scorer's value, or else the scorer's name again."""


def recognises(path: str, start: bytes) -> bool:
    return path.endswith(".eval") or bool(re.match(rb'\s*\{\s*"version":\s*\d+,\s*"status"', start))


def read(path: str) -> Log:
    log = _unzipped(path) if path.endswith(".eval") else document(path)
    if log.get("status") != "success":
        is_error = log.get("status") == "error"
        raise cut_short(path, "ended in an error" if is_error else "was cancelled, or is not over")
    if log.get("invalidated"):
        cause = f"{path} has samples that were marked as invalid"
        raise Finding(cause, "run them again, with inspect eval-retry, and name the new log")
    about, samples = log["eval"], log.get("samples")
    if not samples:
        raise Finding(f"{path} holds no samples", "run it again without --no-log-samples")
    done, total = len({it["id"] for it in samples}), about["dataset"]["samples"]
    if done < total or len(samples) < done * (about["config"].get("epochs") or 1):
        raise cut_short(path, f"was cut short, as by --limit: it has {done:,} of {total:,} items")
    variant, attempts = {"task": about["task"], "model": about["model"]}, []
    refusals = dict(_refusals(log))
    for sample in samples:
        given = {} if sample.get("error") else sample.get("scores") or {}
        scores = {score.name: score.value for score in _scores(given)}
        fields = {**(sample.get("metadata") or {}), "epoch": sample["epoch"]}
        item = sample["id"], _said(sample["input"]), sample["target"]
        attempts.append(Attempt(*item, scores, fields, variant, refusals=refusals))
    return Log(attempts)


def _refusals(log: dict[str, Any]) -> Iterator[tuple[str, Refusal]]:
    """For each score whose mean is not the figure that Inspect gave."""
    values = defaultdict(list)
    for sample in log["samples"]:
        for score in _scores(sample.get("scores") or {}):
            values[score.name, score.scorer, score.key].append((sample["id"], score.value))
    config = log["eval"]["config"]
    reducers = config.get("epochs_reducer") or ["mean"]
    is_averaged = "mean" in reducers or (config.get("epochs") or 1) == 1
    for (name, scorer, key), given in values.items():
        if (ours := mean_of_items(given)) is None:
            continue
        figures = _figures(log, scorer, key)
        if any(agree(ours, theirs) for theirs in figures.values()) or (is_averaged and not figures):
            continue
        metric, theirs = next(iter(figures.items()), ("", None))
        if is_averaged:
            why = f"Its metric {metric} counts the values in its own way, or they were edited"
            fix = "make the scorer give each item its number, with accuracy() or mean() as a metric"
        else:
            why = f"Its epochs were reduced by {reducers[0]}"
            fix = "run it with mean among the reducers"
        yield name, no_mean(NAME, ours, theirs, why, fix)


def _figures(log: dict[str, Any], scorer: str, key: str) -> dict[str, Any]:
    """Inspect's own figures for a score, of which its mean must be one."""
    results = [
        result
        for result in (log.get("results") or {}).get("scores", ())
        if result["name"] == key and (key == scorer or result.get("scorer") == scorer)
    ]
    averaged = [result for result in results if result.get("reducer") in (None, "mean")]
    found = {
        name.rpartition("/")[2]: metric["value"]
        for result in (averaged or results)[:1]
        for name, metric in result["metrics"].items()
        if not _SPREAD.fullmatch(name)
    }
    return {name: found[name] for name in _MEANS if name in found} or found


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


def _scores(by_scorer: dict[str, Any]) -> Iterator[_Score]:
    for scorer, score in by_scorer.items():
        values = score["value"] if isinstance(score["value"], dict) else {scorer: score["value"]}
        for name, value in values.items():
            is_word = isinstance(value, str)
            number = _WORDS.get(value, _WORDS.get(value.lower(), value)) if is_word else value
            is_taken = sum(name in _names(*it) for it in by_scorer.items()) > 1
            own = f"{scorer}.{name}" if is_taken and name != scorer else name
            yield _Score(own, number, scorer, name)


def _names(scorer: str, score: Any) -> Any:
    return score["value"] if isinstance(score["value"], dict) else [scorer]


def _said(input: Any) -> str:
    """Without the ids of messages, which are new in each run, and without the system's prompt."""
    if isinstance(input, str):
        return input
    parts = (it.get("content", it.get("text", "")) for it in input if it.get("role") != "system")
    return "\n".join(map(_said, parts))
