"""Whether the hook that a repository pins can read what this release writes."""

import re
from collections.abc import Iterator
from typing import Any

from phasegate_hooks.attestations.archive import stored
from phasegate_hooks.contract.layout import ATTESTATION
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.lineage.records import run_records
from phasegate_hooks.project.project import Project

FRAMEWORK_CONFIGS = (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml")
# The releases that know only version 1, by tag or commit.
_OLD = r"v?0\.[01](\.\d+)?|(626ab18|8b652a3)[0-9a-f]*"


def too_old(repo: Repository, *documents: Any) -> Iterator[Reason]:
    """`documents` are stored files, as JSON."""
    if all(it.get("predicate", it).get("version") in (1, None) for it in documents):
        return
    for name in (it for it in FRAMEWORK_CONFIGS if (repo.root / it).is_file()):
        text = re.sub(r"#.*", "", (repo.root / name).read_text("utf-8", errors="replace"))
        for entry in re.split(r"\brepo\s*[:=]", text):
            rev = re.search(rf"""\brev\s*[:=]\s*["']?({_OLD})(?![\w.])""", entry)
            if rev and re.search(r"\bid\W+phasegate", entry):
                yield Why.HOOK_TOO_OLD(file=name, rev=rev[1])


def stored_files(project: Project) -> Iterator[Any]:
    """Those whose format has a version 2."""
    yield project.builtins.ml
    yield from project.builtins.files.values()
    yield from (record.to_json() for record in run_records(project.subject, project.root))
    yield from (
        it.value for _, it in stored(project.subject, project.root, ATTESTATION) if it.value
    )
