"""Real DVC says which edits leave a stage up to date, and `fresh` has to agree."""

import subprocess

import pytest

from tests.lineage.support import dvc_command, dvc_environment, inputs_of, make, verdict
from tests.lineage.test_fresh import fails, passes

TRAIN = "since stage train"
COMMAND = f"its command in dvc.yaml changed {TRAIN} ran"
# The file, what is replaced (None: all of it), by what, and what fresh says (None: it passes).
EDITS = [
    ("notes.txt", None, "other", None),
    ("data/raw/deep/more.tmp", None, "ignored", None),
    ("params.yaml", "unused: 1", "unused: 2", None),
    ("params.yaml", "1e-3, steps: 1_000", "0.001, steps: 1000", None),
    ("params.yaml", "[8, 16]", "[4, 16]", None),
    ("conf/more.json", '"other": 1', '"other": 2', None),
    ("conf/settings.py", "local = 1", "local = 2", None),
    ("dvc.yaml", "[../features, lib, ../make.py]", "[../features, ../make.py]", None),
    ("data/raw/.hidden", None, "other", "data/raw changed since stage split@train read it"),
    ("data/raw/a.csv", None, "x,y\n1,2\n", "`dvc repro split@train`"),
    ("data/labels.csv", None, "other", "data/labels.csv changed since stage split@"),
    ("features/more.csv", None, "new", f"features changed {TRAIN} read it"),
    ("src/lib/util.py", "1", "2", f"src/lib changed {TRAIN} read it"),
    ("params.yaml", "[8, 16]", "[8, 32]", f"layers.1 in params.yaml changed {TRAIN}"),
    ("params.yaml", "rate: 1e-3, ", "", f"train.rate in params.yaml changed {TRAIN}"),
    ("params.yaml", "slow: false", "slow: true", COMMAND),
    ("conf/more.json", "7", "8", COMMAND),
    ("conf/whole.toml", "[a]", "new = 1\n[a]", f"new in conf/whole.toml changed {TRAIN}"),
    ("conf/settings.py", "int = 3", "int = 4", f"Net.width in conf/settings.py changed {TRAIN}"),
    ("dvc.yaml", "train.since,", "train.since, train.unused,", "train.unused in params.yaml"),
    (
        "dvc.yaml",
        "[../features, lib,",
        "[../features, ../notes.txt, lib,",
        "notes.txt became an input",
    ),
    ("models/model/sub.bin", None, "other", f"models/model changed {TRAIN} wrote it"),
    ("outputs/test.csv", None, "other", "run `dvc repro scoring/dvc.yaml:predict@test`"),
]


def edited(repo):
    """Makes each edit in turn, and undoes it."""
    for path, old, new, _ in EDITS:
        file = repo.path / path
        before = file.read_bytes() if file.exists() else None
        repo.write(path, new) if old is None else repo.edit(path, old, new)
        yield
        file.unlink() if before is None else file.write_bytes(before)


@pytest.mark.long
def test_fresh_agrees_with_dvc_status(piped):
    script = (
        "from dvc.repo import Repo\n"
        "while input():\n"
        "    with Repo() as repo:\n"
        "        changed = repo.status(['scoring/dvc.yaml'], with_deps=True, check_updates=False)\n"
        "    print(bool(changed), flush=True)\n"
    )
    oracle = piped.start(*dvc_command(script), env=dvc_environment(), stdin=subprocess.PIPE)
    for n, _ in enumerate(edited(piped)):
        print("ask", file=oracle.stdin, flush=True)
        said = EDITS[n][3]
        assert oracle.stdout.readline() == f"{bool(said)}\n", EDITS[n]
        if is_staged := n % 2:
            piped.git("add", "--all")
        passed, output = verdict(piped, "020", *["--staged"] * is_staged)
        assert passed == (not said), (EDITS[n], output)
        assert (said or "made from today's inputs") in output


def test_inputs_name_every_file_that_defines_a_stage(piped):
    required, optional = inputs_of(piped.clone("clone"), "020")
    assert {"data/raw", "data/labels.csv", "src/lib", "conf/whole.toml", "params.yaml"} < required
    locks = {"dvc.lock", "dvc.yaml", "scoring/dvc.lock", "scoring/dvc.yaml", "conf/more.json"}
    assert {*locks, "data/raw.dvc", "data/labels.csv.dvc", ".dvcignore"} < optional
    assert not {"notes.txt", "report.txt"} & {*required, *optional}


def test_a_pin_that_moved_on_makes_the_data_on_disk_stale(piped):
    piped.edit("data/raw.dvc", "md5: ", "md5: f")
    assert fails(piped).startswith("data/raw is not the version that data/raw.dvc pins")


def test_bytecode_that_came_later_changes_nothing(piped):
    piped.write(".git/info/exclude", "__pycache__\n")
    piped.write("src/lib/__pycache__/util.pyc")
    passes(piped)


def test_a_stage_that_was_removed_is_no_record_and_records_mix_with_stages(piped):
    make(piped, "predict", "data/test.csv models", "outputs/test.csv").refused(
        "outputs/test.csv is already an output of stage scoring/dvc.yaml:predict@test"
    )
    piped.write("scoring/dvc.yaml", "stages: {}\n")
    make(piped, "predict", "data/test.csv models", "outputs/test.csv").ok()
    assert "stage train, record predict" in passes(piped)
    piped.edit("dvc.yaml", "    wdir: src\n", "    wdir: src\n    frozen: true\n")
    piped.edit("src/lib/util.py", "1", "2")
    assert "`dvc unfreeze train && dvc repro train`, then `phasegate record predict`" in fails(
        piped
    )


def test_a_stage_must_depend_on_the_code_that_it_runs(piped):
    piped.write("fit.py", "from src.lib import util\n")
    for file in ("dvc.yaml", "dvc.lock"):
        piped.edit(file, "python -S make.py data/train.csv", "python -S fit.py data/train.csv")
    assert fails(piped).startswith("stage features@1-kind0 runs fit.py, src/lib/util.py, and would")


def test_a_lock_that_dvcignore_hides_is_not_read(piped):
    piped.write("attic/dvc.lock", "stages: [")
    assert "attic/dvc.lock" in fails(piped)
    piped.write(".dvcignore", piped.read(".dvcignore") + "attic\n")
    passes(piped)


def test_parameters_that_git_ignores_are_judged_alike_in_every_subject(piped):
    piped.git("rm", "--quiet", "--cached", "params.yaml")
    piped.write(".gitignore", "/params.yaml\n")
    piped.commit()
    assert passes(piped) == passes(piped, "--staged")
    piped.edit("params.yaml", "slow: false", "slow: true")
    assert COMMAND in fails(piped) == fails(piped, "--staged")


def test_a_lock_is_enough_and_what_lies_outside_is_named(piped):
    (piped.path / "scoring/dvc.yaml").unlink()
    piped.edit("scoring/dvc.lock", "    deps:\n", "    deps:\n    - {path: 's3://b/x', etag: e}\n")
    assert "predict@test has 1 input outside the repository, which cannot be" in passes(piped)
    piped.describe(data={"train": "data/train.csv", "test": "notes.txt"})
    assert "list it in the deps of stage scoring/dvc.yaml:predict@test" in fails(piped)


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("dvc.lock", "a: 1\n<<<<<<< HEAD\n", ":2:1: the file holds git conflict markers"),
        ("dvc.lock", "train: {cmd: x}", ': it has no "stages"'),
        ("dvc.lock", "stages: {train: [1]}", ": a value is not of the kind that DVC expects"),
        ("dvc.yaml", "stages: {a: {cmd: '${nothing}'}}", ": ${nothing} names no parameter"),
        ("dvc.yaml", "stages: {a: {}}", ": the key 'cmd' is missing"),
        ("dvc.yaml", "vars: [gone.yaml]", ": vars names gone.yaml"),
        ("params.yaml", "a: &a [*a]", ": maximum recursion depth"),
        ("params.yaml", "- 1", ":1:1: the file must be a map"),
        ("conf/more.json", "{\n,", ":2:1: Expecting property name"),
        ("conf/settings.py", "a = (", ":1:5: '(' was never closed"),
        ("conf/whole.toml", b"a = '\xe9'", ":1:1: this is not UTF-8 text"),
    ],
)
def test_a_file_that_dvc_could_not_read_is_an_error(piped, file, content, said):
    piped.write(file, content)
    assert fails(piped).startswith(file + said)
