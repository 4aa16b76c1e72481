"""The results under `model-index` in a model card's front matter."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.contract.metrics import METRICS, Metric, metric_called
from phasegate_hooks.parsing.yaml_syntax import Node

_SPLITS = dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
_SPLITS |= dict.fromkeys(("testing", "eval", "evaluation", "holdout"), "test")
_AVERAGE = r"(?i)macro|weighted|micro"
_AVERAGED = {
    ("f1", "macro"): "f1_macro",
    ("f1", "weighted"): "f1_weighted",
    ("recall", "macro"): "balanced_accuracy",
    ("recall", "weighted"): "accuracy",
    # With one label for each row, every micro average is the accuracy.
    **{(name, "micro"): "accuracy" for name in ("f1", "precision", "recall", "accuracy")},
    **{(name, "macro"): name for name in ("roc_auc", "average_precision")},
}


class Result(NamedTuple):
    name: str
    metric: Metric | None
    value: Node
    split: str
    data: str
    """All that names its data set."""


def results(front: Node) -> Iterator[Result]:
    if index := front.children.get("model-index") or front.children.get("model_index"):
        yield from _within(index, "test", "")


def _within(node: Node, split: str, data: str) -> Iterator[Result]:
    if value := node.children.get("value"):
        names = _texts(node, "type", "name")
        metric = _metric(names, " ".join([*names, *_texts(node, "config", "args")]))
        yield Result(" ".join(names[:1]), metric, value, split, data)
        return
    if dataset := node.children.get("dataset"):
        given = " ".join(_texts(dataset, "split")).lower() or split
        split, data = _SPLITS.get(given, given), " ".join(_texts(dataset, "type", "name", "config"))
    for key, child in node.children.items():
        if key not in ("dataset", "task", "source"):
            yield from _within(child, split, data)


def _metric(names: list[str], all_said: str) -> Metric | None:
    """The type is often plain `f1`, while the name or the arguments give the average."""
    bare = (re.sub(rf"{_AVERAGE}|averaged|avg", "", name) for name in names)
    metric = next(filter(None, map(metric_called, bare)), None)
    if metric and (average := re.search(_AVERAGE, all_said)):
        return METRICS.get(_AVERAGED.get((metric.name, average[0].lower()), ""))
    return metric


def _texts(node: Node, *keys: str) -> list[str]:
    values = (node.children[key].value for key in keys if key in node.children)
    return [str(value) for value in values if value is not None]
