"""Runs inside the user's Python, 3.9 or later, and notes what it does.

It imports only the standard library, and NumPy once the user's code has. It calls nothing of the
user's, draws no random number, and keeps nothing on the user's objects.
"""

import os
import sys


def start() -> None:
    from . import file_events, log, patching, readers

    log.note("process", *getattr(sys, "argv", [])[:1])
    file_events.listen()
    patchers = [readers.patch]
    if os.environ.get(log.CAPTURES):
        from . import adapters, chance
        from .plan import plan

        if plan:
            from . import confinement

            confinement.confine()
            patchers.append(confinement.patch)
        patchers += [chance.patch, adapters.patch]
    patching.after_each_import(patchers)
