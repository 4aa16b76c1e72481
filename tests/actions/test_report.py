import re
from datetime import UTC, datetime, timedelta

import pytest

from phasegate_hooks.actions.report import commit_url, time_spent
from phasegate_hooks.contract.state import Entry
from tests.support import ML, PHASES, STATE, entry, state, tamper
from tests.team import SCORE, SIGNERS, act_as, change_json, clone_for, listing, outcome


def top(result):
    """What is read without unfolding anything."""
    return result.ok().out.partition("<details>")[0].replace("\\", "")


def holds(page, *phrases):
    assert [phrase for phrase in phrases if phrase not in page] == [], page


@pytest.mark.long
def test_a_pull_request_with_two_rounds_of_review_read_without_the_data(attesting):
    maker, base = attesting, attesting.head
    maker.cli("attest", "M3").ok()
    act_as(maker, "reviewer").cli("reject", "--problem", "too slow").ok()
    holds(top(maker.cli("report", f"{base}..")), "**Rejected**", "(blocks): “too slow”")
    act_as(maker, "maker").write("model", "ok, new\n")
    maker.write("data/shards/4")
    maker.cli("record", "fit", "--in=code", "--out=model", "--assume", "--reason", "a GPU").ok()
    maker.commit()
    maker.cli("attest", "M3").ok()
    page = top(maker.cli("report", f"{base}.."))
    holds(page, "## Verified", "M3 …", "0 of the 1 approvals", "**Open problem**")
    act_as(maker, "reviewer").cli("approve", "--reason", "fast now").ok()
    act_as(maker, "maker").cli("advance").ok()

    runner = clone_for(maker, "runner")
    page = top(runner.cli("report", f"{base}..HEAD"))
    holds(
        page,
        "## Attested: M3 is declared, and backed by the evidence",
        "| accuracy | 0.9300 | 0.9800 | +0.0500 |",
        "**Assumed**: run record fit was not seen to run: “a GPU”",
        "**Transition**: advance M2 -&gt; M3, by maker",
        "**Model**: model changed",
        "in 4 files → ",
        "round 1**: M3, on earlier evidence: rejected by reviewer",
        "(answered): “too slow”",
        "round 2**: M3, on this evidence: approved by reviewer",
        "guard against mistakes",
    )
    assert re.search(
        r"Attested by maker .*, \d{4}-\d\d-\d\d \d\d:\d\d UTC.*: 020, 030, model", page
    )
    assert not re.search("data/test|Open problem|advance M1|✗", page)
    assert len(page.splitlines()) <= 25

    runner.runs()
    page = top(runner.cli("report", f"{base}..HEAD", "--no-evidence"))
    holds(page, "## Not checked", "| 0.9300 | 0.9800 |", "approved by reviewer", "Attested by")
    assert (runner.runs(), "✓" in page) == ([], False)
    drawn = runner.cli("report", "--format", "html", "--no-evidence").ok().out
    assert re.findall(r"UTC, ([\d.]+)</title>", drawn) == ["0.9300", "0.9800"]

    # An old release is judged by its attestations, whatever the disk has by now.
    maker.write("model", "bad")
    holds(top(maker.cli("report", base)), "## Attested: M2", "| accuracy | 0.9300 |")


def test_what_is_unavailable_is_not_drawn_as_failing_and_old_figures_are_labelled(attesting):
    laptop = clone_for(attesting, "laptop")
    laptop.write("code", "ok, changed")
    laptop.flow(["010"], ["020"], ["030", "model", "041"], ["040"])
    laptop.commit()
    result = laptop.cli("report", "HEAD~..HEAD")
    holds(top(result), "## Unavailable", "[M2]** ?", "0.9300 *out of date*", "phasegate attest M2")
    page = laptop.cli("report", "--format", "html").ok().out.partition("</style>")[2]
    looks = [["status"], ["status", "--verbose"], ["phases"], ["explain"]]
    shown = [laptop.cli(*look).ok().out for look in looks]
    for text in (result.out, page, *shown):
        assert not re.search(r'(?i)✗|fail|blocked|"bad\b', text), text
    assert laptop.cli("status", "--snapshot").json["unavailable"] == ["030"]
    holds(top(laptop.cli("report", "--no-evidence")), "**Out of date**", "code changed since")

    laptop.git("reset", "--quiet", "--hard", "HEAD~")
    laptop.edit(".dsh-ml-phase/config.yml", "true", "false")
    laptop.flow(["010"], ["020"], ["030", "model"])
    holds(top(laptop.cli("report")), "## Unavailable", "M1 ?", "attestations are off")
    laptop.write("code", "bad")
    holds(top(laptop.cli("report")), "## Blocked", "M0 ✗", "**Failing**")


def test_a_computed_metric_stands_against_its_bar_before_and_after(repo):
    def predict(right):
        repo.write("out.csv", "prediction\n" + "1\n" * right + "0\n" * (40 - right))

    repo.flow(["010", "011"])
    repo.builtin("010", "metrics")
    repo.builtin("011", "review")
    repo.configure(attestations=True)
    repo.write("test.csv", "y\n" + "1\n" * 40)
    files = {"data": {"test": "test.csv"}, "predictions": {"test": "out.csv"}}
    bars = {"accuracy": {"min": 0.8}}
    repo.describe(task="classification", columns={"target": "y"}, accept=bars, **files)
    repo.state = state("M0", entry(None, "M0"))
    predict(36)
    repo.commit()
    repo.cli("attest").ok()
    holds(top(repo.cli("report")), "## In review: M0 is declared, but M0 awaits", "| ≥ 0.8 |")
    predict(32)
    repo.edit(ML, "0.8", "0.85")
    repo.commit()
    interval = r"\[0\.\d{4}, [01]\.\d{4}\]"
    row = rf"0.9000 {interval} \| 0.8000 {interval} \*\*misses the bar.*worse\* \| ≥ 0.8 → 0.85 "
    assert re.search(row, top(repo.cli("report", "HEAD~..")))
    drawn = repo.cli("report", "--format", "html").ok().out
    marks = re.findall(r'<g class="(\w+)"><title>.*, (\S+) \[.*, bar (.*)</title>', drawn)
    assert marks == [("value", "0.9000", "≥ 0.8"), ("miss", "0.8000", "≥ 0.85")]


def test_a_waiver_that_came_with_the_project_is_shown_with_what_it_lets_through(repo):
    repo.write("README.md")
    repo.commit()
    repo.flow(["010"])
    repo.write("work/checks/010-leakage.check.yml", "uses: leakage\nallow: {rows: 0.6}\n")
    for split, start in (("train", 0), ("test", 20)):
        rows = "".join(f"{n / 7},{n * n / 3},{n % 2}\n" for n in range(start, start + 40))
        repo.write(f"{split}.csv", f"a,b,y\n{rows}")
    data = {"train": "train.csv", "test": "test.csv"}
    repo.describe(task="classification", columns={"target": "y"}, data=data)
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    waived = "**Waived**: check 010 allow.rows is 0.6, which lets 20 rows through"
    holds(top(repo.cli("report", "HEAD~..")), "Needs a decision", waived)


def test_a_change_cannot_vouch_for_itself(signed, keys):
    runner = clone_for(signed, "outsider", keys)
    base = runner.head
    change_json(runner, SCORE, lambda it: it["predicate"]["measurements"][0].update(value=0.99))
    runner.write(SIGNERS, listing(keys, "outsider"))
    runner.commit()
    for format in ("markdown", "html"):
        page = runner.cli("report", f"{base}..", "--format", format).ok("Blocked", "Signers").out
        assert "0.99" not in page
    assert outcome(runner, "--attested", f"{base}..") == "blocked"


def test_bars_criteria_and_defers_that_moved(at_m2):
    repo = at_m2
    repo.builtin("011", "acceptance")
    repo.flow(["010", "011"], ["020", "021"], ["030"], ["040"])
    repo.check("021", "true")
    repo.write("test.csv", "a\n1\n")
    accept = {"f1": {"min": 0.9}, "log_loss": {"max": 0.5}}
    repo.describe(task="classification", accept=accept, data={"test": "test.csv"})
    base = repo.commit()
    repo.edit(ML, "0.9", "0.8")
    repo.edit(ML, "0.5", "0.4")
    repo.commit()
    page = top(repo.cli("report", f"{base}..", "--no-evidence"))
    holds(page, "## Blocked: the record has 1 problem", "from 0.9 to 0.8, with no reason given")
    repo.flow(["010", "011"], ["020"], ["030"], ["040"])
    repo.cli("amend", "--since", base, "--reason", "new labels").ok()
    repo.write("test.csv", "a\n2\n")
    repo.check("020", "exit 1")
    repo.commit()
    repo.cli("defer", "--reason", "until Monday").ok()
    holds(
        top(repo.cli("report", f"{base}..")),
        "## Deferred: M2 is declared, but the evidence stops at M0",
        "accept.f1.min went from 0.9 to 0.8, check 021 went from required to nothing: “new labels”",
        "**Tightened or added**: accept.log_loss.max went from 0.5 to 0.4",
        "**Criteria**: edited check 020 of M1",
        "**Deferred**: M2, by Test Author",
        "**Data**: test.csv changed",
    )


def test_a_range_covers_every_project_even_one_that_is_broken_or_gone(at_m2):
    for name in ("broken", "gone"):
        (at_m2 / name).standard_project(1).commit()
        (at_m2 / name).cli("advance").ok()
    base = at_m2.head
    holds(top(at_m2.cli("report", "HEAD~2..", "--project", "gone")), "Nothing to compare", "to M0")
    at_m2.write(f"broken/{PHASES}", "phases: [")
    at_m2.git("rm", "--quiet", "-r", "gone")
    tamper(at_m2)
    page = at_m2.cli("report", f"{base}..").ok("E_PHASES_INVALID", STATE).out
    assert re.findall(r"(?m)^## (\w+)", page) == ["Blocked", "Blocked", "Retired"]
    assert at_m2.cli("report", f"{base}..", "--format", "html").ok().out.count("<article>") == 3
    assert at_m2.cli("report", f"{base}..", "--project", "gone").ok().out.count("\n## ") == 0
    at_m2.cli("report", "--project", "broken").refused("E_PHASES_INVALID")
    at_m2.cli("report", "..HEAD").refused("E_GIT")
    at_m2.cli("report", "HEAD", "--staged").expect(2, "leave out --staged")
    at_m2.clone("shallow", "--depth=1").cli("report", "HEAD").refused("git fetch --unshallow")


def test_time_spent_adds_up_visits_and_survives_bad_clocks():
    days = {"2026-01-01": "A", "2026-01-03": "B", "whenever": "C", "2026-01-02": "A"}
    history = tuple(Entry(None, phase, at) for at, phase in days.items())
    assert time_spent(history, datetime(2026, 1, 5, tzinfo=UTC)) == {
        "A": timedelta(5),
        "B": timedelta(),
    }


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("git@git.example:a/b.git", "https://git.example/a/b/commit/"),
        ("ssh://git@git.example:2222/a/b/c", "https://git.example/a/b/c/commit/"),
        ("/srv/b.git", None),
        ("https://git.example/a)b", None),
    ],
)
def test_commit_urls(remote, url):
    assert commit_url(remote) == url
