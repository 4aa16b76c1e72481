import html
import json
import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.support import PHASES, needs

ATTACK = "<script>alert(1)</script> | [x](https://x.example) www.x.example a/b#1 @all _i_ :+1: `"


@pytest.fixture
def eventful(at_m2):
    at_m2.git("remote", "add", "origin", "https://me:secret@git.example/team/model.git")
    whole = {"name": ATTACK, "value": 0.5, "low": 0.4, "high": 0.6}
    at_m2.write("figures", json.dumps([whole, whole | {"slice": ATTACK}]))
    measure = 'cp figures "$PHASEGATE_MEASUREMENTS"'
    at_m2.check("020", f"{measure}; echo '{ATTACK}``'; echo $MY_TOKEN; exit 1")
    at_m2.edit(PHASES, "Phase 1", ATTACK)
    at_m2.commit()
    at_m2.cli("defer", "--reason", ATTACK).ok()
    return at_m2


def test_in_markdown_users_text_is_parsed_as_text(eventful):
    page = eventful.cli("report", "HEAD~2..", env={"MY_TOKEN": "secret"}).ok().out
    assert "secret" not in page
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    shown = parser.render(page)
    ours = "h2 h3 p strong ul li pre code a table thead tbody tr th td details summary sub"
    assert set(re.findall(r"<(\w+)", shown)) == set(ours.split())
    assert set(re.findall(r'href="(.*)/\w+"', shown)) == {"https://git.example/team/model/commit"}
    text = html.unescape(re.sub(r"(?s)<pre>.*?</pre>", "", shown))
    assert not re.search(r"@all|#1|www\.|://x|:\+1:", text)
    # The defer, the metric, the transition, the phase, two measurements and the timeline.
    assert text.replace("\u200b", "").count(ATTACK) == 8


def test_html_is_escaped_self_contained_and_links_its_commits(eventful):
    eventful.cli("report", "-o", "report.html").ok("wrote report.html")
    page = eventful.read("report.html")
    assert not re.search(r"<script|<link|src=|url\(|secret", page)
    assert ATTACK in html.unescape(page)
    assert f'href="https://git.example/team/model/commit/{eventful.head}"' in page
    assert set(re.findall(r'href="#([\w-]+)"', page)) == set(re.findall(r' id="([\w-]+)"', page))
    plots = [*map(ElementTree.fromstring, re.findall(r"(?s)<svg.*?</svg>", page))]
    assert [plot.get("class") for plot in plots] == ["trend", "slices"]


def test_many_figures_leave_the_top_of_the_page_short(repo):
    repo.write("figures", json.dumps([{"name": "loss", "value": n} for n in range(2000)]))
    page = repo.single_check('cp figures "$PHASEGATE_MEASUREMENTS"').cli("report").ok().out
    assert len(page.partition("<details>")[0].splitlines()) < 20
    assert "And 1880 more" in page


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
