"""The methods of an estimator that follows scikit-learn's conventions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .. import chance, events, keeping, saving, states
from ..wrapping import Call, Handler, Watch, thread
from . import estimators

_ROWS = ("X", "raw_documents", "data", "T", "y")
_OUTPUTS = {
    "predict": "prediction",
    "predict_proba": "probabilities",
    "decision_function": "margins",
}
# These say how to compute, and not what.
_IDLE_OPTIONS = (*_ROWS, "validate_features", "check_input", "thread_count", "verbose")


class Booster(NamedTuple):
    """What only a library's own adapter knows of its estimators."""

    unpacked: Callable[[Any], tuple[Any, Any]]
    """The rows and the labels in one of its own containers."""
    stopping_sets: Callable[[Any, dict[str, Any]], list[Any]]
    """Given the fitted model and the keywords of its fit, the rows by which it stopped."""


BOOSTERS: dict[str, Booster] = {}


class Scored:
    """`score` and a scorer predict inside, perhaps with only the last step of a pipeline."""

    def __init__(self, estimator: Any, rows: Any) -> None:
        self.state = estimators.state_of(estimator)
        self.rows = events.inputs(_unpacked(rows)[0])
        self.predictions: str | None = None
        self.has_metric = False


def fitting(call: Call) -> Watch | None:
    estimator = call.arguments[0]
    if type(estimator).__name__ == "FrozenEstimator" or "scored" in thread.context:
        return None
    chance.checkpoint("fit")
    rows, labels = _unpacked(call.argument(1, *_ROWS))
    facts = events.training(rows, call.argument(2, "y") if labels is None else labels)
    facts["settings"] = estimators.settings_of(estimator)
    facts["builds_on"] = [*map(estimators.state_of, _starting_points(call))]
    if call.name == "partial_fit" and estimators.is_fitted(estimator):
        facts["continues"] = estimators.state_of(estimator)

    def finish(result: Any) -> None:
        state, role = estimators.state_after_fit(estimator), estimators.role_of(estimator)
        is_chooser = role == "chooses"
        name = type(estimator if is_chooser else estimators.core_of(estimator)).__name__
        stops_on = [keeping.keep(rows) for rows in _stopping_sets(estimator, call.keywords)]
        fold = thread.context.get("fold")
        events.note(
            "learned", model=state, name=name, role=role, stops_on=stops_on, fold=fold, **facts
        )
        if call.name == "fit_transform":
            _note_transformed(estimator, state, facts["rows"], result)
        elif call.name == "fit_resample":
            made, made_labels = keeping.keep(result[0]), keeping.keep(result[1])
            given = {"rows": facts["rows"], "labels": facts["labels"]}
            events.note("resampled", name=name, made=made, made_labels=made_labels, **given)

    return _watch(estimator, finish)


def transforming(call: Call) -> Watch | None:
    estimator, given = call.arguments[0], call.argument(1, *_ROWS)
    if "scored" in thread.context or not (rows := events.inputs(given)):
        return None
    state = estimators.state_of(estimator)
    return _watch(estimator, lambda result: _note_transformed(estimator, state, rows, result))


def predicting(call: Call) -> Watch | None:
    estimator, scored = call.arguments[0], thread.context.get("scored")
    output = _OUTPUTS[call.name.lstrip("_")]
    options = {name: value for name, value in call.keywords.items() if name not in _IDLE_OPTIONS}
    variant = states.Digests().of(options) if options and call.name[0] != "_" else ""
    if scored:
        state, rows = scored.state, scored.rows
    else:
        state = estimators.state_of(estimator)
        rows = events.inputs(_unpacked(call.argument(1, *_ROWS))[0])

    def finish(result: Any) -> None:
        made = keeping.keep_output(result)
        if scored:
            scored.predictions = made
        facts = {"variant": variant, "fold": thread.context.get("fold")}
        events.note("predicted", model=state, rows=rows, output=output, made=made, **facts)

    return _watch(estimator, finish)


def scoring(call: Call) -> Watch:
    if "scored" in thread.context:
        return Watch(opens={})
    scored = Scored(call.arguments[0], call.argument(1, "X"))
    labels = _unpacked(call.argument(1, "X"))[1]
    labels = call.argument(2, "y") if labels is None else labels

    def finish(value: Any) -> None:
        if scored.predictions and not scored.has_metric:
            sides = [keeping.keep(labels), scored.predictions]
            events.note("scored", name="score", sides=sides, fold=thread.context.get("fold"))

    return Watch(finish, {"scored": scored})


def pickling(call: Call) -> None:
    estimator = call.arguments[0]
    if saving.is_pickled_by_user(estimator):
        digests = states.Digests()
        state = estimators.exact_state_of(estimator, digests)
        saving.note_pickled(state, type(estimators.core_of(estimator)).__name__, digests.objects)


def unpickling(call: Call) -> Watch | None:
    file = saving.file_being_unpickled()
    return Watch(lambda _: _note_loaded(call.arguments[0], file)) if file else None


def saving_model(call: Call) -> Watch:
    state = estimators.exact_state_of(call.arguments[0], states.Digests())
    return Watch(lambda _: saving.note_saved(state, call.argument(1, "fname", "filename")))


def loading_model(call: Call) -> Watch:
    return Watch(lambda _: _note_loaded(call.arguments[0], call.argument(1, "fname")))


METHODS: dict[str, Handler] = {
    **dict.fromkeys(("fit", "partial_fit", "fit_transform", "fit_resample"), fitting),
    **dict.fromkeys(("transform", "inverse_transform"), transforming),
    **dict.fromkeys(_OUTPUTS, predicting),
    "score": scoring,
}
FILE_METHODS: dict[str, Handler] = {
    "__getstate__": pickling,
    "__setstate__": unpickling,
    "save_model": saving_model,
    "load_model": loading_model,
}


def _watch(estimator: Any, finish: Callable[[Any], None]) -> Watch:
    """What the user's own class does inside is the user's code too."""
    is_open = estimators.is_own(estimator) and not thread.context
    return Watch(finish, {} if is_open else None)


def _note_transformed(estimator: Any, state: str, rows: str | None, result: Any) -> None:
    made = (keeping.keep if estimators.is_own(estimator) else keeping.keep_outline)(result)
    if rows and made:
        events.note("transformed", model=state, rows=rows, made=made)


def _note_loaded(estimator: Any, file: Any) -> None:
    saving.note_loaded(states.Digests().of(estimator), file)


def _unpacked(rows: Any) -> tuple[Any, Any]:
    booster = BOOSTERS.get(type(rows).__module__.partition(".")[0])
    return booster.unpacked(rows) if booster else (rows, None)


def _starting_points(call: Call) -> list[Any]:
    """The fitted models that this fit goes on from."""
    core = estimators.core_of(call.arguments[0])
    given = call.keywords.items()
    found = [value for name, value in given if name.endswith(("init_model", "xgb_model"))]
    # A linear model ends at the same weights, wherever it starts.
    is_warm = estimators.attribute(core, "warm_start") and estimators.is_fitted(core)
    if is_warm and estimators.is_among(type(core), "ensemble neural_network"):
        found.append(core)
    return [model for model in found if model is not None and not isinstance(model, str)]


def _stopping_sets(estimator: Any, keywords: dict[str, Any]) -> list[Any]:
    core = estimators.core_of(estimator)
    given = {name.rpartition("__")[2]: value for name, value in keywords.items()}
    if "X_val" in given and estimators.attribute(core, "do_early_stopping_"):
        return [given["X_val"]]
    libraries = (base.__module__.partition(".")[0] for base in type(core).__mro__)
    booster = next(filter(None, map(BOOSTERS.get, libraries)), None)
    if booster:
        return [_unpacked(rows)[0] for rows in booster.stopping_sets(core, given)]
    # A search that was not refitted has no model to ask.
    is_unasked = hasattr(type(core), "_run_search") and "eval_set" in given
    return evaluation_sets(given) if is_unasked else []


def evaluation_sets(given: dict[str, Any]) -> list[Any]:
    """The rows of `eval_set`, which is a pair, a container, or several of either."""
    sets = given.get("eval_set")
    if sets is None:
        rows = given.get("eval_X")
        return [] if rows is None else [*rows] if type(rows) is tuple else [rows]
    is_pair = type(sets) is tuple and len(sets) == 2 and type(sets[0]) is not tuple
    listed = sets if type(sets) in (list, tuple) and not is_pair else [sets]
    return [one[0] if type(one) in (list, tuple) else one for one in listed]
