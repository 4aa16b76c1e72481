"""Whether a commit or a push changes anything that a check rests on."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from phasegate_hooks.contract.attestation import attestation_path
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.project.gate import coverage_of
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import file_problems
from phasegate_hooks.project.workspace import Workspace

if TYPE_CHECKING:
    from phasegate_hooks.attestations.coverage import Coverage


class SinceBases:
    """It reads nothing until it is asked, which is only where the data on disk differs."""

    def __init__(self, workspace: Workspace, project: Project, bases: Sequence[Commit]) -> None:
        self._workspace = workspace
        self._project = project
        self._bases = bases

    def leaves_alone(self, check: Check) -> bool:
        """What a merge takes from one side as it was there is no change of the merge's."""
        now = _basis(self._now, check)
        return any(
            _basis(before, earlier) == now
            for before in self._befores
            for earlier in before.attestable
            if attestation_path(earlier) == attestation_path(check)
        )

    @cached_property
    def _now(self) -> "Coverage":
        return coverage_of(self._workspace, self._project)

    @cached_property
    def _befores(self) -> list["Coverage"]:
        earlier = (self._workspace.at(base, self._project.root) for base in self._bases)
        return [
            coverage_of(self._workspace, project)
            for project in earlier
            if project.settings.attestations and not file_problems(project)
        ]


def _basis(coverage: "Coverage", check: Check) -> set[Resource]:
    """Its settings, its tracked inputs, and what records and pins say of its ignored ones."""
    from phasegate_hooks.attestations.manifests import inputs_by_name

    names, manifests = inputs_by_name(check).keys(), coverage.manifests
    pinned = (pin.resource for pin in manifests.pins_on(names))
    return {*manifests.of(check, without=names), *pinned}
