"""What a check depends on here, by content, and how that data stands to the project's pins."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from phasegate_hooks.contract.attestation import Attestation, sha256
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.evidence.contents import Contents, name_in
from phasegate_hooks.evidence.fingerprint import code_patterns
from phasegate_hooks.evidence.records.pins import Pin, dvc_resource, pins
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.rules.attestations import AttestationPolicy, overlap


class Manifests:
    """Looks once, like its `contents`."""

    def __init__(self, contents: Contents, policy: AttestationPolicy, store: Store) -> None:
        self.contents = contents
        self._policy = policy
        self._store = store
        self._root = policy.project.root

    @cached_property
    def pins(self) -> list[Pin]:
        return pins(self.contents.subject, self._root, self._policy.ml, self._store)

    def pins_on(self, names: Collection[str]) -> list[Pin]:
        root = self._root
        return [p for p in self.pins if any(overlap(root, p.resource.name, n) for n in names)]

    def at_pin(self, pin: Pin) -> Resource | None:
        """What the pin would say if it were made now."""
        if pin.resource.algorithm == "dvc":
            return dvc_resource(self.contents, self._root, pin)
        found = self.contents.sha256(self._root, pin.resource.name)
        return pin.resource if found and found.digest == pin.resource.digest else found

    def of(self, check: Check, without: Collection[str] = ()) -> Manifest:
        """`without` names data that need not be read."""
        named = inputs_by_name(check)
        inputs = self.contents.manifest(self._root, named, skip=without)
        if not check.files:
            return tuple(resource for resource in inputs if resource.is_data)
        patterns = [p for group in code_patterns(check).values() for p in group]
        own = [Pattern(f"{self._root}/{file}".lstrip("/")) for file in check.files]
        by_text = {name_in(self._root, p.text): p for p in (*patterns, *own)}
        code = self.contents.manifest(self._root, by_text, skip=by_text)
        # The launcher, the limits and the variables' values belong to one machine.
        told = check.builtin.to_json() if check.builtin else check.phase
        settings = sha256([told, check.inputs, check.env, check.verify_command])
        return tuple(sorted({*inputs, *code, Resource("its settings", "settings", settings)}))

    def draft(self, check: Check, others: Iterable[Check]) -> Attestation:
        """`others` are the checks whose data is here too."""
        manifest = self.of(check)
        names = {resource.name for resource in manifest if resource.is_data}
        overlapping = {
            name: pattern
            for other in others
            for name, pattern in inputs_by_name(other).items()
            if name not in names and any(overlap(self._root, name, own) for own in names)
        }
        related = {r for r in self.contents.manifest(self._root, overlapping) if r.is_data}
        subjects, stale = {*manifest}, set()
        for pin in self.pins_on(names):
            found = self.at_pin(pin)
            if found and found.algorithm == "dvc":
                subjects.add(found)
            elif found == pin.resource:
                related.add(pin.resource)
            elif pin.is_input:
                stale.add(pin.resource)
        own, near, old = (tuple(sorted(it)) for it in (subjects, related - subjects, stale))
        return Attestation(self._policy.project, check.phase, check.prefix, own, near, old)


def inputs_by_name(check: Check) -> dict[str, Pattern]:
    """As a manifest names them."""
    return {
        name_in(check.root, pattern.prefix) if pattern.is_literal else text: pattern
        for text, pattern in check.patterns.items()
    }


def artifacts_as_check(root: str, phase: Phase) -> Check:
    """A phase's artifacts are attested like the inputs of a check that has no code."""
    literal = tuple(re.sub(r"[*?\[]", r"\\\g<0>", path) for path in phase.artifacts)
    return Check(root, "", phase.id, (), 0, inputs=literal)
