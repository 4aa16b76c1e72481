"""`record` as text and JSON."""

import shlex
from collections.abc import Iterator
from typing import Any

from phasegate_hooks.actions.record import Recorded
from phasegate_hooks.basics.text import some_of
from phasegate_hooks.contract.captures import captured_path, capturing_record
from phasegate_hooks.contract.errors import Location, WayOn
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.runs import names_in
from phasegate_hooks.views import shapes
from phasegate_hooks.views.findings import findings
from phasegate_hooks.views.refusals import warning
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.wording import say


def text(result: Recorded, where: Location) -> Iterator[Line]:
    yield from account(result, where)
    if result.written:
        yield from (BLANK, *steps([WayOn("Stage it", shlex.join(["git", "add", *result.written]))]))
    else:
        yield line("The record is as it was.")


def account(result: Recorded, where: Location) -> Iterator[Line]:
    record = result.whole
    made = (
        captured_path(record.name) if capturing_record(it) else it
        for it in names_in(record.outputs)
    )
    outputs, inputs = some_of([*dict.fromkeys(made)]), some_of(names_in(record.inputs))
    verb = Span("assumed ", "yellow") if record.assumed else Span("recorded ", "green")
    yield line(verb, f"{record.name}: {outputs} from {inputs or 'no input'}")
    yield from (line(say(said, where), indent=2) for said in result.captured)
    for pin in result.moved_pins:
        change = f"from sha256 {pin.old[:12]} to {pin.new[:12]}"
        yield line(f"The source {pin.source} has changed. Its pin in {ML_FILE} moved {change}.")
    if record.is_masked:
        cause = "a secret or a local path was left out of the recorded command"
        yield warning(f"{cause}, so repeating it takes the command again")
    yield from map(warning, _warnings(result, where))
    yield from findings(result.blind)


def shape(result: Recorded, where: Location) -> dict[str, Any]:
    record = result.record
    about = {"name": record.name, "file": record.file, "changed": bool(result.written)}
    captured = {"captured": [say(it, where) for it in result.captured]} if record.capture else {}
    moved = [pin._asdict() for pin in result.moved_pins]
    return {
        "ok": True,
        **about,
        "record": record.to_json(),
        **captured,
        **({"movedPins": moved} if moved else {}),
        **({"blind": shapes.runs(result.blind)} if result.blind else {}),
        "warnings": _warnings(result, where),
    }


def _warnings(result: Recorded, where: Location) -> list[str]:
    return [say(note, where) for note in (*filter(None, [result.not_captured]), *result.notes)]
