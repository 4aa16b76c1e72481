"""The Stop hook of a coding agent: exit 0 lets it finish, and exit 2 sends it back."""

import json
import os
import sys
from pathlib import Path

from phasegate_hooks.actions.stop import Stop, stop
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.git.repository import NotARepositoryError, Repository
from phasegate_hooks.hooks.arguments import Arguments
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.plan import Options
from phasegate_hooks.views import explain
from phasegate_hooks.views.terminal import BLANK, Terminal, line
from phasegate_hooks.views.verdicts import verdicts
from phasegate_hooks.views.wording import say

SEND_BACK = 2
_INSTRUCTION = (
    "The work is not done: mend the cause, and do not weaken a check or edit state.json. "
    "If it cannot be mended, say so. Only a defer that a person has committed counts."
)


def stop_hook(arguments: Arguments) -> int:
    try:
        event = json.loads(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
        session, folder = event["session_id"], event.get("cwd")
    except (ValueError, LookupError, TypeError, RecursionError):
        session = folder = None
    if not session or not isinstance(session, str):
        print('phasegate-hook stop: expected JSON with "session_id" on stdin', file=sys.stderr)
        return Exit.REFUSED
    try:
        repo = Repository.discover(
            Path(folder if isinstance(folder, str) and os.path.isdir(folder) else ".").resolve()
        )
    except NotARepositoryError:
        return Exit.DONE
    with repo:
        workspace = Workspace(repo)
        only = workspace.named_root(arguments.project) if arguments.project else None
        options = Options(use_cache=not arguments.no_cache, jobs=arguments.jobs)
        return _answer(stop(workspace, session, only, options))


def _answer(result: Stop) -> int:
    terminal = Terminal.stderr()
    terminal.print(verdicts((v for v in result.verdicts if not v.blocks), "stop"))
    if not result.explanations:
        return Exit.DONE
    for explanation in result.explanations:
        terminal.print(explain.text(explanation))
    if not result.gave_up:
        terminal.print([BLANK, line(_INSTRUCTION)])
        return SEND_BACK
    message = f"phasegate: the gate is still blocked. Giving up, since {say(result.gave_up)}."
    terminal.print([BLANK, line(message)])
    # On exit 0 an agent's host shows the user this field, and not stderr.
    print(json.dumps({"systemMessage": f"{message} Run `phasegate explain`."}))
    return Exit.DONE
