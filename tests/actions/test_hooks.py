"""The commit hook: every row of the gate's table, and every way in which git commits."""

import shutil

import pytest

from tests.support import CONFIG, PHASES, STATE, entry, state


@pytest.fixture
def broken(at_m2):
    at_m2.write("proof/1", "bad")
    return at_m2


def test_it_is_silent_when_all_is_well_and_runs_no_further_than_the_claim(at_m2):
    at_m2.write("proof/3", "bad")
    at_m2.gate().silent()
    assert at_m2.runs() == ["010", "020", "030"]


def test_a_refusal_has_the_rail_the_checks_words_and_the_ways_on(broken):
    lines = broken.gate().refused().err.splitlines()
    assert lines[:5] == [
        "phasegate: commit blocked: M2 is declared, but the evidence stops at M0",
        "",
        "  M0 ✓  M1 ✗  [M2]·  M3",
        "",
        "  M1 Phase 1",
    ]
    assert lines[5].startswith("    E_CHECK_FAILED  020  work/checks/020-check.sh  (exit 1, ")
    assert lines[6] == "      proof 1 is bad"
    assert lines[7].startswith("      ran in place, with ")
    assert lines[9:] == [
        "  Fix it and try again:    phasegate run --staged 020",
        '  Or step back:            phasegate advance M0 --reason "..."',
        '  Or override, on record:  phasegate defer --reason "..."',
    ]


def test_m8_declared_with_m0_failing_is_blocked_although_gap_is_0(repo):
    repo.standard_project(9).write("proof/0", "bad")
    repo.state = state("M8")
    assert repo.cli("status", "--json").json["gap"] == 0
    repo.gate().refused("M8 is declared, but no phase is evidenced", "--no-commit")


def test_without_a_state_it_passes_but_still_validates(ready):
    ready.write("proof/0", "bad")
    ready.gate().silent()
    ready.configure(activationMode="always")
    ready.gate().ok("not started")
    ready.edit(PHASES, '"010"', '"011"')
    ready.gate().refused("E_UNKNOWN_CHECK")
    assert ready.runs() == []


def test_it_is_silent_without_a_project(repo):
    repo.write("file")
    repo.gate().silent()


def test_every_problem_is_told_at_once(at_m2):
    at_m2.edit(PHASES, '"040"', '"041", 50')
    at_m2.configure(mode="strict")
    at_m2.state |= {"gap": 0}
    at_m2.gate().refused(
        "4 problems", "E_UNKNOWN_CHECK", "E_PHASES_INVALID", "E_CONFIG_INVALID", f"{STATE}:"
    )


def test_the_first_phase_is_a_claim_only_once_it_was_advanced_to(ready):
    ready.write("proof/0", "bad")
    ready.state = state("M0")
    ready.gate().ok("M0 is the starting point")
    ready.state = state("M0", entry(None, "M0"))
    ready.gate().refused("no phase is evidenced")


def test_the_built_in_flow_can_start_and_never_pass(repo):
    repo.state = state("M0")
    repo.gate().ok("starting point")
    repo.commit()
    (blocker,) = repo.cli("advance", "--json").refused().json["blockers"]
    assert (blocker["kind"], blocker["check"], blocker["code"]) == ("check", "", "E_CHECK_FAILED")


def test_a_defer_passes_with_the_gap_who_when_and_why(broken):
    broken.cli("defer", "--reason", "relabelling", "--scope", "labels").ok()
    at = broken.state["defer"]["at"]
    broken.gate().ok(
        "unproven: M1, M2",
        "labels was deferred by Test Author",
        at,
        "relabelling",
        "proof 1 is bad",
    )
    broken.configure(maxDeferDays=0)
    broken.gate().refused("past maxDeferDays")


def test_a_rollback_and_a_defer_land_on_a_broken_head(hooked):
    hooked.write("proof/0", "bad")
    (hooked.path / "work/checks/040-check.sh").unlink()
    hooked.commit()
    hooked.cli("advance", "M1", "--reason", "regressed").ok()
    hooked.write(PHASES, "version: [")
    hooked.commit()
    assert hooked.cli("defer", "--reason", "later", "--json").ok().json["evaluation"] is None
    hooked.cli("defer", "--clear", "--reason", "no", "--no-commit").ok()
    hooked.gate().ok("warning: not valid YAML")
    assert hooked.runs() == []


def test_a_defer_lands_even_on_a_claim_that_was_edited_by_hand(hooked):
    hooked.state |= {"declared": "M3"}
    hooked.commit()
    hooked.cli("defer", "--reason", "later").ok()
    hooked.cli("verify", "--no-evidence").refused("leads to M3")


def test_a_forward_move_is_judged_even_if_only_the_state_changes(at_m2):
    at_m2.write("proof/3", "bad")
    at_m2.commit()
    at_m2.state = state("M3", *at_m2.state["history"], entry("M2", "M3"))
    at_m2.gate().refused("proof 3 is bad")
    at_m2.gate(
        env={"PHASEGATE_RECEIPT": f"{at_m2.head} {at_m2.git('rev-parse', f'HEAD:{STATE}')} "}
    ).refused()


def test_observe_reports_and_passes(broken):
    broken.git("config", "phasegate.mode", "observe")
    broken.gate().ok("would be blocked, but mode is observe", "proof 1 is bad")
    broken.git("config", "phasegate.mode", "obsrve")
    broken.gate().refused("E_CONFIG_INVALID", "git config phasegate.mode enforce")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"mode": "validate"}, "not run here: mode is validate"),
        ({"evidenceBranches": ["release/*"]}, ""),
        ({"checks": {"020": {"skipIn": ["commit"]}}}, "because of skipIn: check (020)"),
    ],
)
def test_evidence_can_be_left_out_but_not_for_a_forward_move(broken, settings, said):
    broken.configure(**settings)
    broken.gate().ok(said)
    broken.commit()
    broken.cli("verify").refused("proof 1 is bad")
    broken.state = state("M3", *broken.state["history"], entry("M2", "M3"))
    broken.gate().refused("proof 1 is bad")


def test_activation_off_silences_the_hooks_and_not_verify(broken):
    broken.configure(activationMode="off")
    broken.gate().silent()
    broken.commit()
    broken.cli("verify").refused()


def test_the_validate_hook_runs_no_project_code(broken):
    broken.git("add", ".")
    broken.hook("validate").silent()
    assert broken.runs() == []


def test_settings_that_cannot_apply_are_named(at_m2):
    at_m2.configure(checks={"099": {}, "x-note": 1})
    at_m2.gate().ok('no phase lists check "099"')
    at_m2.configure(checks={"010": {"inputs": ["../elsewhere"]}})
    at_m2.gate().refused("leaves the repository", f"{CONFIG}:5:")


class TestWithGit:
    def test_what_is_staged_is_judged_and_not_what_is_on_disk(self, hooked):
        hooked.write("proof/1", "bad")
        hooked.write("notes")
        hooked.git("add", "notes")
        hooked.run("git", "commit", "-qam", "all").refused("proof 1 is bad")
        hooked.run("git", "commit", "-qm", "path", "--", "proof").refused("proof 1 is bad")
        hooked.run("git", "commit", "-qm", "staged").silent()
        hooked.run("git", "commit", "-qa", "--amend", "--no-edit").refused("proof 1 is bad")

    def test_a_deletion_alone_is_judged(self, hooked):
        hooked.git("rm", "--quiet", "proof/0")
        hooked.try_commit().refused("proof 0 is bad")

    def test_a_clean_merge_is_judged_against_both_parents(self, hooked):
        hooked.git("switch", "--quiet", "-c", "topic")
        hooked.cli("advance").ok()
        hooked.git("switch", "--quiet", "main")
        hooked.write("notes")
        hooked.commit()
        hooked.run("git", "merge", "-s", "ours", "topic").refused("history is kept")
        hooked.git("merge", "--abort")
        hooked.write("proof/3", "bad")
        hooked.commit()
        hooked.run("git", "merge", "topic").refused("proof 3 is bad", "--no-commit")

    def test_an_editors_pathspec_setting_changes_nothing(self, hooked):
        hooked.cli("advance", env={"GIT_LITERAL_PATHSPECS": "1"}).ok()

    def test_a_hook_that_starts_in_a_subfolder_finds_the_top_and_the_index(self, broken):
        broken.git("add", ".")
        env = {"GIT_INDEX_FILE": ".git/index", "GIT_DIR": str(broken.path / ".git")}
        (broken / "work").hook("commit", env=env).refused("proof 1 is bad")


class TestSeveralProjects:
    @pytest.fixture
    def monorepo(self, repo):
        for name in ("a", "services/b c"):
            project = (repo / name).standard_project(1)
            project.configure(checks={"010": {"inputs": ["proof", "../lib"]}})
        repo.commit()
        repo.cli("install").ok()
        (repo / "a/proof").cli("advance").ok()
        repo.cli("advance", "--project", "services/b c").ok()
        repo.runs()
        return repo

    def test_evidence_runs_where_the_change_touches(self, monorepo):
        assert "Phase-Project: services/b c" in monorepo.git("log", "-1")
        for path, runs in (("README", 0), ("a/notes", 1), ("lib/x", 1), ("services/b c/notes", 1)):
            monorepo.write(path)
            monorepo.gate("--no-cache").silent()
            assert len(monorepo.runs()) == runs, path
            monorepo.commit()
        assert [p["project"] for p in monorepo.cli("verify", "--json").json["projects"]] == [
            "a",
            "services/b c",
        ]

    def test_all_are_validated_and_project_narrows(self, monorepo):
        monorepo.write("services/b c/proof/0", "bad")
        monorepo.gate().refused("in services/b c", "--project 'services/b c'")
        monorepo.gate("--project", "a").silent()
        monorepo.gate("--project", "typo").refused("E_NO_PROJECT_ROOT", "a, services/b c")
        monorepo.write(f"a/{PHASES}", "[]")
        monorepo.commit()
        monorepo.write("README")
        monorepo.gate().refused(f"a/{PHASES}:1:1")

    def test_a_suggested_command_works_from_where_the_user_is(self, monorepo):
        monorepo.cli("install").ok()
        monorepo.write("a/proof/0", "bad")
        (monorepo / "a").try_commit().refused("phasegate run --staged 010\n")
        (monorepo / "services").try_commit().refused("010 --project ../a\n")

    def test_a_project_can_move_with_its_history(self, monorepo):
        first = monorepo.cli("log", "--json", "--project", "a").json
        monorepo.git("mv", "a", "moved")
        monorepo.try_commit().silent()
        monorepo.cli("verify").ok()
        assert monorepo.cli("log", "--json", "--project", "moved").json == first

    def test_a_move_is_no_way_to_lose_history(self, monorepo):
        monorepo.git("mv", "a", "moved")
        (monorepo / "moved").state = state("M0")
        monorepo.commit()
        monorepo.cli("verify").refused("retired")

    def test_beyond_the_searched_commits_moves_and_the_base_are_still_followed(
        self, monorepo, monkeypatch
    ):
        monkeypatch.setattr("phasegate_hooks.git.walks.SEARCHED_COMMITS", 1)
        project = monorepo / "a"
        project.state = state("M0")
        monorepo.commit("Lose the history")
        monorepo.git("mv", "a", "moved")
        base = monorepo.commit()
        shutil.rmtree(monorepo.path / "services")
        monorepo.commit()
        monorepo.commit("Bury both")
        monorepo.cli("verify", "--no-evidence").refused(f"a/{STATE}")
        monorepo.cli("verify", "--no-evidence", f"{base}..").refused(f"b c/{STATE}")

    def test_retiring_is_a_warning_here_and_a_refusal_in_ci(self, monorepo):
        shutil.rmtree(monorepo.path / "a/.dsh-ml-phase")
        monorepo.try_commit().ok("the project was retired")
        monorepo.cli("verify").refused("--allow-retire")
        monorepo.cli("verify", "--allow-retire").ok("retired")
