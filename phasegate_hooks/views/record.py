"""`record` as text and JSON."""

import shlex
from collections.abc import Iterator
from typing import Any

from phasegate_hooks.actions.record import Recorded
from phasegate_hooks.contract.errors import Location, Step
from phasegate_hooks.contract.runs import names_in
from phasegate_hooks.contract.text import some_of
from phasegate_hooks.views.refusals import warning
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.wording import say


def text(result: Recorded, where: Location) -> Iterator[Line]:
    record = result.record
    outputs, inputs = (some_of(names_in(it)) for it in (record.outputs, record.inputs))
    verb = Span("assumed ", "yellow") if record.assumed else Span("recorded ", "green")
    yield line(verb, f"{record.name}: {outputs} from {inputs or 'no input'}")
    if record.is_masked:
        cause = "a secret or a local path was left out of the recorded command"
        yield warning(f"{cause}, so repeating it takes the command again")
    yield from (warning(say(note, where)) for note in result.notes)
    if result.written:
        yield from (BLANK, *steps([Step("Stage it", shlex.join(["git", "add", *result.written]))]))
    else:
        yield line("The record is as it was.")


def shape(result: Recorded, where: Location) -> dict[str, Any]:
    record = result.record
    about = {"name": record.name, "file": record.file, "changed": bool(result.written)}
    warnings = [say(note, where) for note in result.notes]
    return {"ok": True, **about, "record": record.to_json(), "warnings": warnings}
