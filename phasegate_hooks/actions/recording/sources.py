"""The sources that ml.yml declares, held against what a run read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.basics.paths import project_path
from phasegate_hooks.basics.writing import write_durably
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.ml_keys import paths_at, without_blanks
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.graph import Lineage, all_steps
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.lineage.steps import step_of
from phasegate_hooks.project.project import Project


class MovedPin(NamedTuple):
    source: str
    old: str
    new: str


def unread(
    records: Records,
    project: Project,
    made: RunRecord,
    earlier: RunRecord | None,
    *,
    may_be_cached: bool,
) -> tuple[str, ...]:
    """Those that were behind the record, and are no longer. A cache may be hiding them."""
    declared = set(paths_at(project.builtins.ml, "sources"))
    now = _behind(records, made, declared)
    before = _behind(records, earlier, declared).union(earlier.unread) if earlier else set()
    if made.capture and may_be_cached and not now:
        before = declared  # Its first record was made with a warm cache already.
    return tuple(sorted((before & declared) - now))


def move_pins(
    records: Records, project: Project, made: RunRecord, contents: Contents
) -> list[MovedPin]:
    """Only the digests change in ml.yml, so its comments and layout stay."""
    file = project.location.top / project.path(ML_FILE)
    moved = [*_outdated(records, project, made, contents)]
    if not moved:
        return []
    text, done = file.read_bytes(), []
    for pin in moved:
        found = [*re.finditer(pin.old.encode(), text, re.IGNORECASE)]
        # Two sources with the same bytes: `provenance` then prints the digest to paste.
        if len(found) == 1:
            text = text[: found[0].start()] + pin.new.encode() + text[found[0].end() :]
            done.append(pin)
    write_durably(file, text)
    return done


def _outdated(
    records: Records, project: Project, made: RunRecord, contents: Contents
) -> Iterator[MovedPin]:
    step = step_of(records, made)
    for source in without_blanks(project.builtins.ml).get("sources", ()):
        if "path" not in source or "sha256" not in source:
            continue
        place, old = Place(records, project_path(source["path"])), source["sha256"].lower()
        if any(place.overlaps(used) for used in (*step.inputs, *step.outputs)):
            now = contents.sha256(place.pattern.prefix, place.glob)
            if now and now.digest != old:
                yield MovedPin(place.name, old, now.digest)


def _behind(records: Records, record: RunRecord, sources: set[str]) -> set[str]:
    steps = all_steps(records, instead=step_of(records, record))[0]
    ancestry = Lineage(steps, []).ancestry(steps[:1])
    places = [place for step in ancestry for place in (*step.reads, *step.outputs)]
    return {source for source in sources if any(map(Place(records, source).overlaps, places))}
