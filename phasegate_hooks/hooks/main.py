"""The entry point of the git hooks. It imports nothing that a warm commit does not need."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from phasegate_hooks.actions.hooks import Request, judge_commit, judge_push, judge_received
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git import pushes
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.hooks.arguments import Arguments, parse
from phasegate_hooks.project.gate import Verdict
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.verdict import Outcome
from phasegate_hooks.views.boundary import guarded
from phasegate_hooks.views.progress import LongChecks, Notes
from phasegate_hooks.views.terminal import Terminal


def main() -> None:
    arguments = parse(sys.argv[1:])
    sys.exit(guarded(lambda: _dispatch(arguments)))


def _dispatch(arguments: Arguments) -> int:
    if arguments.hook == "stop":
        from phasegate_hooks.hooks.stop import stop_hook

        return stop_hook(arguments)
    if arguments.hook == "receive":
        return _receive(arguments)
    with Repository.discover(Path.cwd()) as repo:
        workspace = Workspace(repo)
        # A framework holds our output back until we end, so it could not show progress.
        is_watched = sys.stderr.isatty() and "PRE_COMMIT" not in os.environ
        progress = LongChecks() if is_watched else Notes()
        options = Options(progress, not arguments.no_cache, arguments.jobs, arguments.hook)
        only = workspace.named_root(arguments.project) if arguments.project else None
        request = Request(options, only, run_evidence=arguments.hook != "validate")
        if arguments.hook == "push":
            return _push(workspace, request, arguments.remote)
        return _tell(judge_commit(workspace, request), "commit")


def _push(workspace: Workspace, request: Request, remote: str | None) -> int:
    lines = "" if sys.stdin.isatty() else os.fsdecode(sys.stdin.buffer.read())
    if remote or lines.strip():
        sent = pushes.from_pre_push(workspace.repo, lines, remote)
    else:
        sent = pushes.from_framework(workspace.repo, os.environ)
    outcomes = [_tell(judge_push(workspace, push, request), _name(push)) for push in sent]
    return max(outcomes, default=Exit.DONE)


def _receive(arguments: Arguments) -> int:
    with Repository.receiving(Path.cwd()) as repo:
        workspace = Workspace(repo)
        outcomes = [
            _tell(judge_received(workspace, push, allow_retire=arguments.allow_retire), _name(push))
            for push in pushes.from_pre_receive(repo, os.fsdecode(sys.stdin.buffer.read()))
        ]
    return max(outcomes, default=Exit.DONE)


def _name(push: pushes.Push) -> str:
    return f"push to {push.branch or push.ref}" if push.ref else "push"


def _tell(judged: Sequence[Verdict], what: str) -> int:
    if any(v.outcome is Outcome.BLOCKED or v.notes or v.warnings for v in judged):
        from phasegate_hooks.views.verdicts import verdicts

        Terminal.stderr().print(verdicts(judged, what))
    return Exit.REFUSED if any(verdict.blocks for verdict in judged) else Exit.DONE
