"""Calls one function for a check. It runs as a script in the user's Python, 3.9 or later.

Each request is pickled, with its arrays as plain bytes, since the two NumPys may differ.
Each answer is a line of JSON.
"""

from __future__ import annotations

import faulthandler
import importlib
import importlib.util
import json
import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

_OF_UNDEFINED = (ValueError, ArithmeticError, IndexError)
"""What a sound function may raise for some rows, such as those of one class."""


def main(target: str, seconds: str) -> None:
    # What the function prints or reads must not mix with the requests and answers.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    sys.path[:1] = [os.getcwd(), os.path.abspath("src")]
    function = None
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            function = function or _loaded(target)
            answer = _answer(function, request, float(seconds))
        except (Exception, SystemExit) as error:
            answer = {"failure": _described(error)}
        print(json.dumps(answer), file=answers, flush=True)


def _loaded(target: str) -> Any:
    place, _, name = target.rpartition(":")
    if not place.endswith(".py"):
        return reduce(getattr, name.split("."), importlib.import_module(place))
    sys.path.insert(0, os.path.dirname(os.path.abspath(place)))
    # Under its dotted name, so that its relative imports work.
    dotted = ".".join(step for step in place[: -len(".py")].split("/") if step.strip("."))
    spec = importlib.util.spec_from_file_location(dotted, place)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(dotted, module)
    spec.loader.exec_module(module)
    return reduce(getattr, name.split("."), module)


def _answer(function: Callable[..., Any], request: dict[str, Any], seconds: float) -> Any:
    import numpy as np

    arrays = {
        name: np.frombuffer(data, type).reshape(shape)
        for name, (type, shape, data) in request.items()
    }
    values, first_error = [], ""
    for rows in _samples(arrays["owners"], arrays.get("weights")):
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            # A resample may have no row of a small fold.
            value = function(arrays["truth"][rows], arrays["given"][rows]) if len(rows) else np.nan
        except _OF_UNDEFINED as error:
            value, first_error = np.nan, first_error or _described(error)
        finally:
            faulthandler.cancel_dump_traceback_later()
        if (
            isinstance(value, (str, bytes))
            or not hasattr(value, "__float__")
            or np.size(value) != 1
        ):
            return {"failure": f"returned {type(value).__name__}, and not a number"}
        values.append(float(np.asarray(value).item()))
    return {"values": values, "error": first_error}


def _samples(owners: Any, weights: Any) -> Iterator[Any]:
    """The rows of each owner, or for each line of weights, each row as often as its owner's."""
    import numpy as np

    if weights is None:
        yield from np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
    else:
        rows = np.arange(len(owners))
        yield from (np.repeat(rows, line[owners]) for line in weights)


def _described(error: BaseException) -> str:
    root = os.getcwd() + os.sep
    frames = traceback.extract_tb(error.__traceback__)
    own = [it for it in frames if it.filename.startswith(root) and it.filename != __file__]
    own = [it for it in own if "site-packages" not in it.filename]
    place = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
    said = f"raised {type(error).__name__}{place}: {error}"
    return said.replace(root, "").replace(sys.prefix, "PYTHON").removesuffix(": ")


if __name__ == "__main__":
    main(*sys.argv[1:])
