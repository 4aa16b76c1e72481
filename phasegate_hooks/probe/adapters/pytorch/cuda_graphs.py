"""A CUDA graph runs again without Python, so nothing shows which rows it gets."""

from __future__ import annotations

from functools import cache

from ... import events, log
from .tensors import torch


def is_recording() -> bool:
    """Reading a tensor would then make the script fail."""
    if not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
        return False
    log.guarded(_refuse_once)
    return True


@cache
def _refuse_once() -> None:
    events.foresee_unsupported("running a network in a CUDA graph", hides_calls=True)
