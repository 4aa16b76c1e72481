"""Which of a check's data is absent here, or behind what the project has moved on to."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from phasegate_hooks.contract.attestation import Attestation, attestation_path
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import ATTESTATION
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.evidence.attestations.manifests import Manifests, inputs_by_name
from phasegate_hooks.evidence.documents import Documents
from phasegate_hooks.evidence.records import pins
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.git import walks
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.rules.attestations import AttestationPolicy

VERSIONS_SEARCHED = 50


class Missing(NamedTuple):
    names: tuple[str, ...]
    """Of the ignored inputs that cannot be used. An LFS file is known by its pointer."""
    why: Reason


class Availability:
    def __init__(
        self, manifests: Manifests, policy: AttestationPolicy, documents: Documents, store: Store
    ) -> None:
        self._manifests = manifests
        self._contents = manifests.contents
        self._policy = policy
        self._root = policy.project.root
        self._attested_before = cache(lambda path: self._ever(path, attested))
        self._pinned_before = cache(lambda path: self._ever(path, pinned))

        def attested(tree: Tree, path: str) -> Iterable[Resource]:
            value = documents.load(tree, ATTESTATION, path).value
            return Attestation.from_json(value).content if value else ()

        def pinned(tree: Tree, path: str) -> Iterable[Resource]:
            found = pins.pins(tree, self._root, policy.ml, store)
            return (pin.resource for pin in found if pin.file == path and not pin.is_input)

    def missing(
        self, check: Check, attested: Mapping[str, tuple[Resource, Check]]
    ) -> Missing | None:
        """`attested` has what the data should be, and the check whose attestation says so."""
        optional = inputs_by_name(check._replace(inputs=check.optional))
        causes: dict[Why, list[str]] = {}
        for name, pattern in inputs_by_name(check).items():
            if why := self._why(name, pattern, attested.get(name), is_optional=name in optional):
                causes.setdefault(why, []).append(name)
        names = tuple(name for found in causes.values() for name in found)
        # Data that is here and not used needs explaining more than data that is not here.
        for why in (Why.DATA_IS_OTHER, Why.DATA_BEHIND, Why.DATA_ABSENT):
            if why in causes:
                return Missing(names, why(names=causes[why]))
        patterns = check.patterns.values() if check.files else ()
        unfetched = [path for pattern in patterns for path in self._contents.unfetched(pattern)]
        return Missing((), Why.LFS_UNFETCHED(names=unfetched)) if unfetched else None

    def _why(
        self, name: str, pattern: Pattern, said: tuple[Resource, Check] | None, *, is_optional: bool
    ) -> Why | None:
        tracked, ignored = self._contents.files(pattern)
        if not ignored:
            real = [path for path in tracked if not re.search(r"(^|/)\.[^/]*$|\.dvc$", path)]
            if pattern.prefix in tracked:
                return None
            # Data that was attested as ignored may since have been committed.
            if said and len(real) < max(1, said[0].files):
                return Why.DATA_ABSENT
            if is_optional:
                return None
            is_absent = self._lacks_pinned(name) or (not real and self._is_ignored(pattern))
            return Why.DATA_ABSENT if is_absent else None
        if self._policy.takes_data_behind:
            return None
        if said and len(ignored) < said[0].files:
            return Why.DATA_BEHIND
        if said and (found := self._data(name, pattern)) != said[0]:
            if self._policy.distrusts_disk:
                return Why.DATA_IS_OTHER
            if found in self._attested_before(attestation_path(said[1])):
                return Why.DATA_BEHIND
        is_behind = self._lacks_pinned(name) or any(map(self._is_behind, self._pins(name)))
        return Why.DATA_BEHIND if is_behind and not self._policy.distrusts_disk else None

    def _data(self, name: str, pattern: Pattern) -> Resource:
        return next(r for r in self._contents.manifest(self._root, {name: pattern}) if r.is_data)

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

    def _is_behind(self, pin: pins.Pin) -> bool:
        found = self._manifests.at_pin(pin)
        return found != pin.resource and found in self._pinned_before(pin.file)

    def _is_ignored(self, pattern: Pattern) -> bool:
        """A rule may name the place, the files in it, or the files that the pattern would match."""
        example = re.sub(r"\*+|\?|\[.*?\]", "x", pattern.text)
        places = [pattern.prefix, f"{pattern.prefix}/", example, f"{example}/x"]
        return bool(self._contents.subject.repo.ignored_among([p for p in places if p.strip("/")]))

    def _ever(self, path: str, read: Callable[[Tree, str], Iterable[Resource]]) -> set[Resource]:
        """All that a file has said in its last versions."""
        subject = self._contents.subject
        tip = subject.repo.objects.commit(subject.commit or "HEAD")
        commits = walks.last_changes(subject.repo, tip, path, VERSIONS_SEARCHED) if tip else []
        return {found for commit in commits for found in read(Tree.of(subject.repo, commit), path)}
