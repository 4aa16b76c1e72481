import pytest

from tests.support import ML, PHASES, entry, state

FLOW = """\
# yaml-language-server: $schema=schemas/phases.json
---
version: 1  # frozen
{notes}
# What we promise.
phases:
  - id: "M0"
    name: "Problem: what we solve, and a name that is long enough for an emitter to want to fold it"
    exit:
      checks: ["010"]  # the bars
      artifacts: ["plan.md"]
"""
EARLIER = """\
supersedes:
  - source: "a"
    replacedBy: "b"
    reason: "c"
    at: "d"  # long ago
"""
REASON = 'the "test" set: härder # now 🙂'
ADDED = """\
  - source: "accept.f1.min: 0.9"
    replacedBy: "accept.f1.min: 0.8"
    reason: "the \\"test\\" set: härder # now 🙂"
    at: "{at}"
"""


def lowered(repo, flow):
    repo.write(PHASES, flow)
    repo.builtin("010", "acceptance")
    repo.describe(accept={"f1": {"min": 0.9}})
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    repo.describe(accept={"f1": {"min": 0.8}})
    return repo


@pytest.fixture
def pending(repo):
    return lowered(repo, FLOW.format(notes=""))


@pytest.mark.parametrize(
    ("notes", "saved"),
    [
        ("", str),
        (EARLIER, str),
        ("supersedes: []\n", str),
        (EARLIER, lambda text: "\ufeff" + text.replace("\n", "\r\n")),
    ],
)
def test_the_entry_is_all_that_changes_in_the_file(repo, notes, saved):
    answer = lowered(repo, saved(FLOW.format(notes=notes))).cli(
        "amend", "--json", "--reason", REASON
    )
    added = ADDED.format(at=answer.ok().json["entry"]["at"])
    expected = FLOW.format(notes=(EARLIER if notes == EARLIER else "supersedes:\n") + added)
    assert (repo.path / PHASES).read_bytes().decode() == saved(expected)
    assert answer.json["unstaged"] == [ML]
    assert answer.json["changes"] == [
        {"key": "accept.f1.min", "old": 0.9, "new": 0.8, "loosening": True}
    ]


def test_other_work_stays_staged_or_unstaged(pending):
    pending.write("staged")
    pending.git("add", "staged")
    pending.edit(PHASES, "What we promise", "A draft")
    pending.cli("amend", "--reason", "why").ok("loosened", f"git add {ML} {PHASES} && git commit")
    assert pending.git("status", "--short").splitlines() == [f"M {ML}", f"MM {PHASES}", "A  staged"]
    assert "A draft" in pending.git("diff")
    assert "A draft" not in pending.git("diff", "--cached")
    pending.git("add", ML)
    pending.hook("validate").ok()
    pending.cli("amend", "--reason", "again").ok("nothing was written")


def test_what_is_only_staged_counts_too(pending):
    pending.git("add", ML)
    pending.describe(accept={"f1": {"min": 0.95}})
    pending.cli("amend", "--reason", "why").ok("free:     accept.f1.min went from 0.9 to 0.95")
    pending.hook("validate").ok()


def test_dropped_criteria_are_covered(pending):
    pending.edit(PHASES, '["010"]', "[]")
    pending.edit(PHASES, '["plan.md"]', "[]")
    pending.edit(PHASES, '"M0"', '"M0"\n    x-was: 1')
    pending.cli("validate").refused("phasegate amend")
    source = pending.cli("amend", "--json", "--reason", "why").json["entry"]["source"]
    assert source == "check 010: required, artifact plan.md: required, accept.f1.min: 0.9"
    pending.cli("validate").ok()


def test_a_refusal_writes_nothing(pending):
    before = pending.work()
    pending.cli("amend").refused("needs a reason")
    pending.cli("amend", "--reason", "...").refused("needs a reason")
    pending.cli("amend", "--reason", "why", "--since", "nowhere").refused("not a commit")
    lock = pending.write(".git/index.lock", "")
    pending.cli("amend", "--reason", "why").refused("index.lock")
    lock.unlink()
    assert pending.work() == before
    pending.write(ML, "[")
    pending.cli("amend", "--reason", "why").refused("not valid YAML")


def test_a_file_that_cannot_be_rewritten_faithfully_is_left_alone(repo):
    flow = FLOW.format(notes="x-old: &old []\nsupersedes: *old\n")
    lowered(repo, flow).cli("amend", "--reason", "why").refused("by hand", '- source: "accept')
    assert repo.read(PHASES) == flow
