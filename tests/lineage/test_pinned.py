import pytest

from tests.team import clone_for, outcome

PINS = f"""\ufeff# made by hand
--index-url https://example.org/simple
-e .
a[x]==1.0 ; python_version < "3.12"  # why
b == 2.0+cpu \\
    --hash=sha256:ab
c @ git+https://example.org/c@{"a" * 40}
"""

EXPORT = """name: e
channels:
  - conda-forge
dependencies:
  - python=3.11.7=h955ad1f_0
  - conda-forge::tk=8.6
  - pip:
      - torch==2.1.0
prefix: /opt/e
"""
EXPLICIT = "# platform: linux-64\n@EXPLICIT\nhttps://example.org/linux-64/a-1.0-h0.conda#abc\n"
WHEELS = """-e libs/core
./libs/other
https://example.org/a-1.0-py3-none-any.whl
b @ https://example.org/b-2.1.0%2Bcpu-cp311-cp311-linux_x86_64.whl
"""


def pinned(repo, files, root=""):
    project = repo / root
    project.flow(["010"])
    project.builtin("010", "pinned")
    for path, content in files.items():
        repo.write(path, content)
    return project


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"uv.lock": "version = 1", "requirements.txt": "a"}, None),
        ({"pylock.gpu.toml": "lock-version = '1.0'"}, None),
        ({"requirements.txt": PINS, "requirements-dev.txt": "pytest"}, None),
        ({"requirements/a.txt": "-r b.txt", "requirements/b.txt": "-r a.txt\nb==1"}, None),
        ({}, "there is no lock file"),
        ({"poetry.lock": "# nothing\n"}, "poetry.lock is empty"),
        ({"pixi.lock": "<<<<<<< HEAD\n"}, "conflict markers"),
        ({"requirements.txt": "-e ."}, "names no package"),
        ({"requirements.txt": "a==1".encode("utf-16")}, "not UTF-8"),
        ({"requirements.txt": "-r env/base.in", "env/base.in": "a==1"}, None),
        ({"requirements.txt": "-r base.txt"}, "line 1 includes a file"),
        ({"requirements.txt": "-r https://example.org/r.txt"}, "line 1 includes a file"),
        (
            {"requirements.txt": "-c c.txt\nScikit_Learn>=1", "c.txt": "scikit-learn==1.7\nz<2"},
            None,
        ),
        ({"requirements.txt": "-c c.txt\na\nb", "c.txt": "a==1\nb<2"}, "(requirements.txt line 3)"),
        ({"requirements.txt": WHEELS}, None),
        ({"requirements.txt": "https://example.org/a/archive/main.zip"}, "unpinned"),
        ({"Pipfile.lock": "{}"}, None),
        ({"pdm.lock": "[metadata]"}, None),
        ({"environment.yml": EXPORT, "requirements.txt": "torch"}, None),
        ({"environment.yml": EXPORT.replace("==2.1.0", ">=2")}, "(environment.yml line 8)"),
        ({"environment.yml": "dependencies:\n- python=3.11\n- numpy\n- a=1.2.3"}, "2 requirements"),
        ({"spec-file.txt": EXPLICIT}, None),
        ({"requirements.txt": "# platform: linux-64\na=1.0=py_0\n"}, None),
        ({"requirements.txt": "-r requirements-a.txt", "requirements-a.txt": "a"}, "unpinned"),
        (
            {"requirements.txt": PINS + 'd>=1\ne==1.*\nf; os_name=="nt"\n-e git+https://h/g@main'},
            "leaves 4 requirements unpinned",
        ),
    ],
)
def test_pinned(repo, files, cause):
    result = pinned(repo, files).cli("run", "010")
    assert result.refused(cause) if cause else result.ok("is pinned by")


def test_a_nested_project_is_pinned_by_the_lock_above_it_unless_it_has_its_own(repo):
    project = pinned(repo, {"uv.lock": "version = 1"}, "packages/model")
    repo.commit()
    project.cli("advance").ok()
    project.cli("run", "010").ok("pinned by ../../uv.lock")
    repo.write("uv.lock", "")
    repo.gate().refused("../../uv.lock is empty")
    repo.write("uv.lock", "version = 1")
    project.write("requirements.txt", "numpy")
    repo.gate().refused("unpinned")


def test_an_ignored_lock_counts_by_its_attestation(repo):
    pinned(repo, {"pdm.lock": "[metadata]", ".gitignore": "*.lock"}).configure(attestations=True)
    repo.commit()
    repo.cli("advance").ok()
    assert outcome(clone_for(repo, "ci"), "--attested") == "attested"


def test_a_named_file_is_the_only_one_that_counts(repo):
    pinned(repo, {"uv.lock": "version = 1", "env/gpu.txt": "a>=1", "env/pdm.lock": "[metadata]"})
    for file, cause in (("env/gpu.txt", "unpinned"), ("gone.txt", "does not exist")):
        repo.builtin("010", "pinned", file=file)
        repo.cli("run", "010").refused(cause)
    repo.builtin("010", "pinned", file="env/pdm.lock")
    repo.cli("run", "010").ok("pinned by env/pdm.lock")
