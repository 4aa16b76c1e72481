"""The history rules on real commits."""

import pytest

from tests.support import CONFIG, PHASES, STATE, entry, state

NOTE = {"source": "check 020", "replacedBy": "nothing", "reason": "obsolete", "at": "2026-01-01"}


def test_a_hand_edit_is_blocked_with_both_the_rule_and_the_gap(at_m2):
    at_m2.write("proof/3", "bad")
    at_m2.commit()
    at_m2.state |= {"declared": "M3"}
    at_m2.gate().refused(
        f"{STATE}:3:3: E_INVALID_TRANSITION", "evidence stops at M2", "proof 3 is bad"
    )
    (problem,) = at_m2.cli("validate", "--json").refused().json["problems"]
    assert list(problem) == ["file", "line", "column", "code", "message"]
    at_m2.commit()
    at_m2.cli("validate", "--rev", "HEAD").refused("every change is recorded")
    at_m2.cli("advance", "M2", "--reason", "undo").ok()


def refuted(origin, to, status="fail", code=1, **more):
    said = {"stdout": "", "stderr": "", "durationMs": 1, "ranAt": "then"}
    result = {"stage": to, "check": "040", "exitCode": code, "status": status, **said}
    return entry(origin, to, evidenceSnapshot=[result], **more)


def test_an_entry_that_records_a_failure_proves_nothing_until_it_is_withdrawn(at_m2):
    base = at_m2.head
    at_m2.state = state("M3", *at_m2.state["history"], refuted("M2", "M3"))
    said = ("E_INVALID_TRANSITION", "check 040 did not pass (fail, exit 1)", "advance M2 --reason")
    at_m2.gate().refused(*said)
    tip = at_m2.commit()
    at_m2.cli("validate").refused(*said)
    at_m2.cli("verify", "--no-evidence").refused(*said)
    at_m2.hook("push", "origin", stdin=f"HEAD {tip} refs/heads/main {base}").refused(*said)
    (at_m2 / ".git").hook("receive", stdin=f"{base} {tip} refs/heads/main").refused(*said)
    at_m2.cli("install").ok()
    at_m2.cli("advance", "M2", "--reason", "it never passed").ok()
    at_m2.cli("advance").ok()
    at_m2.cli("verify").ok()


@pytest.mark.parametrize(("status", "code"), [("skip", 2), ("timeout", -1), ("pass", 1)])
def test_a_first_state_is_held_to_its_snapshots_too(repo, status, code):
    repo.standard_project().state = state("M0", refuted(None, "M0", status, code))
    repo.commit()
    repo.cli("verify", "--no-evidence").refused("did not pass", "phasegate defer")
    repo.cli("advance").refused("did not pass")
    repo.cli("defer", "--reason", "it never passed").ok()
    repo.cli("advance").ok()


def test_a_step_back_may_record_the_failure_that_caused_it(at_m2):
    at_m2.state = state("M1", *at_m2.state["history"], refuted("M2", "M1", reason="rollback: x"))
    at_m2.gate().silent()


def test_the_plugins_transitions_are_accepted_from_plain_git(hooked):
    defer = {"reason": "why", "by": "agent", "at": "2026-01-02"}
    steps = [entry("M2", "M3"), entry("M3", "M3", "defer set: why")]
    hooked.state = state("M3", *hooked.state["history"], *steps, defer=defer)
    hooked.try_commit().ok("deferred by agent")
    logged = hooked.cli("log", "--json").json[:2]
    assert [(e["action"], e["commit"], e["signedOff"]) for e in logged] == [
        ("defer", hooked.head, False),
        ("advance", hooked.head, False),
    ]
    hooked.cli("verify").ok()
    hooked.cli("verify", "--require-signoff").refused(
        f"commit {hooked.head[:7]} adds to the history without"
    )


def test_the_way_to_a_sign_off_keeps_what_a_merge_holds(at_m2):
    at_m2.git("branch", "topic")
    at_m2.cli("advance", "--no-commit").ok()
    at_m2.commit()
    at_m2.cli("verify", "--require-signoff").refused("git commit --amend --no-edit --signoff")
    at_m2.commit()
    at_m2.cli("verify", "--require-signoff").refused("git rebase --signoff")
    at_m2.git("switch", "--quiet", "topic")
    at_m2.git("merge", "--quiet", "--no-ff", "main")
    at_m2.cli("verify", "--require-signoff").refused("squash the branch")


def test_a_blocked_merge_is_offered_ways_that_work_in_a_merge(hooked):
    hooked.git("switch", "--quiet", "-c", "topic")
    hooked.write("proof/1", "bad")
    hooked.commit()
    hooked.git("switch", "--quiet", "main")
    hooked.run("git", "merge", "--no-ff", "topic").refused('defer --reason "..." --no-commit')
    hooked.cli("advance", "M0", "--reason", "why").refused('M0 --reason "..." --no-commit')
    hooked.cli("defer", "--reason", "...", "--no-commit").refused("needs a reason")
    hooked.cli("defer", "--reason", "why", "--no-commit").ok("git commit --signoff")
    hooked.git("commit", "--signoff")
    hooked.cli("verify", "--require-signoff").ok("deferred at M2")


def test_the_state_cannot_be_deleted_and_resolve_brings_it_back(at_m2):
    (at_m2.path / STATE).unlink()
    at_m2.gate().refused("state file was deleted")
    at_m2.cli("status").ok("has been deleted", "phasegate resolve")
    assert at_m2.cli("resolve", "--json").json["state"]["declared"] == "M2"
    assert at_m2.git("status", "--porcelain") == ""
    (at_m2.path / STATE).unlink()
    at_m2.commit()
    at_m2.cli("resolve").ok("M0 is declared", "New entry: rollback")
    at_m2.gate().silent()


def test_a_history_that_is_lost_for_a_while_hides_no_other_rule(at_m2):
    base = at_m2.head
    (at_m2.path / STATE).unlink()
    at_m2.commit()
    at_m2.flow(["010"], ["proof/1"], ["030"], ["040"])
    at_m2.commit()
    at_m2.git("checkout", base, "--", STATE)
    at_m2.commit()
    at_m2.cli("verify", f"{base}..").refused("check 020 left the phases that were reached")


def test_output_can_be_redacted(repo):
    repo.standard_project().check("010", "echo private")
    repo.commit()
    repo.cli("advance").ok()
    repo.edit(STATE, r"private\n", "")
    repo.cli("advance").refused("E_WRITE_CONFLICT", "changes that are not committed")
    repo.gate().silent()
    repo.commit()
    repo.cli("verify", "--require-signoff").ok()


@pytest.mark.parametrize("file", [STATE, CONFIG])
def test_an_unreadable_parent_hides_nothing(at_m2, file):
    good = at_m2.state
    at_m2.write(file, "{")
    at_m2.commit()
    at_m2.configure()
    at_m2.state = state("M0")
    at_m2.gate().refused("3 entries were removed")
    at_m2.state = good
    at_m2.gate().silent()
    at_m2.commit()
    at_m2.cli("verify").ok()


def test_a_state_file_that_the_settings_move_is_followed(at_m2):
    at_m2.configure(projectStateFile="meta/s.json", projectPhasesFile="meta/p.yml")
    at_m2.write("meta/p.yml", at_m2.read(PHASES))
    at_m2.git("mv", STATE, "meta/s.json")
    at_m2.gate().silent()
    at_m2.commit()
    at_m2.cli("advance").ok()
    assert all(item["commit"] for item in at_m2.cli("log", "--json").json)
    at_m2.write("meta/s.json", '{"version": 1, "declared": "M0", "history": []}')
    at_m2.commit()
    at_m2.cli("verify").refused("meta/s.json:1:", "4 entries were removed")


def test_taking_out_a_criterion_needs_the_lines_that_the_refusal_gives(at_m2):
    phase = "  - {{id: M{0}, name: n, exit: {{checks: [], artifacts: [proof/{0}]}}}}\n"
    at_m2.write(PHASES, "version: 1\nphases:\n" + "".join(map(phase.format, range(3))))
    refusal = at_m2.gate().refused("check 010, check 020, check 030 left").err
    at_m2.write(PHASES, at_m2.read(PHASES) + refusal[refusal.index("supersedes:") :])
    at_m2.gate().refused("fill in the reason")
    at_m2.edit(PHASES, '"..."', '"the files are proof enough"')
    at_m2.gate().silent()


def test_renaming_the_declared_phase(hooked):
    hooked.flow(["010"], ["020"], ["030"], ["040"], supersedes=[NOTE])
    hooked.edit(PHASES, '"M2"', '"split"')
    hooked.try_commit().refused("E_STATE_CORRUPT", "--no-commit --reason")
    hooked.cli("advance", "split", "--no-commit").refused("E_STATE_CORRUPT")
    hooked.cli("advance", "M3", "--no-commit", "--reason", "a leap").refused("would skip split")
    hooked.cli("advance", "split", "--no-commit", "--reason", "renamed").ok()
    hooked.try_commit().silent()
    hooked.cli("verify").ok()
