"""When an attestation holds, and what it may do on each occasion."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from math import isclose
from typing import Any, NamedTuple

from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.attestation import Attestation, ProjectId
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.manifest import Manifest, Resource, changed_names
from phasegate_hooks.contract.measurements import Measurement, figure
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.rules.occasion import Change, Occasion, Options

_pattern = cache(Pattern)


class AttestationPolicy(NamedTuple):
    project: ProjectId
    ml: Mapping[str, Any]
    declared: str | None
    base: str | None = None
    """The commit whose signers count, if it has any."""
    stands_in: bool = True
    """One that holds counts as a pass where the check is unavailable."""
    may_pass_over: bool = False
    """An unavailable check without one does not block, nor does `review`."""
    runs_anyway: bool = False
    """The check was asked for by name, so it gets to say for itself what it lacks."""
    replaces: bool = False
    """The data here is to be attested, also where it seems to be behind."""
    distrusts_disk: bool = False
    """Data that differs from what was attested is no evidence about this commit."""
    drafts: bool = True
    """Work out the attestations that are due."""
    fails_wrong_figures: bool = False
    """If not, an attestation whose figures are not those computed here is only due."""
    ignores_disk: bool = False
    """Data that differs from what was attested counts as absent."""
    is_left_alone: Callable[[Check], bool] | None = None
    """For such a check, it counts as absent if the attestation then holds."""


def policy_for(
    project: ProjectId,
    ml: Mapping[str, Any],
    declared: str | None,
    occasion: Occasion,
    change: Change,
    options: Options,
) -> AttestationPolicy:
    is_hook = occasion in (Occasion.COMMIT, Occasion.PUSH, Occasion.STOP)
    is_chosen = occasion in (Occasion.RUN, Occasion.PAST)
    return AttestationPolicy(
        project,
        ml,
        declared,
        change.base,
        stands_in=occasion is not Occasion.VERIFY or options.attested,
        may_pass_over=(is_hook and not change.moves_forward) or occasion is Occasion.ATTEST,
        runs_anyway=is_chosen,
        replaces=options.replace,
        distrusts_disk=change.is_old and options.attested,
        fails_wrong_figures=occasion in (Occasion.VERIFY, Occasion.LOOK),
        drafts=not is_chosen and not change.is_old,
        ignores_disk=occasion is Occasion.REVIEW,
        is_left_alone=None if change.moves_forward or change.has_moved else change.leaves_alone,
    )


def why_not_holding(
    attestation: Attestation,
    here: Manifest,
    missing: Collection[str],
    pins: Iterable[tuple[Resource, str]],
    others: Mapping[str, Attestation],
) -> Reason | None:
    """`missing` names the data that cannot be compared here. Each pin comes with its file.

    `others` are those in use already, by the label of their check.
    """
    data, root = attestation.data, attestation.project.root
    expected = tuple(r for r in attestation.content if not r.is_data or r.name not in missing)
    found = tuple(r for r in here if not r.is_data or r.name in data.keys() - missing)
    if changed := changed_names(expected, found) or sorted({*missing} - data.keys()):
        return Why.CHANGED_SINCE_ATTESTED(names=changed)
    for pin, file in pins:
        if _contradicts(pin, attestation, missing):
            return Why.PIN_DISAGREES(name=pin.name, file=file)
    known = {*attestation.subjects, *attestation.related}
    absent = [data[name] for name in missing]
    for label, other in others.items():
        for mine, theirs in ((m, t) for m in absent for t in other.data.values()):
            agree = theirs in known or mine in other.related
            if not agree and overlap(root, mine.name, theirs.name):
                return Why.ATTESTATIONS_DISAGREE(name=mine.name, other=label)
    return None


def is_contradicted(attestation: Attestation, pins: Iterable[Resource]) -> bool:
    """Then it holds in no clone, and speaks of the past."""
    names = attestation.data.keys()
    return any(_contradicts(pin, attestation, names) for pin in pins)


def _contradicts(pin: Resource, attestation: Attestation, names: Iterable[str]) -> bool:
    """Does the pin give other data than was attested, under one of these names?"""
    known = (*attestation.subjects, *attestation.related, *attestation.stale_pins)
    # Some pins give no count of files.
    if any(pin[:3] == resource[:3] for resource in known):
        return False
    return any(overlap(attestation.project.root, pin.name, name) for name in names)


def lag(side: Iterable[Resource], other: Iterable[Resource], base: Iterable[Resource]) -> int:
    """How many files one side of a merge has as the base did, while the other has moved on."""
    moved_on = {resource.name for resource in {*other} - {*base}}
    return len({resource.name for resource in {*side} & {*base} - {*other}} & moved_on)


def is_due(draft: Attestation, stored: Attestation, pinned: Collection[Resource]) -> bool:
    """Would a clone without the data learn more from the draft? A DVC hash tells only if pinned."""
    telling = {*draft.related, *draft.stale_pins, *(r for r in draft.subjects if r in pinned)}
    told = {*stored.related, *stored.stale_pins, *stored.subjects}
    return draft.content != stored.content or not telling <= told


@cache
def overlap(root: str, one: str, other: str) -> bool:
    return one == other or _pattern(root, one).overlaps(_pattern(root, other))


def wrong_figure(
    attestation: Attestation, computed: Sequence[Measurement], *, is_predicted_here: bool
) -> Reason | None:
    """Intervals are not compared, since their method may change between releases.

    A model that predicts on another machine may put a borderline row on the other side.
    """
    tolerance = 0.01 if is_predicted_here else 1e-6
    here = {(it.name, it.split, it.slice): it for it in computed}
    for said in attestation.measurements:
        found = here.get((said.name, said.split, said.slice))
        # Only so many slices are measured, and in a small one a single row weighs much.
        if said.slice and (not found or is_predicted_here):
            continue
        if not found or not isclose(said.value, found.value, rel_tol=tolerance, abs_tol=tolerance):
            value = figure(found.value) if found else "nothing"
            return Why.FIGURE_DIFFERS(name=said.label, attested=figure(said.value), computed=value)
    return None
