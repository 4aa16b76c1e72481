"""What a check depends on here, by content, and how that data stands to the project's pins."""

import re
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from typing import Any

from phasegate_hooks.basics.paths import normalised
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.attestation import Attestation, sha256
from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.checks import BuiltinCall, Check
from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.inputs.contents import Contents, name_in
from phasegate_hooks.inputs.fingerprint import code_patterns
from phasegate_hooks.inputs.programs import is_program
from phasegate_hooks.lineage.pins import Pin, dvc_resource, pins
from phasegate_hooks.rules.attestations import AttestationPolicy, overlap

# A digest in version 1 covers these options even at their defaults. It covers a later option only
# where that is set, or else adding an option would put every attestation out of date.
_ALWAYS_DIGESTED = {
    "leakage": ("allow", "similarity"),
    "target-leakage": ("max", "except"),
    "beats-baseline": ("against",),
    "metrics": ("bound", "reported", "minRows"),
    "slices": ("by", "maxDrop", "minRows"),
    "drift": ("max", "except"),
    "pinned": ("file",),
    "card": ("file", "sections"),
}


class Manifests:
    """It remembers what it reads, as its `contents` does."""

    def __init__(self, contents: Contents, policy: AttestationPolicy) -> None:
        self.contents = contents
        self._policy = policy
        self._root = policy.project.root

    @cached_property
    def pins(self) -> list[Pin]:
        return pins(self.contents.subject, self._root, self._policy.ml)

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
        return tuple(sorted({*inputs, *code, _settings(check)}))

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
            here = self.at_pin(pin)
            if here and here.algorithm == "dvc":
                subjects.add(here)
            elif here == pin.resource:
                related.add(pin.resource)
            elif pin.is_input:
                stale.add(pin.resource)
        own, near, old = (tuple(sorted(it)) for it in (subjects, related - subjects, stale))
        found = Attestation(self._policy.project, check.phase, check.prefix, own, near, old)
        programs = tuple(sorted(self._programs(check, manifest).items()))
        return found._replace(format_version=2 if check.builtin else 1, programs=programs)

    def as_attested(self, check: Check, manifest: Manifest, attested: Attestation) -> Manifest:
        """With the attested digest for code in which only the comments have changed."""
        changed = tuple({*manifest} - {*attested.subjects})
        same = {name for name, _ in self._programs(check, changed).items() & attested.programs}
        then = {it.name: it for it in attested.subjects if it.name in same and not it.is_data}
        return tuple(sorted(it if it.is_data else then.get(it.name, it) for it in manifest))

    def _programs(self, check: Check, manifest: Manifest) -> dict[str, str]:
        """Only where code counts for what it does. A script may read its inputs as text."""
        if not (check.predicts or check.calls_functions or check.traits.awaits_training):
            return {}
        patterns, found = inputs_by_name(check), {}
        for name, algorithm, digest, _ in manifest:
            if algorithm == "gitBlob" and is_program(name):
                found[name] = self.contents.program(normalised(self._root, name), digest)
            elif algorithm == "gitListing" and name in patterns:
                listing = self.contents.as_program(self._root, name, patterns[name])
                found[name] = listing.digest if listing else None
        return {name: digest for name, digest in found.items() if digest}


def inputs_by_name(check: Check) -> dict[str, Pattern]:
    """The inputs of a check, under the names that its manifest gives them."""
    return {
        name_in(check.root, pattern.prefix) if pattern.is_literal else text: pattern
        for text, pattern in check.patterns.items()
    }


def artifacts_as_check(root: str, phase: Phase) -> Check:
    """A phase's artifacts are attested like the inputs of a check that has no code."""
    literal = tuple(re.sub(r"[*?\[]", r"\\\g<0>", path) for path in phase.artifacts)
    return Check(root, "", phase.id, (), 0, inputs=literal)


@cache
def _settings(check: Check) -> Resource:
    # The launcher, the limits and the variables' values belong to one machine.
    told = settings_of(check.builtin) if check.builtin else check.phase
    digest = sha256([told, check.without_found().inputs, check.env, check.verify_command])
    return Resource("its settings", "settings", digest)


def settings_of(call: BuiltinCall) -> dict[str, Any]:
    told, declared = call.to_json(), BUILTINS[call.uses].options
    always = _ALWAYS_DIGESTED.get(call.uses, ())
    given = told["options"].items()
    return told | {
        "ml": BUILTINS[call.uses].attested_keys(told["options"], told["ml"]),
        "options": {n: it for n, it in given if n in always or it != declared[n].default},
    }
