"""The entry point of the hooks. A warm commit is mostly imports, so each comes when it is due."""

import sys
from pathlib import Path

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.hooks.arguments import Arguments, parse
from phasegate_hooks.views.boundary import guarded


def main() -> None:
    arguments = parse(sys.argv[1:])
    sys.exit(guarded(lambda: _dispatch(arguments)))


def _dispatch(arguments: Arguments) -> int:
    if arguments.hook == "stop":
        from phasegate_hooks.hooks.stop import stop_hook

        return stop_hook(arguments)
    find = Repository.receiving if arguments.hook == "receive" else Repository.discover
    with find(Path.cwd()) as repo:
        staged = Tree.staged(repo) if arguments.hook in ("commit", "validate") else None
        if staged:
            staged.ask_ahead()
        from phasegate_hooks.hooks import gates

        if staged:
            return gates.commit(staged, arguments)
        return (gates.push if arguments.hook == "push" else gates.receive)(repo, arguments)
