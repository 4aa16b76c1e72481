import ast
import os
import re

from phasegate_hooks.cli.main import COMMANDS
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.views.doctor import FIXES
from phasegate_hooks.views.sentences import SENTENCES, STEPS
from tests.support import TOP


def test_every_reason_has_its_words_or_is_never_shown():
    silent = {Why.NOT_AFFECTED, Why.SKIP_IN, Why.BEYOND_CLAIM, Why.NO_DEFER, RunWhy.NOT_KEPT}
    assert {*Why, *RunWhy, *CaptureWhy} - {*SENTENCES, *STEPS, *FIXES} == silent


def test_nothing_below_the_views_spells_a_command():
    command = re.compile(rf"phasegate ({'|'.join(COMMANDS)})\b")
    spelt = {
        file.name
        for layer in {*os.listdir(TOP / "phasegate_hooks")} - {"views", "cli", "hooks", "mcp", "ml"}
        for file in (TOP / "phasegate_hooks" / layer).rglob("*.py")
        for statement in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(statement, ast.Assign | ast.Raise | ast.Return | ast.Yield | ast.Call)
        and command.search(ast.unparse(statement))
    }
    # The demo types commands, and the installed hooks name the one that wrote them. `fresh` and
    # `pinned` are checks, and word their own output. A declaration words its file's comment.
    assert spelt == {"demo.py", "hooks.py", "builtins.py", "fresh.py", "pinned.py", "steps.py"}
