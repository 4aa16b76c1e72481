"""A check's output, made fit to stay in git for good."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from phasegate_hooks.contract.layout import KIB
from phasegate_hooks.contract.state import CheckResult
from phasegate_hooks.contract.text import printable, without_colour
from phasegate_hooks.evidence.secrets import HIDDEN, secrets_in, without_credentials
from phasegate_hooks.git.repository import Repository

KEPT_BYTES = 2 * KIB
_FOLDERS_OF_A_PATH = re.compile(
    r"(?<![\w.:/\\~)\]-])(?:/(?:[^\s/'\"]+/)+|[A-Za-z]:[\\/](?:[^\s\\/'\"]+[\\/])*)"
)


def redact(result: CheckResult, repo: Repository, root: str, *, keeps_output: bool) -> CheckResult:
    replacements = _replacements(repo, root, os.environ)

    def cleaned(text: str) -> str:
        text = without_colour(text)
        for private, public in replacements.items():
            text = text.replace(private, public)
        text = _FOLDERS_OF_A_PATH.sub(".../", re.sub(r"\r\n?", "\n", without_credentials(text)))
        # Cut last: a secret that the cut ran through would no longer be recognised.
        return printable(text).encode()[-KEPT_BYTES:].decode(errors="ignore")

    return result._replace(
        stdout=cleaned(result.stdout) if keeps_output else "",
        stderr=cleaned(result.stderr) if keeps_output else "",
        command=result.command and cleaned(result.command),
    )


def _replacements(repo: Repository, root: str, environ: Mapping[str, str]) -> dict[str, str]:
    replacements = dict.fromkeys(secrets_in(environ), HIDDEN)
    for top in (repo.own_dir / "checkout", repo.root):
        for folder in (top / root, top):
            replacements |= {os.path.join(folder, ""): "", str(folder): "."}
    if (home := Path(os.path.expanduser("~"))) != home.parent:
        replacements[os.path.join(home, "")] = "~/"
    return replacements
