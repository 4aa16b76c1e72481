import pytest

from tests.support import PHASES, STATE, Repo, tamper


class TestVerify:
    def test_its_json(self, at_m2):
        answer = at_m2.cli("verify", "--json").ok().json
        (project,) = answer.pop("projects")
        assert answer == {"ok": True, "problems": [], "warnings": []}
        assert (project["project"], project["outcome"], project["evaluation"]["evidenced"]) == (
            ".",
            "verified",
            "M2",
        )
        (project,) = (
            at_m2.cli("verify", "--json", "--no-evidence", "HEAD...HEAD").ok().json["projects"]
        )
        assert (project["outcome"], project["evaluation"]) == ("not-run", None)
        at_m2.cli("verify", "HEAD~3").ok("not-started")

    @pytest.mark.parametrize("base", ["", "0" * 40])
    def test_a_base_that_ci_left_unset_is_no_empty_range(self, at_m2, base):
        at_m2.cli("verify", f"{base}..HEAD").refused("has no base")

    def test_a_branch_that_only_the_remote_has_is_offered_by_its_name(self, at_m2):
        at_m2.git("branch", "release")
        clone = at_m2.clone("clone")
        clone.cli("verify", "release..HEAD").refused("not a commit", "origin/release")
        assert "origin/" not in clone.cli("verify", "nowhere..HEAD").refused("git fetch").text

    def test_before_the_first_commit(self, repo):
        repo.single_check("true")
        repo.git("checkout", "--quiet", "--orphan", "first")
        repo.cli("verify").refused("E_GIT", "has no commit yet", "git commit")

    def test_no_defer(self, at_m2):
        at_m2.write("proof/1", "bad")
        at_m2.commit()
        at_m2.cli("defer", "--reason", "later").ok()
        at_m2.cli("verify").ok("deferred at M2")
        at_m2.cli("verify", "--no-defer").refused("--no-defer was given", "proof 1 is bad")
        at_m2.cli("verify", "--no-defer", "--no-evidence").refused("a defer is in force")

    def test_a_mended_breach_is_a_warning(self, at_m2):
        good = at_m2.state
        culprit = tamper(at_m2)
        at_m2.state = good
        at_m2.commit()
        at_m2.cli("verify").ok(f"commit {culprit[:7]}, mended since")

    def test_a_replacement_ref_hides_nothing(self, at_m2):
        at_m2.git("replace", "--graft", tamper(at_m2))
        at_m2.cli("verify").refused("history is kept")

    def test_it_lists_edits_to_the_criteria_of_reached_phases(self, at_m2):
        base = at_m2.head
        at_m2.check("020", "true")
        at_m2.check("040", "true")
        at_m2.write("work/checks/common.sh")
        at_m2.write("work/verify.sh", "true")
        at_m2.configure()
        at_m2.flow(["010", "proof"], ["020"], ["030"], ["040"])
        edit = at_m2.commit()[:7]
        at_m2.flow(["010", "proof"], ["020"], ["030"], ["proof"])
        at_m2.commit()
        warnings = at_m2.cli("verify", f"{base}..", "--json").ok().json["warnings"]
        assert {
            w["file"]: w["message"].removeprefix(f"criteria: commit {edit} ") for w in warnings
        } == {
            "work/checks/020-check.sh": "edited check 020 of M1",
            "work/checks/common.sh": "added a helper of the checks",
            "work/verify.sh": "added the verify entry",
            ".dsh-ml-phase/config.yml": "added the settings",
            PHASES: "edited the exit of M0",
        }

    def test_under_github_actions_it_annotates_and_obeys_no_check(self, at_m2):
        at_m2.check("020", "echo '::error::forged 100%'; exit 1")
        tamper(at_m2)
        lines = at_m2.cli("verify", env={"GITHUB_ACTIONS": "true"}).refused().out.splitlines()
        resume = lines.index(f"::{lines[0].removeprefix('::stop-commands::')}::")
        state_error, check_error, edit = lines[resume + 1 :]
        assert state_error.startswith(
            f"::error file={STATE},line=4,col=3,title=E_INVALID_TRANSITION::"
        )
        line = at_m2.read(PHASES).splitlines().index('     "020"') + 1
        assert check_error.startswith(f"::error file={PHASES},line={line},")
        assert check_error.endswith("forged 100%25")
        assert edit.startswith("::warning file=work/checks/020-check.sh")

    def test_a_shallow_clone_answers_only_what_it_can(self, at_m2):
        clone = at_m2.clone("shallow", "--depth=2")
        clone.cli("verify").refused("E_GIT", "git fetch --unshallow", "fetch-depth: 0")
        clone.cli("verify", "HEAD~5..").refused("git fetch --unshallow")
        clone.cli("verify", "HEAD~1..").ok()
        logged = clone.cli("log", "--json").ok("this clone is shallow").json
        assert [item["commit"] for item in logged] == [clone.head, None, None]

    def test_nothing_to_verify_is_no_pass(self, at_m2, tmp_path):
        at_m2.cli("verify", "--project", "work").refused("E_NO_PROJECT_ROOT")
        Repo.create(tmp_path / "empty").cli("verify").refused("E_GIT")
