"""Each measurement before and after, and over the project's history."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phasegate_hooks.actions.reporting.side import CheckEvidence, Side
from phasegate_hooks.attestations.archive import Archive, Stored
from phasegate_hooks.contract.attestation import attestation_path
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.measurements import (
    BLIND,
    CANDIDATES,
    CORRECTED,
    POOLED,
    UNSCORED,
    Measurement,
    figure,
)
from phasegate_hooks.contract.metrics import Bar
from phasegate_hooks.contract.ml_keys import accepted, without_blanks
from phasegate_hooks.git import walks
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.attestations import AttestationPolicy

MOST_VERSIONS = 40

Key = tuple[str, str, str | None, str | None, int]


class Reading(NamedTuple):
    measurement: Measurement
    bar: Bar | None
    at: str | None = None
    """When it was attested. None if it was computed here."""
    is_outdated: bool = False
    test_set: str | None = None

    @property
    def is_metric(self) -> bool:
        """And no count that a built-in check gives beside its metrics."""
        return bool(self.bar) or self.measurement.name not in (CANDIDATES, UNSCORED)


class Figure(NamedTuple):
    key: Key
    check: Check
    before: Reading | None
    after: Reading | None

    @property
    def name(self) -> str:
        return self.key[1]

    @property
    def latest(self) -> Reading:
        reading = self.after or self.before
        assert reading
        return reading

    @property
    def has_other_test_set(self) -> bool:
        """Or may have. Then neither value is better than the other."""
        return bool(self.before and self.after and self.before.test_set != self.after.test_set)

    @property
    def error_removed(self) -> float:
        """The share of the way from before to a perfect figure. 0 where that has no meaning."""
        before, after = self.before, self.after
        if not before or not after or not after.bar or after.is_outdated:
            return 0
        metric, old, new = after.bar.metric, before.measurement.value, after.measurement.value
        is_other_set = self.has_other_test_set and before.test_set and after.test_set
        if is_other_set or after.measurement.name != metric.name:
            return 0
        best = metric.highest if metric.side == "min" else metric.lowest
        if best == math.inf and 0 <= old < new <= 1:
            best = 1  # A score of the project's own that looks like a share.
        return float(metric.gain(new, old) / metric.gain(best, old)) if best != old else 0

    @property
    def is_unchanged(self) -> bool:
        return bool(
            self.before and self.after and self.before.measurement == self.after.measurement
        )


def figures(before: Side | None, after: Side) -> list[Figure]:
    old, new = dict(_readings(before)) if before else {}, dict(_readings(after))
    sides = filter(None, (before, after))
    checks = {it.check.prefix: it.check for side in sides for it in side.findings}
    return [Figure(key, checks[key[0]], old.get(key), new.get(key)) for key in new | old]


def leading(found: Sequence[Figure]) -> list[Figure]:
    """Those that speak of the model as a whole. Until it has been tested, its comparison does."""
    whole = [it for it in found if not it.latest.measurement.slice]
    tested = [it for it in whole if it.check.traits.measures == "bars" and it.latest.is_metric]
    tested += [it for it in whole if it.check.builtin and it.name.startswith(BLIND)]
    compared = [
        it for it in whole if it.check.traits.measures == "comparison" and it.latest.is_metric
    ]
    return [*_without_echoes(tested or compared), *(it for it in whole if not it.check.builtin)]


def _without_echoes(found: list[Figure]) -> Iterator[Figure]:
    """A corrected or a blind figure is shown only where it differs from the plain one."""
    shown = {it.name: figure(it.latest.measurement.value) for it in found}
    for one in found:
        plain = one.name.removeprefix(CORRECTED).removeprefix(BLIND)
        if plain == one.name or (one.after and shown.get(plain) != shown[one.name]):
            yield one


def trends(
    workspace: Workspace, tip: Side, span: walks.Range | None, wanted: list[Figure]
) -> dict[Key, list[Reading]]:
    """Oldest first, each attestation of a figure with the bar of its day, and then today's."""
    found: dict[Key, list[Reading]] = {it.key: [] for it in wanted}
    for check in {it.check for it in wanted} if span and tip.coverage else ():
        assert span
        for key, reading in _attested_readings(workspace, tip.project.root, span, check):
            if key in found and reading not in found[key]:
                found[key].append(reading)
    for plotted in wanted:
        past, now = found[plotted.key], plotted.after
        if now and now.at:
            # A merge may have kept the older of two, and today's is the one that counts.
            past[:] = [it for it in past if (it.measurement, it.at) != (now.measurement, now.at)]
        elif now and past and (past[-1].measurement, past[-1].bar) == (now.measurement, now.bar):
            continue
        past += [now] if now else []
    return found


def _attested_readings(
    workspace: Workspace, root: str, span: walks.Range, check: Check
) -> Iterator[tuple[Key, Reading]]:
    repo, base = workspace.repo, next(iter(span.excluded), None)
    versions = walks.last_changes(repo, span.tip, attestation_path(check), MOST_VERSIONS)
    for commit in reversed(versions):
        project = workspace.at(commit, root)
        # Within the range the base's signers count, and before it those of the day.
        is_earlier = base and walks.is_ancestor(repo, commit.oid, base)
        policy = AttestationPolicy(project.id, project.builtins.ml, None if is_earlier else base)
        stored = Archive(project.subject, policy).attestation(check)
        if isinstance(stored, Stored):
            yield from _keyed(project, CheckEvidence(check, stored=stored))


def _readings(side: Side) -> Iterable[tuple[Key, Reading]]:
    return (pair for finding in side.findings for pair in _keyed(side.project, finding))


def _keyed(project: Project, finding: CheckEvidence) -> Iterator[tuple[Key, Reading]]:
    """A script may give one name several values, which are then paired in their order."""
    seen: Counter[object] = Counter()
    at = finding.stored.attestation.at if finding.stored and not finding.has_run else None
    bars = _bars(project) if finding.check.traits.measures == "bars" else {}
    for it in finding.measurements:
        seen[name := (finding.check.prefix, it.name, it.split, it.slice)] += 1
        yield (
            (*name, seen[name]),
            Reading(it, bars.get(it.name), at, finding.is_outdated, finding.test_set),
        )


def _bars(project: Project) -> dict[str, Bar]:
    accept = without_blanks(project.builtins.ml).get("accept", {})
    limits = {it: accept[it.name].get(it.side) for it in accepted(project.builtins.ml)}
    bars = [Bar(metric, limit) for metric, limit in limits.items() if limit is not None]
    return {start + bar.metric.name: bar for start in (CORRECTED, POOLED, "") for bar in bars}
