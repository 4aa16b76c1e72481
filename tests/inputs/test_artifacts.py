import pytest

from tests.support import posix_only

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n"
SUBJECTS = [(), ("--staged",), ("--rev", "HEAD")]


def fault(repo, *options):
    blockers = repo.cli("status", "--json", *options).ok().json["blockers"]
    assert all((b["kind"], b["code"]) == ("artifact", "E_ARTIFACT_MISSING") for b in blockers)
    return blockers[0]["message"] if blockers else None


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"out/a": "x"}, None),
        ({"out/a/b": ""}, None),
        ({"out/a": ""}, "is empty"),
        ({}, "does not exist"),
        ({"out": "a file in the way"}, "does not exist"),
        ({"out/a": POINTER.format("0" * 64, 12)}, None),
        ({"out/a": POINTER.format("0" * 64, 0)}, "is empty"),
        ({".gitignore": "out/", "out/a": "x" * 2000}, None),
        ({".gitignore": "*.bin", "out/a/b.bin": "x"}, None),
        ({".gitignore": "out/", "out/a": ""}, "is empty"),
        ({".gitignore": "a/"}, "not on this machine"),
        ({".gitignore": "out"}, "git config phasegate.mode validate"),
    ],
)
def test_every_subject_gives_the_same_answer(repo, files, expected):
    for path, content in files.items():
        repo.write(path, content)
    repo.single_check("true", "out/a")
    for subject in SUBJECTS:
        assert expected in fault(repo, *subject) if expected else fault(repo, *subject) is None


def test_one_that_git_would_not_record_is_named_with_git_add(repo):
    repo.single_check("true", "my model")
    (repo.path / "my model").mkdir()
    assert "is empty" in fault(repo)
    assert "is empty" in fault(repo, "--staged")
    repo.write("my model/weights")
    assert fault(repo) is None
    assert "git add -- 'my model'" in fault(repo, "--staged")


def test_a_check_may_make_it_in_either_place(repo):
    repo.write(".gitignore", "made")
    repo.single_check("echo x > made", "made").write("differs")
    assert fault(repo, "--staged") is None
    assert (repo.runs(), (repo.path / "made").exists()) == (["010!"], False)
    assert fault(repo) is None


def test_glob_characters_are_literal(repo):
    repo.write("out/a.pt")
    assert "not globs" in fault(repo.single_check("true", "out/*.pt"))


@posix_only
@pytest.mark.parametrize(
    ("target", "is_ignored", "expected"),
    [
        ("./real", False, None),
        ("../outside", False, "proves nothing"),
        ("{outside}", False, "proves nothing"),
        ("link", False, "loops"),
        ("../outside", True, None),
    ],
)
def test_links_are_followed_unless_committed_and_leaving(
    repo, tmp_path, target, is_ignored, expected
):
    repo.write("real/model")
    repo.write("../outside/model")
    repo.write(".gitignore", "link" * is_ignored)
    (repo.path / "link").symlink_to(target.format(outside=tmp_path / "outside"))
    repo.single_check("true", "link/model")
    for subject in SUBJECTS:
        assert expected in fault(repo, *subject) if expected else fault(repo, *subject) is None


def test_litter_does_not_make_an_untracked_folder_count(repo):
    repo.write(".gitignore", ".DS_Store")
    repo.single_check("true", "reports")
    for name in ("scores.json", ".DS_Store"):
        repo.write(f"reports/{name}")
    assert "git add" in fault(repo, "--staged")
