"""`amend` as text and as JSON."""

import os
import shlex
from collections.abc import Iterator
from typing import Any

from phasegate_hooks.actions.amend import Amendment
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.layout import PHASES
from phasegate_hooks.views.commands import REASON, command
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.wording import move


def text(result: Amendment) -> Iterator[Line]:
    where = result.project.location
    for change in result.changes:
        label = Span("loosened: ", "yellow") if change.is_loosening else Span("free:     ", "green")
        yield line(label, move(change))
    if not result.entry:
        yield line("Nothing is loosened without a reason, so nothing was written.")
        earlier = command(where, "amend", REASON, "--since REV")
        yield from (BLANK, *steps([WayOn("For what is committed already", earlier)]))
        return
    yield line(f"The reason is staged, in {result.project.files[PHASES]}.")
    paths = shlex.join(os.path.relpath(where.top / path) for path in result.unstaged)
    add = f"git add {paths} && " if paths else ""
    yield from (BLANK, *steps([WayOn("Commit it with the change", f"{add}git commit")]))


def to_json(result: Amendment) -> dict[str, Any]:
    changes = [
        {"key": key, "old": old, "new": new, "loosening": is_loosening}
        for key, old, new, is_loosening in result.changes
    ]
    return {"ok": True, "entry": result.entry, "changes": changes, "unstaged": [*result.unstaged]}
