"""The files of a project that is gated by the built-in checks."""

import json
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, cast

import jinja2

from phasegate_hooks.basics.text import some_of
from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.flow import BUILT_IN_FLOW
from phasegate_hooks.contract.keys import VERSION
from phasegate_hooks.contract.layout import (
    CHECK,
    CHECKS_FOLDER,
    CONFIG,
    CONFIG_FILE,
    FOLDER,
    ML,
    ML_FILE,
    PHASES,
    PHASES_FILE,
    Format,
)
from phasegate_hooks.contract.metrics import METRICS, SCORES, TASKS
from phasegate_hooks.parsing.amendments import spell_value
from phasegate_hooks.parsing.schema import schema_text

TEMPLATES = Path(__file__).parents[2] / "templates"
ML_VERSION = max(cast("list[int]", VERSION["enum"]))
_MOST_CANDIDATES = 12


class Known(NamedTuple):
    """What is known of the project. With nothing, ml.yml is blank."""

    values: Mapping[str, Any] = {}
    """By the keys of ml.yml."""
    candidates: Mapping[str, list[str]] = {}
    columns: Sequence[str] = ()
    is_folder: bool = False
    files: Mapping[str, str] = {}
    """The option `file`, by check."""
    pins: Mapping[str, str] = {}
    """The `sha256` of a source, by its path."""
    is_captured: bool = False


def contents(
    known: Known, scripts: Mapping[str, list[str]], *, with_review: bool
) -> dict[str, str]:
    """`scripts` are the checks that are there. phases.yml comes last: it says that all is done."""
    prefixes = _numbered(scripts, known, with_review=with_review)
    facts = known._asdict() | {"prefixes": prefixes, "builtins": BUILTINS}
    checks = {
        check_file(prefix, uses): check_text(uses, prefix, known)
        for uses, prefix in prefixes.items()
    }
    phases = [
        phase
        for phase in BUILT_IN_FLOW.phases
        if any(BUILTINS[uses].phase == phase.id for uses in prefixes)
    ]
    return {
        **schemas(PHASES, CONFIG, ML, CHECK),
        **checks,
        ML_FILE: _rendered(
            "scores" if known.values.get("task") == SCORES else "ml",
            **facts,
            version=ML_VERSION,
            tasks=[*TASKS],
            metrics=METRICS.values(),
        ),
        CONFIG_FILE: _rendered("config", **facts),
        PHASES_FILE: _rendered("phases", **facts, phases=phases),
    }


def schemas(*formats: Format) -> dict[str, str]:
    """For editors, each on one line. With the marks by which a review folds what is generated."""
    lines = {format.name: json.dumps(json.loads(schema_text(format))) for format in formats}
    marks = "".join(
        f"/{folder}/** linguist-generated\n" for folder in ("evidence", "runs", "schemas")
    )
    files = {f"{FOLDER}/schemas/{name}.json": f"{line}\n" for name, line in lines.items()}
    return {f"{FOLDER}/.gitattributes": marks, **files}


def _numbered(
    scripts: Mapping[str, list[str]], known: Known, *, with_review: bool
) -> dict[str, str]:
    """A free prefix for each built-in: from 010 in the first phase, from 020 in the next."""
    prefixes: dict[str, str] = {}
    for uses, builtin in BUILTINS.items():
        if not _applies(uses, known):
            continue
        if builtin.phase and (with_review or not builtin.is_review):
            others = (p for p, paths in scripts.items() if paths != [check_file(p, uses)])
            prefixes[uses] = free_prefix(uses, {*others, *prefixes.values()})
    return prefixes


def free_prefix(uses: str, taken: set[str]) -> str:
    first = 10 * (BUILT_IN_FLOW.position(BUILTINS[uses].phase) + 1)
    return next(prefix for prefix in map("{:03}".format, count(first)) if prefix not in taken)


def check_text(uses: str, prefix: str, known: Known) -> str:
    facts = known._asdict() | {"prefixes": {uses: prefix}, "builtins": BUILTINS}
    return _rendered("check", **facts, uses=uses, file=known.files.get(uses))


def _applies(uses: str, known: Known) -> bool:
    builtin, is_scored = BUILTINS[uses], known.values.get("task") == SCORES
    if uses == "contamination":
        return is_scored and "data.train" in known.values
    # Given scores have no trivial model to beat, and adopt knows of no rival.
    if is_scored and (builtin.needs_target or builtin.measures == "comparison"):
        return False
    return known.is_captured or not builtin.reads_capture


def check_file(prefix: str, uses: str) -> str:
    return f"{CHECKS_FOLDER}/{prefix}-{uses}.check.yml"


def _rendered(name: str, **facts: Any) -> str:
    """Names from the repository pass through `spell_value`, which keeps each on its line."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "adopt"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["yaml"] = spell_value
    templates.filters["some"] = lambda names: some_of([*map(spell_value, names)], _MOST_CANDIDATES)
    return templates.get_template(f"{name}.yml.jinja").render(facts)
