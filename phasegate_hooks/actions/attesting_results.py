"""What `attest` and `advance` attest about the test set, and what they refuse without a reason."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from phasegate_hooks.actions.partial_commit import Files
from phasegate_hooks.attestations import looks
from phasegate_hooks.contract.captures import Capture
from phasegate_hooks.contract.check_inputs import captured_steps
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import PHASES
from phasegate_hooks.contract.ml_keys import without_blanks
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import CheckRun, PhaseEvidence
from phasegate_hooks.contract.state import format_time, now, parse_time
from phasegate_hooks.git import process
from phasegate_hooks.parsing.amendments import spell
from phasegate_hooks.parsing.supersedes import as_lines, with_entry
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.results import Results
from phasegate_hooks.rules.results import ResultMove


class AttestedResults:
    def __init__(self, project: Project, evidence: Sequence[PhaseEvidence]) -> None:
        self._project = project
        self._results = results = Results(project)
        runs = [run for found in evidence for run in found.runs]
        renewed = [run.check.prefix for run in runs if run.draft]
        # An attestation may have come by a merge or a revert, and need its reason afterwards.
        moves = (*results.of_attestations(renewed), *results.of_runs(runs))
        self.moves: list[ResultMove] = [*{move.metric: move for move in moves}.values()]
        self.evidence = [it._replace(runs=tuple(map(self._completed, it.runs))) for it in evidence]

    def refuse_moves(self) -> None:
        if self.moves:
            error = RefusalError(Code.PHASES_INVALID, self._results.reason(self.moves))
            error.location = self._project.location
            raise error

    def time(self) -> str:
        """Later than every attestation so far, whatever the clocks say: entries go by time."""
        latest = parse_time(self._results.latest_time)
        return max(now(), format_time(latest + timedelta(milliseconds=1))) if latest else now()

    def entry(self, reason: str, at: str) -> Files:
        project = self._project
        entry = {
            "source": spell({move.key: move.excuses for move in self.moves}),
            "replacedBy": spell({move.key: move.new for move in self.moves}),
            "reason": reason,
            "at": at,
        }
        path = project.files[PHASES]
        repo = project.subject.repo
        if repo.text("--no-optional-locks", "status", "--porcelain", "--", process.literal(path)):
            raise RefusalError(Code.WRITE_CONFLICT, Why.FLOW_UNCOMMITTED(path=path))
        before = project.subject.read(path, PHASES.max_bytes)
        if not before or not (after := with_entry(before, entry)):
            raise RefusalError(
                Code.PHASES_INVALID, Why.NOT_AMENDABLE(path=path, entry=as_lines(entry))
            )
        return {path: after}

    def _completed(self, run: CheckRun) -> CheckRun:
        test_set, predictions = run.sighting
        if not run.draft or not test_set:
            return run
        count = self._looks(test_set) if predictions else None
        attestation = run.draft.attestation._replace(test_set=test_set, looks=count)
        return run._replace(draft=run.draft._replace(attestation=attestation))

    def _looks(self, test_set: str) -> int:
        store, root = self._project.subject.repo.store, self._project.root
        earlier = self._results.predecessor(test_set)
        # A check and a capture have their own digests of the same predictions, so no sum is taken.
        names = (test_set, *captured_test_sets(self._project))
        new = max(looks.since(store, root, name, earlier.at if earlier else "") for name in names)
        return max(1, ((earlier and earlier.looks) or 0) + new)


def captured_test_sets(project: Project) -> list[str]:
    found = []
    for name in captured_steps({}, without_blanks(project.builtins.ml)).required:
        with suppress(OSError, ValueError, KeyError, TypeError):
            file = project.location.top / project.path(str(name))
            found.append(Capture.from_json(json.loads(file.read_bytes())).test_rows)
    return found
