"""Turning a run's calls into the tables under work/captured, which replace the old ones whole."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from phasegate_hooks.attestations import looks
from phasegate_hooks.basics.writing import write_durably
from phasegate_hooks.contract.captures import (
    CAPTURED_FOLDER,
    STEPS_FILE,
    Capture,
    captured_path,
    capturing_record,
)
from phasegate_hooks.contract.ml_keys import SPLITS, paths_at
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.lineage.globs import for_any_run
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.project.project import Project
from phasegate_hooks.watching.runs import Run, last_run

TABLE_KEYS = [f"{key}.{split}" for key in ("data", "predictions") for split in (*SPLITS, "folds")]
_IGNORE_ALL = b"# Your data, as it was captured.\n*\n!/.gitignore\n"


def is_wanted(project: Project, name: str) -> bool:
    """Does ml.yml point into this record's capture?"""
    return name in _judged(project)


def judged_record(project: Project) -> str | None:
    """The record whose capture has all the tables that ml.yml names."""
    names = _judged(project)
    return names.pop() if len(names) == 1 and not project.builtins.ml.get("predict") else None


def _judged(project: Project) -> set[str | None]:
    return {capturing_record(path) for path in paths_at(project.builtins.ml, *TABLE_KEYS)}


def names_model_as_captured(project: Project) -> bool:
    """Is `model` in ml.yml what `adopt` took from that capture, and no choice of the user's?"""
    if not (name := judged_record(project)):
        return False
    try:
        capture = capture_in(project.location.top / project.path(captured_path(name)))
    except (OSError, ValueError, KeyError, TypeError):
        return False
    named, found = (paths_at(ml, "model") for ml in (project.builtins.ml, capture.ml))
    return set(map(for_any_run, named)) == set(map(for_any_run, found))


def keep_out_of_git(home: Path) -> list[Path]:
    """The file that says so, if it is new."""
    if (rules := home / CAPTURED_FOLDER / ".gitignore").exists():
        return []
    write_durably(rules, _IGNORE_ALL)
    return [rules]


def write(
    records: Records,
    run: Run,
    name: str,
    wanted: Capturing,
    folder: Path,
    model_files: Sequence[str] = (),
) -> list[Reason]:
    """Gives what the user should be told. `model_files` are those that ml.yml names."""
    # They load NumPy and DuckDB.
    from phasegate_hooks.capture import writing
    from phasegate_hooks.capture.choice import Wanted
    from phasegate_hooks.capture.judgement import Judgement

    runs = [*_earlier_runs(records, run, name), run]
    judged = Judgement.of(runs, Wanted(name, wanted, model_files), records.root)
    capture = writing.write(judged, folder)
    looks.note(records.subject.repo.store, records.root, capture.test_rows, capture.looks)
    return [*writing.account(judged, capture)]


def capture_in(folder: Path) -> Capture:
    return Capture.from_json(json.loads((folder / STEPS_FILE).read_bytes()))


@contextmanager
def replacing(home: Path, name: str, new: Path) -> Iterator[None]:
    """The old capture comes back if the block fails."""
    folder = home / captured_path(name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    aside = Path(mkdtemp(prefix=".old-", dir=folder.parent))
    try:
        if folder.exists():
            folder.rename(aside / name)
        shutil.move(new, folder)
        yield
    except BaseException:
        if (aside / name).exists() or not new.exists():
            shutil.rmtree(folder, ignore_errors=True)
        if (aside / name).exists():
            (aside / name).rename(folder)
        raise
    finally:
        shutil.rmtree(aside)


def loaded_from_judged(records: Records, project: Project, run: Run) -> list[str]:
    """The names of the model files that it loaded, and that the judged record's run had saved."""
    earlier = (own for own in _earlier_runs(records, run, run.name) if is_wanted(project, own.name))
    saved = {path for own in earlier for path in own.written}
    return sorted(map(records.name, _loaded(run) & saved))


def _loaded(run: Run) -> set[str]:
    loads = (facts for kind, _, _, facts in run.notes["event"] if kind == "loaded")
    return {run.relative(facts["file"]) or "" for facts in loads}


def _earlier_runs(records: Records, run: Run, name: str) -> list[Run]:
    """Those that saved a model which this one loaded, if its file is still as they left it."""
    loaded = _loaded(run)
    repo, others = records.subject.repo, (it for it in records.run_names() if it != name)
    runs = filter(None, (last_run(repo, records.root, it) for it in others if loaded))
    return [
        it
        for it in runs
        if (saved := loaded & it.written.keys())
        and all(run.stamp(p) == it.written[p] for p in saved)
    ]
