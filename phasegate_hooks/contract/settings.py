"""config.yml as typed values."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from phasegate_hooks.basics.paths import normal_path
from phasegate_hooks.contract.layout import PHASES_FILE, STATE_FILE

MODES = ("enforce", "observe", "validate")
DEFAULT_TIMEOUT_MS = 120_000


class Settings(NamedTuple):
    phases_file: str
    state_file: str
    verify_command: str | None
    timeout_ms: int
    throttle_ms: int
    watch_auto_run: bool
    activation: Literal["auto", "always", "off"]
    mode: str
    evidence_branches: list[str] | None
    max_defer_days: float | None
    isolation: Literal["auto", "strict", "off"]
    jobs: int | Literal["auto"]
    launcher: tuple[str, ...]
    keeps_output: bool
    commit_prefix: str
    attestations: bool
    checks: Mapping[str, Mapping[str, Any]]

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Settings":
        return cls(
            phases_file=normal_path(value.get("projectPhasesFile", PHASES_FILE)),
            state_file=normal_path(value.get("projectStateFile", STATE_FILE)),
            verify_command=normal_path(value.get("verifyCommand") or "") or None,
            timeout_ms=value.get("checkTimeoutMs") or DEFAULT_TIMEOUT_MS,
            throttle_ms=value.get("preStepThrottleMs", 5000),
            watch_auto_run=value.get("watchAutoRun", False),
            activation=value.get("activationMode", "auto"),
            mode=value.get("mode", "enforce"),
            evidence_branches=value.get("evidenceBranches"),
            max_defer_days=value.get("maxDeferDays"),
            isolation=value.get("isolation", "auto"),
            jobs=value.get("jobs", 1),
            launcher=tuple(value.get("launcher", ())),
            keeps_output=value.get("recordOutput", True),
            commit_prefix=value.get("commitPrefix", "chore(phase)"),
            attestations=value.get("attestations", False),
            checks={
                prefix: own
                for prefix, own in value.get("checks", {}).items()
                if not prefix.startswith("x-")
            },
        )
