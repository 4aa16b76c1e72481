"""The commit hook says the same with its memo, without it, and without the cache."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phasegate_hooks.hooks import dispatch
from tests.support import (
    CONFIG,
    LONG_AGO,
    STATE,
    Repo,
    entry,
    git_is_before,
    posix_only,
    state,
    wait_for,
)
from tests.team import INPUTS, SCORE, SIGNERS, clone_for

pytestmark = [
    posix_only,
    pytest.mark.skipif(git_is_before(2, 32), reason="an older git lists ignored files by `status`"),
]
SCALE = int(os.environ.get("CACHE_SCALE", "1"))
MEMO = ".git/phasegate/last-pass"
CHECK = """
test "$SEED" != bad && test -f data/rows || exit 1
! find -L . -type f \\( -name '*.py' -o -path './data/*' \\) -exec cat {} + | grep -q bad
"""


def project(folder):
    repo = Repo.create(folder)
    repo.write(".gitignore", "/data/\n/model\n*.log\n")
    for path in ("src/a.py", "data/rows", "model", "notes", "run.log"):
        os.utime(repo.write(path, "ok!"), (LONG_AGO,) * 2)
    repo.write("../elsewhere/b.py", "bad")
    repo.flow(["010", "020", "model"])
    repo.check("010", CHECK)
    repo.check("020", "exit 1")
    own = {"inputs": ["**/*.py", "data"], "env": ["SEED"]}
    repo.configure(checks={"010": own, "020": {"skipIn": ["commit"]}})
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    return repo


@pytest.fixture
def built(once):
    return once("memo", lambda folder: project(folder / "repo"))


@pytest.fixture
def warm(built, tmp_path):
    return remembered(Repo(shutil.copytree(built, tmp_path / "copy") / "repo"))


def remembered(repo):
    wait_for(lambda: repo.hook("commit").ok() and (repo.path / MEMO).exists())
    return repo


def is_recalled(repo):
    with mock.patch.object(dispatch, "dispatch", return_value=99):
        return repo.hook("commit").code == 0


def three_answers(repo):
    def answer(*options):
        done = repo.hook("commit", *options)
        return done.code, re.findall(r"E_[A-Z_]+", done.text) if done.code else done.text

    first = answer()
    (repo.path / MEMO).unlink(missing_ok=True)
    return first, answer(), answer("--no-cache")


def shell(command):
    return lambda repo: repo.run("sh", "-c", command)


def in_head_only(path, content):
    """HEAD gets it, and the index stays as it was."""

    def change(repo):
        tree = repo.git("write-tree")
        repo.write(path, content(repo))
        repo.git("add", path)
        repo.git("commit", "--quiet", "--allow-empty", "-m", "elsewhere")
        repo.git("read-tree", "--reset", "-u", tree)

    return change


def longer_history(repo):
    return repo.read(STATE).replace('"forward"', '"forward, in other words"')


BLOCKING = {
    "a staged input": shell("echo bad > src/a.py; git add src"),
    "a committed input": shell("echo bad > src/a.py; git commit -qam x"),
    "a new input": shell("mkdir -p x.py; echo bad > x.py/y.py; git add x.py"),
    "a new link": shell("ln -s ../elsewhere way; git add way"),
    "ignored bytes": shell(
        "cp -p data/rows ../was; printf bad > data/rows; touch -r ../was data/*"
    ),
    "a new ignored file": shell("echo bad > data/more"),
    "a new ignore rule": shell("echo bad > new.py; echo new.py >> .git/info/exclude"),
    "no data": shell("rm -r data"),
    "an emptied artifact": shell(": > model"),
    "the script": shell("echo 'exit 1' > work/checks/010-check.sh; git add work"),
    "an entry": shell("echo 'exit 1' > work/verify.sh; git add work"),
    "the settings": shell(f"sed -i.log s/commit/push/ {CONFIG}; git add {CONFIG}"),
    "the state": shell(f"git rm -q {STATE}"),
    "a new project": shell("mkdir -p a/.dsh-ml-phase; cd a/.dsh*; echo { > state.json; git add ."),
    "HEAD's history": in_head_only(STATE, longer_history),
    "the clone's launcher": shell("git config phasegate.launcher false"),
    "a variable": lambda repo: os.environ.update(SEED="bad"),
}
OTHERS = {
    "a file meant to be added": shell("git rm -q --cached src/a.py; git add -N src/a.py"),
    "another Python": shell("mkdir -p .venv; touch .venv/pyvenv.cfg"),
    "a lost cache": shell("rm -r .git/phasegate/cache"),
    "a failure on the same inputs": lambda repo: repo.cli(
        "run", "010", env={"PATH": _broken(repo)}
    ),
    "a merge": shell("git commit-tree -m x 'HEAD^{tree}' > .git/MERGE_HEAD"),
    "a damaged memo": shell(f"test -f {MEMO} && printf x >> {MEMO}"),
}
UNRELATED = {
    "nothing": shell("true"),
    "a staged file": shell("echo more >> notes; echo x > src/README; git add notes src/README"),
    "a commit": shell("echo more >> notes; git commit -qm x notes"),
    "an unstaged edit": shell("echo bad > src/a.py"),
    "a branch": shell("git switch -qC other"),
    "a look": lambda repo: repo.cli("validate"),
}
UNDO = shell(
    "git reset -q --hard $(git rev-list --max-parents=0 HEAD); git clean -qfd; rm -rf data new.py;"
    "mkdir data; printf ok! | tee model > data/rows; git config --remove-section phasegate"
)


def _broken(repo):
    """A PATH on which the check fails."""
    repo.write("../bin/grep", "#!/bin/sh\nexit 0").chmod(0o755)
    return f"{repo.path.parent}/bin:{os.environ['PATH']}"


@pytest.mark.parametrize("name", BLOCKING)
def test_what_would_block_is_seen(warm, name):
    BLOCKING[name](warm)
    warm.hook("commit").refused()


@pytest.mark.parametrize("name", OTHERS)
def test_all_else_that_was_read_is_watched(warm, name):
    OTHERS[name](warm)
    assert not is_recalled(warm)


def test_it_outlasts_unrelated_work_and_repeats_the_warning(warm):
    said = warm.hook("commit", "--no-cache").ok("020").text
    remembered(warm)
    for name, change in UNRELATED.items():
        change(warm)
        assert is_recalled(warm), name
        assert warm.hook("commit").ok().text == said


@settings(max_examples=6 * SCALE)
@given(
    st.lists(
        st.one_of(*(st.sampled_from([*kind.values()]) for kind in (BLOCKING, OTHERS, UNRELATED))),
        min_size=3,
        max_size=5,
    ),
    st.lists(st.booleans(), min_size=5, max_size=5),
)
def test_with_it_without_it_and_without_the_cache_the_hook_agrees(built, changes, undoing):
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ):
        repo = remembered(Repo(shutil.copytree(built, Path(folder, "copy")) / "repo"))
        for change, is_undone in zip(changes, undoing, strict=False):
            for step in (change, *[UNDO] * is_undone):
                step(repo)
                with_it, without_it, uncached = three_answers(repo)
                assert with_it == without_it == uncached


@pytest.mark.parametrize("case", ["a check ran", "a defer", "a nested project", "only the state"])
def test_no_memo_where_the_next_answer_could_differ(warm, case):
    if case == "a check ran":
        warm.configure(checks={"020": {"skipIn": ["commit"]}})
    elif case == "a defer":
        warm.cli("defer", "--reason", "it may expire").ok()
    elif case == "a nested project":
        (warm / "app").single_check("true", checks={"010": {"inputs": ["work"]}})
    warm.commit()
    if case == "only the state":
        warm.write(STATE, warm.read(STATE) + "\n")
    with mock.patch("phasegate_hooks.hooks.recording.is_settled", return_value=True):
        assert [warm.gate().code for _ in range(3)] == [0, 0, 0]
    assert not (warm.path / MEMO).exists()


@pytest.mark.parametrize("module", ["scanner", "stamps"])
def test_very_many_files_are_left_to_the_real_path(warm, monkeypatch, module):
    (warm.path / MEMO).unlink()
    monkeypatch.setattr(f"phasegate_hooks.evidence.{module}.MANY_FILES", 1)
    warm.runs()
    warm.hook("commit").ok()
    assert (warm.runs(), (warm.path / MEMO).exists()) == ([], False)
    BLOCKING["ignored bytes"](warm)
    warm.hook("commit").refused()


def test_a_file_that_was_written_within_the_clocks_last_tick_is_not_vouched_for(warm):
    (warm.path / MEMO).unlink()
    with mock.patch("phasegate_hooks.hooks.recording.time") as clock:
        clock.time_ns.return_value = (warm.path / "data/rows").stat().st_ctime_ns + 1
        warm.hook("commit").ok()
    assert not (warm.path / MEMO).exists()


@pytest.mark.parametrize(
    ("has_data", "path"), [(True, SIGNERS), (False, f"{SCORE}.sig"), (False, "code")]
)
def test_with_signed_attestations(signed, keys, has_data, path):
    signed.configure(attestations=True, checks=INPUTS | {"010": {"inputs": ["code"]}})
    signed.commit()
    signed.cli("attest").ok()
    repo = remembered(signed if has_data else clone_for(signed, "reviewer", keys))
    repo.write("notes")
    repo.gate().silent()
    assert is_recalled(repo)
    repo.write(path, "ok, but other")
    repo.git("add", path)
    with_it, without_it, uncached = three_answers(repo)
    assert with_it == without_it == uncached != (0, "")


def test_through_git_in_a_linked_worktree_it_imports_next_to_nothing(warm):
    warm.git("worktree", "add", "--quiet", "../linked")
    linked = warm / "../linked"
    for path in ("data/rows", "model"):
        linked.write(path)
    command = f"#!/bin/sh\nexec {sys.executable} -X importtime -m phasegate_hooks.hooks commit"
    warm.write(".git/hooks/pre-commit", command).chmod(0o755)

    def commit(*options):
        linked.write("notes", linked.read("notes") + ".")
        without_coverage = {"COVERAGE_PROCESS_CONFIG": ""}  # It has imports of its own.
        return linked.run("git", "commit", "-qm", "notes", *options, env=without_coverage)

    wait_for(lambda: "subprocess" not in commit("-a").ok().err)
    assert "subprocess" not in commit("--", "notes").ok().err
    linked.write("src/a.py", "bad")
    commit("-a").refused("E_CHECK_FAILED")
