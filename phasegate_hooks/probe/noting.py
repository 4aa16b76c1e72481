"""What is noted of each kind of call.

Each function here runs before the call, which may change its arguments. It may give a function
that gets the call's result.
"""

from __future__ import annotations

import linecache
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Optional

import numpy as np

from . import estimators, files, fits, frames, log
from .tables import keep, stored

Finish = Optional[Callable[[Any], Any]]
_ROWS = ("X", "raw_documents", "data", "y")
_OF_ONE_CLASS = ("f1_score", "fbeta_score", "precision_score", "recall_score")
_copied: dict[type, Any] = {}


class Call(NamedTuple):
    name: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    is_outermost: bool
    """The user made it, and no other call that is noted lies above it."""

    def argument(self, position: int, *names: str) -> Any:
        if position < len(self.arguments):
            return self.arguments[position]
        return next((self.keywords[name] for name in names if name in self.keywords), None)


class _State(threading.local):
    """A call such as `score` listens for what the calls inside it return."""

    depth = 0
    is_listening = False
    heard: dict[str, Any]
    _listens_at = 0
    predicts_at: int | None = None
    has_pickled_a_fit = False

    def listen(self) -> dict[str, Any]:
        self.is_listening, self._listens_at, self.heard = True, self.depth, {}
        return self.heard

    def leave(self) -> None:
        self.is_listening = self.depth > self._listens_at
        if self.predicts_at == self.depth:
            self.predicts_at = None


state = _State()


def _note(kind: str, **facts: Any) -> None:
    site = frames.site()
    cell = _cell() if site[2] else []
    log.note("call", {"kind": kind, "at": time.time_ns(), "site": site, "cell": cell, **facts})


def _cell() -> list[str]:
    """The lines of the notebook's cell that is running."""
    frame = next(filter(frames.is_users, frames.callers()))
    return [line.strip() for line in linecache.getlines(frame.f_code.co_filename)]


def _rows(value: Any) -> str | None:
    pooled = fits.fit_of(value) if type(value).__name__ == "Pool" else None
    return pooled[0] if pooled else keep(value)


def _new_fit() -> str:
    return f"{os.getpid()}-{time.time_ns()}"


def fitting(call: Call) -> Finish:
    estimator, given = call.arguments[0], call.argument(1, *_ROWS)
    if not call.is_outermost:
        return None
    rows, labels = _rows(given), keep(call.argument(2, "y"))
    if type(given).__name__ == "Pool":
        labels = (fits.fit_of(given) or (None, None))[1]
    stops_on = [*map(_rows, estimators.stopping_sets(estimator, call.keywords))]
    bases = fits.bases(estimator, call.keywords)

    def finish(result: Any) -> None:
        fits.remember(estimator, fit := _new_fit())
        made = result if call.name == "fit_transform" else None
        if call.name == "fit_resample":
            made = result[0]
        _note(
            call.name,
            fit=fit,
            rows=rows,
            labels=labels,
            stops_on=stops_on,
            best_round=estimators.best_round(estimator) if stops_on else None,
            bases=bases,
            classes=keep(estimators.classes(estimator)),
            merits=keep(estimators.merits(estimator)),
            made=keep(made),
            **estimators.described(estimator),
        )

    return finish


def transforming(call: Call) -> Finish:
    if not call.is_outermost or not (rows := keep(call.argument(1, *_ROWS))):
        return None
    about = {"fit": fits.fit_of(call.arguments[0]), **estimators.described(call.arguments[0])}
    return lambda result: _note(call.name, rows=rows, made=keep(result), **about)


def predicting(call: Call) -> Finish:
    estimator, method = call.arguments[0], call.name.lstrip("_")
    if call.is_outermost:
        rows = _rows(call.argument(1, *_ROWS))
        return lambda result: _note_predictions(estimator, rows, {method: keep(result)})
    if state.predicts_at is not None:
        return None
    state.predicts_at, heard = state.depth, state.heard
    # Kept only if it stays the last, since a search inside predicts many times.
    return lambda result: heard.update({method: result, "estimator": estimator})


def scoring(call: Call) -> Finish:
    if not call.is_outermost:
        return None
    rows, labels, heard = _rows(call.argument(1, "X")), keep(call.argument(2, "y")), state.listen()
    return lambda _: _note_predictions(call.arguments[0], rows, _outputs(heard), labels=labels)


def _outputs(heard: dict[str, Any]) -> dict[str, str | None]:
    return {name: keep(it) for name, it in heard.items() if name not in ("estimator", "parts")}


def _note_predictions(estimator: Any, rows: str | None, outputs: Any, **more: Any) -> None:
    if rows:
        name = estimators.name_of(estimator)
        fit = None if fits.has_lost_its_model(estimator) else fits.fit_of(estimator)
        more["fitted_apart"] = fits.fitted_apart(estimator)
        _note("predict", fit=fit, name=name, rows=rows, outputs=outputs, **more)


def measuring(call: Call) -> Finish:
    if not call.is_outermost:
        return None
    first = keep(call.argument(0, "y_true", "y1"))
    second = keep(call.argument(1, "y_pred", "y_score", "y_proba", "y_prob", "probas_pred", "y2"))
    about = {
        "name": call.name,
        "is_regression": call.function.__module__.endswith("regression"),
        "is_weighted": call.keywords.get("sample_weight") is not None,
        "positive": _positive(call),
    }
    return lambda _: _note("metric", tables=[first, second], **about)


def _positive(call: Call) -> Any:
    is_of_one = call.name in _OF_ONE_CLASS and call.keywords.get("average", "binary") == "binary"
    # Beside a report on both classes, `pos_label=0` only adds the specificity.
    is_usual = is_of_one or call.name == "classification_report"
    label = call.keywords.get("pos_label", 1 if is_usual else None)
    label = label.item() if isinstance(label, np.generic) else label
    return label if type(label) in (bool, int, float, str) else None


def holding_out(call: Call) -> Finish:
    if not call.is_outermost:
        return None
    tables, heard = [*map(keep, call.arguments)], state.listen()

    def finish(result: Any) -> None:
        sizes = [it.shape[0] if hasattr(it, "shape") else len(it) for it in result[:2]]
        in_order = np.arange(sizes[0]), sizes[0] + np.arange(sizes[1])
        _note("split", tables=tables, positions=[*map(stored, heard.get("parts", in_order))])

    return finish


def splitting(call: Call) -> Finish:
    """Its function gives the generator that stands in for the splitter's."""
    if not hasattr(call.arguments[0], "get_n_splits"):
        return None
    if not call.is_outermost and state.depth != 1:
        return None
    heard = {} if call.is_outermost else state.heard
    given = (call.argument(1, "X"), call.argument(2, "y")) if call.is_outermost else ()
    tables = [*map(keep, given)]

    def note(parts: Any) -> None:
        heard["parts"] = parts = [np.asarray(it) for it in parts]
        if call.is_outermost and len(parts[1]) > 1:
            _note("split", tables=tables, positions=[*map(stored, parts)])

    def noting(splits: Any) -> Iterator[Any]:
        for parts in splits:
            log.guarded(note, parts)
            yield parts

    return lambda splits: noting(splits) if type(splits).__name__ == "generator" else splits


def validating(call: Call) -> Finish:
    if not call.is_outermost:
        return None
    rows, labels = keep(call.argument(1, "X")), keep(call.argument(2, "y"))
    estimator = call.argument(0, "estimator")
    about = {"began": time.time_ns(), **estimators.described(estimator)}
    about["bases"] = fits.frozen_fits(estimator)
    return lambda _: _note("cross-validation", rows=rows, labels=labels, **about)


def folding(call: Call) -> Finish:
    """One fold of a cross-validation, often in a worker. A search passes `parameters`."""
    if state.is_listening or call.keywords.get("parameters") is not None:
        return None
    start = 3 if call.name == "_fit_and_predict" else 4
    train, test = call.argument(start, "train"), call.argument(start + 1, "test")
    if train is None or len(test) < 2 or any(type(it) is dict for it in call.arguments[7:8]):
        return None
    heard, estimator = state.listen(), call.argument(0, "estimator")
    if call.keywords.get("return_train_score"):
        # It scores the held-out rows first, and then the others.
        heard = state.heard = _FirstOfLength(len(test))

    def finish(_: Any) -> None:
        parts = [stored(np.asarray(it)) for it in (train, test)]
        about = estimators.described(estimator)
        classes = keep(estimators.classes(estimator))
        _note("fold", positions=parts, outputs=_outputs(heard), classes=classes, **about)

    return finish


class _FirstOfLength(dict[str, Any]):
    def __init__(self, length: int) -> None:
        self._length = length

    def update(self, heard: Any) -> None:  # type: ignore[override]
        for name, value in heard.items():
            if name != "estimator" and len(value) == self._length:
                self.setdefault(name, value)


def resampling(call: Call) -> Finish:
    if not call.is_outermost or not call.keywords.get("replace", True) or not call.arguments:
        return None
    rows, is_alone = keep(call.arguments[0]), len(call.arguments) == 1
    about = {"name": "resample", "parts": [("resample", "resamples")]}
    return lambda made: _note(
        "resample", rows=rows, made=keep(made if is_alone else made[0]), **about
    )


def consulting(call: Call) -> Finish:
    if not call.is_outermost:
        return None
    fit, is_rating = fits.fit_of(call.arguments[0]), call.name != "get_support"
    return lambda result: _note(call.name, fit=fit, merits=keep(result) if is_rating else None)


def rating(call: Call) -> Finish:
    """A function that rates columns by the labels, as a selector does."""
    if not call.is_outermost:
        return None
    start = 1 if call.name == "permutation_importance" else 0
    rows, labels = keep(call.argument(start, "X")), keep(call.argument(start + 1, "y"))
    about = {"name": call.name, "parts": [(call.name, "labels")], "rows": rows, "labels": labels}

    def finish(result: Any) -> None:
        for merits in _merits(result):
            _note("fit_merits", fit=_new_fit(), merits=keep(merits), **about)

    return finish


def _merits(result: Any) -> list[Any]:
    """A statistical test gives its p-values too, and a permutation gives a result per scorer."""
    if isinstance(result, dict):
        results = [result] if "importances_mean" in result else result.values()
        return [it["importances_mean"] for it in results]
    return [result[0] if type(result) is tuple else result]


def pooling(call: Call) -> Finish:
    if call.is_outermost:
        tables = keep(call.argument(1, "data")), keep(call.argument(2, "label"))
        fits.remember(call.arguments[0], tables)
    return None


def saving(call: Call) -> Finish:
    estimator = call.arguments[0]
    if state.depth:
        return None
    fit = fits.fit_of(estimator)
    if fit and call.name == "save_model":
        path = files.absolute(call.argument(1, "fname", "filename"))
        _note("save", fit=fit, file=path, opened=time.time_ns(), name="", size=-1)
    elif fit and _is_copying():
        _copied[type(estimator)] = fits.LOST if fits.has_lost_its_model(estimator) else fit
    elif call.name == "__getstate__" and not _is_copying():
        _note_pickling(estimator, fit)
    return None


def _note_pickling(estimator: Any, fit: Any) -> None:
    is_model = estimators.is_model(estimator)
    # A forest, a search or a selector is pickled first, and then the unfitted model that it copied.
    if is_model or estimators.attribute(estimator, "estimator") is not None:
        state.has_pickled_a_fit |= bool(fit) or estimators.is_fitted(estimator)
    fault = "unfitted" if is_model and not state.has_pickled_a_fit else ""
    fault = "shared" if fits.has_lost_its_model(estimator) else fault
    if (fit or fault) and any(map(frames.is_users, frames.callers())):
        path, name = files.latest.written, estimators.name_of(estimator)
        size = os.path.getsize(path) if os.path.isfile(path) else 0
        about = {"file": path, "opened": files.latest.written_at, "name": name, "size": size}
        _note("save", fit=fit, fault=fault, fitted_apart=fits.fitted_apart(estimator), **about)


def loading(call: Call) -> Finish:
    estimator = call.arguments[0]
    if state.depth:
        return None
    if call.name == "load_model":
        fit = files.absolute(call.argument(1, "fname")), ""
    elif _is_copying():
        fit = _copied.pop(type(estimator), None)
    else:
        file = files.latest.read
        return lambda _: fits.remember(estimator, (file, estimators.name_of(estimator)))
    return (lambda _: fits.remember(estimator, fit)) if fit else None


def _is_copying() -> bool:
    return next(frames.callers()).f_globals.get("__name__") == "copy"
