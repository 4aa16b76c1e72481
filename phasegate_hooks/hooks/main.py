"""The entry point of the hooks.

Most of a hook that runs no check is Python's start. So what only some commits need is imported
where it is used, here and in the modules below.
"""

import gc
import sys


def main() -> None:
    # Modules never become garbage, and the collector would look at them time and again. So would
    # it at the stamps of a hundred thousand files.
    gc.set_threshold(1_000_000)
    from phasegate_hooks.hooks.arguments import parse
    from phasegate_hooks.hooks.dispatch import run
    from phasegate_hooks.views.boundary import guarded

    arguments = parse(sys.argv[1:])
    code = guarded(lambda: run(arguments))
    # Python would otherwise look for garbage among all objects, several times, as it exits.
    gc.freeze()
    sys.exit(code)
