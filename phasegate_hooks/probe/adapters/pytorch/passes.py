"""A forward pass: the outermost calls of modules on some rows, and the loss and step that follow.

Neither `eval()` nor `no_grad` marks an evaluation, since people forget each. Rows have trained a
network if a gradient went back through its output for them, and an optimizer's step followed.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from typing import Any

from ... import chance, events, frames, states
from ...cells import Array
from .. import network_tasks
from . import (
    label_variables,
    loaders,
    masks,
    metrics,
    outputs,
    predictions,
    reordering,
    routine,
    training,
)
from .tensors import array_of, copy_of, is_tensor, tensors_in, torch

_MOST_OUTPUTS = 50_000
# With labels that are sorted, the first batch may not show which part of it the loss gets.
_LOSSES_LOOKED_AT = 3
_OWN_FRAMES, _FRAMES = 4, 7
# In a first step, hardly any row has a gradient of zero by itself.
_FEWEST_MASKED, _MOST_UNMASKED = 50, 0.9


class Pass:
    def __init__(self, modules: tuple[Any, ...], inputs: list[Any], output: Any) -> None:
        self.modules = modules
        self.first_input = weakref.ref(inputs[0]) if inputs else lambda: None
        self.count = (output.shape[0] if output.ndim else 0) or 1
        self.size = output.numel()
        self.given: loaders.Given | None = None
        self.rows: Any = None
        """The tensor that it got, if that is from no loader, until the step."""
        self.source: Callable[[], Any] = lambda: None
        """A weak reference to the input that those rows are, since a later module may need them."""
        self.place: tuple[int, ...] = ()
        self.training: training.Training | None = None
        self.loss, self.trouble = "", ""
        self.output_trouble = ""
        """It counts only if no other module takes the output further."""
        self.results: list[weakref.ref[Any]] = []
        self.target: Any = None
        self.mask: Array | None = None
        self.answered: tuple[predictions.Answers, str | None, network_tasks.Task] | None = None


class _Now:
    latest: Pass | None = None
    backward: list[Pass] = []  # noqa: RUF012
    """Those through which a gradient has gone since the last step."""
    has_stepped = False
    inner = states.ByIdentity()
    """The modules whose output goes on to another."""
    places: set[tuple[int, ...]] = set()  # noqa: RUF012
    """Where training passes without a loader begin."""
    looked_at: dict[object, int] = {}  # noqa: RUF012
    same_rows: tuple[Any, ...] = ()
    has_begun = False


def called(module: Any, given: Any, result: Any, inner_loss: Any, used_dropout: bool) -> None:
    output = outputs.tensor_in(module, result)
    if output is None or not (output.numel() or outputs.is_detection(result)):
        return
    if count := routine.rows_of_step(module, output):
        _Now.latest, events.Latest.trained_rows = None, count
        return
    inputs = tensors_in(given)
    current = _continued(module, inputs, output) or _begun(module, inputs, output)
    current.output_trouble = outputs.trouble_with(result, output)
    results = [output] if result is output else tensors_in(result)
    current.results = [*map(weakref.ref, results)]
    _Now.latest = current
    if output.grad_fn is not None:
        current.training = training.training_of(current.modules)
        if not current.training.has_stepped:
            current.training.ends_in_sigmoid = outputs.ends_in_sigmoid(output)
        # Before a loss is seen, it is not sure through which of them the gradient will come.
        for own in [output] if current.training.has_stepped else results:
            if own.grad_fn is not None and _Now.inner.get(module) is None:
                own.grad_fn.register_prehook(lambda given: _went_back(current, given))
    if inner_loss:
        lost(*inner_loss)
    if _is_known_to_train(current, output):
        events.Latest.trained_rows = current.count
    elif not _Now.inner.get(module):
        events.Latest.trained_rows = 0
        _predicted(current, output, used_dropout)
    if output.grad_fn is None and not _Now.inner.get(module):
        current.rows = None


def lost(name: str, given: Any, target: Any) -> None:
    """The first loss after a pass is taken for its own."""
    current = _Now.latest
    if not current or current.loss or not is_tensor(target):
        return
    if not target.ndim:
        target = target[None]
    if target.requires_grad and not given.requires_grad:
        given, target = target, given
    if len(target) != current.count:
        if current.given is None and current.training:
            current.mask = masks.positions_behind(given, current.count)
        if current.mask is None:
            return
    current.loss = name
    if len(current.results) > 1:
        outputs.note_loss(current.modules[-1], current.results, given)
    if current.given:
        _find_labels(current, current.given, target)
        return
    current.target = target.detach() if current.training else None
    if current.answered and current.mask is None:
        answers, rows, task = current.answered
        labels = network_tasks.held_out_labels(array_of(target), task)
        predictions.note_labels(answers, rows, labels, is_named=False)


def gradients_cleared() -> None:
    _Now.backward = []


def before_step() -> None:
    for current in _Now.backward:
        if current.given:
            predictions.drop(current.given.batch.sweep, current.modules)
    predictions.flush()


def after_step() -> None:
    """The passes stay, since a second optimizer may take its step from the same."""
    training.note_step()
    metrics.weights_changed()
    for current in _Now.backward:
        if current.training:
            _learn(current, current.training)
            current.training = current.rows = current.target = None
    _Now.latest, _Now.has_stepped = None, True
    masks.forget_outputs()


def _went_back(current: Pass, gradients: Any) -> None:
    is_first = current.training and not current.training.has_stepped and len(current.results) == 1
    if is_first and _is_masked(current, gradients[0]):
        current.trouble = "a loss that leaves rows out by multiplying with a mask"
    if _Now.has_stepped:
        _Now.backward, _Now.has_stepped = [], False
    if current not in _Now.backward[-1:]:
        _Now.backward.append(current)


def _is_masked(current: Pass, gradient: Any) -> bool:
    if current.given or current.mask is not None or not current.loss or gradient is None:
        return False
    if gradient.ndim == 0 or gradient.shape[0] != current.count or current.count < _FEWEST_MASKED:
        return False
    return bool(gradient.reshape(current.count, -1).any(1).float().mean() < _MOST_UNMASKED)


def _continued(module: Any, inputs: list[Any], output: Any) -> Pass | None:
    """As with an encoder and then a head."""
    before = _Now.latest
    if not before or not inputs or before.loss or any(module is own for own in before.modules):
        return None
    first = inputs[0]
    is_made = first.grad_fn is not None or _Now.inner.get(before.modules[-1])
    is_made = is_made or first.numel() == before.size
    has_rows = before.count == 1 or before.count in first.shape[:2]
    if not (is_made and has_rows) or first is before.first_input():
        return None
    if before.given and before.given.batch.sweep.waiting:
        return None
    _Now.inner.set(before.modules[-1], True)
    before.training = None
    if before.given:
        predictions.drop(before.given.batch.sweep, before.modules)
    current = Pass((*before.modules, module), inputs, output)
    current.given, current.source, current.place = before.given, before.source, before.place
    if before.count == 1:  # A single row may come without the axis of the rows.
        current.count = 1
    current.rows = _rows_of(current) if before.rows is None else before.rows
    return current


def _begun(module: Any, inputs: list[Any], output: Any) -> Pass:
    if not _Now.has_begun:
        _Now.has_begun = True
        chance.checkpoint("fit")
    current = Pass((module,), inputs, output)
    given = loaders.batch_for(inputs, current.count, module)
    # `squeeze` takes the rows' axis from a last batch of one row, and sequences may come first.
    if not given and inputs and inputs[0].ndim > 1 and len(inputs[0]) != current.count:
        given = loaders.batch_for(inputs, len(inputs[0]), module)
    if given:
        current.given, current.count = given, len(given.positions)
        waiting = given.batch.sweep.waiting
        if given.batch in waiting and not (torch.is_grad_enabled() and len(waiting) > 1):
            del waiting[: waiting.index(given.batch) + 1]
    elif loaders.open_stream():
        current.trouble = "a stream of rows without indices, such as an IterableDataset"
    else:
        current.place = _place()
        current.rows = source = next((x for x in inputs if x.shape[:1] == (current.count,)), None)
        if inputs and _is_one_row(module, inputs[0], current):
            source, current.count = inputs[0], 1
        if source is None:
            current.trouble = "a network whose inputs and outputs do not have the rows first"
        else:
            current.source = weakref.ref(source)
            current.rows = _rows_of(current)
    return current


def _rows_of(current: Pass) -> Any:
    source = current.source()
    return (
        source if source is None or source.shape[:1] == (current.count,) else source.detach()[None]
    )


def _is_one_row(module: Any, given: Any, current: Pass) -> bool:
    """As in `for row in X_test: model(row)`, which leaves out the axis of the rows."""
    if current.rows is None:
        return given.ndim == 1 or current.count == 1
    if given.ndim != 1 or not given.is_floating_point() or current.count == 1:
        return False
    return bool(next(module.parameters()).shape[-1:] == given.shape)


def _place() -> tuple[int, ...]:
    """Quicker than the site."""
    frame, lines = sys._getframe(_OWN_FRAMES), list[int]()
    while frame.f_back and len(lines) < _FRAMES:
        frame = frame.f_back
        lines.append(frame.f_lineno)
    return tuple(lines)


def _is_known_to_train(current: Pass, output: Any) -> bool:
    if current.given:
        return id(current.modules[0]) in current.given.batch.sweep.trains
    is_training = output.grad_fn is not None and current.modules[-1].training
    return is_training and (current.place in _Now.places or training.is_at_start())


def _predicted(current: Pass, output: Any, used_dropout: bool) -> None:
    values: Array | str = current.output_trouble or network_tasks.OTHER_OUTPUTS
    has_rows = current.count == 1 or output.shape[0] == current.count
    if has_rows and not current.output_trouble and output.numel() <= current.count * _MOST_OUTPUTS:
        values = copy_of(output).reshape(current.count, -1)
    if current.given:
        predictions.gather(current.modules, current.given, values, used_dropout)
        return
    answers = predictions.Answers(current.modules, used_dropout)
    task = training.note(answers.weights, answers.at)
    if isinstance(values, str) or current.trouble:
        answers.refuse(current.output_trouble or current.trouble or network_tasks.OTHER_OUTPUTS)
    elif not masks.holds_back(answers, current.rows, values, task):
        current.answered = answers, events.inputs(current.rows), task
        answers.note(current.answered[1], values, task)
        label_variables.note(answers, current.answered[1], values, task)


def _find_labels(current: Pass, given: loaders.Given, target: Any) -> None:
    store = given.batch.sweep.store
    if store and _Now.looked_at.get(store, 0) < _LOSSES_LOOKED_AT:
        _Now.looked_at[store] = _Now.looked_at.get(store, 0) + 1
        is_found = store.find_labels(given.positions, labels := array_of(target))
        if is_found and given.is_order_assumed and not store.has_in_order(given.positions, labels):
            reordering.note_reordered_loss()
        if not is_found and current.loss in network_tasks.OF_NUMBERS:
            current.trouble = "a loss against other numbers than the loader's labels"


def _learn(current: Pass, own: training.Training) -> None:
    own.loss = own.loss or current.loss
    own.trouble = own.trouble or current.output_trouble or current.trouble
    if not own.has_stepped:
        own.site, own.has_stepped = frames.site(), True
        if trouble := own.trouble or _trouble_with_labels(current):
            events.foresee_unsupported(trouble)
    if current.given:
        batch = current.given.batch
        predictions.drop(batch.sweep, current.modules)
        batch.sweep.trains.add(id(current.modules[0]))
        batches = [batch]
        for sweep in (batch.sweep, *loaders.passed_over()):
            batches += sweep.waiting
            del sweep.waiting[:-1]
        for one in batches:
            assert one.sweep.store
            own.add_indexed(one.sweep.store, one.positions)
        module, *others = current.modules
        if batch.sweep.store and not (others or _Now.inner.get(module)):
            routine.begin(module, batch.sweep, own.indexed[batch.sweep.store])
    elif current.rows is not None and not own.trouble:
        _Now.places.add(current.place)
        _learn_loose(current, own)


def _trouble_with_labels(current: Pass) -> str:
    """Going by the first batch."""
    labels = None if current.target is None else array_of(current.target)
    if current.given and (store := current.given.batch.sweep.store):
        labels = store.labels(current.given.positions)
    is_several = labels is not None and network_tasks.as_column(labels) is None
    return network_tasks.SEVERAL_LABELS if is_several else ""


def _learn_loose(current: Pass, own: training.Training) -> None:
    rows, mask = current.rows, current.mask
    outline = id(own), rows._version, None if mask is None else mask.tobytes()
    if _Now.same_rows and _Now.same_rows[0]() is rows and _Now.same_rows[1] == outline:
        return
    _Now.same_rows = weakref.ref(rows), outline
    if mask is not None:
        rows = torch.tensor(array_of(rows)[mask])
        masks.note_training(own, mask, copy_of(current.target).reshape(len(mask), -1))
    own.loose.add(rows, current.target)
