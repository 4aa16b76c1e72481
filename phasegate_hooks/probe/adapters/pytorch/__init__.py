"""PyTorch, which also serves Lightning and the `Trainer` of Transformers.

Nothing is attached to a model, so it pickles, compiles and forks as it would without the probe.
"""

from __future__ import annotations

import atexit
import sys
from functools import wraps
from types import CodeType, FrameType, ModuleType
from typing import Any

from ... import chance, containers, log
from ...wrapping import is_in_adapted_call, wrap
from .. import network_tasks
from . import (
    checkpoints,
    cuda_graphs,
    loaders,
    metrics,
    passes,
    predictions,
    routine,
    sources,
    tensors,
    training,
)
from .tensors import torch

TESTED = {"torch": ("2.13", "2.13")}
_is_compiling: Any = getattr(getattr(torch, "compiler", None), "is_compiling", None)


class _Inside:
    """What happens during the outermost call. `DataParallel` has threads, so it is not theirs."""

    is_calling = False
    loss: Any = None
    used_dropout = False
    replaced: list[tuple[Any, str, Any, Any]] = []  # noqa: RUF012
    """What TorchScript may compile, with the original and ours."""
    forwards: set[CodeType] = set()  # noqa: RUF012


def patch(module: ModuleType) -> None:
    if module.__name__ == "torch":
        # An older one lacks what the wrappers call, so it stays unseen.
        if _is_compiling:
            _patch_torch()
    elif module.__name__ == "safetensors.torch":
        wrap(module, "save_file", checkpoints.saving_object, from_anyone=True)
        wrap(module, "load_file", checkpoints.loading, from_anyone=True)
    else:  # Lightning saves to memory first.
        wrap(module, "_atomic_save", checkpoints.saving_object, from_anyone=True)


def _patch_torch() -> None:
    containers.READERS["torch"] = tensors.table_of
    torch.default_generator.manual_seed(chance.entropy(63))
    torch.cuda.manual_seed_all(chance.entropy(63))
    kind, functions = torch.nn.Module, torch.nn.functional
    kind.__call__ = _watching_calls(kind.__call__)
    for name in network_tasks.LOSSES:
        _replace(functions, name, _watching_loss(name, getattr(functions, name)))
    _replace(functions, "dropout", _watching_dropout(functions.dropout))
    torch.jit.script = _with_originals(torch.jit.script)
    loaders.patch(predictions.flush)
    sources.patch()
    optimizers = sys.modules["torch.optim.optimizer"]
    optimizers.register_optimizer_step_pre_hook(lambda *_: _tell(passes.before_step))
    optimizers.register_optimizer_step_post_hook(lambda *_: _tell(passes.after_step))
    for owner in (kind, torch.optim.Optimizer):
        owner.zero_grad = _watching_gradients(owner.zero_grad)
    wrap(kind, "load_state_dict", checkpoints.taking_weights)
    wrap(kind, "__getstate__", checkpoints.pickling)
    wrap(torch, "save", checkpoints.saving_object)
    wrap(torch, "load", checkpoints.loading)
    wrap(torch.jit.RecursiveScriptModule, "save", checkpoints.saving_module)
    atexit.register(log.guarded, training.note_unused)
    atexit.register(log.guarded, predictions.flush)
    atexit.register(log.guarded, metrics.flush)


def _tell(function: Any, *arguments: Any) -> None:
    if not (_is_compiling() or cuda_graphs.is_recording()):
        log.guarded(function, *arguments)


def _watching_calls(original: Any) -> Any:
    @wraps(original)
    def call(module: Any, *arguments: Any, **keywords: Any) -> Any:
        if _is_compiling() or _Inside.is_calling or cuda_graphs.is_recording():
            return original(module, *arguments, **keywords)
        if not routine.is_of(module):
            if not _is_watched(module):
                return original(module, *arguments, **keywords)
            _watch_forward(sys._getframe(1), module)
        _Inside.is_calling, _Inside.used_dropout = True, False
        try:
            result = original(module, *arguments, **keywords)
        finally:
            _Inside.is_calling, loss, _Inside.loss = False, _Inside.loss, None
        given = (*arguments, *keywords.values())
        log.guarded(passes.called, module, given, result, loss, _Inside.used_dropout)
        return result

    return call


def _is_watched(module: Any) -> bool:
    """Losses, metrics and transforms are modules too, but have no weights."""
    if not (module._parameters or module._modules) or is_in_adapted_call():
        return False
    if torch._C._get_tracing_state() or torch._C._functorch.peek_interpreter_stack():
        return False
    if isinstance(module, torch.nn.parallel.DistributedDataParallel) or not log.room.is_left:
        return False
    first = _first_parameter(module)
    return type(first) is torch.nn.Parameter and not first.is_meta


def _first_parameter(module: Any) -> Any:
    """Several times quicker than `parameters()`."""
    for parameter in module._parameters.values():
        if parameter is not None:
            return parameter
    for layer in module._modules.values():
        if layer is not None and (parameter := _first_parameter(layer)) is not None:
            return parameter
    return None


def _watch_forward(frame: FrameType, layer: Any) -> None:
    """After `model.forward(x)`, only its layers are seen. From the second time on, it is itself."""
    if (caller := frame.f_code).co_name != "forward":
        return
    training.note_owner(layer, frame.f_locals.get("self"))
    if caller in _Inside.forwards:
        return
    _Inside.forwards.add(caller)
    kinds = [torch.nn.Module]
    for kind in kinds:
        kinds += type.__subclasses__(kind)
        is_calling = getattr(vars(kind).get("forward"), "__code__", None) is caller
        if is_calling and kind is not torch.nn.parallel.DistributedDataParallel:
            _replace(kind, "forward", _watching_calls(vars(kind)["forward"]))


def _watching_loss(name: str, original: Any) -> Any:
    @wraps(original)
    def loss(input: Any, target: Any, *others: Any, **keywords: Any) -> Any:
        if not _is_compiling():
            if _Inside.is_calling:
                _Inside.loss = name, input, target
            else:
                _tell(passes.lost, name, input, target)
        return original(input, target, *others, **keywords)

    return loss


def _watching_dropout(original: Any) -> Any:
    @wraps(original)
    def dropout(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
        if not _is_compiling() and training and p:
            _Inside.used_dropout = True
        return original(input, p, training, inplace)

    return dropout


def _watching_gradients(original: Any) -> Any:
    @wraps(original)
    def zero_grad(*arguments: Any, **keywords: Any) -> Any:
        _tell(passes.gradients_cleared)
        return original(*arguments, **keywords)

    return zero_grad


def _replace(owner: Any, name: str, ours: Any) -> None:
    _Inside.replaced.append((owner, name, vars(owner)[name], ours))
    setattr(owner, name, ours)


def _with_originals(original: Any) -> Any:
    """TorchScript reads a function's source, and would not find its names behind a wrapper."""

    @wraps(original)
    def script(
        value: Any, optimize: Any = None, _frames_up: int = 0, *rest: Any, **more: Any
    ) -> Any:
        replaced = [own for own in _Inside.replaced if vars(own[0])[own[1]] is own[3]]
        for owner, name, theirs, _ in replaced:
            setattr(owner, name, theirs)
        try:
            return original(value, optimize, _frames_up + 1, *rest, **more)
        finally:
            for owner, name, _, ours in replaced:
                setattr(owner, name, ours)

    return script
