"""Running the user's command under the probe."""

import os
import secrets
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.inputs.contents import name_in
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.running import foreground
from phasegate_hooks.running.environment import user_environment, which
from phasegate_hooks.watching import last_runs, lookout, pythons, runs
from phasegate_hooks.watching.runs import Run


def watch(workspace: Workspace, run: Run, command: Sequence[str], *, to_stderr: bool) -> None:
    """Fills in `run`, and keeps it as the last one. Needs `last_runs.exclusive`."""

    def warn(python: str) -> None:
        run.unwatched.append(python)
        workspace.progress.note(RunWhy.PYTHON_UNWATCHED(python=python))

    def foretell(what: str, file: str, line: int) -> None:
        path = run.relative(file)
        place = f" ({name_in(run.root, path)}:{line})" if path else ""
        workspace.progress.note(CaptureWhy.UNSUPPORTED_SO_FAR(what=f"{what}{place}"))

    def beside(pid: int) -> AbstractContextManager[None]:
        last_runs.note_command(run.folder, pid)
        unsupported = lookout.for_unsupported(foretell, run.folder)
        return lookout.looking_out(pythons.lookout(warn, pid), unsupported)

    env, folder = user_environment(workspace.repo, run.root), run.top / run.root / run.start
    program = command[0] if os.path.dirname(command[0]) else which(command[0], env) or command[0]
    run.typed, run.hash_seed = [*command], _hash_seed(env) if run.captures else ""
    with runs.watching(workspace.repo, run):
        try:
            code = foreground.run(
                [program, *command[1:]],
                folder,
                run.environment(env),
                to_stderr=to_stderr,
                beside=beside,
            )
        except OSError as error:
            why = RunWhy.COMMAND_CANNOT_START(
                program=error.filename or command[0], cause=error.strerror
            )
            raise RefusalError(Code.RUN_FAILED, why) from None
        if code:
            cause = f"exit {code}" if code > 0 else f"signal {-code}"
            raise RefusalError(Code.RUN_FAILED, RunWhy.COMMAND_FAILED(cause=cause))


def _hash_seed(env: Mapping[str, str]) -> str:
    """A random one where none is set, so that a blind run can have its sets in the same order."""
    given = env.get("PYTHONHASHSEED", "")
    return given if given.isdecimal() else str(1 + secrets.randbelow(2**32 - 1))
