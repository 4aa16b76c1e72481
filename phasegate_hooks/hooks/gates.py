"""The git hooks: from what git tells each, to words and an exit code."""

import os
import sys
import time
from collections.abc import Iterable

from phasegate_hooks.actions.hooks import judge_commit, judge_push, judge_received
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.git import pushes
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.hooks.arguments import Arguments
from phasegate_hooks.project.gate import Verdict
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Occasion, Options
from phasegate_hooks.rules.verdict import Outcome
from phasegate_hooks.views.progress import LongChecks, Notes
from phasegate_hooks.views.terminal import Terminal


def commit(staged: Tree, arguments: Arguments) -> int:
    workspace, options, only = _prepare(staged.repo, arguments)
    judged = judge_commit(workspace, staged, Occasion(arguments.hook), options, only)
    return _tell(judged, "commit")


def push(repo: Repository, arguments: Arguments) -> int:
    started = time.monotonic()
    workspace, options, only = _prepare(repo, arguments)
    lines = "" if sys.stdin.isatty() else os.fsdecode(sys.stdin.buffer.read())
    from phasegate_hooks.actions import push as action

    sending = action.sending(repo, lines, arguments.remote, arguments.url, os.environ)
    judged = ((judge_push(workspace, push, options, only), _name(push)) for push in sending.pushes)
    if sum(_tell(*found) for found in judged):
        return Exit.REFUSED
    took = time.monotonic() - started
    for note in (*action.upload_for_lfs(repo, sending), *action.lateness(sending, took)):
        workspace.progress.note(note)
    return Exit.DONE


def receive(repo: Repository, arguments: Arguments) -> int:
    workspace = Workspace(repo)
    outcomes = [
        _tell(judge_received(workspace, push, allow_retire=arguments.allow_retire), _name(push))
        for push in pushes.from_pre_receive(repo, os.fsdecode(sys.stdin.buffer.read()))
    ]
    return max(outcomes, default=Exit.DONE)


def _prepare(repo: Repository, arguments: Arguments) -> tuple[Workspace, Options, str | None]:
    # A framework holds our output back until we end, so it could not show progress.
    is_watched = sys.stderr.isatty() and "PRE_COMMIT" not in os.environ
    workspace = Workspace(repo, LongChecks() if is_watched else Notes())
    only = workspace.named_root(arguments.project) if arguments.project else None
    return workspace, Options(not arguments.no_cache, arguments.jobs), only


def _name(push: pushes.Push) -> str:
    return f"push to {push.branch or push.ref}" if push.ref else "push"


def _tell(found: Iterable[Verdict], what: str) -> int:
    judged = list(found)
    if any(v.outcome is Outcome.BLOCKED or v.notes or v.warnings for v in judged):
        from phasegate_hooks.views.verdicts import verdicts

        Terminal.stderr().print(verdicts(judged, what))
    return Exit.REFUSED if any(verdict.blocks for verdict in judged) else Exit.DONE
