"""The built-in checks: the keys of ml.yml that each uses, its options, and the files it reads."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from phasegate_hooks.contract.checks import BuiltinCall
from phasegate_hooks.contract.layout import ML_FILE as ML_FILE
from phasegate_hooks.contract.layout import normal_path

SPLITS = ("train", "validation", "test")
LOCK_FILES = (
    "uv.lock",
    "poetry.lock",
    "pixi.lock",
    "conda-lock.yml",
    "pylock.toml",
    "pylock.*.toml",
)
REQUIREMENTS = ("requirements*.txt", "requirements/*.txt")

Document = Mapping[str, Any]


class Inputs(NamedTuple):
    """Paths and globs from the project's root."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Those whose absence is normal."""


class Builtin(NamedTuple):
    keys: tuple[str, ...]
    """The dotted keys of ml.yml that it uses."""
    defaults: Document
    reads: Callable[[Document, Document], Inputs]
    """From the options and those keys."""


class Builtins(NamedTuple):
    """What a project says to its built-in checks, as far as that can be read."""

    ml: Document
    files: Mapping[str, Document]
    """The content of each check file, by prefix."""


def used_keys(uses: str, ml: Document | None) -> dict[str, Any]:
    """The part of ml.yml that a check gets to see, without blanks."""
    filled = without_blanks(ml or {})
    used: dict[str, Any] = {}
    for key in BUILTINS[uses].keys:
        section, _, name = key.rpartition(".")
        if (value := value_at(filled, key)) is not None:
            (used.setdefault(section, {}) if section else used)[name] = value
    return used


def with_defaults(uses: str, options: Document) -> dict[str, Any]:
    """Every option of a check, given the content of its file."""
    given = without_blanks(options)
    return {name: given.get(name, default) for name, default in BUILTINS[uses].defaults.items()}


def call(check_file: Document, ml: Document | None) -> BuiltinCall:
    uses = check_file["uses"]
    arguments = {"options": with_defaults(uses, check_file), "ml": used_keys(uses, ml)}
    return BuiltinCall(uses, json.dumps(arguments))


def inputs(uses: str, options: Document, ml: Document | None) -> Inputs:
    """Every file that a check can read."""
    found = BUILTINS[uses].reads(with_defaults(uses, options), used_keys(uses, ml))
    required = _distinct(found.required)
    return Inputs(required, tuple(it for it in _distinct(found.optional) if it not in required))


def value_at(ml: Document, key: str) -> Any:
    section, _, name = key.rpartition(".")
    return (ml.get(section, {}) if section else ml).get(name)


def without_blanks(value: Any) -> Any:
    if isinstance(value, Mapping):
        members = ((key, without_blanks(it)) for key, it in value.items() if key[:2] != "x-")
        return {key: item for key, item in members if not _is_blank(item)}
    if isinstance(value, list):
        # An empty word in a command is an argument like any other.
        return [item for item in map(without_blanks, value) if item not in (None, {})]
    return value


def comparison_split(ml: Document) -> str:
    """Where models are compared: choosing by the test split would use it up."""
    return "validation" if value_at(ml, "data.validation") else "test"


def predicted_splits(ml: Document) -> list[str]:
    """Test, and validation if the model can be measured there too."""
    can_predict = "predict" in ml or value_at(ml, "predictions.validation")
    return ["test", "validation"] if can_predict and value_at(ml, "data.validation") else ["test"]


def _is_blank(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _distinct(paths: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(normal_path(path).removeprefix("./") for path in paths if path))


def _data(ml: Document, *splits: str) -> tuple[str, ...]:
    return tuple(value_at(ml, f"data.{split}") for split in splits)


def _predicted(ml: Document, splits: list[str], *others: str) -> Inputs:
    data = (*_data(ml, *splits), *others)
    if "predict" not in ml:
        return Inputs((*data, *(value_at(ml, f"predictions.{split}") for split in splits)))
    # A script that the command names is an input, even where someone forgot to list it.
    words = ml["predict"].get("command", ())
    scripts = (it for it in words if re.fullmatch(r"(\./)?\w[\w/-]*\.(py|sh|R|r|jl|m?js)", it))
    return Inputs((*data, ml.get("model", ""), *ml["predict"].get("inputs", ())), tuple(scripts))


def _nothing(options: Document, ml: Document) -> Inputs:
    return Inputs()


def _splits(options: Document, ml: Document) -> Inputs:
    return Inputs(_data(ml, *SPLITS))


def _sources(options: Document, ml: Document) -> Inputs:
    """`evidence/records` adds the files that pin them."""
    return Inputs(_distinct(source.get("path") for source in ml.get("sources", ())))


def _comparison(options: Document, ml: Document) -> Inputs:
    return _predicted(ml, [comparison_split(ml)], options["against"] or value_at(ml, "data.train"))


def _test(options: Document, ml: Document) -> Inputs:
    return _predicted(ml, ["test"], options.get("reported", ""))


def _made(options: Document, ml: Document) -> Inputs:
    """`evidence/records` adds all that they were made from."""
    predictions = {} if "predict" in ml else ml.get("predictions", {})
    return Inputs((*_data(ml, "train", *predictions), ml.get("model", ""), *predictions.values()))


def _locks(options: Document, ml: Document) -> Inputs:
    if not (file := options["file"]):
        return Inputs(optional=(*LOCK_FILES, *REQUIREMENTS))
    # One requirements file can include another.
    return Inputs((file,), REQUIREMENTS if file.endswith(".txt") else ())


def _card(options: Document, ml: Document) -> Inputs:
    return _predicted(ml, predicted_splits(ml), options["file"])


_DATA = tuple(f"data.{split}" for split in SPLITS)
_COLUMNS = tuple(f"columns.{it}" for it in ("target", "id", "group", "time", "text", "ignore"))
_LABELS = ("task", "positive", "columns.target")
_TEST = (*_LABELS, "columns.id", "data.test", "predictions.test", "predict", "model")
_VALIDATION = ("data.validation", "predictions.validation")
_JUDGED = (*_TEST, "columns.group", "accept")

BUILTINS: dict[str, Builtin] = {
    "acceptance": Builtin(("task", "accept"), {}, _nothing),
    "provenance": Builtin(("sources",), {}, _sources),
    "schema": Builtin(("task", *_DATA, *_COLUMNS), {}, _splits),
    "leakage": Builtin((*_DATA, *_COLUMNS), {"allow": {}, "similarity": 0.8}, _splits),
    "target-leakage": Builtin(
        ("task", "data.train", *_COLUMNS), {"max": 0.8, "except": []}, _splits
    ),
    "baseline": Builtin((*_LABELS, "data.train", "data.test", "accept"), {}, _splits),
    "beats-baseline": Builtin(
        (*_JUDGED, "data.train", *_VALIDATION), {"against": None}, _comparison
    ),
    "metrics": Builtin(_JUDGED, {"bound": "value", "reported": None, "minRows": 30}, _test),
    "fresh": Builtin(
        (*_DATA, "model", "predictions.validation", "predictions.test", "predict"), {}, _made
    ),
    "slices": Builtin(_JUDGED, {"by": [], "maxDrop": 0.1, "minRows": 30}, _test),
    "drift": Builtin(("data.train", "data.test", *_COLUMNS), {"max": 0.2, "except": []}, _splits),
    "pinned": Builtin((), {"file": None}, _locks),
    "card": Builtin((*_TEST, *_VALIDATION), {"file": "MODEL_CARD.md", "sections": []}, _card),
    "review": Builtin((), {"approvals": 1}, _nothing),
}
