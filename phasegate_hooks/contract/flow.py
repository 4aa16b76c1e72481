"""phases.yml as typed values."""

from typing import Any, NamedTuple

from phasegate_hooks.basics.paths import normal_path


class Phase(NamedTuple):
    id: str
    name: str
    checks: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    pitfalls: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Phase":
        return cls(
            value["id"],
            value["name"],
            tuple(value["exit"]["checks"]),
            tuple(map(normal_path, value["exit"]["artifacts"])),
            tuple(value.get("commonPitfalls", ())),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "exit": {"checks": list(self.checks), "artifacts": list(self.artifacts)},
            "commonPitfalls": list(self.pitfalls),
        }


class Supersession(NamedTuple):
    source: str
    replaced_by: str
    reason: str
    at: str


class Flow(NamedTuple):
    phases: tuple[Phase, ...]
    supersedes: tuple[Supersession, ...] = ()

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Flow":
        return cls(
            tuple(map(Phase.from_json, value["phases"])),
            tuple(
                Supersession(item["source"], item["replacedBy"], item["reason"], item["at"])
                for item in value.get("supersedes", ())
            ),
        )

    @property
    def ids(self) -> list[str]:
        return [phase.id for phase in self.phases]

    def position(self, phase_id: str | None) -> int:
        """Where the phase stands, or -1, which is before the first, if there is no such phase."""
        return next((n for n, phase in enumerate(self.phases) if phase.id == phase_id), -1)

    def phase(self, phase_id: str) -> Phase:
        return self.phases[self.ids.index(phase_id)]

    def after(self, phase_id: str | None) -> Phase | None:
        return next(iter(self.phases[self.position(phase_id) + 1 :]), None)

    def through(self, phase_id: str | None) -> tuple[Phase, ...]:
        return self.phases[: self.position(phase_id) + 1]


BUILT_IN_FLOW = Flow(
    (
        Phase("M0", "Problem and acceptance metrics"),
        Phase("M1", "Data intake and provenance"),
        Phase("M2", "Data validation and split"),
        Phase("M3", "Reference and baseline"),
        Phase("M4", "Training and model selection"),
        Phase("M5", "Evaluation and error analysis"),
        Phase("M6", "Robustness and contamination"),
        Phase("M7", "Reproducible packaging"),
        Phase("M8", "Delivery and sign-off"),
    )
)
