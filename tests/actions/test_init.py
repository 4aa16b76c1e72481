import re
from pathlib import Path

import pytest

from tests.support import CONFIG, ML, PHASES, Repo, posix_only


class TestInit:
    @posix_only
    def test_the_entry_does_not_choose_between_two_checks(self, repo):
        repo.cli("init", "--template", "minimal").ok()
        repo.write("work/checks/010-draft.py", "")
        repo.cli("run", "010").refused("has several files")
        repo.write(".gitignore", "*draft*")
        repo.cli("run", "010").refused("share a prefix")

    def test_minimal_fails_until_there_is_evidence(self, repo):
        repo.cli("init", "--template", "minimal").ok("id: phasegate-push", "phasegate install")
        repo.commit()
        repo.cli("advance").refused("write PROBLEM.md")
        repo.write("PROBLEM.md", "Reach 0.9.")
        repo.commit()
        repo.cli("advance", "M1", "--through").refused("write results.json")
        repo.write("results.json", '{"accuracy": 0.93}')
        repo.commit()
        repo.cli("advance", "M1", "--through").ok()

    @pytest.mark.parametrize("template", ["ml", "minimal"])
    def test_what_it_writes_stays_inside_the_plugins_yaml(self, repo, template):
        repo.cli("init", "--template", template).ok()
        allowed = r' *(- )?([\w"]+:)? ?("[^"]*"|1|true|\[\])?| *#.*'
        for file in filter(Path.exists, (repo.path / PHASES, repo.path / CONFIG)):
            lines = file.read_text().splitlines()
            assert all(re.fullmatch(allowed, line) for line in lines)
            assert (file.parent / lines[0].partition("$schema=")[2]).is_file()

    @pytest.mark.parametrize("template", ["ml", "minimal"])
    def test_it_never_overwrites_and_never_gets_in_the_way(self, repo, template):
        repo.write("work/verify.mjs", "mine")
        repo.write("work/checks/020-mine.sh", "mine")
        written = repo.cli("init", "--template", template, "--json").ok().json["written"]
        assert not [path for path in written if "verify" in path or "020" in path]
        repo.cli("validate").ok()
        repo.write(PHASES, "mine")
        next(repo.path.glob("work/checks/010-*")).unlink()
        assert repo.cli("init", "--template", template, "--json").ok().json["written"] == []
        assert repo.read(PHASES) == "mine"

    def test_ml_has_the_built_in_checks_and_asks_for_each_blank(self, repo):
        repo.cli("init").ok("ml.yml")
        assert len(repo.cli("phases", "--json").ok().json["phases"]) == 9
        assert {file.suffix for file in repo.path.glob("work/**/*.*")} == {".yml"}
        repo.cli("status").ok("acceptance needs task")
        repo.edit(ML, "task:", "task: regression")
        repo.edit(ML, "accept:", "accept: {mae: {max: 3}}")
        assert repo.evidenced() == "M0"

    def test_where_it_writes(self, repo, tmp_path):
        repo.cli("init", "--project", "services/a").ok()
        assert (repo.path / "services/a" / PHASES).exists()
        repo.cli("init", "--project", "..").refused("E_PROJECT_ROOT_FORBIDDEN")
        Repo(tmp_path / "home").cli("init").ok("git init")
