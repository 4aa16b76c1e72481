"""How the bars of the built-in checks differ between two projects, and which way each moved.

A bar is any key of ml.yml, such as `accept.f1.min`, or any option, such as `check 040 allow.rows`.
`accept.primary` is the metric that stands first, and `metrics.NAME.code` is a function's code.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from phasegate_hooks.basics.paths import project_path
from phasegate_hooks.contract.builtins import BUILTINS, Builtins
from phasegate_hooks.contract.errors import Pointer
from phasegate_hooks.contract.keys import Document, Key, Rule, is_filled_in
from phasegate_hooks.contract.ml_keys import ML_KEYS, own_metrics, without_blanks

CODE = "code of the metrics"
"""Beside the keys of ml.yml: by name, a digest of each of the project's own metrics."""


class BarChange(NamedTuple):
    key: str
    old: Any
    new: Any
    is_loosening: bool

    @property
    def prefix(self) -> str | None:
        """Of the check whose option it is. None for a key of ml.yml."""
        return self.key.split()[1] if self.key.startswith("check ") else None

    @property
    def pointer(self) -> Pointer:
        return tuple((self.key.split()[-1] if self.prefix else self.key).split("."))


def changes(before: Builtins, after: Builtins) -> list[BarChange]:
    """Every difference, whichever phases were reached. An absent option stands for its default."""
    pairs = [(_keys(before.ml), _keys(after.ml))]
    for prefix in sorted({*before.files, *after.files}):
        if before.files.get(prefix) != after.files.get(prefix):
            pairs.append(_options(prefix, before.files.get(prefix), after.files.get(prefix)))
    return [
        BarChange(key, old.get(key), new.get(key), loosens(key, old.get(key), new.get(key), before))
        for old, new in pairs
        for key in old | new
        if old.get(key) != new.get(key)
    ]


def waivers(checks: Builtins) -> list[BarChange]:
    """The options that are looser than their defaults. Where a `file` lies waives nothing."""
    defaults = {prefix: {"uses": file["uses"]} for prefix, file in checks.files.items()}
    found = changes(Builtins(checks.ml, defaults), checks)
    return [it for it in found if it.is_loosening and it.pointer != ("file",)]


def changes_for(prefixes: Collection[str], before: Builtins, after: Builtins) -> list[BarChange]:
    """The differences that these checks would notice."""
    uses = {file["uses"] for prefix, file in before.files.items() if prefix in prefixes}
    used = tuple(f"{key}." for name in uses for key in BUILTINS[name].keys_in(before.ml))
    is_predicted = any("predict" in BUILTINS[name].keys for name in uses)
    return [
        change
        if is_predicted or not _names_a_class(change)
        else change._replace(is_loosening=False)
        for change in changes(before, after)
        if (change.prefix in prefixes if change.prefix else f"{change.key}.".startswith(used))
    ]


def _names_a_class(change: BarChange) -> bool:
    """With labels other than 0 and 1, a blank `positive` means nothing until scores are read."""
    was_blank = change.key == "positive" and change.old is None
    return was_blank and str(change.new).lower() not in ("0", "0.0", "false")


def loosens(key: str, old: Any, new: Any, checks: Builtins) -> bool:
    """`checks` tells which built-in an option belongs to."""
    try:
        return old != new and not _rule(key, checks)(old, new)
    except TypeError:  # A supersedes entry may give any value for a key.
        return True


def _rule(key: str, checks: Builtins) -> Rule:
    if key.startswith("check ") and len(words := key.split()) == 3:
        builtin = BUILTINS.get(checks.files.get(words[1], {}).get("uses", ""))
        return _rule_among(builtin.options if builtin else {}, words[2].split("."))
    section, *steps = key.split(".")
    if steps[1:] and section in ML_KEYS and (other := ML_KEYS[section].other):
        # The name of a given score may have dots.
        return _rule_among(other.members, steps[-1:])
    # A source goes by its path, which stands between the two.
    return _rule_among(ML_KEYS, [section, *(steps[-1:] if section == "sources" else steps)])


def _rule_among(declared: Mapping[str, Key], steps: list[str]) -> Rule:
    if not (key := declared.get(steps[0])):
        return is_filled_in
    return _rule_among(key.members, steps[1:]) if steps[1:] and key.members else key.is_free


def _keys(ml: Document) -> dict[str, Any]:
    ml = without_blanks(ml)
    # A function that has no bar decides nothing.
    ml["metrics"] = {metric.name: ml["metrics"][metric.name] for metric in own_metrics(ml)}
    keys = dict(_leaves("", {name: it for name, it in ml.items() if name != "sources"}, ML_KEYS))
    for source in (it for it in ml.get("sources", ()) if "path" in it):
        source = source | {"licence": source.get("licence", source.get("license")), "license": None}
        start = f"sources.{project_path(source['path'])}."
        keys.update(_leaves(start, source, ML_KEYS["sources"].members))
    keys |= {f"metrics.{name}.code": digest for name, digest in ml.get(CODE, {}).items()}
    return keys | {"accept.primary": next(iter(ml.get("accept", ())), None)}


def _options(
    prefix: str, before: Document | None, after: Document | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    start = f"check {prefix} "
    if not before or not after or before["uses"] != after["uses"]:
        # The options of two different built-ins say nothing about each other.
        return {f"{start}uses": before and before["uses"]}, {
            f"{start}uses": after and after["uses"]
        }
    builtin = BUILTINS[before["uses"]]
    old, new = (
        _leaves(start, builtin.with_defaults(it), builtin.options) for it in (before, after)
    )
    return dict(old), dict(new)


def _leaves(
    start: str, values: Document, declared: Mapping[str, Key], other: Key | None = None
) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if (key := declared.get(name, other)) is None or value in (None, []):
            continue
        value = key.kind.normal(value)
        if isinstance(value, dict) and (key.members or key.other) and not key.kind.is_one_bar:
            yield from _leaves(f"{start}{name}.", value, key.members, key.other)
        else:
            yield start + name, value
