"""What a check leaves behind for later ones. Skipping it is sound only while that is in place."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import join
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.evidence.scanner import Scanner
from phasegate_hooks.evidence.stamps import Stamp, Stamps, changed_ns, walk
from phasegate_hooks.git.ctimes import TICK_NS
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.links import is_tool_folder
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
    disk: Disk, scanner: Scanner, patterns: Iterable[Pattern], since_ns: int
) -> dict[str, Stamp]:
    """The files that have been written since then, and that the tree does not hold as they are."""
    root, differing = disk.repo.root, disk.differences(scanner.tree.oid).all
    found = {
        path: stamp
        for pattern in patterns
        for start in (*disk.ignored(pattern.prefix), *differing)
        if pattern.reaches(start) and not is_tool_folder(start, root / start)
        for path, status in walk(root, start, pattern)
        if stat.S_ISREG(status.st_mode)
        and changed_ns(stamp := scanner.stamps.of(status)) >= since_ns - TICK_NS
    }
    if found:
        scanner.stamps.settle(max(found.values(), key=changed_ns))
    return found


def no_longer_there(root: Path, outputs: Mapping[str, Sequence[int]], stamps: Stamps) -> list[str]:
    def is_there(path: str) -> bool:
        try:
            return stamps.of(os.lstat(root / path)) == tuple(outputs[path])
        except OSError:
            return False

    return [path for path in outputs if not is_there(path)]
