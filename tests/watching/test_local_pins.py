"""Data that a record in git cannot name is compared in the worktree that made the record."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.lineage.test_fresh import fails, passes
from tests.support import posix_only
from tests.watching.support import TRAIN, record

pytestmark = posix_only

COMMAND = ("--", "python", "train.py")
LOG = """\
import sqlite3
db = sqlite3.connect({0!r})
db.execute("select * from rows").fetchall(), db.execute("insert into runs values (1)"), db.commit()
"""


def execute(file, sql):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(sql)


def test_a_file_outside_counts_by_content_and_only_where_it_is(project):
    outside = project.write("../mounted/rows.data", "first")
    project.write("train.py", f'{TRAIN}open("../mounted/rows.data").read()')
    record(project, *COMMAND).ok("only this clone will notice")
    project.configure(attestations=True)
    project.flow(["020"])
    project.commit()
    project.cli("advance").ok()
    os.utime(outside)
    assert "compared on this machine only" in passes(project)
    outside.write_text("other")
    assert fails(project) == (
        "rows.data (outside the repository) changed since record train read it; "
        "run `phasegate record train`"
    )
    project.cli("verify").refused("rows.data (outside the repository) changed")
    project.clone("laptop").cli("verify", "--attested").ok("attested at M0")
    assert "mounted" not in project.run("git", "log", "-p", "--", ":!train.py").ok().out
    record(project, "--last-run").ok()
    assert fails(project).startswith("rows.data (outside the repository) changed")
    record(project).ok()
    passes(project)
    outside.unlink()
    assert "compared on this machine" not in passes(project)


def test_a_folder_outside_counts_new_files_and_keeps_their_names_private(project):
    for name in "abcd":
        project.write(f"../scans/patient-{name}.png")
    read = 'import glob; [open(file).read() for file in glob.glob("../scans/*.png")]'
    project.write("train.py", TRAIN + read)
    record(project, *COMMAND).ok()
    project.write("../scans/notes.md")
    passes(project)
    added = project.write("../scans/patient-e.png")
    assert fails(project).startswith("scans (outside the repository) changed")
    added.unlink()
    project.write("../scans/patient-a.png", "other")
    assert fails(project).startswith("a file in scans (outside the repository) changed")
    (notes,) = (project.path / ".git/phasegate/local-pins").iterdir()
    notes.write_text("{")
    assert "damaged; record the command again" in fails(project)


def test_a_cache_keeps_the_outside_data_that_it_was_made_from(project):
    project.write("../rows.csv", "first")
    cached = 'os.path.exists("c.bin") or open("c.bin", "w").write(open("../rows.csv").read())'
    project.write("train.py", f'{TRAIN}{cached}\nopen("c.bin").read()')
    record(project, *COMMAND).ok()
    record(project).ok()
    project.write("../rows.csv", "other")
    assert fails(project).startswith("rows.csv (outside the repository) changed")
    record(project).refused("rows.csv (outside the repository) has changed", "delete c.bin")


@pytest.mark.parametrize("database", ["data/all.db", "../all.sqlite"])
def test_a_database_counts_apart_from_what_the_recorded_steps_add(project, database):
    execute(project.path / database, "create table rows (a); create table runs (a)")
    project.write("train.py", TRAIN.replace(', "outputs/test.csv"', "") + LOG.format(database))
    copy = 'open("outputs/test.csv", "w").write(open("models/model").read())'
    project.write("outputs/.keep")
    project.write("use.py", f'{LOG.format(database)}open("data/test.csv").read(), {copy}')
    record(project, *COMMAND).ok("only this clone will notice")
    record(project, "--", "python", "use.py", name="use").ok()
    passes(project)
    execute(project.path / database, "insert into rows values (1)")
    record(project, name="use").ok()
    assert "changed since record train read it (if only results" in fails(project)
    record(project, "--assume", "--reason", "a result").ok()
    passes(project)
    execute(project.path / database, "delete from rows")
    assert "changed since record train read it" in fails(project)
