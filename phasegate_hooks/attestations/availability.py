"""Which of a check's data is absent here, or behind what the project has moved on to."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from phasegate_hooks.attestations.archive import VERSIONS_SEARCHED
from phasegate_hooks.attestations.manifests import Manifests, inputs_by_name
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.attestation import Attestation, attestation_path
from phasegate_hooks.contract.captures import capturing_record
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import ATTESTATION
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import UNUSED_DATA
from phasegate_hooks.git import walks
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.inputs.documents import load_document
from phasegate_hooks.lineage import pins
from phasegate_hooks.rules.attestations import AttestationPolicy, is_contradicted


class AttestedData(NamedTuple):
    """What some data should be, and which check's attestation says so."""

    resource: Resource
    check: Check
    attestation: Attestation


class Missing(NamedTuple):
    names: tuple[str, ...]
    """Of the ignored inputs that cannot be used. An LFS file is known by its pointer."""
    why: Reason


class Availability:
    def __init__(self, manifests: Manifests, policy: AttestationPolicy) -> None:
        self._manifests = manifests
        self._contents = manifests.contents
        self._policy = policy
        self._root = policy.project.root
        self._on_disk: dict[str, Resource] = {}
        self._ignored_among = cache(self._contents.subject.repo.ignored_among)
        self._attested_before = cache(lambda path: self._ever(path, attested))
        self._pinned_before = cache(lambda path: self._ever(path, pinned))

        def attested(tree: Tree, path: str) -> Iterable[Resource]:
            value = load_document(tree, ATTESTATION, path).value
            return Attestation.from_json(value).content if value else ()

        def pinned(tree: Tree, path: str) -> Iterable[Resource]:
            found = pins.pins(tree, self._root, policy.ml)
            return (pin.resource for pin in found if pin.file == path and not pin.is_input)

    def missing(self, check: Check, attested: Mapping[str, AttestedData]) -> Missing | None:
        optional = inputs_by_name(check._replace(inputs=check.optional))
        causes: dict[Why, list[str]] = {}
        for name, pattern in inputs_by_name(check).items():
            if why := self._why(
                name, pattern, check, attested.get(name), is_optional=name in optional
            ):
                causes.setdefault(why, []).append(name)
        names = tuple(name for found in causes.values() for name in found)
        # Data that is here and not used needs explaining more than data that is not here.
        for why in (*UNUSED_DATA, Why.DATA_ABSENT, Why.DATA_PARTLY_ABSENT):
            if why in causes:
                return Missing(names, why(names=causes[why]))
        patterns = check.patterns.values() if check.files else ()
        unfetched = [path for pattern in patterns for path in self._contents.unfetched(pattern)]
        return Missing((), Why.LFS_UNFETCHED(names=unfetched)) if unfetched else None

    def differing(self, check: Check, attestation: Attestation) -> list[str]:
        """The ignored inputs that are here, and are not what was attested."""
        attested = attestation.data
        return [
            name
            for name, pattern in inputs_by_name(check).items()
            if self._contents.files(pattern).ignored
            and self._data(name, pattern) != attested.get(name)
        ]

    def _why(
        self,
        name: str,
        pattern: Pattern,
        check: Check,
        said: AttestedData | None,
        *,
        is_optional: bool,
    ) -> Why | None:
        if self._contents.files(pattern).ignored:
            if self._policy.replaces:
                return None
            why = self._why_not_used(name, pattern, said)
            # An earlier run's output is not always the older one, as after a merge.
            if why is Why.DATA_BEHIND and capturing_record(name):
                return Why.DATA_OF_ANOTHER_RUN  # No record pins the file of a blind run.
            is_left_aside = why is Why.DATA_BEHIND if why else self._policy.may_pass_over
            if is_left_aside and self._is_of_another_run(name, pattern):
                return Why.DATA_OF_ANOTHER_RUN
            return why
        tracked = self._contents.files(pattern).tracked
        if pattern.prefix in tracked:
            return None
        if not any(not re.search(r"(^|/)\.[^/]*$|\.dvc$", path) for path in tracked):
            if said:
                return Why.DATA_ABSENT
            is_data = not is_optional and (self._lacks_pinned(name) or self._is_ignored(pattern))
            return Why.DATA_ABSENT if is_data else None
        if self._lacks_pinned(name) and not is_optional:
            return Why.DATA_ABSENT
        if self._policy.replaces:
            return None
        # Deleting an attestation must not leave only the tracked half to be judged.
        known = [said.resource] if said else self._lost(check)
        ignored_then = [it for it in known if it.name == name and it.is_data]
        was_committed = ignored_then and self._contents.sha256(self._root, name) in ignored_then
        return Why.DATA_PARTLY_ABSENT if ignored_then and not was_committed else None

    def _is_of_another_run(self, name: str, pattern: Pattern) -> bool:
        """Ignored outputs stay on disk when the branch changes, or an experiment is stashed."""
        made = [pin for pin in self._pins(name) if pin.is_output]
        places = [Pattern(self._root, pin.resource.name) for pin in made]
        files = self._contents.files(pattern).ignored
        if not made or not all(any(place.matches(file) for place in places) for file in files):
            return False
        return any(self._manifests.at_pin(pin) not in (None, pin.resource) for pin in made)

    def _lost(self, check: Check) -> set[Resource]:
        """What its attestations said, if it has none any more."""
        path = attestation_path(check)
        return set() if self._contents.subject.exists(path) else self._attested_before(path)

    def _why_not_used(self, name: str, pattern: Pattern, said: AttestedData | None) -> Why | None:
        """Only data that is just as it once was is behind. Any other is new, and is judged."""
        if said and (found := self._data(name, pattern)) != said.resource:
            if self._policy.distrusts_disk:
                return Why.DATA_IS_OTHER
            # After a merge or a new pin, it is the attestation that is behind.
            pinned = (pin.resource for pin in self._manifests.pins)
            is_outdated = is_contradicted(said.attestation, pinned)
            if not is_outdated and found in self._attested_before(attestation_path(said.check)):
                return Why.DATA_BEHIND
        if self._policy.distrusts_disk or not (own := self._pins(name)):
            return None
        here = {pin: it for pin in own if (it := self._manifests.at_pin(pin))}
        is_behind = self._lacks_pinned(name) or any(it != pin.resource for pin, it in here.items())
        if not is_behind or any(
            it != pin.resource and it not in self._pinned_before(pin.file)
            for pin, it in here.items()
        ):
            return None
        places = [Pattern(self._root, pin.resource.name) for pin in here]
        files = self._contents.files(pattern).ignored
        return Why.DATA_BEHIND if all(any(p.matches(f) for p in places) for f in files) else None

    def _data(self, name: str, pattern: Pattern) -> Resource:
        if name not in self._on_disk:
            manifest = self._contents.manifest(self._root, {name: pattern})
            self._on_disk[name] = next(resource for resource in manifest if resource.is_data)
        return self._on_disk[name]

    def _pins(self, name: str) -> list[pins.Pin]:
        return [pin for pin in self._manifests.pins_on([name]) if not pin.is_input]

    def _lacks_pinned(self, name: str) -> bool:
        """Does DVC pin something within the input that is not here at all?"""
        pattern = Pattern(self._root, name)
        for pinned in (pin.resource for pin in self._pins(name) if pin.resource.algorithm == "dvc"):
            place = Pattern(self._root, pinned.name)
            if pattern.matches(place.prefix) and not any(self._contents.files(place)):
                return True
        return False

    def _is_ignored(self, pattern: Pattern) -> bool:
        """A rule may name the place, the files in it, or the files that the pattern would match."""
        example = re.sub(r"\*+|\?|\[.*?\]", "x", pattern.text)
        places = [pattern.prefix, f"{pattern.prefix}/", example, f"{example}/x"]
        return bool(self._ignored_among(tuple(it for it in places if it.strip("/"))))

    def _ever(self, path: str, read: Callable[[Tree, str], Iterable[Resource]]) -> set[Resource]:
        """All that a file has said in its last versions."""
        subject = self._contents.subject
        tip = subject.repo.objects.commit(subject.commit or "HEAD")
        commits = walks.last_changes(subject.repo, tip, path, VERSIONS_SEARCHED) if tip else []
        return {found for commit in commits for found in read(Tree.of(subject.repo, commit), path)}
