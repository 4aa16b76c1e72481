"""A check's output and measurements, made fit to stay in git for good."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from phasegate_hooks.basics.text import printable, without_colour
from phasegate_hooks.contract.layout import KIB
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.results import CheckRun, PhaseEvidence
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.running.privacy.secrets import (
    HIDDEN,
    secrets_in,
    secrets_in_dotenv,
    without_credentials,
    without_named_secrets,
)

KEPT_BYTES = 2 * KIB
_FOLDERS_OF_A_PATH = re.compile(
    r"(?:(?<=\s-\w)|(?<![\w.:/\\~)\]-]))(?:/(?:[^\s/'\"]+/)+|[A-Za-z]:[\\/](?:[^\s\\/'\"]+[\\/])*)"
)


def publishable(
    evidence: PhaseEvidence, repo: Repository, root: str, *, keeps_output: bool
) -> PhaseEvidence:
    replacements = _replacements(repo, root, os.environ)

    def cleaned(text: str) -> str:
        text = without_colour(text)
        for private, public in replacements.items():
            text = text.replace(private, public)
        text = _FOLDERS_OF_A_PATH.sub(".../", re.sub(r"\r\n?", "\n", without_credentials(text)))
        # Cut last: a secret that the cut ran through would no longer be recognised.
        return printable(text).encode()[-KEPT_BYTES:].decode(errors="ignore")

    def measurement(it: Measurement) -> Measurement:
        split, slice = (text and cleaned(text) for text in (it.split, it.slice))
        return it._replace(name=cleaned(it.name), split=split, slice=slice)

    def run(it: CheckRun) -> CheckRun:
        result = it.result._replace(
            stdout=cleaned(it.result.stdout) if keeps_output else "",
            stderr=cleaned(it.result.stderr) if keeps_output else "",
            command=it.result.command and cleaned(without_named_secrets(it.result.command)),
        )
        # Without the output, only figures are kept: a slice's name is a value from the data.
        kept = tuple(measurement(m) for m in it.measurements if keeps_output or not m.slice)
        draft = it.draft and it.draft.with_results(kept, it.draft.is_steady)
        return it._replace(result=result, measurements=kept, draft=draft, aside="")

    return evidence._replace(runs=tuple(map(run, evidence.runs)))


def _replacements(repo: Repository, root: str, environ: Mapping[str, str]) -> dict[str, str]:
    secrets = secrets_in(environ)
    for folder in {repo.root, repo.root / root}:
        secrets += secrets_in_dotenv(folder)
    # The longest first, since one may hold another.
    replacements = dict.fromkeys(sorted(secrets, key=len, reverse=True), HIDDEN)
    for top in (repo.own_dir / "checkout", repo.root):
        for folder in (top / root, top):
            replacements |= {os.path.join(folder, ""): "", str(folder): "."}
    if (home := Path(os.path.expanduser("~"))) != home.parent:
        replacements[os.path.join(home, "")] = "~/"
    return replacements
