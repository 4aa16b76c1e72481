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
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.project.project import Project
from phasegate_hooks.watching.runs import Run, last_run

_IGNORE_ALL = b"# Your data, as it was captured.\n*\n!/.gitignore\n"


def is_wanted(project: Project, name: str) -> bool:
    """Does ml.yml point into this record's capture?"""
    keys = (f"{it}.{split}" for it in ("data", "predictions") for split in (*SPLITS, "folds"))
    return any(capturing_record(path) == name for path in paths_at(project.builtins.ml, *keys))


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


def _earlier_runs(records: Records, run: Run, name: str) -> list[Run]:
    """Those that saved a model which this one loaded, if its file is still as they left it."""
    loads = (facts for kind, _, _, facts in run.notes["event"] if kind == "loaded")
    loaded = {run.relative(facts["file"]) or "" for facts in loads}
    repo, others = records.subject.repo, (it for it in records.run_names() if it != name)
    runs = filter(None, (last_run(repo, records.root, it) for it in others if loaded))
    return [
        it
        for it in runs
        if (saved := loaded & it.written.keys())
        and all(run.stamp(p) == it.written[p] for p in saved)
    ]
