"""All that a check with `inputs` depends on, as one key."""

import os
from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from phasegate_hooks.basics.paths import join
from phasegate_hooks.basics.patterns import Helpers, Pattern
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import CHECKS_FOLDER, VERIFY_ENTRIES
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.inputs.scanner import Scanner
from phasegate_hooks.inputs.stamps import Stamp
from phasegate_hooks.store import digest


@cache
def _shared_code(root: str, verify_command: str | None) -> dict[str, list[Pattern]]:
    entries = filter(None, (*VERIFY_ENTRIES, verify_command))
    return {
        "the verify entry": [Pattern(join(root, entry)) for entry in entries],
        f"a helper in {CHECKS_FOLDER}": [Helpers(join(root, CHECKS_FOLDER))],
    }


def code_patterns(check: Check) -> dict[str, list[Pattern]]:
    if check.builtin:
        return {}  # Its file and ml.yml reach it as settings, and never from the disk.
    # An entry finds the script by its prefix, so a draft beside it could run in its place.
    own = Pattern(join(check.root, CHECKS_FOLDER), f"{check.prefix}-*")
    return {"its script": [own], **_shared_code(check.root, check.verify_command)}


class Fingerprint:
    def __init__(self, scanner: Scanner, check: Check, facts: Mapping[str, str]) -> None:
        """`facts` are the things other than files that the result depends on, by name."""
        self._scanner = scanner
        inputs = check.patterns
        found = {text: scanner.matches(pattern) for text, pattern in inputs.items()}
        idle = (text for text in found if found[text].is_empty and text not in check.optional)
        self.idle_inputs = {text: inputs[text] for text in idle}
        groups = {text: [matches] for text, matches in found.items()}
        for name, patterns in code_patterns(check).items():
            groups[name] = [*groups.get(name, []), *map(scanner.matches, patterns)]
        self._matches = [matches for group in groups.values() for matches in group]
        self.parts = {name: digest([c.digest for c in group]) for name, group in groups.items()}
        self.parts |= facts
        self.key = digest(check.root, check.prefix, self.parts)
        self.patterns = [pattern for matches in self._matches for pattern in matches.patterns]

    @cached_property
    def files(self) -> dict[str, Stamp]:
        """Those on disk that it counts beside the tree's."""
        return {path: stamp for matches in self._matches for path, stamp in matches.files.items()}

    @property
    def paths_on_disk(self) -> list[str]:
        """Those files, with the folders and links that it counts."""
        return [*self.files, *(path for matches in self._matches for path in matches.other_paths)]

    def doubt(self) -> Reason | None:
        """Why the key cannot be trusted to stand for the inputs."""
        for text in self.idle_inputs:
            return Why.INPUT_IDLE(input=text)
        for matches in self._matches:
            if matches.unsettled:
                return Why.INPUT_UNSETTLED(path=matches.unsettled)
            for path in matches.submodules:
                if path in self._scanner.disk.differences(self._scanner.tree.oid).all:
                    return Why.SUBMODULE_DIRTY(path=path)
        return None

    def affected_by(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that the check can depend on."""
        tree = self._scanner.tree

        def is_on_the_way(path: str) -> bool:
            found = tree.deepest(path)
            return os.path.isdir(tree.repo.root / path) or bool(found and not found[1].is_file)

        return sorted(
            path
            for path in paths
            if any(
                p.matches(path) or (p.reaches(path) and is_on_the_way(path)) for p in self.patterns
            )
        )
