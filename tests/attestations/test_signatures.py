"""With signers, none of these forgeries passes in a clone without data, and keys can change."""

import json
import re
import shutil
import tempfile

import pytest
import yaml

from tests.support import TOP, Repo, needs, posix_only, started, wait_for
from tests.team import (
    DATA,
    EVIDENCE,
    SCORE,
    SIGNERS,
    act_as,
    change_json,
    clone_for,
    give_data,
    listing,
    outcome,
    pull,
)


@pytest.fixture
def outsider(signed, keys):
    return clone_for(signed, "outsider", keys)


def judged(repo):
    repo.commit()
    return repo.cli("verify", "--attested", "origin/main..")


def test_the_keys_principal_is_the_person(outsider):
    shown = judged(outsider).ok("attested and signed by maker@example.com", "attested at M2")
    assert "lies" not in shown.text


@posix_only
def test_the_docs_show_how_to_check_one_without_phasegate(outsider):
    (script,) = re.findall(
        r"(?s)```sh\n(ssh-keygen -Y verify.*?)```", (TOP / "docs/reference/trust.md").read_text()
    )
    script = re.sub(r"\d{3}-metrics", "030-check", script).replace("you@", "maker@")
    outsider.run("sh", "-c", script).ok('Good "phasegate" signature')
    outsider.edit(SCORE, "0.93", "0.99")
    assert outsider.run("sh", "-c", script).code


def test_an_edited_or_unsigned_attestation(outsider):
    change_json(outsider, SCORE, lambda it: it["predicate"]["measurements"][0].update(value=0.99))
    judged(outsider).refused(f"{SCORE} is not signed by a key among the signers")
    outsider.git("checkout", "origin/main", "--", SCORE)
    outsider.git("rm", "--quiet", f"{SCORE}.sig")
    judged(outsider).refused("is not signed")


def test_one_copied_to_another_check(outsider):
    for suffix in ("", ".sig"):
        outsider.write(SCORE + suffix, outsider.read(DATA + suffix))
    judged(outsider).refused("made for another check or project")


@pytest.mark.parametrize("folder", ["twin", "."])
def test_one_copied_to_another_project(signed, tmp_path, folder):
    other = Repo.create(tmp_path / "other")
    shutil.copytree(
        signed.path,
        other.path / folder,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns(".git", "data", "model"),
    )
    if folder == ".":
        other.state |= {"history": [entry | {"at": "2020"} for entry in other.state["history"]]}
    other.commit()
    other.cli("verify", "--attested").refused("made for another check or project")


def test_a_change_cannot_admit_its_own_signer(signed, outsider, keys):
    give_data(signed, outsider)
    outsider.write("model", "ok, and forged")
    outsider.cli("attest").refused("E_SIGNATURE", "your signing key is not in")
    outsider.write(SIGNERS, listing(keys, "outsider"))
    outsider.cli("attest").refused("your signing key is not in")
    outsider.gate().refused("without the signature of a key that it held before")
    outsider.commit()
    outsider.git("checkout", "--quiet", "--orphan", "forged")
    outsider.commit()
    outsider.cli("attest").ok()
    outsider.git("switch", "--quiet", "main")
    outsider.git("checkout", "forged", "--", EVIDENCE)
    outsider.run("rm", "-r", "data", "model").ok()
    judged(outsider).refused("without the signature", "is not signed")
    outsider.cli("verify", "--attested").refused("without the signature")


@pytest.mark.parametrize(("content", "cause"), [(None, "was deleted"), ("", "without the sig")])
def test_nor_delete_or_empty_the_list(outsider, content, cause):
    (outsider.path / SIGNERS).unlink() if content is None else outsider.write(SIGNERS, content)
    outsider.gate().refused(cause)
    outsider.commit()
    outsider.commit("Bury it")
    outsider.cli("verify", "--no-evidence", "origin/main..").refused("E_INVALID_TRANSITION", cause)


def test_a_rotated_key_and_the_end_of_signing(signed, outsider, keys):
    signed.cli("install").ok()
    signed.git("branch", "old")
    signed.write(SIGNERS, signed.read(SIGNERS) + listing(keys, "spare", "maker"))
    signed.cli("attest").ok("change the signers", "Nothing new")
    with_both = signed.head
    signed.git("config", "user.signingkey", keys / "spare")
    signed.write(SIGNERS, listing(keys, "spare", "maker"))
    signed.cli("attest").ok("change the signers", SCORE)
    pull(outsider, signed)
    assert outcome(outsider, "--attested", f"{with_both}..") == "attested"
    assert outcome(outsider, "--attested") == "attested"

    outsider.git("checkout", with_both, "--", SIGNERS, f"{SIGNERS}.sig")
    outsider.gate().refused("E_INVALID_TRANSITION")

    signed.git("switch", "--quiet", "old")
    signed.write("notes")
    signed.commit()
    signed.run("git", "merge", "--quiet", "main").ok()
    signed.write(SIGNERS, "# nobody signs any more\n")
    signed.cli("attest").ok("change the signers")
    signed.cli("verify").ok()


def test_an_old_list_cannot_be_brought_back_with_its_signature(signed, keys):
    both = signed.read(SIGNERS)
    signed.write(SIGNERS, both + listing(keys, "outsider"))
    signed.cli("attest").ok()
    admitted = signed.head
    signed.write(SIGNERS, both)
    signed.cli("attest").refused("add a comment line")
    signed.write(SIGNERS, f"# the outsider has left\n{both}")
    signed.cli("attest").ok()
    signed.git("checkout", admitted, "--", SIGNERS, f"{SIGNERS}.sig")
    signed.gate().refused("just as it once was")


def test_a_list_that_slipped_past_the_hooks_can_be_signed_afterwards(signed, keys):
    signed.write(SIGNERS, signed.read(SIGNERS) + listing(keys, "spare"))
    signed.commit()
    signed.cli("verify").refused("phasegate attest")
    signed.cli("attest").ok("change the signers")
    signed.cli("verify").ok("mended since")


def test_a_public_key_pasted_without_a_name_is_caught_before_it_locks_all_out(attesting, keys):
    attesting.write(SIGNERS, "# people\n" + (keys / "maker.pub").read_text())
    attesting.gate().refused(f"{SIGNERS}:2:1", "write the e-mail address")
    attesting.cli("attest").refused(f"{SIGNERS}:2:1")


@pytest.mark.parametrize(("limit", "holds"), [("20000101", False), ("29990101", True)])
def test_valid_before_goes_by_the_time_of_signing(signed, keys, limit, holds):
    signed.git("checkout", "--quiet", "--orphan", "limited")
    signed.write(SIGNERS, listing(keys, "maker", options=f'valid-before="{limit}"'))
    signed.commit()
    assert (outcome(signed.clone("laptop"), "--attested") == "attested") == holds


@posix_only
@needs("ssh-agent")
@pytest.mark.parametrize("is_literal", [True, False])
def test_a_key_in_an_agent(signed, keys, tmp_path, monkeypatch, is_literal):
    public = shutil.copy(keys / "reviewer.pub", tmp_path)
    key = f"key::{(keys / 'reviewer.pub').read_text().strip()}" if is_literal else public
    signed.git("config", "user.signingkey", key)
    socket = started.enter_context(tempfile.TemporaryDirectory()) + "/agent"
    monkeypatch.setenv("SSH_AUTH_SOCK", socket)
    signed.cli("attest", "M3").refused("E_SIGNATURE", "could not sign")
    signed.start("ssh-agent", "-D", "-a", socket)
    # The socket is there a moment before the agent listens on it.
    wait_for(lambda: signed.run("ssh-add", keys / "reviewer").code == 0)
    signed.cli("attest", "M3").ok("040-check.json")


@posix_only
def test_without_ssh_keygen_nothing_passes(outsider, tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("git", "sh", "grep"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    outsider.cli("verify", "--attested", env={"PATH": str(tmp_path / "bin")}).refused(
        "E_SIGNATURE", "ssh-keygen, which is not on PATH"
    )


def test_someone_without_a_key_can_advance_and_spoils_no_attestation(signed):
    signed.git("config", "--unset", "user.signingkey")
    signed.write("model", "ok, retrained")
    signed.cli("attest").refused("git config user.signingkey")
    signed.cli("advance", "M1", "--reason", "again").ok()
    signed.cli("advance").ok("nothing was attested")
    assert signed.git("diff", "--name-only", "HEAD~2", "--", EVIDENCE) == ""


@posix_only
def test_a_formatter_and_autocrlf_break_no_signature(signed, keys):
    windows = clone_for(signed, "reviewer", keys, "--config", "core.autocrlf=true")
    windows.write(".git/info/attributes", "*.sh eol=lf")
    windows.run("sh", "-c", "rm work/checks/*.sh && git checkout -q .").ok()
    assert windows.evidenced() == "M2"
    formatter = (
        "import json, sys\n"
        "for f in sys.argv[1:]: s = json.load(open(f)); json.dump(s, open(f, 'w'))"
    )
    windows.write(".git/format.py", formatter)
    hook = f"python .git/format.py {EVIDENCE}/040*.json; git diff --quiet"
    windows.write(".git/hooks/pre-commit", f"#!/bin/sh\n{hook}\n").chmod(0o755)
    windows.cli("attest", "M3").refused("phasegate commit")
    windows.cli("commit").ok("commit evidence")
    assert json.loads(windows.cli("approve", "--json").ok().out)["commit"] == windows.head
    act_as(windows, "outsider").cli("advance").ok()


def test_two_branches_each_add_a_signer_and_one_takes_a_key_out(signed, keys):
    signed.cli("install").ok()
    signed.git("switch", "--quiet", "-c", "other")
    signed.write(SIGNERS, listing(keys, "maker") + listing(keys, "spare"))
    signed.write("notes", "theirs")
    signed.cli("attest").ok()
    signed.commit()
    signed.git("switch", "--quiet", "main")
    signed.write(SIGNERS, signed.read(SIGNERS) + listing(keys, "outsider"))
    signed.write("notes", "ours")
    signed.cli("attest").ok()
    signed.commit()
    signed.run("git", "merge", "other").refused("CONFLICT")
    signed.cli("resolve").ok("Joined the lists of signers", "Still in conflict: notes")
    assert sorted(it.partition("@")[0] for it in signed.read(SIGNERS).splitlines()) == [
        *("maker", "outsider", "spare")
    ]
    signed.write("notes", "both")
    signed.try_commit().ok()
    assert outcome(signed.clone("laptop"), "--attested") == "attested"


@posix_only
@pytest.mark.parametrize("way", ["program", "alone"])
def test_it_signs_where_git_does_and_where_git_signs_with_gpg(signed, keys, way):
    if way == "program":
        # As a password manager does, it alone has the private half.
        script = f'for last; do :; done; ssh-keygen -Y sign -n "$4" -f {keys}/maker "$last"'
        signed.write(".git/sign", f"#!/bin/sh\n{script}\n").chmod(0o755)
        signed.git("config", "gpg.ssh.program", signed.path / ".git/sign")
        signed.git("config", "--unset", "user.signingkey")
        signed.git("config", "gpg.ssh.defaultKeyCommand", f"cat {keys}/maker.pub")
    else:
        signed.git("config", "gpg.format", "openpgp")
        signed.git("config", "user.signingkey", "0123456789ABCDEF")
        signed.cli("attest", "M3").refused("git config phasegate.signingKey")
        signed.git("config", "phasegate.signingKey", keys / "maker")
    signed.write("model", "ok, retrained")
    signed.cli("attest", "M3").ok(SCORE, "040-check.json")
    assert outcome(signed.clone("laptop"), "--attested") == "attested"


def test_a_key_that_is_listed_for_git_alone_is_told_so(attesting, keys):
    act_as(attesting, "maker", keys).write(
        SIGNERS, listing(keys, "maker", options='namespaces="git"')
    )
    attesting.cli("attest").refused('namespaces="git,phasegate"')
    attesting.edit(SIGNERS, '"git"', '"git,phasegate"')
    attesting.cli("attest").ok()


@pytest.mark.long
def test_the_gitlab_recipe_goes_by_the_signers_of_the_target_branch(signed, keys):
    recipe = re.search(
        r"(?s)## GitLab CI\s+```yaml\n(.*?)```", (TOP / "docs/guides/ci.md").read_text()
    )
    script = "\n".join(yaml.safe_load(recipe[1])["phasegate"]["script"])
    script = script.replace("/tmp/phasegate/bin/", "")
    branch = clone_for(signed, "reviewer", keys)
    give_data(signed, branch)
    branch.write("model", "ok, retrained")
    branch.cli("attest").ok()
    branch.run("rm", "-r", "data", "model").ok()

    def job(clone, **variables):
        return clone.run("sh", "-ec", script, env={"CI_DEFAULT_BRANCH": "main", **variables})

    job(branch, CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main").ok("attested at M2")
    before = signed.head
    signed.write(SIGNERS, listing(keys, "maker"))
    signed.cli("attest").ok()
    job(branch, CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main").refused("is not signed")
    for start in (before, "0" * 40):
        shutil.rmtree(signed.path.parent / "runner", ignore_errors=True)
        job(signed.clone("runner"), CI_COMMIT_BEFORE_SHA=start).ok("attested at M2")
