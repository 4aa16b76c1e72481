"""The files that `adopt` writes."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import jinja2

from phasegate_hooks.actions.adoption.description import Description
from phasegate_hooks.actions.init import TEMPLATES
from phasegate_hooks.contract.amendments import spell_value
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
)
from phasegate_hooks.contract.schema import schema_text
from phasegate_hooks.contract.text import some_of
from phasegate_hooks.ml.bars import METRICS

EXITS = {
    "010": ["acceptance"],
    "020": ["provenance"],
    "030": ["schema", "leakage", "target-leakage"],
    "040": ["baseline"],
    "050": ["beats-baseline"],
    "060": ["metrics", "fresh"],
    "070": ["slices"],
    "080": ["pinned"],
    "090": ["card", "review"],
}
"""The checks of each phase, by the prefix that the phase has in the template of `init`."""

_MOST_CANDIDATES = 12


def numbered(scripts: Mapping[str, list[str]]) -> dict[str, str]:
    """A prefix for each built-in, clear of the files that are there."""
    prefixes: dict[str, str] = {}
    for first, names in EXITS.items():
        for uses in names:
            prefixes[uses] = next(
                prefix
                for prefix in map("{:03}".format, count(int(first)))
                if scripts.get(prefix) in (None, [check_file(prefix, uses)])
                and prefix not in prefixes.values()
            )
    return prefixes


def check_file(prefix: str, uses: str) -> str:
    return f"{CHECKS_FOLDER}/{prefix}-{uses}.check.yml"


def contents(
    description: Description, prefixes: Mapping[str, str], files: Mapping[str, str]
) -> dict[str, str]:
    """`files` has the option `file`, by check. phases.yml comes last: it says that all is there."""
    facts: dict[str, Any] = {"values": description.values, "candidates": description.candidates}
    facts |= {"table": description.table, "prefixes": prefixes, "metrics": METRICS.values()}
    formats = (PHASES, CONFIG, ML, CHECK)
    return {
        **{f"{FOLDER}/schemas/{it.name}.json": schema_text(it) for it in formats},
        **{
            check_file(prefix, uses): _rendered("check", **facts, uses=uses, file=files.get(uses))
            for uses, prefix in prefixes.items()
        },
        ML_FILE: _rendered("ml", **facts),
        CONFIG_FILE: _rendered("config", **facts),
        PHASES_FILE: _flow(prefixes),
    }


def _flow(prefixes: Mapping[str, str]) -> str:
    lines = []
    for line in (TEMPLATES / "ml" / PHASES_FILE).read_text("utf-8").splitlines(keepends=True):
        if (first := line.strip(' -"\n')) in EXITS:
            lines += [line.replace(first, prefixes[it]) for it in EXITS[first] if it in prefixes]
        else:
            lines.append(line)
    lines.insert(1, f'# Check "010" is the file {CHECKS_FOLDER}/010-*, and so on.\n')
    return "".join(lines)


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
