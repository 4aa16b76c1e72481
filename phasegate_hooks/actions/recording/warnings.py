"""What a new record cannot vouch for, said when it is made."""

import os
import re
from collections.abc import Iterator

from phasegate_hooks.actions.recording.caches import shown
from phasegate_hooks.actions.recording.finding import Finder
from phasegate_hooks.actions.recording.request import Drafting
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import RunRecord, names_in
from phasegate_hooks.inputs.programs import is_program
from phasegate_hooks.lineage.graph import Lineage, all_steps
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.lineage.steps import step_of
from phasegate_hooks.watching.run_files import ALSO_WRITTEN, OUTSIDE_FILES


def about(
    records: Records, drafting: Drafting, made: RunRecord, finder: Finder
) -> Iterator[Reason]:
    """What the earlier record had too was said then. `fresh` keeps naming it."""
    earlier, name = drafting.earlier or RunRecord(made.name, (), (), ()), made.name
    if {*made.unseen} - {*earlier.unseen} and not made.declared_inputs:
        yield RunWhy.PROGRAM_UNSEEN(programs=made.unseen, name=name)
    if finder.caches.unknown:
        caches = sorted({shown(records, file) for file in finder.caches.unknown})
        yield RunWhy.CACHE_UNKNOWN(caches=caches, name=name)
    if not made.is_found:
        yield from _named_but_no_input(records, drafting, made)
        return
    if unmade := [path for path in likely_caches(records, made) if path not in _inputs(earlier)]:
        yield RunWhy.MAYBE_CACHE(paths=unmade, name=name)
    local = (OUTSIDE_FILES, ALSO_WRITTEN) if finder.seen.databases else (OUTSIDE_FILES,)
    if sources := [kind for kind in made.unpinned if kind in local]:
        yield RunWhy.DATA_PINNED_HERE(sources=sources)
    if sources := [kind for kind in made.unpinned if kind not in local]:
        yield RunWhy.DATA_UNPINNED(sources=sources)
    if made.unread:
        yield RunWhy.SOURCE_UNREAD(paths=made.unread, name=name)
    dropped = _uncovered(records, made, _inputs(earlier) - {*made.unread})
    if dropped := [path for path in dropped if (drafting.home / path).exists()]:
        yield RunWhy.INPUTS_DROPPED(paths=dropped, name=name)
    named = _uncovered(records, made, set(map(records.name, finder.seen.maybe_read())))
    if named and _inputs(made) != _inputs(earlier):
        yield RunWhy.MAYBE_READ(paths=named, name=name)


def likely_caches(records: Records, made: RunRecord) -> list[str]:
    """Inputs that look as if a run had left them, and that no record made."""
    lineage = Lineage(all_steps(records)[0], [])
    return [
        place.name
        for place in step_of(records, made).inputs
        if re.search(r"(?i)cache|\.(pkl|pickle|joblib)$", place.name)
        and not is_program(place.name)
        and not lineage.makers(place)
    ]


def _inputs(record: RunRecord) -> set[str]:
    return set(names_in(record.inputs))


def _uncovered(records: Records, made: RunRecord, names: set[str]) -> list[str]:
    step = step_of(records, made)
    known = (*step.inputs, *step.outputs)
    places = (Place(records, name, is_literal=True) for name in sorted(names))
    return [place.name for place in places if not any(other.holds(place) for other in known)]


def _named_but_no_input(records: Records, drafting: Drafting, made: RunRecord) -> Iterator[Reason]:
    """Files that the command spells out, such as its settings, and the record does not."""
    files = (drafting.home / made.folder / word.rpartition("=")[2] for word in made.command)
    names = {drafting.named(str(file)) for file in files if os.path.isfile(file)}
    strays = (Place(records, name, is_literal=True) for name in _uncovered(records, made, names))
    inside = [place for place in strays if not place.leaves_repository]
    # What git ignores is likelier to be an interpreter or a log.
    ignored = records.subject.repo.ignored_among([place.path for place in inside])
    if paths := [place.name for place in inside if place.path not in ignored]:
        declared = (drafting.home / name for name in (*made.declared_inputs, *paths))
        typed = (os.path.relpath(path, drafting.here) for path in declared)
        options = [word for path in typed for word in ("--in", path)]
        facts = {"name": made.name, "options": options, "needs_command": made.is_masked}
        yield RunWhy.NAMED_BUT_NO_INPUT(paths=paths, **facts)
