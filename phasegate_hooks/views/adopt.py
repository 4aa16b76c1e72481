"""`adopt` as text and as JSON, and its questions."""

from collections.abc import Iterator, Sequence
from typing import Any

from phasegate_hooks.actions.adopt import Adoption
from phasegate_hooks.actions.adopt_run import RunAdoption
from phasegate_hooks.basics.text import counted, some_of
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.layout import CHECKS_FOLDER, FOLDER, ML_FILE
from phasegate_hooks.contract.ml_keys import value_at, without_blanks
from phasegate_hooks.parsing.amendments import spell_value
from phasegate_hooks.views import record as record_view
from phasegate_hooks.views import run_advice, shapes
from phasegate_hooks.views.commands import command
from phasegate_hooks.views.findings import findings
from phasegate_hooks.views.refusals import warning
from phasegate_hooks.views.setup import hook_advice, ignored_warning
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.wording import say

QUESTIONS = {
    "data.train": "The train split",
    "data.validation": "The validation split",
    "data.test": "The test split",
    "columns.target": "The column that the model predicts",
    "task": "The task",
    "accept": "The bar that the model must meet, as in roc_auc>=NUMBER or rmse<=NUMBER",
    "model": "The model",
}
MOST_CHOICES = 20
_NEEDED = ("task", "data.train", "data.test", "columns.target", "model", "predictions.test")
_FINDS_MORE = ("columns.id", "columns.group", "columns.time", "columns.text")
_DATA_CHECKS = ("schema", "leakage", "target-leakage", "contamination")


def choices(candidates: Sequence[str]) -> Iterator[Line]:
    yield BLANK
    for n, candidate in enumerate(candidates[:MOST_CHOICES], 1):
        yield line(Span(f"{n:2}  ", "cyan"), candidate, indent=2)


def text(result: Adoption, pin: tuple[str, str]) -> Iterator[Line]:
    where = result.project.location
    if not result.written:
        yield line("This project is gated already, so nothing was changed.")
        yield from (warning(say(note, where)) for note in result.notes)
        yield from (
            BLANK,
            *steps([WayOn("See what the next check wants", command(where, "status"))]),
        )
        return
    if result.added:
        yield from _additions(result)
        return
    places = " and ".join(result.project.path(folder) for folder in (FOLDER, CHECKS_FOLDER))
    yield line(Span("wrote ", "green"), f"{counted(len(result.written), 'file')}, in {places}")
    yield from (line(Span("kept  ", "yellow"), path) for path in result.kept)
    yield from _table("Found", {key: _shown(key, value) for key, value in result.found.items()})
    yield from _table(f"Left blank in {ML_FILE}", _blanks(result))
    notes = (warning(say(note, where)) for note in result.notes)
    if warnings := [*notes, *ignored_warning(result.ignored)]:
        yield from (BLANK, *warnings)
    yield from (BLANK, line(Span("What to do next", "bold")), BLANK)
    files = result.project.builtins.files
    leaks = [prefix for prefix in files if files[prefix]["uses"] in _DATA_CHECKS]
    prefixes = leaks or [prefix for prefix in files if files[prefix]["uses"] == "metrics"]
    lacking = [key for key in _blanks(result) if key in _NEEDED[:4]]
    first = f"Fill in {', '.join(lacking)}. Then look" if lacking else "Look"
    look = command(where, "run", *prefixes) if prefixes else command(where, "status")
    yield line(f"1. {first} {'for leaks' if leaks else 'at the results'} with `{look}`.")
    if roles := [key for key in _FINDS_MORE if key in result.candidates]:
        yield line(f"It finds more kinds with {', '.join(roles)}, where those apply.", indent=3)
    yield from hook_advice(pin)
    status = command(where, "status")
    yield line(f"3. Commit, and run `{status}`. It names what the next check wants.")
    if result.project.settings.attestations:
        yield line(f"4. In CI, run `{command(where, 'verify --attested')}`. It needs no data.")


def _additions(result: Adoption) -> Iterator[Line]:
    where = result.project.location
    yield from (line(Span("wrote ", "green"), path) for path in result.written)
    yield from (warning(say(note, where)) for note in result.notes)
    ways = [WayOn("Make the blind run", command(where, "blind"))] if "blind" in result.added else []
    yield from (BLANK, *steps([*ways, WayOn("Commit, and then", command(where, "status"))]))


def run_text(result: RunAdoption, pin: tuple[str, str]) -> Iterator[Line]:
    """It ends with the findings, which are what the user came for."""
    adoption, where = result.adoption, result.adoption.project.location
    recorded = result.recorded._replace(not_captured=None)
    yield from (BLANK, *record_view.account(recorded, where), BLANK)
    if not result.runs and not result.recorded.not_captured:
        yield from text(adoption, pin)
        return
    if adoption.written:
        yield line(
            Span("wrote ", "green"), f"{counted(len(adoption.written), 'file')}; see {ML_FILE}"
        )
    yield from (warning(say(note, where)) for note in adoption.notes)
    yield from ignored_warning(adoption.ignored)
    if refused := _refusal_of_capture(result):
        yield from (BLANK, line(Span("What to do next", "bold")), BLANK, line(refused))
        return
    yield from (BLANK, line(Span("First findings", "bold")))
    yield from findings(result.runs)
    yield from (BLANK, line(Span("What to do next", "bold")), BLANK)
    wanted = "`from` and `licence` under `sources`" + (
        "" if "accept" not in _blanks(adoption) else ", and `accept`,"
    )
    yield line(f"1. Fill in {wanted} in {ML_FILE}.")
    yield line("2. Put the hooks in with `phasegate install`.")
    yield line(f"3. Commit, and run `{command(where, 'advance M5 --through')}`.")
    yield line(f"4. To repeat this run, use `{command(where, 'record', recorded.record.name)}`.")


def run_to_json(result: RunAdoption) -> dict[str, Any]:
    where = result.adoption.project.location
    recorded = record_view.shape(result.recorded._replace(not_captured=None), where)
    if refused := _refusal_of_capture(result):
        recorded["warnings"].insert(0, refused)
    found = {key: value for key, value in shapes.runs(result.runs).items() if key != "ok"}
    return to_json(result.adoption) | {"recorded": recorded} | found


def _refusal_of_capture(result: RunAdoption) -> str | None:
    reason, where = result.recorded.not_captured, result.adoption.project.location
    return reason and run_advice.said(reason, where, "adopt", has_record=True)


def to_json(result: Adoption) -> dict[str, Any]:
    return {
        "ok": True,
        "written": [*result.written],
        "kept": [*result.kept],
        "found": dict(result.found),
        "candidates": dict(result.candidates),
        "warnings": [say(note, result.project.location) for note in result.notes],
    }


def _blanks(result: Adoption) -> dict[str, str]:
    ml = without_blanks(result.project.builtins.ml)
    needed = [key for key in (*_NEEDED, "accept") if value_at(ml, key) is None]
    needed = [key for key in needed if key not in result.needless]
    blanks = dict.fromkeys(needed, "not found") | {
        key: f"candidates: {some_of(found, MOST_CHOICES)}"
        for key, found in result.candidates.items()
    }
    return blanks | ({"accept": "yours to set"} if "accept" in blanks else {})


def _shown(key: str, value: Any) -> str:
    if key == "accept":
        signs = {"min": ">=", "max": "<="}
        bars = ((name, *limit) for name, bar in value.items() for limit in bar.items())
        return ", ".join(f"{name} {signs[side]} {limit}" for name, side, limit in bars)
    if isinstance(value, dict):
        return spell_value(value)
    return some_of(value) if isinstance(value, list) else str(value)


def _table(title: str, rows: dict[str, str]) -> Iterator[Line]:
    yield from (BLANK, line(Span(title, "bold"))) if rows else ()
    for key, value in rows.items():
        yield line(Span(key.ljust(max(map(len, rows)) + 2), "cyan"), value, indent=2)
