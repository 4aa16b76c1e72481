"""Which tensor of a module's result is its output, and whether that can be a prediction."""

from __future__ import annotations

from typing import Any

from .. import network_tasks
from .tensors import is_tensor, tensors_in


def tensor_in(result: Any) -> Any:
    if is_tensor(result):
        return result
    if isinstance(result, dict) and "logits" in result:
        return result["logits"]
    tensors = tensors_in(result)
    # A loss may come first.
    return next((own for own in tensors if own.ndim), tensors[0] if tensors else None)


def trouble_with(result: Any, output: Any) -> str:
    if result is not output and is_detection(result):
        return network_tasks.DETECTION
    return network_tasks.trouble_with(output.shape) if output.ndim > 2 else ""


def is_detection(result: Any) -> bool:
    """Such a network gives its losses in training, and else a dictionary for each image."""
    if isinstance(result, (list, tuple)) and result:
        return isinstance(result[0], dict) and "boxes" in result[0]
    return isinstance(result, dict) and any("box" in str(name) for name in result)
