"""What `adopt -- COMMAND` checks before the command, and its ways on afterwards."""

import pytest
import yaml

from tests.capture.support import libraries, rows, script
from tests.support import CONFIG, ML, PHASES, posix_only

pytestmark = posix_only


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--accept accuracy>=0.8 --accept lift>=2", '"lift" is no metric'),
        ("--accept lift>=2 --accept accuracy>=0.8", "phasegate adopt --task scores"),
        ("--accept rmse<=1 --task classification", '"rmse" is no metric for classification'),
        ("--model ../model.pkl", "is not inside the project"),
    ],
)
def test_a_slip_in_a_flag_is_refused_before_the_command_starts(repo, flags, said):
    repo.cli("adopt", *flags.split(), "--", "touch", "ran").refused(said)
    assert not (repo.path / "ran").exists()


def test_an_unreadable_description_is_refused_before_the_command_starts(repo):
    repo.write(ML, "task: [")
    repo.cli("adopt", "--", "touch", "ran").refused(f"{ML}:")
    assert not (repo.path / "ran").exists()


def test_the_way_on_needs_no_project_and_no_second_run(repo):
    repo.write("rows.csv")
    repo.cli("adopt", "--last-run").refused("`phasegate adopt -- COMMAND`")
    command = ("sh", "-c", "echo ran >> model.bin")
    said = repo.cli("adopt", "--accept", "rmse<=1", "--", *command).refused().err
    assert "`phasegate adopt --last-run --in PATH`" in said
    repo.cli("adopt", "--last-run", "--in", "rows.csv").ok("model.bin from rows.csv")
    assert (repo.read("model.bin"), "rmse: {max: 1.0}" in repo.read(ML)) == ("ran\n", True)


def test_a_refusal_after_the_run_says_how_to_go_on_from_it(repo):
    command = ("python", "-c", "open('model.bin', 'a').write('ran')")
    repo.cli("adopt", "--train", "gone.csv", "--", *command).refused("phasegate adopt --last-run")
    repo.write("gone.csv", "a,y\n1,2\n")
    repo.cli("adopt", "--last-run").ok()
    assert (repo.read("model.bin"), "train: gone.csv" in repo.read(ML)) == ("ran", True)


def test_a_script_that_fails_or_does_nothing_gets_one_message(repo):
    repo.cli("adopt", "--", "python", "-c", "exit(3)").refused("E_RUN_FAILED: the command failed")
    said = repo.cli("adopt", "--", "python", "-c", "pass").refused(": nothing was captured").err
    assert "nothing to record" not in said


@libraries
def test_a_gated_project_that_lacks_blind_gets_it_once(repo):
    repo.write("data/rows.csv", rows(seed=4))
    repo.write("train.py", script("FRAME\nSPLIT\nFIT\nSCORE"))
    repo.cli("adopt", "--no-blind", "--accept", "accuracy>=0.7", "--", "python", "train.py").ok()
    whole = {path: yaml.safe_load(repo.read(path)) for path in (PHASES, CONFIG)}
    (repo.path / "work/checks/062-blind.check.yml").unlink()
    repo.edit(PHASES, '        - "062"\n', "")
    repo.write(CONFIG, repo.read(CONFIG).partition('  "062"')[0])
    assert "set a bar" not in repo.cli("adopt").ok("lacked blind", "phasegate blind").text
    assert {path: yaml.safe_load(repo.read(path)) for path in whole} == whole
    assert "# Each pass is committed" in repo.read(CONFIG)
    repo.cli("adopt").ok("nothing was changed")
    repo.cli("blind").ok()
    repo.cli("run", "062").ok()
