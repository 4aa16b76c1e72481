"""Names the way on when pre-commit installs the hooks with a Python that is too old.

pip's own refusal has only the cause. This runs before it, so it has to work on an old Python.
"""

import sys

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.specifiers import SpecifierSet

ADVICE = """
phasegate needs Python {needed}, and is being installed with {found}.
With pre-commit, name a newer Python that you have under each phasegate hook in
.pre-commit-config.yaml. Your checks go on running with the project's own Python.

      - id: phasegate
        language_version: python3.12
"""


class RequirePython(MetadataHookInterface):
    def update(self, metadata: dict[str, str]) -> None:
        needed, found = metadata["requires-python"], ".".join(map(str, sys.version_info[:3]))
        if found not in SpecifierSet(needed):
            sys.exit(ADVICE.format(needed=needed, found=found))
