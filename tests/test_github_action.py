"""The composite action, linted, and with its steps run as a runner would run them."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import TOP, Repo, git_is_before, needs, posix_only, tamper
from tests.test_docs import blocks

FOLDER = TOP / ".github/actions/verify"
ACTION = yaml.safe_load((FOLDER / "action.yml").read_text("utf-8"))
STEPS = ACTION["runs"]["steps"]
NO_COMMIT = "0" * 40
ODD_BRANCH = "release/$(touch${IFS}obeyed)`touch${IFS}obeyed`"

pytestmark = posix_only


class Job:
    """A checkout as actions/checkout leaves it by default: one commit, and no branch."""

    def __init__(self, server, folder, ref, name, **event):
        self.clone = Repo.create(folder / "clone")
        self.clone.git("remote", "add", "origin", server.path.as_uri())
        self.clone.git("fetch", "--quiet", "--depth=1", "origin", ref)
        self.clone.git("checkout", "--quiet", "FETCH_HEAD")
        self.output, self.summary = folder / "output", folder / "summary"
        self.context = {f"github.event.{key}": value for key, value in event.items()} | {
            "github.event.repository.default_branch": "main",
            "inputs.phasegate": str(Path(sys.executable).with_name("phasegate")),
        }
        self.env = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(FOLDER),
            "GITHUB_EVENT_NAME": name,
            "GITHUB_OUTPUT": str(self.output),
            "GITHUB_SHA": self.clone.head,
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "RUNNER_TEMP": str(folder),
        }

    def value(self, expression):
        names = re.fullmatch(r"\$\{\{ (.*) \}\}", expression)[1].split(" || ")
        return next(filter(None, map(self.context.get, names)), "")

    def run(self, steps=STEPS, **inputs):
        self.context |= {f"inputs.{name}": value for name, value in inputs.items()}
        self.summary.write_text("")
        for step in (it for it in steps if it.get("if") != "${{ !inputs.phasegate }}"):
            self.output.write_text("")
            env = self.env | {name: self.value(text) for name, text in step["env"].items()}
            result = self.clone.run("bash", "-eo", "pipefail", "-c", step["run"], env=env)
            for name, value in re.findall(r"(\w+)=(.*)", self.output.read_text()):
                self.context[f"steps.{step['id']}.outputs.{name}"] = value
            if result.code:
                break
        assert not (self.clone.path / "obeyed").exists()
        return result

    def range(self, **inputs):
        self.run(STEPS[:1], **inputs).ok()
        return self.context["steps.range.outputs.range"]


@pytest.fixture
def job(tmp_path):
    def start(server, ref, name, **event):
        shutil.rmtree(tmp_path / "job", ignore_errors=True)
        return Job(server, tmp_path / "job", ref, name, **event)

    return start


@needs("actionlint")
@needs("shellcheck")
def test_it_is_linted(repo):
    assert not any("${{" in step.get("run", "") for step in STEPS)
    repo.run("shellcheck", *FOLDER.glob("*.sh")).silent()
    # actionlint reads an action's steps only as those of a workflow.
    shutil.copytree(FOLDER, repo.path / "action")
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = [*STEPS, {"uses": "./action"}]
    jobs = {"verify": {"runs-on": "ubuntu-latest", "steps": steps}}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}
    repo.run("actionlint", repo.write(".github/workflows/a.yml", json.dumps(workflow))).silent()


def test_each_event_gets_its_range(repo, job):
    first, second = repo.commit("first"), repo.commit("second")
    repo.git("tag", "-a", "v1", "-m", "v1", first)
    repo.git("branch", ODD_BRANCH, first)
    repo.git("switch", "--quiet", "-c", "topic")
    earlier, tip = repo.commit("earlier"), repo.commit("tip")
    dropped = repo.commit("dropped by a forced push")
    repo.git("reset", "--quiet", "--hard", tip)

    def pushed(ref, before):
        started = job(repo, ref, "push", before=before)
        started.context["github.event.ref"] = ref
        return started.range()

    assert pushed("refs/heads/main", first) == f"{first}..{second}"
    assert pushed("refs/heads/main", NO_COMMIT) == second
    assert pushed("refs/heads/main", dropped) == f"{dropped}..{second}"
    assert pushed("refs/heads/main", "1" * 40) == second
    for before in (NO_COMMIT, earlier, dropped):
        assert pushed("refs/heads/topic", before) == f"{second}..{tip}"
    assert pushed("refs/tags/v1", NO_COMMIT) == f"{first}..{first}"
    assert job(repo, "main", "schedule").range() == f"{second}..{second}"
    queue = job(repo, "topic", "merge_group", **{"merge_group.base_ref": "refs/heads/main"})
    assert queue.range() == f"{second}..{tip}"

    chosen = job(repo, "topic", "workflow_dispatch")
    assert chosen.range(range="v1..HEAD") == "v1..HEAD"
    assert chosen.clone.git("rev-list", "--count", "v1..HEAD") == "3"
    chosen.run(range="v1..HEAD\nrange=HEAD..HEAD").refused("one word")

    event = {"pull_request.base.ref": ODD_BRANCH, "pull_request.head.sha": tip}
    request = job(repo, "topic", "pull_request", **event)
    assert request.range() == f"{first}..{tip}"
    # A whole clone needs no credentials.
    request.clone.git("remote", "set-url", "origin", repo.path / "nowhere")
    assert request.range() == f"{first}..{tip}"
    request.clone.git("checkout", "--quiet", first)
    request.run().refused("HEAD is not the commit of this event")
    job(repo, "main", "pull_request_target", **event).run().refused("use pull_request")
    offline = job(repo, "topic", "pull_request", **event)
    offline.clone.git("remote", "set-url", "origin", repo.path / "nowhere")
    offline.run().refused("fetch-depth: 0")


def test_the_summary_is_written_whether_or_not_verify_passes(attesting, job):
    attesting.git("switch", "--quiet", "-c", "topic")
    attesting.commit()
    request = job(attesting, "topic", "pull_request", **{"pull_request.base.ref": "main"})
    request.run(options="--require-signoff\n--no-defer").ok("attested at M2")
    assert request.summary.read_text("utf-8").startswith("## Attested: M2")

    tamper(attesting)
    attesting.runs()
    request = job(attesting, "topic", "pull_request", **{"pull_request.base.ref": "main"})
    request.run(options="--no-evidence", project=".").refused("::error file=")
    assert re.match(
        r"(?s)> \[!CAUTION\].*\n## Blocked.*history", request.summary.read_text("utf-8")
    )
    assert attesting.runs() == []
    request.run(range="--help").refused("E_GIT")
    assert "There is no report:\n\n    phasegate: E_GIT" in request.summary.read_text("utf-8")


@pytest.mark.skipif(git_is_before(2, 36), reason="older gits do not ask who owns a checkout")
def test_a_checkout_that_another_user_owns_is_called_that(repo, job):
    repo.commit()
    started = job(repo, "main", "schedule")
    started.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    started.run().refused("another user owns the checkout", "safe.directory")


def test_what_it_uses_is_pinned_to_a_commit():
    assert [len(it["uses"].partition("@")[2]) for it in STEPS if "uses" in it] == [40]


def test_annotations_beyond_those_that_github_shows_are_counted(repo):
    repo.single_check("true", **{f"unknown{n}": 1 for n in range(12)})
    said = repo.cli("verify", env={"GITHUB_ACTIONS": "true"}).refused("3 more are in this step")
    assert said.text.count("::error ") == 10


def test_the_gitlab_recipe_finds_its_range_in_a_fork_and_without_a_push(repo):
    job = yaml.safe_load(blocks("docs/guides/ci.md", "yaml")[1])["phasegate"]
    script = "\n".join(job["script"]).replace("/tmp/phasegate/bin/phasegate", "echo")
    first, second = repo.commit("first"), repo.commit("second")
    fork = repo.clone("fork")
    fork.commit("lowers a bar")
    runner = fork.clone("runner")

    def run(source, **variables):
        env = {"CI_PIPELINE_SOURCE": source, "CI_COMMIT_BEFORE_SHA": NO_COMMIT} | variables
        return runner.run("sh", "-ec", script, env=env)

    request = {
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_PROJECT_ID": "1",
        "CI_MERGE_REQUEST_PROJECT_URL": str(repo.path),
        "CI_PROJECT_ID": "2",
    }
    run("merge_request_event", **request).ok(f"verify {second}..HEAD")
    request["CI_MERGE_REQUEST_PROJECT_URL"] = str(repo.path / "nowhere")
    assert run("merge_request_event", **request).code
    for source in ("schedule", "web"):
        run(source).ok("verify HEAD..HEAD")
    run("push", CI_COMMIT_BEFORE_SHA=first).ok(f"verify {first}..HEAD")
    run("push").ok("verify HEAD --attested")
