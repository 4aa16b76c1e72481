import html
import json
import os
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from phasegate_hooks.actions.report import commit_url, time_spent
from phasegate_hooks.contract.state import Entry
from tests.support import PHASES, needs

ATTACK = "<script>alert(1)</script> | [x](https://x.example) @all `"


@pytest.fixture
def eventful(at_m2):
    at_m2.git("remote", "add", "origin", "https://me:secret@git.example/team/model.git")
    at_m2.check("020", f"echo '{ATTACK}``'; echo $MY_TOKEN; exit 1")
    at_m2.edit(PHASES, "Phase 1", ATTACK)
    at_m2.commit()
    at_m2.cli("defer", "--reason", ATTACK).ok()
    return at_m2


def test_markdown(eventful):
    page = (
        eventful.cli("report", env={"MY_TOKEN": "secret"})
        .ok(
            "the evidence stops at M0",
            "Gap: **M1, M2**",
            "**Deferred**",
            "Pitfall: pitfall 1",
            "edited check 020 of M1",
            f"(https://git.example/team/model/commit/{eventful.head})",
        )
        .out
    )
    outside_code = re.sub(r"(?s)````text.*?````", "", page)
    assert not re.search(r"<script|\[x\]\(|@all|secret", outside_code)
    assert "secret" not in page
    rows = [row for row in outside_code.splitlines() if row.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {5, 6}


def test_html_is_escaped_self_contained_and_links_its_commits(eventful):
    eventful.cli("report", "-o", "report.html").ok("wrote report.html")
    page = eventful.read("report.html")
    assert not re.search(r"<script|<link|src=|url\(|secret", page)
    assert ATTACK in html.unescape(page)
    anchors = set(re.findall(r'href="#([\w-]+)"', page))
    assert f"commit-{eventful.head}" in anchors
    assert anchors <= set(re.findall(r'id="([\w-]+)"', page))


def test_a_project_without_a_commit_has_a_report_too(repo):
    repo.standard_project().cli("report", "--format", "html").ok(
        "Not started", "No transitions yet"
    )
    repo.cli("report", "-o", "nowhere/report.md").expect(2, "no folder nowhere")


MEASURE = """<iframe src="report.html" width="{width}" height="800" onload="
  const page = this.contentDocument, style = this.contentWindow.getComputedStyle(page.body);
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    background: style.backgroundColor,
    rail: page.querySelector('.rail').innerText }})"></iframe>"""


@needs("chromium")
@pytest.mark.parametrize(
    ("width", "scheme", "background"), [(1100, 1, "255, 255, 255"), (360, 0, "17, 21, 27")]
)
def test_in_a_browser_it_fits_follows_the_theme_and_says_it_in_words(
    eventful, tmp_path, width, scheme, background
):
    eventful.cli("report", "-o", "report.html").ok()
    frame = eventful.write("frame.html", '<meta charset="utf-8">' + MEASURE.format(width=width))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    options = [f"--{flag}" for flag in flags.split()] + ["--no-sandbox"] * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    options += [
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--blink-settings=preferredColorScheme={scheme}",
    ]
    dom = eventful.run(shutil.which("chromium"), *options, frame.as_uri()).out
    seen = json.loads(html.unescape(re.search(r"(?s)<body>(.*)</body>", dom)[1]))
    assert (seen["overflow"], seen["background"]) == (0, f"rgb({background})")
    assert re.search(r"(?s)✓.*M0.*evidenced.*✗.*M1.*M2.*declared", seen["rail"])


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
