"""What a check leaves behind for later ones. Skipping it is sound only while that is in place."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from phasegate_hooks.basics.paths import join
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.checkout.placement import Placement
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.inputs.ctimes import TICK_NS
from phasegate_hooks.inputs.filesystem import is_tool_folder
from phasegate_hooks.inputs.listings import listings
from phasegate_hooks.inputs.stamps import Stamp, Stamps, changed_ns
from phasegate_hooks.rules.plan import Plan


def read_after(plan: Plan, check: Check) -> list[Pattern]:
    """What the rest of the flow looks at. A check without `inputs` may look at anything."""
    patterns: list[Pattern] = []
    for phase in reversed(plan.flow.phases):
        patterns += (Pattern(join(check.root, path)) for path in phase.artifacts)
        for later in reversed(phase.checks):
            if later == check.prefix:
                return [*{pattern.key: pattern for pattern in patterns}.values()]
            task = plan.tasks.get(later)
            is_known = task and task.check.has_inputs
            patterns += task.check.patterns.values() if task and is_known else [Pattern("")]
    return []


def written(
    placement: Placement, patterns: Iterable[Pattern], since_ns: int, *, private: bool
) -> dict[str, Stamp]:
    """The files that have been written since then, and that the tree does not hold as they are."""
    disk = placement.checkout().disk if private else placement.disk
    # What is written into a folder that is linked whole lands on the user's disk.
    whole = placement.checkout().links.whole if private else ()
    differing = disk.differences(placement.tree.oid).all
    found: dict[str, Stamp] = {}
    for pattern in patterns:
        found |= _stamps(placement, disk, [*disk.ignored(pattern.prefix), *differing], pattern)
        found |= _stamps(placement, placement.disk, whole, pattern)
    found = {path: at for path, at in found.items() if changed_ns(at) >= since_ns - TICK_NS}
    Stamps.unsettled(found)  # So that the next write to one of them shows.
    return found


def _stamps(
    placement: Placement, disk: Disk, starts: Iterable[str], pattern: Pattern
) -> dict[str, Stamp]:
    root = disk.repo.root
    starts = (p for p in starts if pattern.reaches(p) and not is_tool_folder(f"{root}/{p}"))
    paths = (path for listing in listings(root, starts, pattern) for path in listing.file_paths)
    return placement.stamps.below(root, paths)


def no_longer_there(root: Path, outputs: Mapping[str, Sequence[int]], stamps: Stamps) -> list[str]:
    now = stamps.below(root, outputs)
    return [path for path, stamp in outputs.items() if now.get(path) != tuple(stamp)]
