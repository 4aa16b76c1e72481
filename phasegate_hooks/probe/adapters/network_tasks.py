"""What a network is for, going by its loss and its labels, and what its outputs then mean."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import events, keeping
from ..cells import Array

CLASSIFICATION, REGRESSION = "classification", "regression"
OF_CLASSES = ("cross_entropy", "nll_loss")
OF_MARGINS, OF_PROBABILITIES = "binary_cross_entropy_with_logits", "binary_cross_entropy"
OF_NUMBERS = ("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss")
LOSSES = (*OF_CLASSES, OF_MARGINS, OF_PROBABILITIES, *OF_NUMBERS)

UNKNOWN_ROWS = "training on batches whose rows cannot be told apart"
NO_LABELS = "training on labels that no loader hands out as a tensor, or that no known loss gets"
SEVERAL_LABELS = "a network with several labels for a row"
OTHER_OUTPUTS = "a network whose output for a row is neither one number nor a score for each class"
DETECTION = "detection or any other output of boxes"
_BY_AXES = {
    3: "generation, tagging or any other output for each token or time step",
    4: "segmentation or any other output for each pixel",
}
# Under a loss that says nothing, more whole numbers than this are amounts.
_MOST_CLASSES = 20


class Task(NamedTuple):
    name: str = ""
    classes: Array | None = None
    loss: str = ""
    trouble: str = ""


def describe(state: str, name: str, task: Task, size: int = 0) -> str:
    def description() -> dict[str, object]:
        classes = keeping.keep_output(task.classes)
        return {"name": name, "core": state, "task": task.name, "classes": classes, "size": size}

    return events.describe(state, description)


def of_training(given: Sequence[Array | None], loss: str) -> tuple[Task, Array | None]:
    """With the labels as one column."""
    pieces = [own for own in given if own is not None]
    if len(pieces) < len(given):
        return Task(trouble=NO_LABELS), None
    labels = as_column(np.concatenate(pieces)) if len({p.shape[1] for p in pieces}) == 1 else None
    if labels is None:
        return Task(trouble=SEVERAL_LABELS), None
    is_whole = np.array_equal(labels, np.round(labels.astype(float)))
    classes = np.unique(labels).astype(np.int64) if is_whole else np.empty(0)
    has_classes = loss in OF_CLASSES or len(classes) == 2 or pieces[0].shape[1] > 1
    has_classes |= not loss and labels.dtype.kind != "f" and len(classes) <= _MOST_CLASSES
    if is_whole and has_classes:
        # A rare class may have no training row.
        is_counted = classes[0] == 0 and classes[-1] < 2 * len(classes)
        classes = np.arange(classes[-1] + 1) if is_counted else classes
        return Task(CLASSIFICATION, classes, loss), labels.astype(np.int64)
    if loss and loss not in OF_NUMBERS:
        return Task(trouble="training on labels that are shares of a class"), None
    return Task(REGRESSION, None, loss), labels


def trouble_with(shape: Sequence[int]) -> str:
    """Of a network's output, which has the rows first. Empty if it may be a prediction."""
    if sum(length > 1 for length in shape[1:]) < 2:
        return ""
    return _BY_AXES.get(len(shape), OTHER_OUTPUTS)


def as_column(labels: Array) -> Array | None:
    """Also from one-hot rows. None for several labels."""
    labels = labels.reshape(len(labels), -1)
    if labels.shape[1] == 1:
        return labels[:, 0]
    is_one_hot = np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()
    return labels.argmax(axis=1) if is_one_hot else None


def held_out_labels(given: Array | None, task: Task) -> Array | None:
    """Rows without labels often come with a constant or with their numbers in that place."""
    labels = None if given is None else as_column(given)
    if labels is None:
        return None
    if len(labels) > _MOST_CLASSES:
        steps = np.unique(np.diff(np.sort(labels.astype(float))))
        if steps.tolist() in ([0], [1]):
            return None
    if task.classes is None:
        return labels
    return labels.astype(np.int64) if np.isin(labels, task.classes).mean() > 0.5 else None


def outputs_of(values: Array, task: Task) -> dict[str, Array] | None:
    """By their kind. None if they do not suit the task."""
    if values.shape[1] == 1:
        if task.classes is not None and len(task.classes) > 2:
            return None
        if task.loss != OF_MARGINS:
            return {"prediction": values[:, 0]}
        return {"probabilities": _softmax(np.hstack([0 * values, values])), "margins": values}
    if task.name == REGRESSION:
        return None
    if task.classes is not None and values.shape[1] != len(task.classes):
        # Scripts also give a network more outputs than there are classes.
        is_spare = task.classes[0] >= 0 and task.classes[-1] < values.shape[1]
        if not (is_spare and np.isin(values.argmax(axis=1), task.classes).all()):
            return None
        values = values[:, task.classes]
    if values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=1e-3):
        return {"probabilities": values}
    return {"probabilities": _softmax(values), "margins": values}


def _softmax(margins: Array) -> Array:
    with np.errstate(all="ignore"):
        powers = np.exp(margins.astype(float) - margins.max(axis=1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))
