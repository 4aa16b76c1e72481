"""The manual stays true."""

import json
import re
from importlib.util import find_spec

import pytest

from phasegate_hooks.cli.main import COMMANDS, command_called
from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.layout import CONFIG
from phasegate_hooks.parsing.schema import schema_text
from phasegate_hooks.views.setup import pin_lines
from tests.support import ML, TOP, Repo, needs, posix_only

PAGES = [TOP / "README.md", *sorted((TOP / "docs").rglob("*.md"))]
REFUSED = {
    "docs/guides/own-checks.md": [],
    "docs/tutorial.md": [
        "phasegate audit -- python3 train.py",
        "phasegate verify --cache",
        "phasegate attest",
        'git commit -am "Tune the settings"',
        'git commit -am "Train on all rows"',
    ],
}


def page(name):
    return (TOP / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page(name))


@posix_only
@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.long
def test_a_walk_through_runs_and_prints_what_it_shows(tmp_path, name):
    (folder := tmp_path / "empty").mkdir()
    steps = re.findall(r"(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", page(name))
    # The rest of that guide is for a project that exists.
    steps = steps if "tutorial" in name else steps[:1]
    refused = []
    for commands, shown in steps:
        result = Repo(folder).run("sh", "-ec", f"exec 2>&1\n{commands}")
        refused += [commands.splitlines()[-1]] * bool(result.code)
        parts = filter(None, map(str.strip, re.split(r"\.\.\.|\n", shown)))
        assert re.search("(?s)" + ".*".join(map(re.escape, parts)), result.out), result.out
    assert refused == REFUSED[name]


def test_the_readme_has_the_lines_that_init_prints():
    assert (
        blocks("README.md", "yaml")[0]
        == pin_lines("PATH-OR-URL-OF-PHASEGATE", "A-COMMIT-OR-TAG") + "\n"
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_a_row_for_each_command_that_names_its_flags(name):
    text = page("docs/reference/commands.md")
    rows = re.findall(rf"(?m)^\| `(?:\w+`, `)?{name}\b.*(?:\n\|---.*(?:\n\|.*)*)?", text)
    assert rows
    # The prose, and the section on shared options, speak for several commands at once.
    shared = re.findall(r"(?m)^[^|#\n].*", text) + re.findall(r"(?s)## Shared.*?\n## ", text)
    named = set(re.findall(r"--[\w-]+", " ".join(rows + shared)))
    flags = {param.opts[0] for param in command_called(name).params}
    assert {flag for flag in flags if flag[0] == "-"} <= named


def test_the_reference_has_a_row_for_each_setting_and_code():
    settings = json.loads(schema_text(CONFIG))["properties"]
    assert set(re.findall(r"(?m)^\| `(E_\w+)`", page("docs/reference/commands.md"))) == set(Code)
    assert set(re.findall(r"(?m)^\| `(\w+)` \|.*\|.*\|$", page("docs/reference/settings.md"))) == {
        *settings
    }


def test_the_architecture_names_only_modules_and_names_that_exist():
    text, package = page("docs/architecture.md"), TOP / "phasegate_hooks"
    steps = re.findall(r"`([\w/]+/\w+\.py)`(?:: `(\w+)`)?", text)
    assert len(steps) > 10
    for module, name in steps:
        assert re.search(
            name and rf"(?m)^(def|class) {name}\b",
            next(package.glob(f"**/{module}")).read_text("utf-8"),
        )


def test_the_modules_and_tests_that_the_manual_names_exist():
    text = " ".join(file.read_text("utf-8") for file in PAGES)
    modules = re.findall(r"python -m ((?:tests|phasegate_hooks)[\w.]*)", text)
    paths = re.findall(r"\b(?:tests|phasegate_hooks)/[\w/*]+(?:\.py)?", text)
    assert modules
    assert paths
    assert [module for module in modules if not find_spec(module)] == []
    assert [path for path in paths if not any(TOP.glob(path))] == []


def test_the_examples_of_the_formats_are_valid(repo):
    repo.write(".dsh-ml-phase/phases.yml", blocks("docs/reference/formats.md", "yaml")[0])
    repo.write(".dsh-ml-phase/state.json", blocks("docs/reference/formats.md", "json")[0])
    repo.write(".dsh-ml-phase/config.yml", blocks("docs/reference/settings.md", "yaml")[0])
    for prefix in ("010", "020"):
        repo.check(prefix, "true")
    assert repo.cli("validate", "--json").json == {"ok": True, "problems": [], "warnings": []}


def test_each_built_in_check_has_a_valid_example(repo):
    ml, predict, own_metrics, *examples = blocks("docs/reference/builtin-checks.md", "yaml")
    names = [re.match(r"uses: (.*)", example)[1] for example in examples]
    assert {*names, "fresh", "review"} == {*BUILTINS}
    repo.flow([f"{n:03}" for n in range(len(examples))])
    for n, example in enumerate(examples):
        repo.write(f"work/checks/{n:03}-example.check.yml", re.sub(r"(?m)^# ", "", example))
    for description in (
        ml,
        predict,
        own_metrics,
        *blocks("docs/reference/data.md", "yaml"),
        *blocks("docs/guides/evaluation.md", "yaml"),
        *blocks("docs/guides/files.md", "yaml"),
    ):
        repo.write(ML, description)
        assert repo.cli("validate", "--json").json == {"ok": True, "problems": [], "warnings": []}


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", file.read_text("utf-8")):
        target = file.parent / path if path else file
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-").lower() for t in titles]


@needs("actionlint")
def test_the_github_workflows_pass_actionlint(repo):
    example = repo.write("example.yml", blocks("docs/guides/ci.md", "yaml")[0])
    repo.run("actionlint", example, *(TOP / ".github/workflows").iterdir()).silent()


def test_the_readme_leads_to_every_page():
    linked = {TOP / path for path in re.findall(r"\]\((docs/[^)#]*)", page("README.md"))}
    assert {*PAGES[1:]} <= linked
