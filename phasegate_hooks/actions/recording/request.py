"""What `record` is asked for, and the record that this is to become."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from phasegate_hooks.basics.text import one_line
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import Capturing, RunRecord
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, UnreadableError
from phasegate_hooks.running.privacy.recorded_command import masked, without_private


class RecordRequest(NamedTuple):
    """What it leaves empty is taken from the record of that name."""

    name: str
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    command: Sequence[str] = ()
    assume: bool = False
    reason: str = ""
    keeps_stdout: bool = False
    """The command's output goes to stderr."""
    capture: Capturing | None = None
    last_run: bool = False
    """Run nothing, and go by what the last run left."""
    is_afresh: bool = False
    """Take nothing from the record of that name."""
    asked: Mapping[str, Any] = {}
    """To be kept with the run."""
    no_blind: bool = False


class Drafting:
    def __init__(self, records: Records, request: RecordRequest) -> None:
        self._records = records
        self._request = request
        self._top = records.subject.repo.root
        self.home = self._top / records.root
        here = Path.cwd().resolve()
        self.here = here if here.is_relative_to(self.home) else self.home
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,99}", request.name):
            raise refusal(RunWhy.RECORD_NAME_INVALID(name=request.name))
        if request.assume != bool(request.reason.strip()):
            raise refusal(RunWhy.ASSUME_NEEDS_REASON())
        self.earlier = self._earlier()

    def draft(self) -> RunRecord:
        """The record, still without its inputs and outputs."""
        request, name = self._request, self._request.name
        draft = (not request.is_afresh and self.earlier) or RunRecord(name, (), (), ())
        if request.command:
            words, is_masked = masked(request.command, self.here, self._top)
            folder = self.here.relative_to(self.home).as_posix()
            draft = draft._replace(command=words, is_masked=is_masked, folder=folder)
        if wanted := request.capture:
            draft = draft._replace(capture=wanted.after(draft.capture or Capturing()))
        draft = draft._replace(
            inputs=(),
            outputs=(),
            withheld=(),
            unread=(),
            unknown_caches=(),
            declared_inputs=self._names(request.inputs) or draft.declared_inputs,
            declared_outputs=self._names(request.outputs) or draft.declared_outputs,
            assumed=without_private(one_line(request.reason)) or None,
        )
        has_source = self.earlier or request.command or request.last_run or request.outputs
        if not has_source or (request.assume and not self.earlier and not request.outputs):
            raise refusal(RunWhy.RECORD_UNKNOWN(name=name, known=self._records.run_names()))
        if globs := [it for it in draft.declared_outputs if re.search(r"[*?]", it)]:
            raise refusal(RunWhy.OUTPUT_IS_GLOB(path=globs[0]))
        is_repeat = not (request.assume or request.command or request.last_run)
        if is_repeat and (draft.is_masked or not draft.command):
            raise refusal(RunWhy.RECORD_LACKS_COMMAND(name=name, is_masked=draft.is_masked))
        return draft

    def named(self, typed: str) -> str:
        """From the project's root. Links inside the repository keep their names."""
        path = Path(os.path.normpath(self.here / typed))
        if not path.is_relative_to(self._top):
            entry = next((it for it in path.parents if it.resolve() == self._top), None)
            path = self._top / path.relative_to(entry) if entry else path
        return Path(os.path.relpath(path, self.home)).as_posix()

    def _names(self, typed: Sequence[str]) -> tuple[str, ...]:
        for name in (names := sorted({*map(self.named, typed)})):
            if Place(self._records, name).leaves_repository:
                raise refusal(Why.INPUT_LEAVES_REPOSITORY(input=name))
        return tuple(names)

    def _earlier(self) -> RunRecord | None:
        request = self._request
        try:
            return self._records.run_record(request.name)
        except UnreadableError as error:
            if any(problem.needs_newer_release for problem in error.problems):
                why = RunWhy.RECORD_IS_NEWER(name=request.name)
                raise RefusalError(Code.CONFIG_INVALID, why, problems=error.problems) from None
            if request.command or request.is_afresh or (request.outputs and request.assume):
                return None
            why = RunWhy.RECORD_UNREADABLE(name=request.name)
            raise RefusalError(Code.CONFIG_INVALID, why, problems=error.problems) from None


def refusal(reason: Reason) -> RefusalError:
    return RefusalError(Code.CONFIG_INVALID, reason)
