import os
import re
import shutil
import sys
import tempfile
import time
import venv
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.inputs.support import REPLACEMENTS, replace_keeping_time
from tests.support import CONFIG, LONG_AGO, Repo, posix_only

SCALE = int(os.environ.get("CACHE_SCALE", "1"))


@pytest.fixture
def cached(repo):
    repo.write(".gitignore", "data/\n__pycache__/")
    repo.write("src/a.py")
    repo.write("src/notes.txt")
    repo.write("data/rows")
    repo.single_check(
        "grep -q ok src/a.py", checks={"010": {"inputs": ["src/**/*.py", "data"], "env": ["SEED"]}}
    )
    repo.gate().silent()
    assert repo.runs() == ["010"]
    return repo


def why(repo, *options, **more):
    return repo.cli("status", "--verbose", *options, **more).ok().out


def test_what_is_no_input_leaves_the_pass_standing(cached):
    for path in (
        "README",
        "src/notes.txt",
        "src/docs/deep/notes.txt",
        "src/__pycache__/a.py",
        "data/__pycache__/x",
        "work/checks/020-x.sh",
    ):
        cached.write(path, "new")
    cached.gate().silent()
    assert "skipped, cached: it passed on the same inputs" in why(cached)
    assert cached.runs() == []
    assert "the cache is not used here" in why(cached, "--no-cache")
    cached.gate("--no-cache").silent()
    assert cached.runs() == ["010", "010"]


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("src/deep/b.py", "src/**/*.py changed"),
        ("data/rows", "data changed"),
        ("work/checks/010-check.sh", "its script changed"),
        ("work/checks/common.sh", "a helper in work/checks changed"),
        ("work/verify.sh", "the verify entry changed"),
    ],
)
def test_a_miss_names_what_changed(cached, path, named):
    cached.write(path, "true")
    assert named in why(cached)
    cached.git("add", ".")
    assert "ran in place" in why(cached, "--staged") or path == "data/rows"


def test_settings_variables_and_the_python_count(cached):
    assert "$SEED changed" in why(cached, env={"SEED": ""})
    cached.run(sys.executable, "-m", "venv", "--without-pip", "../env").ok()
    site = next((cached.path.parent / "env").glob("**/site-packages"))
    env = {"PATH": f"{cached.path.parent}/env/bin{os.pathsep}{os.environ['PATH']}"}
    why(cached, env=env)
    (site / "newly_installed").mkdir()
    assert "the Python environment changed" in why(cached, env=env)
    cached.edit(CONFIG, '"env"', '"timeoutMs": 9000, "env"')
    assert "its settings" in why(cached)


def test_an_unsettled_file_and_an_idle_pattern_are_never_trusted(cached, monkeypatch):
    written = cached.write("data/rows").stat().st_mtime_ns
    monkeypatch.setattr(time, "time_ns", lambda: written - 10**9)
    assert "data/rows changed in the last 2 s" in why(cached)
    shutil.rmtree(cached.path / "data")
    for _ in range(2):
        assert 'the input "data" matches nothing' in why(cached)


def test_a_failure_is_never_reused_and_takes_back_a_pass(repo):
    repo.write("in")
    repo.single_check('test -z "$UNDECLARED"', checks={"010": {"inputs": ["in"]}})
    repo.gate().silent()
    for _ in range(2):
        repo.cli("run", "010", env={"UNDECLARED": "1"}).refused()
    repo.gate().silent()
    assert repo.runs() == ["010"] * 4


def test_a_pass_from_the_private_checkout_serves_everywhere(cached):
    cached.write("src/a.py", "ok, staged")
    cached.git("add", ".")
    cached.write("src/a.py", "bad, unstaged")
    cached.hook("commit").silent()
    cached.git("commit", "--quiet", "-m", "staged")
    cached.git("worktree", "add", "--quiet", "../second")
    cached.hook("commit").silent()
    assert cached.runs() == ["010!"]
    assert cached.evidenced() is None


def test_advance_and_verify_do_not_lean_on_the_cache(ready):
    ready.configure(checks={f"0{n + 1}0": {"inputs": [f"proof/{n}"]} for n in range(4)})
    ready.commit()
    ready.cli("advance").ok()
    ready.cli("status").ok()
    ready.runs()
    ready.cli("advance").ok()
    assert ready.runs() == ["020"]
    ready.cli("verify").ok()
    assert ready.runs() == ["010", "020"]
    ready.cli("verify", "--cache").ok()
    assert ready.runs() == []


def test_a_cached_check_runs_again_to_make_its_missing_artifact(repo):
    repo.write(".gitignore", "made")
    repo.single_check("echo x > made", "made", checks={"010": {"inputs": [".gitignore"]}})
    repo.gate().silent()
    (repo.path / "made").unlink()
    repo.gate().silent()
    assert repo.runs() == ["010", "010"]


def test_a_check_that_has_left_an_artifact_missing_is_not_asked_again(repo):
    repo.write(".gitignore", "*.out")
    repo.write("mine.out")
    repo.write("theirs.out")
    settings = {"010": {"inputs": [".gitignore"]}}
    repo.single_check(
        "test -f mine.out || echo x > mine.out", "mine.out", "theirs.out", checks=settings
    )
    repo.gate().silent()
    (repo.path / "theirs.out").unlink()
    for _ in range(3):
        repo.gate().refused("theirs.out")
    assert repo.runs() == ["010", "010"]
    repo.write("theirs.out")
    (repo.path / "mine.out").unlink()
    repo.gate().silent()


def test_a_check_that_reads_what_another_made_privately_runs_there_too(repo):
    repo.flow(["010", "020", "030", "040"])
    repo.write(".gitignore", "*.out")
    repo.write("a.out", "ok")
    repo.check("010", "rm a.out; cp source a.out")
    repo.check("020", "grep -q ok a.out")
    repo.check("030", "echo new > b.out")
    repo.check("040", "test -f b.out")
    inputs = {"010": "source", "020": "a.out", "030": ".gitignore", "040": "source"}
    repo.configure(checks={prefix: {"inputs": [path]} for prefix, path in inputs.items()})
    repo.write("source", "bad")
    repo.commit()
    repo.cli("run", "020").ok()
    repo.write("source", "ok, but not staged")
    blockers = repo.cli("status", "--staged", "--json").json["blockers"]
    assert [blocker["check"] for blocker in blockers] == ["020"]
    assert repo.runs() == ["020", "010!", "020!", "030", "040!"]


@pytest.mark.parametrize("damage", [b"", b"{}", b"SQLite format 3\0" + bytes(5000)])
def test_damage_is_a_miss_and_mends_itself(cached, damage):
    cached.damage_store(damage)
    cached.gate().silent()
    cached.gate().silent()
    assert cached.runs() == ["010"]


def test_the_warm_hook_imports_no_heavy_library(cached):
    cached.write("unrelated")
    cached.git("add", ".")
    imports = (
        cached.run(sys.executable, "-X", "importtime", "-m", "phasegate_hooks.hooks", "commit")
        .ok()
        .err
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "phasegate_hooks" in loaded
    assert not loaded & {
        "click",
        "git",
        "jsonschema",
        "yaml",
        "rich",
        "filelock",
        "psutil",
        "jinja2",
    }
    assert cached.runs() == []


READ = [
    "src/a.py",
    "src/sub/b.py",
    "data/x",
    "data/sub/y",
    "via/file",
    "data/out/file",
    "work/checks/helper",
]
CHECK = f"""
eval "$BEFORE"
! grep -qs bad {" ".join(READ)} && test "$SEED" != bad && test "$VIA" != bad
verdict=$?
eval "$AFTER"
exit $verdict
"""
paths = st.sampled_from([*READ, "real/file"])
words = st.sampled_from(["ok!", "bad"])
edits = st.one_of(
    st.tuples(st.just("write"), paths, words),
    st.tuples(
        st.just("replace"),
        st.sampled_from(["data/x", "data/out/file"]),
        words,
        st.sampled_from(REPLACEMENTS),
    ),
    st.tuples(st.just("delete"), paths),
    st.tuples(
        st.just("git"), st.sampled_from(["add -A", "commit -qm x", "checkout -q -- .", "reset -q"])
    ),
    st.tuples(st.just("relink"), st.sampled_from(["via", "data/out"]), st.booleans()),
    st.tuples(st.just("ignore"), st.sampled_from(["data/", "data/\nsrc/sub/", "data/out"])),
    st.tuples(st.sampled_from(["variable", "setting", "script"]), words),
    st.tuples(st.just("race"), paths, st.booleans()),
)


class Editor:
    """Applies edits to a project whose check fails if anything that it reads says "bad"."""

    def __init__(self, folder):
        self.repo = repo = Repo.create(folder / "repo")
        self.env = {}
        for path in (
            "src/a.py",
            "data/x",
            "real/file",
            "other/file",
            "../out/file",
            "../other/file",
        ):
            os.utime(self.write(path, "bad" if "other" in path else "ok!"), (LONG_AGO,) * 2)
        self.ignore("data/")
        self.relink("via", False)
        self.relink("data/out", False)
        repo.single_check(CHECK)
        self.setting("ok!")
        repo.commit()

    def write(self, path, word):
        return self.repo.write(path, word)

    def replace(self, path, word, how):
        """git judges the tracked files, and it reads their ctime only to the second."""
        if (self.repo.path / path).exists() and not self.repo.git("ls-files", path):
            replace_keeping_time(self.repo, path, word, how)

    def delete(self, path):
        (self.repo.path / path).unlink(missing_ok=True)

    def git(self, command):
        self.repo.run("git", *command.split())

    def relink(self, link, is_other):
        self.delete(link)
        (self.repo.path / link).parent.mkdir(exist_ok=True)
        inside = "other" if is_other else "real"
        (self.repo.path / link).symlink_to(
            inside if link == "via" else "../../" + ("other" if is_other else "out")
        )

    def ignore(self, rules):
        self.repo.write(".gitignore", rules)

    def variable(self, word):
        self.env = {"SEED": word}

    def setting(self, word):
        inputs = ["src/**/*.py", "data", "via/file"]
        self.repo.configure(
            checks={"010": {"inputs": inputs, "env": ["SEED"], "launcher": ["env", f"VIA={word}"]}}
        )

    def script(self, word):
        self.repo.check("010", CHECK if word != "bad" else "exit 1")

    def race(self, path, is_undone):
        """The file is bad, but someone makes it good just while the check reads it."""
        self.write(path, "bad")
        self.git("add -A")
        file = self.repo.path / path
        env = {"BEFORE": f"printf ok! > {file}", "AFTER": f"printf bad > {file}" * is_undone}
        self.repo.cli("status", "--staged", env=self.env | env)

    def verdict(self, *options):
        if options[:1] == ("commit",):
            answer = self.repo.hook(*options, env=self.env)
            return answer.code, re.findall(r"E_[A-Z_]+", answer.err)
        answer = self.repo.cli("status", "--json", *options, env=self.env).ok().json
        return answer["evidenced"], [blocker["code"] for blocker in answer["blockers"]]


@posix_only
@settings(max_examples=8 * SCALE)
@example([(("replace", "data/x", "bad", REPLACEMENTS[0]), ("commit",))])
@given(
    st.lists(
        st.tuples(edits, st.sampled_from([(), ("--staged",), ("--rev", "HEAD"), ("commit",)])),
        min_size=4,
        max_size=8,
    )
)
def test_the_cached_verdict_is_always_the_uncached_one(steps):
    with tempfile.TemporaryDirectory() as folder:
        editor = Editor(Path(folder))
        editor.verdict()
        for (name, *arguments), subject in steps:
            getattr(editor, name)(*arguments)
            assert editor.verdict(*subject) == editor.verdict(*subject, "--no-cache")


@posix_only
@pytest.mark.parametrize("path", READ)
def test_every_kind_of_input_is_really_cached_and_really_watched(tmp_path, path):
    editor = Editor(tmp_path)
    assert editor.verdict("--staged") == editor.verdict("--staged") == ("M0", [])
    assert editor.repo.runs() == ["010"]
    editor.race(path, True)
    assert editor.verdict("--staged") == editor.verdict() == (None, ["E_CHECK_FAILED"])


@pytest.mark.parametrize("is_apart", [True, False])
@pytest.mark.parametrize("reader", [{}, {"inputs": ["out"]}])
def test_a_check_is_not_skipped_once_what_it_wrote_is_gone(repo, reader, is_apart):
    repo.flow(["010", "020"])
    repo.check("010", "mkdir -p out; cp model out/new; mv out/new out/score")
    repo.check("020", "grep good out/score")
    repo.configure(checks={"010": {"inputs": ["model"]}, "020": reader})
    repo.write(".gitignore", "out/")

    def evidenced(model, *, is_apart=False):
        repo.write("model", model)
        repo.git("add", ".")
        if is_apart:
            repo.write("model", "not staged")
        return repo.evidenced("--staged")

    assert evidenced("good") == "M0"
    repo.runs()
    assert (evidenced("good"), "010" in repo.runs()) == ("M0", False)
    for model, expected in (("bad", None), ("bad", None), ("good", "M0"), ("bad", None)):
        assert evidenced(model, is_apart=is_apart) == expected


@pytest.mark.parametrize("settings", [{}, {"inputs": ["proof"]}])
def test_an_untracked_draft_does_not_run_in_a_checks_place(repo, settings):
    repo.write("work/verify.sh", 'for check in work/checks/"$2"*; do exec sh "$check"; done')
    repo.write("proof")
    repo.single_check("exit 1", checks={"010": settings})
    repo.write("work/checks/010-a-draft.sh", "exit 0")
    repo.hook("commit").refused("010-a-draft.sh on disk differs from the index")
    repo.cli("verify").refused("run --rev HEAD 010")


def test_a_clone_without_the_data_is_told_of_the_mode(cached):
    cached.check("010", "test -f data/rows")
    cached.commit()
    cached.clone("laptop").gate().refused("input data is git-ignored", "phasegate.mode validate")


@posix_only
def test_pyenv_is_asked_again_only_when_its_choice_may_have_changed(repo, tmp_path):
    root = tmp_path / "pyenv"
    for version in ("old", "new"):
        venv.create(root / "versions" / version, symlinks=True)
    shim = repo.write(
        root / "shims/python3",
        f"""#!/bin/sh
        echo ask "$PWD" >> "$RUN_LOG"
        exec {root}/versions/${{PYENV_VERSION:-$(cat .python-version)}}/bin/python "$@"
        """,
    )
    shim.chmod(0o755)
    repo.single_check("true", checks={"010": {"inputs": ["model"]}})
    repo.write("model", settled=True)
    repo.write(".python-version", "old")
    repo.commit()

    def runs(**env):
        repo.runs()
        repo.cli("status", env={"PATH": f"{shim.parent}:{os.environ['PATH']}", **env}).ok()
        return repo.runs()

    assert [runs(), runs(), runs(OLDPWD="/")] == [["ask", "010"], [], []]
    assert runs(PYENV_VERSION="new") == ["ask", "010"]
    assert runs() == []
    repo.write(".python-version", "new\n")
    assert runs() == ["ask"]
