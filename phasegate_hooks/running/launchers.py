"""A launcher stands between us and a check, and must never turn its failure into a pass."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.state import CheckResult, Status
from phasegate_hooks.rules.evaluation import status_of
from phasegate_hooks.running.child import Child
from phasegate_hooks.running.command import Invocation

_FAILING = ["cmd", "/d", "/c", "exit", "1"] if os.name == "nt" else ["false"]
_FIX = "use one that waits for its command and exits as it does, such as `srun` and not `sbatch`"


def loses_failures(check: Check, folder: Path, env: Mapping[str, str]) -> bool:
    """Does the launcher exit 0 for a command that fails?"""
    probe = Invocation(check, [*check.launcher, *_FAILING], {})
    return Child().run(probe, folder, env, Progress().output).status is Status.PASS


def distrusted(check: Check, result: CheckResult) -> CheckResult:
    said = f"the launcher `{shlex.join(check.launcher)}` exits 0 whether or not a check passes"
    stderr = f"{result.stderr}\nphasegate: {said}; {_FIX}".lstrip()
    return result._replace(status=Status.ERROR, stderr=stderr)


def with_verdict(check: Check, result: CheckResult, verdict: int | None) -> CheckResult:
    """A built-in check writes down its verdict, so an exit code of 0 is not taken on trust."""
    if verdict is None:
        return distrusted(check, result) if result.status is Status.PASS else result
    if result.status is Status.PASS:
        return result._replace(exit_code=verdict, status=status_of(verdict))
    return result
