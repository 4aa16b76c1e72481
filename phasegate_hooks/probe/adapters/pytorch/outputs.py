"""Which tensor of a module's result is its output, and whether that can be a prediction."""

from __future__ import annotations

from typing import Any

from .. import network_tasks
from .tensors import is_tensor, tensors_in

_RESHAPING = ("Squeeze", "Unsqueeze", "View", "Reshape", "Select")
_taken_by_loss: dict[type, int] = {}
"""By the class of a module, which of its result's tensors a loss was seen to get."""


def note_loss(module: Any, references: list[Any], given: Any) -> None:
    """`references` are weak ones, to the tensors of its last result."""
    for number, reference in enumerate(references):
        if reference() is given:
            _taken_by_loss[type(module)] = number


def tensor_in(module: Any, result: Any) -> Any:
    if is_tensor(result):
        return result
    if isinstance(result, dict) and "logits" in result:
        return result["logits"]
    tensors = tensors_in(result)
    if _taken_by_loss.get(type(module), len(tensors)) < len(tensors):
        return tensors[_taken_by_loss[type(module)]]
    # A loss may come first, and so may the features from which the scores were made.
    first = next((own for own in tensors if own.ndim), tensors[0] if tensors else None)
    if first is None or first.ndim != 2:
        return first
    matrices = (own for own in tensors if own.ndim == 2 and len(own) == len(first))
    return min(matrices, key=lambda own: own.shape[1])


def ends_in_sigmoid(output: Any) -> bool:
    node = output.grad_fn
    while node and node.name().startswith(_RESHAPING):
        node = node.next_functions[0][0]
    return bool(node and node.name().startswith("Sigmoid"))


def trouble_with(result: Any, output: Any) -> str:
    if result is not output and is_detection(result):
        return network_tasks.DETECTION
    return network_tasks.trouble_with(output.shape) if output.ndim > 2 else ""


def is_detection(result: Any) -> bool:
    """Such a network gives its losses in training, and else a dictionary for each image."""
    if isinstance(result, (list, tuple)) and result:
        return isinstance(result[0], dict) and "boxes" in result[0]
    return isinstance(result, dict) and any("box" in str(name) for name in result)
