"""The bars, the data and the models that differ between the ends of a range."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, NamedTuple, get_args

from phasegate_hooks.actions.reporting.side import Side
from phasegate_hooks.attestations.archive import Stored
from phasegate_hooks.basics.paths import project_path
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.attestation import Attestation, sha256
from phasegate_hooks.contract.captures import STEPS_FILE, capturing_record
from phasegate_hooks.contract.check_inputs import DATA_KEYS
from phasegate_hooks.contract.flow import Flow, Supersession
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.ml_keys import paths_at, predicted_files, without_blanks
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.pins import pins
from phasegate_hooks.parsing.amendments import named_values
from phasegate_hooks.project.bars import with_functions
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.attestations import overlap
from phasegate_hooks.rules.bars import BarChange, changes
from phasegate_hooks.rules.criteria import new_notes

Role = Literal["model", "data", "predictions", "artifact"]


class BarMove(NamedTuple):
    change: BarChange
    reasons: tuple[str, ...]


class MovedBars(NamedTuple):
    moves: list[BarMove]
    notes: list[Supersession]
    """The new entries that are in someone's own words."""


class DataChange(NamedTuple):
    name: str
    role: Role
    before: Resource | None
    after: Resource | None


def bars(before: Project | None, after: Project) -> MovedBars:
    """Without an earlier side, all that was ever loosened on record."""
    no_flow = Flow(())
    notes = new_notes((before and before.flow) or no_flow, after.flow or no_flow)
    named = [(note, values) for note in notes if (values := named_values(note))]
    found = changes(with_functions(before or after), with_functions(after))
    moves = [
        BarMove(it, tuple(dict.fromkeys(n.reason for n, (old, _) in named if it.key in old)))
        for it in found
    ]
    # Such as a dropped check, or a bar that was both set and lowered within the range.
    moves += [
        BarMove(BarChange(key, old[key], new[key], is_loosening=True), (note.reason,))
        for note, (old, new) in named
        for key in old
        if all(key != it.key for it in found)
    ]
    return MovedBars(moves, [note for note in notes if not named_values(note)])


def data(workspace: Workspace, before: Side, after: Side) -> list[DataChange]:
    """By what is tracked, pinned or attested, so that no data is needed. Models come first."""
    roles = dict(_roles(before.project)) | dict(_roles(after.project))
    old, new = (_holdings(workspace, side, roles) for side in (before, after))
    found = []
    # The fitted steps of a capture change with the code, and are no data.
    for name in sorted(it for it in {*old, *new} if not _is_steps_file(it)):
        was, now = old.get(name, {}), new.get(name, {})
        pairs = ((was[by], now[by]) for by in was if by in now)
        differing = next(((a, b) for a, b in pairs if a.digest != b.digest), None)
        # Two digests can be compared only if the same kind of record gives both.
        if differing or not was or not now:
            ends = differing or (next(iter(was.values()), None), next(iter(now.values()), None))
            found.append(DataChange(name, roles.get(name, "data"), *ends))
    return sorted(found, key=lambda it: get_args(Role).index(it.role))


def _is_steps_file(name: str) -> bool:
    return bool(capturing_record(name)) and name.endswith(f"/{STEPS_FILE}")


def _holdings(
    workspace: Workspace, side: Side, roles: dict[str, Role]
) -> dict[str, dict[str, Resource]]:
    """For each name, what git, each kind of pin and the newest attestation say of it."""
    subject, root = side.project.subject, side.project.root
    contents = Contents(subject, Disk(workspace.repo), workspace.progress)
    found: dict[str, dict[str, Resource]] = {}
    for name in roles:
        if tracked := contents.shown(pattern := Pattern(root, name)).tracked:
            blob = tracked.get(pattern.prefix)
            resource = Resource(name, "git", blob or sha256(tracked), 0 if blob else len(tracked))
            found[name] = {"git": resource}
    for pin in pins(subject, root, side.project.builtins.ml):
        # A run's logs and plots are neither data nor a model.
        is_named = any(overlap(root, pin.resource.name, name) for name in roles)
        if not pin.is_input and (is_named or pin.resource.algorithm == "dvc"):
            found.setdefault(pin.resource.name, {})[pin.resource.algorithm] = pin.resource
    for attestation in sorted(_attestations(side), key=lambda it: it.at):
        for name, resource in attestation.data.items():
            found.setdefault(name, {})["attested"] = resource
    return found


def _attestations(side: Side) -> Iterator[Attestation]:
    for check in side.coverage.attestable if side.coverage else ():
        assert side.coverage
        if isinstance(found := side.coverage.archive.attestation(check), Stored):
            yield found.attestation


def _roles(project: Project) -> Iterator[tuple[str, Role]]:
    ml, phases = without_blanks(project.builtins.ml), (project.flow or Flow(())).phases
    sources = (source["path"] for source in ml.get("sources", ()) if "path" in source)
    named: dict[Role, Iterable[str]] = {
        "artifact": (path for phase in phases for path in phase.artifacts),
        "data": (*sources, *paths_at(ml, *DATA_KEYS)),
        "predictions": chain(*predicted_files(ml).values()),
        "model": paths_at(ml, "model"),
    }
    return ((project_path(path), role) for role, paths in named.items() for path in paths)
