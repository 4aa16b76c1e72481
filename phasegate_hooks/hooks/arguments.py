"""The command line of `phasegate-hook`. click would double the time that a warm hook takes."""

import sys
from typing import NamedTuple, NoReturn

from phasegate_hooks import __version__
from phasegate_hooks.contract.errors import Exit

HOOKS = {
    "commit": "validate what is being committed, and run its evidence",
    "validate": "validate what is being committed; runs no project code",
    "push": "validate the pushed commits, and run the evidence on their tip",
    "receive": "validate a push, as a server's pre-receive hook; runs no project code",
    "stop": "judge the working tree, as a coding agent's Stop hook",
}


class Arguments(NamedTuple):
    hook: str
    project: str | None = None
    no_cache: bool = False
    jobs: int | None = None
    allow_retire: bool = False
    remote: str | None = None
    url: str | None = None


def parse(argv: list[str]) -> Arguments:
    if len(argv) == 1 and argv[0] in HOOKS:
        return Arguments(argv[0])
    import argparse

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            self.print_usage(sys.stderr)
            # To an agent, 2 means "go back to work". So it is kept for a hook known not to be its.
            is_git_hook = argv[:1] != ["stop"] and any(word in HOOKS for word in argv[:1])
            self.exit(Exit.USAGE if is_git_hook else Exit.REFUSED, f"{self.prog}: {message}\n")

    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    parser = Parser(prog="phasegate-hook", description="phasegate's hooks.")
    parser.add_argument("--version", action="version", version=f"phasegate-hook {__version__}")
    hooks = parser.add_subparsers(dest="hook", required=True, metavar="HOOK")
    for name, summary in HOOKS.items():
        hook = hooks.add_parser(name, help=summary, description=summary)
        if name == "receive":
            hook.add_argument("--allow-retire", action="store_true", help="let projects be retired")
        else:
            hook.add_argument("--project", metavar="DIR", help="judge only this project")
        if name in ("commit", "push", "stop"):
            hook.add_argument("--no-cache", action="store_true", help="run every check")
            hook.add_argument("--jobs", type=positive, metavar="N", help="checks to run at once")
        if name == "push":
            hook.add_argument("remote", nargs="?", help="as git passes it")
            hook.add_argument("url", nargs="?", help="as git passes it")
    return Arguments(**vars(parser.parse_args(argv)))
