"""Bars in every place that judges a change. No check runs, and there is no data."""

import json

import pytest

from tests.support import ML, PHASES, entry, state

LEAKAGE = "work/checks/020-leakage.check.yml"
LOWERED = ("E_PHASES_INVALID", "accept.f1.min went from 0.9 to 0.8", "phasegate amend")


def bars(repo, f1=0.9, brier=0.2):
    repo.write(ML, f"accept:\n  f1: {{min: {f1}}}\n  # a\n  # b\n  brier: {{max: {brier}}}\n")


def explain(repo, how):
    if how == "amend":
        return repo.cli("amend", "--reason", "harder data").ok()
    note = {"source": "the bar", "replacedBy": "a lower one", "reason": "why", "at": "today"}
    return repo.write(PHASES, json.dumps(json.loads(repo.read(PHASES)) | {"supersedes": [note]}))


def judged(repo):
    repo.git("add", "--all")
    return repo.hook("validate")


def verified(repo):
    return repo.cli("verify", "--no-evidence", "start..HEAD")


@pytest.fixture
def barred(repo):
    repo.flow(["010"], ["020"], ["030"])
    for prefix, uses in {"010": "acceptance", "020": "leakage", "030": "metrics"}.items():
        repo.builtin(prefix, uses)
    bars(repo)
    repo.configure(mode="validate")
    repo.state = state("M1", entry(None, "M0"), entry("M0", "M1"))
    repo.git("tag", "start", repo.commit())
    return repo


def test_a_lowered_bar_is_refused_everywhere_until_it_has_a_reason(barred, tmp_path):
    barred.git("clone", "--quiet", "--bare", ".", server := tmp_path / "server.git")
    barred.write(server / "hooks/pre-receive", "#!/bin/sh\nphasegate-hook receive\n").chmod(0o755)
    barred.git("remote", "add", "origin", server)
    barred.git("push", "--quiet", "--set-upstream", "origin", "main")
    bars(barred, 0.8)
    stopped = barred.hook("stop", stdin='{"session_id": "s"}')
    assert all(phrase in stopped.text for phrase in LOWERED)
    barred.gate().refused(f"{ML}:2:8", *LOWERED)
    start, _ = barred.head[:12], barred.commit()
    barred.hook("push").refused(*LOWERED, f"--since {start}")
    verified(barred).refused(*LOWERED)
    barred.run("git", "push").refused("pre-receive hook declined", *LOWERED)
    barred.cli("amend", "--reason", "harder data").ok("nothing was written", "--since")
    barred.cli("amend", "--reason", "harder data", "--since", start).ok()
    barred.commit()
    verified(barred).ok("mended since")
    barred.run("git", "push").ok()


def test_a_change_to_a_metrics_function_needs_a_reason(barred):
    own = "metrics: {top: {function: 'src/metrics.py:top'}}\naccept: {f1: {min: 0.9}, "
    barred.write(ML, own + "brier: {max: 0.2}, top: {min: 0.35}}\n")
    barred.write("src/metrics.py", "from shares import TOP\ndef top(labels, scores): return TOP\n")
    barred.write("src/shares.py", "TOP = 0.1\n")
    judged(barred).ok()
    barred.commit()
    barred.write("src/shares.py", "TOP = 0.1  # A tenth.\nOTHER = 2\n")
    judged(barred).silent()
    barred.write("src/shares.py", "TOP = 0.5\n")
    judged(barred).refused("metrics.top.code went from", "phasegate amend")
    start, _ = barred.head, barred.commit()
    verified(barred).refused("metrics.top.code went from")
    barred.cli("amend", "--reason", "the budget grew", "--since", start).ok()
    barred.commit()
    verified(barred).ok()
    barred.cli("report", f"{start}..", "--no-evidence").ok("metrics.top.code", "the budget grew")


@pytest.mark.parametrize(
    ("ml", "against", "fault"),
    [
        ("metrics: {f1: {function: 'a.py:f'}}", None, "no built-in metric has"),
        ("metrics: {top: {function: a.py}}", None, "must be a function such as"),
        ("metrics: {top: {takes: score}}", None, "function"),
        ("metrics:\naccept: {top: {min: 1}}", None, "top"),
        ("version: 4", None, "move the pin"),
        ("version: 3", {"lag": 7, "path": "a.csv"}, "no other key"),
        ("version: 3", {"prediction": "guess"}, "path"),
    ],
)
def test_a_misspelt_function_or_rival_is_refused_with_its_place(repo, ml, against, fault):
    repo.flow(["010"])
    repo.write(ML, ml)
    repo.builtin("010", "beats-baseline", against=against)
    judged(repo).refused(":1:" if "accept" not in ml else ":2:", fault)


def test_free_edits_are_listed_and_what_lies_ahead_is_not(barred):
    barred.builtin("030", "metrics", minRows=1)
    judged(barred).silent()
    bars(barred, 0.95)
    barred.builtin("020", "leakage", similarity=0.7)
    moves = "accept.f1.min went from 0.9 to 0.95", "check 020 similarity went from 0.8 to 0.7"
    judged(barred).ok(*moves)
    barred.commit()
    assert "minRows" not in verified(barred).ok(*moves).text


def test_a_rollback_frees_nothing(barred):
    barred.cli("advance", "M0", "--reason", "back").ok()
    barred.builtin("020", "leakage", allow={"rows": 0.5})
    judged(barred).refused("check 020 allow.rows went from nothing to 0.5")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (f"rm {ML}", "accept.f1.min went from 0.9 to nothing"),
        (f"mv {ML} {ML}.old", "accept.f1.min went from 0.9 to nothing"),
        (f"echo 'accept: {{brier: {{max: 0.2}}, f1: {{min: 0.9}}}}' > {ML}", "from f1 to brier"),
        (f"rm {LEAKAGE}", "check 020 uses went from leakage to nothing"),
        (f"mv {LEAKAGE} work/checks/020-leakage.sh", "check 020 uses went from leakage to nothing"),
        (f"echo 'uses: pinned' > {LEAKAGE}", "check 020 uses went from leakage to pinned"),
    ],
)
def test_there_is_no_way_round_by_the_files(barred, command, said):
    barred.run("sh", "-c", command).ok()
    judged(barred).refused(said)
    barred.commit()
    barred.commit()
    verified(barred).refused(said)


def test_a_check_file_may_change_its_name(barred):
    barred.git("mv", LEAKAGE, "work/checks/020-no-leaks.check.yaml")
    judged(barred).silent()


@pytest.mark.parametrize("damage", ["echo '[' >", "rm"])
@pytest.mark.parametrize("path", [ML, LEAKAGE])
def test_a_damaged_file_stands_for_its_last_readable_version(barred, path, damage):
    barred.run("sh", "-c", f"{damage} {path}").ok()
    barred.commit()
    barred.git("checkout", "start", "--", path)
    judged(barred).silent()
    bars(barred, 0.8) if path == ML else barred.builtin("020", "leakage", similarity=0.9)
    judged(barred).refused("went from 0.9 to 0.8" if path == ML else "went from 0.8 to 0.9")
    barred.commit()
    verified(barred).refused("a looser bar needs a reason")


def test_check_files_behind_a_link_are_followed(barred):
    barred.git("mv", "work/checks", "gates")
    (barred.path / "work").mkdir(exist_ok=True)
    (barred.path / "work/checks").symlink_to("../gates")
    barred.commit()
    barred.builtin("020", "leakage", similarity=0.9)
    barred.commit()
    verified(barred).refused("similarity went from 0.8 to 0.9")


def test_a_reason_for_one_bar_excuses_nothing_else(barred):
    bars(barred, brier=0.3)
    explain(barred, "amend")
    bars(barred, 0.8, 0.3)
    assert "brier" not in judged(barred).refused(*LOWERED).text
    bars(barred, brier=0.3)
    barred.edit(PHASES, '- "020"', '- "021"')
    judged(barred).refused("check 020 left the phases")


@pytest.mark.parametrize(
    ("how", "merge"), [("amend", "ff"), ("by hand", "ff"), ("amend", "squash")]
)
class TestBranches:
    @pytest.fixture(autouse=True)
    def loosened_on_a_branch(self, barred, how):
        barred.git("switch", "--quiet", "-c", "topic")
        bars(barred, brier=0.3)
        explain(barred, how)
        barred.commit()
        barred.git("switch", "--quiet", "main")

    def merged(self, repo, merge):
        repo.commit()
        repo.run("git", "merge", "--no-commit", f"--{merge}", "topic")

    def test_a_bar_loosened_with_a_reason_merges_cleanly(self, barred, merge):
        bars(barred, 0.95)
        self.merged(barred, merge)
        judged(barred).ok("accept.brier.max went from 0.2 to 0.3")
        barred.commit()
        verified(barred).ok()

    @pytest.mark.parametrize("tightened", [{"f1": 0.95}, {"brier": 0.1}])
    def test_losing_a_tightening_needs_a_reason_of_its_own(self, barred, merge, tightened):
        bars(barred, **tightened)
        self.merged(barred, merge)
        bars(barred, brier=0.3)
        lost = "0.95 to 0.9" if "f1" in tightened else "0.1 to 0.3"
        judged(barred).refused(lost)
        explain(barred, "amend")
        judged(barred).ok()
        barred.git("checkout", "topic", "--", PHASES)
        barred.commit()
        verified(barred).refused(lost)


def test_a_check_cannot_move_to_a_later_phase_after_a_step_back(barred):
    barred.state = state("M2", *barred.state["history"], entry("M1", "M2"))
    barred.commit()
    barred.cli("advance", "M1", "--reason", "back").ok()
    barred.flow(["010"], ["README"], ["030", "020"])
    judged(barred).refused("020", "moved to a later one")
    explain(barred, "amend")
    judged(barred).ok()


def test_an_entry_is_kept_unless_its_change_is_reverted(barred):
    flow = barred.read(PHASES)
    bars(barred, 0.8)
    explain(barred, "amend")
    barred.commit()
    barred.write(PHASES, flow)
    judged(barred).refused("reasons are kept")
    bars(barred, 0.9)
    judged(barred).ok()


def test_mending_a_typo_in_an_old_entry_excuses_nothing(barred):
    explain(barred, "in words")
    barred.commit()
    barred.edit(PHASES, '"why"', '"why not"')
    judged(barred).silent()
    bars(barred, 0.8)
    judged(barred).refused(*LOWERED)
