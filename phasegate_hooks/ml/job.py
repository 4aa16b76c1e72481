"""What one run of a check is given."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phasegate_hooks.basics.text import one_line
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.ml_keys import ML_KEYS, value_at
from phasegate_hooks.ml.report import Finding


@dataclass(frozen=True)
class Job:
    uses: str
    file: str
    options: dict[str, Any]
    ml: dict[str, Any]
    scratch: Path
    shared: Path
    progress: Path | None = None
    at_end: ExitStack = field(default_factory=ExitStack)

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Job":
        scratch, shared, progress = (Path(given[key]) for key in ("scratch", "shared", "progress"))
        return cls(
            given["uses"], given["file"], given["options"], given["ml"], scratch, shared, progress
        )

    def get(self, key: str) -> Any:
        return value_at(self.ml, key)

    def need(self, key: str) -> Any:
        if (value := self.get(key)) is None:
            raise self.lacks(key)
        return value

    def lacks(self, key: str) -> Finding:
        cause = f"{self.uses} needs {key}, which {ML_FILE} does not give"
        section, _, name = key.partition(".")
        declared = ML_KEYS[section]
        example = f"{{{name}: {declared.members[name].example}}}" if name else declared.example
        return Finding(cause, f"fill in {key}, as in {section}: {example}")

    def on_record(self, option: str) -> str:
        return f"accept it on record in {self.file} with {option}"

    def show(self, activity: str) -> None:
        if self.progress:
            # Appended, since ext4 flushes a truncated file. On Windows, a reader may hold it.
            with suppress(OSError), self.progress.open("a", encoding="utf-8") as file:
                file.write(f"\n{one_line(activity)}")
