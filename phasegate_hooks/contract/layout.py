"""Where a project keeps its files, and the versions and limits of the formats."""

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
