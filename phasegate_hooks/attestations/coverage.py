"""For each check: can it run here, and does an attestation speak for it?"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from phasegate_hooks.attestations.archive import Archive, Stored
from phasegate_hooks.attestations.availability import AttestedData, Availability, Missing
from phasegate_hooks.attestations.manifests import Manifests, artifacts_as_check, inputs_by_name
from phasegate_hooks.contract.attestation import Attestation
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Draft
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.rules.attestations import is_due, why_not_holding
from phasegate_hooks.rules.plan import Plan

if TYPE_CHECKING:
    from phasegate_hooks.lineage.due import DueRun


class AttestationMatch(NamedTuple):
    stored: Stored | None
    """An attestation that counts and holds."""
    objection: Reason | None
    """Or else why there is none."""


class Coverage:
    def __init__(self, look: Callable[[], Contents], plan: Plan) -> None:
        """`look` gives the files as they are now."""
        assert plan.attestations
        self.policy = plan.attestations
        self.plan = plan
        self._look = look
        self._in_use: dict[Check, Attestation] = {}
        self._seen: tuple[Manifests, Availability] | None = None
        self.archive = Archive(look().subject, self.policy)

    @cached_property
    def attestable(self) -> list[Check]:
        """In the flow's order, each phase's artifacts after its checks."""
        checks, root = [], self.policy.project.root
        for phase in self.plan.flow.phases:
            listed = (self.plan.tasks[it].check for it in phase.checks if it in self.plan.tasks)
            checks += [check for check in listed if check.has_inputs and not check.traits.is_review]
            if phase.artifacts:
                checks.append(artifacts_as_check(root, phase))
        return checks

    @property
    def manifests(self) -> Manifests:
        return self._now()[0]

    def missing(self, check: Check) -> Missing | None:
        missing = self._now()[1].missing(check, self._attested_data(check))
        return self._set_aside(check, missing) or missing

    def match(self, check: Check, missing: Missing | None) -> AttestationMatch:
        """Of two attestations that disagree, the one that was asked about first holds."""
        if not isinstance(stored := self.archive.attestation(check), Stored):
            return AttestationMatch(None, stored)
        names = missing.names if missing else ()
        here = self.manifests.of(_as_attested(check, stored), without=names)
        here = self.manifests.as_attested(check, here, stored.attestation)
        pins = [(pin.resource, pin.file) for pin in self.manifests.pins_on(names)]
        others = {other.label: found for other, found in self._in_use.items() if other != check}
        if objection := why_not_holding(stored.attestation, here, names, pins, others):
            return AttestationMatch(None, objection)
        if names:
            self._in_use[check] = stored.attestation
        return AttestationMatch(stored, None)

    def draft(self, check: Check, *, anew: bool = False) -> Draft | None:
        """The attestation that a pass here would give, unless the stored one says as much."""
        new = self.manifests.draft(check, neighbours := [*self._neighbours(check)])
        pins = self.manifests.pins_on(new.data)
        if not anew and isinstance(stored := self.archive.attestation(check), Stored):
            then = check if self.policy.replaces else _as_attested(check, stored)
            same = new if then == check else self.manifests.draft(then, neighbours)
            subjects = self.manifests.as_attested(check, same.subjects, stored.attestation)
            if not is_due(
                same._replace(subjects=subjects), stored.attestation, [pin.resource for pin in pins]
            ):
                return None
        known = {*new.subjects, *new.related, *new.stale_pins}
        outdated = tuple(dict.fromkeys(pin.file for pin in pins if pin.resource not in known))
        if not new.subjects:
            return None
        return Draft(check, new, self.archive.has(check), outdated, self.way_on(check))

    def way_on(self, check: Check) -> Reason:
        """How to attest it with the rest of the claim, which may take a new training first."""
        position = self.plan.flow.position
        phase = max(check.phase, self.policy.declared or check.phase, key=position)
        claimed = (other for other in self.attestable if position(other.phase) <= position(phase))
        if any(other.traits.awaits_training for other in claimed) and self._due_run:
            return Why.RECORD_NEXT(command=self._due_run.command, phase=phase)
        return Why.ATTEST_NEXT(phase=phase)

    @cached_property
    def _due_run(self) -> "DueRun | None":
        from phasegate_hooks.lineage.due import first_due

        root = self.policy.project.root
        return first_due(self.manifests.contents, root, self.policy.ml, tracked_only=True)

    def _set_aside(self, check: Check, missing: Missing | None) -> Missing | None:
        """`missing` and the data that differs, where that is no evidence about the commit."""
        is_left_alone = self.policy.is_left_alone
        if not self.policy.ignores_disk and not is_left_alone:
            return None
        if not isinstance(stored := self.archive.attestation(check), Stored):
            return None
        absent = missing.names if missing else ()
        differing = self._now()[1].differing(_as_attested(check, stored), stored.attestation)
        if not (names := [name for name in differing if name not in absent]):
            return None
        attested = [name for name in names if name in stored.attestation.data]
        aside = Missing((*absent, *attested), Why.DATA_NOT_ATTESTED(names=names))
        if is_left_alone and not (is_left_alone(check) and self.match(check, aside).stored):
            return None
        return aside

    def _neighbours(self, check: Check) -> Iterable[Check]:
        """The checks that may share data with this one, and have all of theirs."""
        mine = inputs_by_name(check)
        for other in self.attestable:
            theirs = [p for name, p in inputs_by_name(other).items() if name not in mine]
            is_near = any(p.overlaps(own) for p in theirs for own in mine.values())
            if is_near and not self.missing(other):
                yield other

    def _attested_data(self, check: Check) -> dict[str, AttestedData]:
        """By its own attestation, or else by the newest other one that names the same data."""
        own = self.archive.attestation(check)
        if isinstance(own, Stored):
            return _data_of(own.attestation, check)
        names = inputs_by_name(check).keys()
        sharing = (other for other in self.attestable if names & inputs_by_name(other).keys())
        stored = ((self.archive.attestation(other), other) for other in sharing)
        found = [(it.attestation, other) for it, other in stored if isinstance(it, Stored)]
        found.sort(key=lambda pair: pair[0].at)
        return {name: data for pair in found for name, data in _data_of(*pair).items()}

    def _now(self) -> tuple[Manifests, Availability]:
        contents = self._look()
        if not self._seen or self._seen[0].contents is not contents:
            manifests = Manifests(contents, self.policy)
            self._seen = (
                manifests,
                Availability(manifests, self.policy),
            )
        return self._seen


def _data_of(attestation: Attestation, check: Check) -> dict[str, AttestedData]:
    return {name: AttestedData(data, check, attestation) for name, data in attestation.data.items()}


def _as_attested(check: Check, stored: Stored) -> Check:
    return check if stored.attestation.knows_found_inputs else check.without_found()
