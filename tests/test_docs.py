"""The manual stays true."""

import json
import re

import pytest

from phasegate_hooks.cli.main import phasegate
from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.layout import CONFIG
from phasegate_hooks.contract.schema import schema_text
from phasegate_hooks.views.setup import pin_lines
from tests.support import TOP, Repo, needs, posix_only

PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


def page(name):
    return (TOP / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page(name))


@posix_only
def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path):
    (folder := tmp_path / "empty").mkdir()
    steps = re.findall(r"(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", page("docs/tutorial.md"))
    refused = []
    for commands, shown in steps:
        result = Repo(folder).run("sh", "-ec", f"exec 2>&1\n{commands}")
        refused += [commands.splitlines()[-1]] * bool(result.code)
        parts = filter(None, map(str.strip, re.split(r"\.\.\.|\n", shown)))
        assert re.search("(?s)" + ".*".join(map(re.escape, parts)), result.out), result.out
    assert refused == ["phasegate run 020", 'git commit -am "Add more training data"']


def test_the_readme_has_the_lines_that_init_prints():
    assert (
        blocks("README.md", "yaml")[0]
        == pin_lines("PATH-OR-URL-OF-PHASEGATE", "A-COMMIT-OR-TAG") + "\n"
    )


def test_the_reference_has_every_command_flag_setting_and_code():
    commands = phasegate.commands
    flags = {
        param.opts[0] for c in commands.values() for param in c.params if param.opts[0][0] == "-"
    }
    settings = json.loads(schema_text(CONFIG))["properties"]
    for name, words in {"cli": [*commands, *flags, *Code], "settings": settings}.items():
        text = page(f"docs/{name}.md")
        assert [word for word in words if not re.search(rf"[`\[ ]{word}\b", text)] == []


def test_the_examples_of_the_formats_are_valid(repo):
    repo.write(".dsh-ml-phase/phases.yml", blocks("docs/formats.md", "yaml")[0])
    repo.write(".dsh-ml-phase/state.json", blocks("docs/formats.md", "json")[0])
    repo.write(".dsh-ml-phase/config.yml", blocks("docs/settings.md", "yaml")[0])
    for prefix in ("010", "020"):
        repo.check(prefix, "true")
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
