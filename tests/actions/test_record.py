import hashlib
import json
import shlex
import signal
import sys

import pytest

from tests.support import is_alive, posix_only, wait_for

pytestmark = posix_only

FILE = ".dsh-ml-phase/runs/train.json"
PATHS = ("--in", "data", "--in", "train.sh", "--out", "model")


def record(repo, script, *options, name="train", **more):
    return repo.cli("record", name, *options, "--", "sh", "-c", script, **more)


@pytest.fixture
def project(repo):
    repo.write(".dsh-ml-phase/config.yml", "")
    repo.write(".gitignore", "/data\n/model\n")
    repo.write("data/a.csv", "rows", settled=True)
    repo.write("train.sh", "cat data/* > model")
    return repo


@pytest.fixture
def trained(project):
    project.cli("record", "train", *PATHS, "--", "sh", "train.sh").ok("recorded train: model from")
    return project


def test_a_program_that_was_given_by_its_path_is_used_again(project):
    project.write("../bin/sh", '#!/bin/sh\necho "the other one" > model\n')
    (program := project.path.parent / "bin/sh").chmod(0o755)
    project.cli("record", "train", *PATHS, "--", program, "train.sh").ok()
    for _ in range(2):
        (project.path / "model").unlink()
        project.cli("record", "train").ok()
        assert project.read("model") == "the other one\n"
    assert str(program.parent) not in project.read(FILE)


def test_a_record_is_the_command_and_the_digests(trained):
    def sha256(text):
        return hashlib.sha256(text.encode()).hexdigest()

    listing = sha256(f"{sha256('rows')}  a.csv\n")
    script = {
        "sha256": sha256("cat data/* > model"),
        "gitBlob": trained.git("hash-object", "train.sh"),
    }
    first = json.loads(trained.read(FILE))
    assert first == {
        "version": 3,
        "id": first["id"],
        "command": ["sh", "train.sh"],
        "inputs": [
            {"name": "data", "digest": {"sha256": listing}, "annotations": {"files": 1}},
            {"name": "train.sh", "digest": script},
        ],
        "outputs": [{"name": "model", "digest": {"sha256": sha256("rows")}}],
    }
    trained.cli("record", "train").ok("The record is as it was.")
    trained.write("data/b.csv", "more")
    trained.cli("record", "train").ok(f"git add {FILE}")
    assert sha256("rowsmore") in trained.read(FILE)
    assert first["id"] not in trained.read(FILE)


def test_code_that_the_command_names_is_added_and_other_files_are_warned_of(trained):
    assert trained.cli("record", "train", "--json").json["warnings"] == []
    for path in ("pkg/fit.py", "my conf.yml", "../outside"):
        trained.write(path)
    command = [
        "sh",
        "train.sh",
        "-m",
        "pkg.fit",
        "--config=my conf.yml",
        "data/a.csv",
        "../outside",
    ]
    said = trained.cli("record", "train", "--in", "data/a.csv", "--", *command).ok().text
    assert "names my conf.yml, which is no input" in said
    _, *advised = shlex.split(said.split("`")[1])
    assert "warning" not in trained.cli(*advised).ok("from data/a.csv, my conf.yml").text


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo new > model; exit 7", "the command failed (exit 7)"),
        ("kill -9 $$", "the command failed (signal 9)"),
        ("true", "did not write model, so nothing was recorded; correct --out, or delete"),
        ("rm model", "did not write model"),
        ("echo > data/b.csv; echo > model", "data changed while the command ran"),
        ("echo x > data/a.csv; cat data/* > model; printf rows > data/a.csv", "data changed"),
        ("rm train.sh; echo > model", "train.sh changed"),
    ],
)
def test_a_run_that_proves_nothing_leaves_the_old_record_whole(trained, script, said):
    before = trained.read(FILE)
    record(trained, script).refused(said)
    assert trained.read(FILE) == before
    assert [it.name for it in (trained.path / FILE).parent.iterdir()] == ["train.json"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_reaches_the_command_and_records_nothing(trained, number):
    before = trained.read(FILE)
    script = (
        "import os, signal, sys, time\n"
        "def save(*_): open('model', 'w').write('checkpoint'); sys.exit(0)\n"
        f"signal.signal({int(number)}, save); print(os.getpid(), flush=True); time.sleep(60)"
    )
    command = ["phasegate", "record", "train", "--", sys.executable, "-c", script]
    process = trained.start(*command, start_new_session=True)
    child = process.stdout.readline()
    process.send_signal(number)
    assert process.wait() == 130
    wait_for(lambda: not is_alive(child))
    assert (trained.read("model"), trained.read(FILE)) == ("checkpoint", before)


def test_json_has_stdout_to_itself_and_the_command_has_stdin(project):
    command = ["phasegate", "record", "train", *PATHS, "--json", "--", "tee", "model"]
    result = project.run(*command, stdin="typed").ok()
    assert result.err == "typed"
    written = json.loads(project.read(FILE))
    assert result.json == {
        "ok": True,
        "name": "train",
        "file": FILE,
        "changed": True,
        "record": written,
        "warnings": [],
    }


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("../x --out m -- touch ran", "cannot name a record"),
        ("other", 'there is no record "other" (known: train)'),
        ("other --out m", 'the record "other" has no command'),
        ("train --assume", "--reason"),
        ("train --reason why", "--assume"),
        ("other --out m* -- touch ran", "is a glob"),
        ("other --in gone --out m -- touch ran", "gone is absent"),
        ("other --out m --assume --reason why", "m is absent"),
        ("other --in ../x --out m -- touch ran", "leaves the repository"),
        ("other --in . --out m -- touch ran", "the input . overlaps the output m"),
        ("other --out model -- touch ran", "model is already an output of record train"),
        ("other --in model --out data/b -- touch ran", "would form a cycle (record other -> "),
        ("other --in pointer --out m -- touch ran", "run `git lfs pull`"),
        ("train -- no-such-program", "cannot start the command (no-such-program: No such file"),
    ],
)
def test_what_cannot_be_recorded_is_refused_before_it_runs(trained, words, said):
    trained.write("pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:a\nsize 3\n")
    trained.cli("record", *words.split()).refused(said)
    assert not (trained.path / "ran").exists()


def test_an_expanded_glob_or_an_unset_variable_is_a_usage_error(project):
    record(project, "true", "--in", "a", "b", "--out", "m").expect(2, "extra argument (b)")
    record(project, "true", "--in", "", "--out", "m").expect(2, "is empty")


def test_paths_and_the_command_start_where_the_user_is(project):
    project.write("src/b [1].txt")
    paths = ("--in", "b [1].txt", "--in", project.path / "data", "--out", "../out/m [1]")
    record(project / "src", "mkdir -p ../out; cp b* '../out/m [1]'", *paths).ok("git add ../.dsh")
    written = json.loads(project.read(FILE))
    names = [it["name"] for it in (*written["inputs"], *written["outputs"])]
    assert (written["folder"], names) == ("src", ["data", "src/b [1].txt", "out/m [1]"])
    project.cli("record", "train").ok("as it was")


def test_a_secret_is_used_but_not_kept(project):
    env = {"API_TOKEN": "hunter2"}
    record(project, "echo hunter2 > model", *PATHS, env=env).ok("was left out")
    assert (project.read("model"), "hunter2" in project.read(FILE)) == ("hunter2\n", False)
    project.cli("record", "train").refused("phasegate record train -- COMMAND")


def test_a_malformed_record_is_located_and_can_be_made_anew(trained):
    trained.edit(FILE, '"version": 3,', '"version": 3')
    trained.cli("record", "train").refused(f"{FILE}:3:3", "phasegate record train -- COMMAND")
    record(trained, "echo > model", *PATHS).ok()


def test_a_rule_for_other_runs_does_not_keep_records_out_of_git(project):
    project.write(".gitignore", "runs/\n*.json\n")
    record(project, "echo > model", *PATHS).ok(".dsh-ml-phase/.gitignore")
    project.commit()
    assert FILE in project.git("ls-files")
