"""`train`, `cv` and `Booster.predict` of LightGBM and XGBoost, and the containers of their rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePath
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import chance, containers, events, keeping, states
from ..wrapping import Call, Watch, thread, wrap
from . import estimators

_CLASSIFYING = re.compile(r"binary|multi|softmax|ova|ovr|cross_entropy|xentropy")
_RANKING = re.compile(r"rank|xendcg|xe_ndcg")
_OBJECTIVES = ("objective", "objective_type", "application", "app", "loss")
_NO_PREDICTIONS = ("pred_leaf", "pred_contrib", "pred_contribs", "pred_interactions")
_ROUNDS = ("iteration_range", "start_iteration", "num_iteration")


class Contents(NamedTuple):
    """What a `Dataset`, a `DMatrix` or a `Pool` was made of."""

    rows: Any
    labels: Any
    positions: Any = None
    """In the container of which it is a part."""


_contents = states.ByIdentity()


def patch(module: ModuleType) -> None:
    name = module.__name__
    if name in ("lightgbm.basic", "xgboost.core"):
        kinds = ("Dataset", "DMatrix", "QuantileDMatrix")
        handlers = {"__init__": packing, "set_label": _labelling}
        handlers |= {"subset": _taking, "slice": _taking}
        for kind in (vars(module)[kind] for kind in kinds if kind in vars(module)):
            for method in handlers.keys() & vars(kind).keys():
                wrap(kind, method, handlers[method])
        for method in {"predict", "inplace_predict"} & vars(module.Booster).keys():
            wrap(module.Booster, method, _predicting)
    elif name in ("lightgbm.engine", "xgboost.training"):
        wrap(module, "train", _training)
        wrap(module, "cv", _validating)
        wrap(module, "_make_n_folds" if name == "lightgbm.engine" else "mknfold", _folding)


def unpacked(container: Any) -> tuple[Any, Any]:
    own = _contents.get(container)
    return (own.rows, own.labels) if own else (container, None)


def packing(call: Call) -> Watch:
    given = Contents(call.argument(1, "data"), call.argument(2, "label"))
    return Watch(lambda _: _contents.set(call.arguments[0], given))


def _labelling(call: Call) -> None:
    # A cross-validation sets each fold's labels from its own copy of them.
    if (own := _contents.get(call.arguments[0])) and "folds" not in thread.context:
        _contents.set(call.arguments[0], own._replace(labels=call.argument(1, "label")))


def _taking(call: Call) -> Watch | None:
    if not (whole := _contents.get(call.arguments[0])):
        return None
    positions = np.asarray(call.argument(1, "used_indices", "rindex"), np.int64)
    if call.name == "subset":
        positions = np.sort(positions)
    part = Contents(_at(whole.rows, positions), _at(whole.labels, positions), positions)
    return Watch(lambda result: _contents.set(result, part))


def _at(table: Any, positions: Any) -> Any:
    if containers.library_of(table) == "pandas":
        return table.iloc[positions]
    if containers.is_sparse(table):
        return table.tocsr()[positions]
    if type(table) in (list, tuple):
        return [table[position] for position in positions]
    return table[positions] if hasattr(type(table), "shape") else None


def _training(call: Call) -> Watch | None:
    chance.checkpoint("fit")
    given = call.by_name()
    if _RANKING.search(str(_objective_in(given["params"]))):
        events.foresee_unsupported("ranking")
    rows, labels = unpacked(call.argument(1, "train_set", "dtrain"))
    if isinstance(rows, (str, PurePath)):
        events.note("unsupported", what="training on a file that the booster reads by itself")
    facts = events.training(rows, labels)
    starts = (given.get(name) for name in ("init_model", "xgb_model"))
    facts["builds_on"] = [estimators.state_of(one) for one in starts if hasattr(one, "predict")]

    def finish(booster: Any) -> None:
        stopping = [keeping.keep(unpacked(own)[0]) for own in _stopping_sets(booster, given)]
        _note_learned(booster, given, stops_on=stopping, **facts)

    return Watch(finish)


def _stopping_sets(booster: Any, given: dict[str, Any]) -> list[Any]:
    if containers.library_of(booster) == "lightgbm":
        sets = given.get("valid_sets") or []
        sets = sets if type(sets) in (list, tuple) else [sets]
        is_stopped = booster.best_iteration > 0
        return [own for own in sets if is_stopped and own is not given["train_set"]]
    if booster.attr("best_iteration") is None:
        return []
    sets = given.get("evals") or []
    names = [getattr(callback, "data", None) for callback in given.get("callbacks") or ()]
    return [own for own, name in sets if name in names] or [own for own, _ in sets[-1:]]


def _objective_in(params: Any) -> Any:
    options = dict(params)
    return next((options[name] for name in _OBJECTIVES if name in options), "")


def _note_learned(booster: Any, given: dict[str, Any], **facts: Any) -> str:
    options = {**dict(given["params"]), "num_boost_round": given.get("num_boost_round")}
    objective = _objective_in(options)
    settings = {"Booster": containers.library_of(booster)} | {
        f"Booster.{name}": estimators.spelled(value, {})
        for name, value in options.items()
        if not estimators.INCIDENTAL.fullmatch(name)
    }
    task = ""
    if isinstance(objective, str) and not given.get("obj"):
        task = "classification" if _CLASSIFYING.match(objective) else "regression"
    state = states.Digests().of(booster)
    described = {"name": "Booster", "core": state, "settings": settings, "task": task}
    events.describe(state, lambda: described)
    events.note("learned", model=state, name="Booster", role="weighs", settings=settings, **facts)
    if _RANKING.search(str(objective)):
        events.note("unsupported", what="ranking", model=state)
    return state


def _predicting(call: Call) -> Watch | None:
    given = call.by_name()
    if "folds" in thread.context or any(map(given.get, _NO_PREDICTIONS)):
        return None
    booster = call.arguments[0]
    state, rows = estimators.state_of(booster), events.inputs(unpacked(given["data"])[0])
    rounds = {name: given[name] for name in _ROUNDS if given.get(name)}
    if rounds == {"num_iteration": estimators.attribute(booster, "best_iteration")}:
        rounds = {}
    is_margin = any(map(given.get, ("raw_score", "output_margin")))
    is_margin |= given.get("predict_type") == "margin"
    facts = {"model": state, "rows": rows, "variant": repr(rounds) if rounds else ""}
    return Watch(lambda result: _note_predicted(result, is_margin, **facts))


def _note_predicted(result: Any, is_margin: bool = False, **facts: Any) -> None:
    output = "margins" if is_margin else "prediction" if result.ndim == 1 else "probabilities"
    events.note("predicted", output=output, made=keeping.keep_output(result), **facts)


def _validating(call: Call) -> Watch:
    """It hands out only its figures, so each fold's booster is asked for its predictions."""
    chance.checkpoint("fit")
    given, folds = call.by_name(), list[Any]()
    rows, labels = unpacked(call.argument(1, "train_set", "dtrain"))
    keys = [keeping.keep(rows), keeping.keep(labels)]

    def finish(history: Any) -> None:
        rounds = max(len(history[name]) for name in history if name != "cvbooster")
        for booster, training, held_out in _folds_in(folds[0], rounds):
            own, other = _contents.get(training), _contents.get(held_out)
            if not (own and other and keys[0]):
                events.note("learned", name="Booster", role="weighs", is_in_fold=True)
                continue
            length = len(own.positions) + len(other.positions)
            length = rows.shape[0] if hasattr(rows, "shape") else length
            events.split("validation", keys, length, [own.positions, other.positions])
            facts, held = events.training(own.rows, own.labels), keeping.keep(other.rows)
            stops_on = [held] if _is_stopping(given) else []
            state = _note_learned(booster, given, stops_on=stops_on, is_in_fold=True, **facts)
            is_packed = containers.library_of(booster) == "xgboost"
            made = booster.predict(held_out) if is_packed else booster.predict(other.rows)
            _note_predicted(made, model=state, rows=held, is_in_fold=True)

    return Watch(finish, {"folds": folds})


def _folding(call: Call) -> Watch | None:
    folds = thread.context.get("folds")
    return None if folds is None else Watch(folds.append, {})


def _folds_in(made: Any, rounds: int) -> Iterator[tuple[Any, Any, Any]]:
    """Each booster as it was after so many rounds, its training rows and its held-out ones."""
    if type(made) is list:
        return ((fold.bst[:rounds], fold.dtrain, fold.dtest) for fold in made)
    return ((booster, booster.train_set, booster.valid_sets[0]) for booster in made.boosters)


def _is_stopping(given: dict[str, Any]) -> bool:
    options = {**given, **dict(given["params"])}
    names = [name for name, value in options.items() if type(value) is int and value > 0]
    names += [type(callback).__name__ for callback in given.get("callbacks") or ()]
    return any(re.search("(?i)early_?stopping|n_iter_no_change", name) for name in names)
