"""Opening the repository for a hook, and handing over to that hook."""

from pathlib import Path

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.hooks.arguments import Arguments


def run(arguments: Arguments) -> int:
    if arguments.hook == "stop":
        from phasegate_hooks.hooks.stop import stop_hook

        return stop_hook(arguments)
    if arguments.hook in ("commit", "validate"):
        return _commit(arguments)
    from phasegate_hooks.hooks import gates

    if arguments.hook == "receive":
        with Repository.receiving(Path.cwd()) as repo:
            return gates.receive(repo, arguments)
    with Repository.discover(Path.cwd()) as repo:
        return gates.push(repo, arguments)


def _commit(arguments: Arguments) -> int:
    with Repository.discover(Path.cwd()) as repo:
        with Tree.being_staged(repo) as wait:
            repo.ask_ahead()
            # git answers while Python imports the gate.
            from phasegate_hooks.hooks import gates

            staged = wait()
        return gates.commit(staged, arguments)
