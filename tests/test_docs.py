"""The manual stays true."""

import json
import re

import pytest

from phasegate_hooks.cli.main import phasegate
from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.layout import CONFIG
from phasegate_hooks.contract.schema import schema_text
from phasegate_hooks.views.setup import pin_lines
from tests.support import ML, TOP, Repo, needs, posix_only

PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]
REFUSED = {
    "docs/scripts.md": [],
    "docs/tutorial.md": [
        "phasegate run 031",
        "phasegate verify --cache",
        'git commit -am "Tune the settings"',
        'git commit -am "Add more training data"',
    ],
}


def page(name):
    return (TOP / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page(name))


@posix_only
@pytest.mark.parametrize("name", REFUSED)
def test_a_walk_through_runs_and_prints_what_it_shows(tmp_path, name):
    (folder := tmp_path / "empty").mkdir()
    steps = re.findall(r"(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", page(name))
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


@pytest.mark.parametrize("name", phasegate.commands)
def test_the_reference_has_a_row_for_each_command_that_names_its_flags(name):
    text = page("docs/cli.md")
    rows = re.findall(rf"(?m)^\| `(?:\w+`, `)?{name}\b.*(?:\n\|---.*(?:\n\|.*)*)?", text)
    assert rows
    # The prose, and the section on shared options, speak for several commands at once.
    shared = re.findall(r"(?m)^[^|#\n].*", text) + re.findall(r"(?s)## Shared.*?\n## ", text)
    named = set(re.findall(r"--[\w-]+", " ".join(rows + shared)))
    flags = {param.opts[0] for param in phasegate.commands[name].params}
    assert {flag for flag in flags if flag[0] == "-"} <= named


def test_the_reference_has_a_row_for_each_setting_and_code():
    settings = json.loads(schema_text(CONFIG))["properties"]
    assert set(re.findall(r"(?m)^\| `(E_\w+)`", page("docs/cli.md"))) == set(Code)
    assert set(re.findall(r"(?m)^\| `(\w+)` \|.*\|.*\|$", page("docs/settings.md"))) == {*settings}


def test_the_architecture_names_only_modules_and_names_that_exist():
    text, package = page("docs/architecture.md"), TOP / "phasegate_hooks"
    steps = re.findall(r"`(\w+/\w+\.py)`(?:: `(\w+)`)?", text)
    assert len(steps) > 10
    for module, name in steps:
        assert re.search(
            name and rf"(?m)^(def|class) {name}\b", (package / module).read_text("utf-8")
        )


def test_the_examples_of_the_formats_are_valid(repo):
    repo.write(".dsh-ml-phase/phases.yml", blocks("docs/formats.md", "yaml")[0])
    repo.write(".dsh-ml-phase/state.json", blocks("docs/formats.md", "json")[0])
    repo.write(".dsh-ml-phase/config.yml", blocks("docs/settings.md", "yaml")[0])
    for prefix in ("010", "020"):
        repo.check(prefix, "true")
    assert repo.cli("validate", "--json").json == {"ok": True, "problems": [], "warnings": []}


def test_each_built_in_check_has_a_valid_example(repo):
    ml, predict, *examples = blocks("docs/builtin-checks.md", "yaml")
    names = [re.match(r"uses: (.*)", example)[1] for example in examples]
    assert {*names, "fresh", "review"} == {*BUILTINS}
    repo.flow([f"{n:03}" for n in range(len(examples))])
    for n, example in enumerate(examples):
        repo.write(f"work/checks/{n:03}-example.check.yml", re.sub(r"(?m)^# ", "", example))
    for description in (ml, predict):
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
    example = repo.write("example.yml", blocks("docs/teams.md", "yaml")[0])
    repo.run("actionlint", example, *(TOP / ".github/workflows").iterdir()).silent()
