"""From a command line to its hook. Imports are most of a warm run, so each comes when due."""

from pathlib import Path

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.hooks.arguments import Arguments, parse
from phasegate_hooks.views.boundary import guarded


def dispatch(argv: list[str]) -> int:
    arguments = parse(argv)
    return guarded(lambda: _run(arguments))


def _run(arguments: Arguments) -> int:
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
