"""Reading tensors, and finding them in what a loader, a model or a checkpoint holds."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import containers
from ...cells import Array
from ...tables import Table

torch: Any = sys.modules["torch"]
_DEEPEST = 4


def is_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor)


def array_of(tensor: Any) -> Array:
    """It may share the tensor's memory."""
    if tensor.dtype in (torch.bfloat16, torch.float16):
        tensor = tensor.detach().float()
    if tensor.layout is not torch.strided:
        tensor = tensor.detach().to_dense()
    # `numpy()` would forbid the script to resize the tensor from then on.
    return np.from_dlpack(tensor.detach().cpu().contiguous())


def copy_of(tensor: Any) -> Array:
    """Quicker than `array_of` for a small one."""
    if tensor.dtype in (torch.bfloat16, torch.float16) or tensor.layout is not torch.strided:
        return array_of(tensor)
    found: Array = tensor.detach().to("cpu", copy=True).numpy()
    return found


def table_of(value: Any) -> Table | None:
    return containers.table_of(array_of(value)) if is_tensor(value) else None


def parts_of(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each thing in nested lists and dictionaries, with the way to it."""
    if is_tensor(value) or len(path) == _DEEPEST:
        yield path, value
    elif isinstance(value, (list, tuple)):
        if value and type(value[0]) is str and all(type(item) is str for item in value):
            yield path, value
        else:
            for number, item in enumerate(value):
                yield from parts_of(item, (*path, number))
    elif (named := _as_dictionary(value)) is not None:
        for name, item in named.items():
            yield from parts_of(item, (*path, name))
    else:
        yield path, value


def tensors_in(value: Any) -> list[Any]:
    if type(value) is tuple and all(map(is_tensor, value)):
        return [*value]
    return [part for _, part in parts_of(value) if is_tensor(part)]


def _as_dictionary(value: Any) -> dict[Any, Any] | None:
    """A tokenizer's batch is a `UserDict`."""
    own = value if isinstance(value, dict) else getattr(value, "__dict__", {}).get("data")
    return own if isinstance(own, dict) else None
