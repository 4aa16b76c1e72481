"""Where a project keeps its files, and the versions and limits of the formats."""

import posixpath
from typing import NamedTuple

from phasegate_hooks.contract.errors import Code

FORMAT_VERSION = 1
SNAPSHOT_VERSION = 4

FOLDER = ".dsh-ml-phase"
PHASES_FILE = f"{FOLDER}/phases.yml"
STATE_FILE = f"{FOLDER}/state.json"
CONFIG_FILE = f"{FOLDER}/config.yml"
ML_FILE = f"{FOLDER}/ml.yml"
RUNS_FOLDER = f"{FOLDER}/runs"
EVIDENCE_FOLDER = f"{FOLDER}/evidence"
REVIEWS_FOLDER = f"{FOLDER}/reviews"
SIGNERS_FILE = f"{FOLDER}/signers"
ATTESTING = (EVIDENCE_FOLDER, REVIEWS_FOLDER, SIGNERS_FILE, f"{SIGNERS_FILE}.sig")
PLUGIN_LOCK_FILE = f"{FOLDER}/state.lock"
CHECKS_FOLDER = "work/checks"
BUILTIN_SUFFIXES = (".check.yml", ".check.yaml")
VERIFY_ENTRIES = ("work/verify.cmd", "work/verify.ps1", "work/verify.mjs", "work/verify.sh")
MARKERS = (FOLDER, *VERIFY_ENTRIES)

KIB = 1024
MIB = 1024 * KIB
MAX_DEPTH = 64
MAX_NODES = 100_000
TOO_DEEP = f"nesting is deeper than the limit of {MAX_DEPTH} levels; flatten it"

COMPUTED_KEYS = frozenset({"evidenced", "gap", "next"})


class Format(NamedTuple):
    name: str
    code: Code
    max_bytes: int
    is_json: bool = False


PHASES = Format("phases", Code.PHASES_INVALID, MIB)
STATE = Format("state", Code.STATE_CORRUPT, 32 * MIB, is_json=True)
CONFIG = Format("config", Code.CONFIG_INVALID, MIB)
ML = Format("ml", Code.CONFIG_INVALID, MIB)
CHECK = Format("check", Code.CONFIG_INVALID, MIB)
MEASUREMENTS = Format("measurements", Code.CHECK_FAILED, MIB, is_json=True)
RUN = Format("run", Code.CONFIG_INVALID, MIB, is_json=True)
ATTESTATION = Format("attestation", Code.EVIDENCE_INVALID, 4 * MIB, is_json=True)
REVIEW = Format("review", Code.EVIDENCE_INVALID, MIB, is_json=True)
FORMATS = {
    format.name: format
    for format in (PHASES, STATE, CONFIG, ML, CHECK, MEASUREMENTS, RUN, ATTESTATION, REVIEW)
}


def join(*parts: str) -> str:
    """Join repository paths, in which "" is the top."""
    return "/".join(part for part in parts if part)


def normal_path(path: str) -> str:
    """A path from one of the documents, with git's separators."""
    return join(*path.replace("\\", "/").split("/"))


def project_path(path: str) -> str:
    """The one spelling of a path in ml.yml or a check file."""
    return normal_path(path).removeprefix("./")


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def normalised(*parts: str) -> str:
    """Joined, and without `..` unless it leaves the repository."""
    path = posixpath.normpath(join(*parts))
    return "" if path == "." else path


def folders_above(path: str) -> list[str]:
    """From the repository's top down."""
    names = path.split("/")
    return ["/".join(names[:length]) for length in range(len(names))]
