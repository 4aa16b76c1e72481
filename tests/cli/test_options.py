import os
import shutil
from types import SimpleNamespace

import pytest

from tests.support import STATE, Repo, posix_only


@pytest.mark.parametrize(("words", "expected"), [("advance M", "M0 M1 M2 M3"), ("run 02", "020")])
def test_completion(ready, words, expected):
    env = {
        "_PHASEGATE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"phasegate {words}",
        "COMP_CWORD": "2",
    }
    assert (
        ready.run("phasegate", env=env).ok().out.replace("plain,", "").split() == expected.split()
    )
    assert not (ready / "..").run("phasegate", env=env).ok().out.strip()


def test_finding_the_project(ready, tmp_path):
    def code(repo, *options):
        return repo.cli("status", "--json", *options).json.get("error", {}).get("code")

    assert code(ready / "proof") is None
    assert code(ready, "--project", "..") == "E_PROJECT_ROOT_FORBIDDEN"
    assert (
        code(ready, "--project", "proof") == code(ready, "--marker", "other") == "E_NO_PROJECT_ROOT"
    )
    assert code(ready / "proof", "--marker", "work/checks") is None
    assert code(ready, "--rev", "nonesuch") == code(ready, "--rev", "a\nb") == "E_GIT"
    assert code(Repo(tmp_path / "home")) == "E_NO_PROJECT_ROOT"
    shutil.rmtree(ready.path / ".git")
    ready.cli("status").refused("E_GIT", "git init")


@posix_only
def test_a_document_must_be_a_file(at_m2):
    (at_m2.path / STATE).rename(at_m2.path / "elsewhere")
    (at_m2.path / STATE).symlink_to("../elsewhere")
    at_m2.cli("status").refused("is a link or a folder")
    at_m2.gate().refused("is a link or a folder")


def test_a_reason_is_not_expanded_on_windows(at_m2, monkeypatch):
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    at_m2.cli("defer", "--reason", "pro*").ok()
    assert at_m2.state["defer"]["reason"] == "pro*"
