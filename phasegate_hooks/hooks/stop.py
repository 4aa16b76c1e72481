"""The Stop hook of a coding agent: exit 0 lets it finish, and exit 2 sends it back."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, suppress
from pathlib import Path

from phasegate_hooks.actions.stop import Turn, stop
from phasegate_hooks.basics.text import shortened
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.git.repository import NotARepositoryError, Repository
from phasegate_hooks.hooks.arguments import Arguments
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.views import stop as view
from phasegate_hooks.views.terminal import Line, Terminal

SEND_BACK = 2
_LONGEST_MESSAGE = 4000


def stop_hook(arguments: Arguments) -> int:
    try:
        event = json.loads(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
        turn = Turn(event["session_id"], is_new=event.get("stop_hook_active") is False)
    except (ValueError, LookupError, TypeError, RecursionError):
        turn = None
    if not turn or not turn.session or not isinstance(turn.session, str):
        print('phasegate-hook stop: expected JSON with "session_id" on stdin', file=sys.stderr)
        return Exit.REFUSED
    here = _folder(event.get("cwd")) or Path.cwd()
    home = _folder(os.environ.get("CLAUDE_PROJECT_DIR")) or here
    options = Options(use_cache=not arguments.no_cache, jobs=arguments.jobs)
    for_agent: list[Line] = []
    for_user: list[Line] = []
    with ExitStack() as cleanup:
        own, current = (_repository(folder, cleanup) for folder in (home, here))
        only = _named_root(own or current, home, arguments.project)
        for repo, is_at_work in _to_judge(own, current, is_named=only is not None):
            result = stop(Workspace(repo), turn, only, options)
            elsewhere = None if current and repo.root == current.root else repo.root
            with chdir(elsewhere or here):  # Commands are spelled for where they will be run.
                if is_at_work and result.explanations and not result.gave_up:
                    for_agent += view.sent_back(result, elsewhere)
                else:
                    for_user += view.let_go(result, elsewhere)
    Terminal.stderr().print([*for_user, *for_agent])
    if for_user and not for_agent:
        _tell_user(for_user)
    return SEND_BACK if for_agent else Exit.DONE


def _folder(named: object) -> Path | None:
    return Path(named).resolve() if isinstance(named, str) and os.path.isdir(named) else None


def _repository(folder: Path, cleanup: ExitStack) -> Repository | None:
    # git has no working tree to name from inside its own folder.
    outside = next(
        (above.parent for above in (folder, *folder.parents) if above.name == ".git"), folder
    )
    with suppress(NotARepositoryError):
        return cleanup.enter_context(Repository.discover(outside))
    return None


def _named_root(repo: Repository | None, home: Path, named: str | None) -> str | None:
    """--project stands in the agent's settings, so it does not move with the agent."""
    return Workspace(repo).named_root(str(home / named)) if repo and named else None


def _to_judge(
    own: Repository | None, current: Repository | None, *, is_named: bool
) -> Iterator[tuple[Repository, bool]]:
    """The session's repository and the one that the agent stands in, and whether it works there."""
    is_same = bool(own and current and own.common_dir == current.common_dir)
    if own and not (current and own.root == current.root):
        # An agent that has moved to a worktree must not be sent to mend its user's checkout.
        yield own, not is_same
    if current and (is_same or not own or not is_named):
        yield current, True


def _tell_user(lines: list[Line]) -> None:
    """On exit 0 an agent's host shows the user this field, and stderr to nobody."""
    page = io.TextIOWrapper(io.BytesIO(), "utf-8")
    Terminal(page).print(lines)
    page.seek(0)
    print(json.dumps({"systemMessage": shortened(page.read().strip(), _LONGEST_MESSAGE)}))
