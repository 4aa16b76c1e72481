"""After a pass that is cached, the commit hook still sees whatever would block."""

import os
import shutil

import pytest

from tests.support import CONFIG, LONG_AGO, STATE, Repo, entry, posix_only, state

pytestmark = posix_only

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


@pytest.mark.parametrize("name", BLOCKING)
def test_what_would_block_is_seen(once, tmp_path, name):
    built = once("warm", lambda folder: project(folder / "repo"))
    repo = Repo(shutil.copytree(built, tmp_path / "copy") / "repo")
    repo.hook("commit").ok()
    BLOCKING[name](repo)
    repo.hook("commit").refused()
