"""Results in their JSON shapes, which the CLI and the MCP server share."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from phasegate_hooks.contract.errors import Location, Problem, RefusalError
from phasegate_hooks.contract.layout import FORMAT_VERSION, SNAPSHOT_VERSION
from phasegate_hooks.contract.results import Blocker, CheckRun, Evaluation
from phasegate_hooks.contract.state import CheckResult, Entry, now
from phasegate_hooks.views.wording import located, message, say, ways_on

if TYPE_CHECKING:
    from phasegate_hooks.actions.advance import Advance
    from phasegate_hooks.actions.commit import Committed
    from phasegate_hooks.actions.log import Logged
    from phasegate_hooks.actions.resolve import Resolution
    from phasegate_hooks.actions.status import ProjectStatus
    from phasegate_hooks.actions.transition import Transition
    from phasegate_hooks.project.gate import Verdict

Json = dict[str, Any]
SNAPSHOT_ITEMS = 50


def refusal(error: RefusalError) -> Json:
    where = error.location
    lines = [say(error.reason, where), *(located(problem, where) for problem in error.problems)]
    text = "\n".join([*lines, *map(": ".join, ways_on(error))])
    return {"ok": False, "error": {"code": error.code, "message": text}}


def problems(found: Iterable[Problem], where: Location) -> list[Json]:
    fields = ("file", "line", "column", "code")
    return [
        {key: getattr(p, key) for key in fields} | {"message": message(p, where)} for p in found
    ]


def blocker(found: Blocker) -> Json:
    stage, kind, check, code, reason = found
    return {"stage": stage, "kind": kind, "check": check, "code": code, "message": say(reason)}


def evaluation(found: Evaluation | None) -> Json | None:
    return found and {
        "version": FORMAT_VERSION,
        "declared": found.declared,
        "evidenced": found.evidenced,
        "gap": found.gap,
        "next": found.next,
        "blockers": [*map(blocker, found.blockers)],
        "deferred": found.defer is not None,
        "deferReason": found.defer.reason if found.defer else None,
        "checkedAt": found.checked_at,
        **{key: value for key, value in _extras(found).items() if value},
    }


def measurements(found: Evaluation | None) -> list[Json]:
    return [it.to_json() for run in (found.runs if found else ()) for it in run.measurements]


def open_problems(found: Evaluation | None) -> list[Json]:
    return [{"by": by, "problem": text} for by, text in (found.open_problems if found else ())]


def _extras(found: Evaluation) -> Json:
    """Only a project that has any of these gets the key."""
    absent = [(run.result.check, run.absence) for run in found.runs]
    absent += [(it.path, it.absence) for phase in found.evidence for it in phase.artifacts]
    return {
        "measurements": measurements(found),
        "attested": [
            {"check": name, "by": it.by, "at": it.at, "signed": it.is_signed}
            for name, absence in absent
            if absence and (it := absence.attested)
        ],
        "unavailable": [name for name, absence in absent if absence and not absence.attested],
        "openProblems": open_problems(found),
    }


def validation(where: Location, found: Sequence[Problem], warnings: Iterable[Problem]) -> Json:
    listed = {"problems": problems(found, where), "warnings": problems(warnings, where)}
    return {"ok": not found, **listed}


def verification(verdicts: Sequence["Verdict"]) -> Json:
    each = [validation(v.project.location, v.problems, v.all_warnings) for v in verdicts]
    return {
        "ok": not any(verdict.blocks for verdict in verdicts),
        **{key: [item for one in each for item in one[key]] for key in ("problems", "warnings")},
        "projects": [
            {
                "project": v.project.name,
                "outcome": v.outcome,
                "evaluation": evaluation(v.evaluation),
            }
            for v in verdicts
        ],
    }


def phases(found: "ProjectStatus") -> Json:
    flow, following = found.flow, found.evaluation.next
    return {
        "phases": [phase.to_json() for phase in flow.phases],
        "next": flow.phase(following).to_json() if following else None,
        "evaluation": evaluation(found.evaluation),
    }


def transition(result: "Transition") -> Json:
    state = result.state.to_json() if result.state else None
    return {"ok": True, "state": state, "evaluation": evaluation(result.evaluation)}


def advance(result: "Advance") -> Json:
    project, _, _, found = result.transition
    move = {
        "ok": result.ok,
        "to": result.to,
        "from": project.declared,
    }
    if result.ok:
        return move | transition(result.transition)
    return move | {
        "blockers": [*map(blocker, result.blockers)],
        "raw": [run.result.to_json() for run in found.runs] if found and result.blockers else [],
        "evaluation": evaluation(found),
        **(refusal(result.error) if result.error else {}),
    }


def committed(result: "Committed") -> Json:
    verdict = result.verdict
    if not verdict or not verdict.blocks:
        return transition(result.transition) | {"commit": result.commit}
    blockers = verdict.evaluation.blockers if verdict.evaluation else ()
    return validation(verdict.project.location, verdict.problems, verdict.all_warnings) | {
        "ok": False,
        "blockers": [*map(blocker, blockers)],
        "evaluation": evaluation(verdict.evaluation),
    }


def resolution(result: "Resolution") -> Json:
    state = result.state.to_json() if result.state else None
    kept = [{"file": it.path, "holds": it.holds} for it in result.attestations]
    return {
        "ok": True,
        "changed": result.changed or result.has_mended_files,
        "state": state,
        "attestations": kept,
        "records": list(result.records),
        "unmerged": result.unmerged,
    }


def runs(done: Sequence[CheckRun]) -> Json:
    return {
        "ok": all(run.passed for run in done),
        "results": [run.result.to_json() for run in done],
        "measurements": [found.to_json() for run in done for found in run.measurements],
    }


def log(items: Iterable["Logged"]) -> list[Json]:
    return [
        {
            "commit": commit,
            "author": summary.author if summary else None,
            "signedOff": bool(summary and summary.signed_off),
            "action": action,
            "from": entry.origin,
            "to": entry.to,
            "at": entry.at,
            "reason": entry.reason,
            "evidence": [*map(_briefly, entry.evidence)],
        }
        for entry, action, _, commit, summary in items
    ]


def snapshot(found: "ProjectStatus", stale_at: str | None = None) -> Json:
    project, flow, judged = found.project, found.flow, evaluation(found.evaluation) or {}
    assert project.state
    following = phases(found)["next"]
    return {
        "version": SNAPSHOT_VERSION,
        "phaseId": project.state.declared,
        "index": flow.position(project.state.declared),
        "phases": [{"id": phase.id, "name": phase.name} for phase in flow.phases],
        **{key: judged[key] for key in ("evidenced", "gap", "next", "deferred", "deferReason")},
        # So that a display can tell a gap in the data from one in the evidence.
        **({"unavailable": judged["unavailable"]} if "unavailable" in judged else {}),
        "stale": stale_at is not None,
        "staleAt": stale_at,
        "history": [*map(_snapshot_entry, project.state.history[-SNAPSHOT_ITEMS:])],
        "nextExit": following
        and following["exit"] | {"commonPitfalls": following["commonPitfalls"]},
        "updatedAt": now(),
    }


def _snapshot_entry(entry: Entry) -> Json:
    return {
        "from": entry.origin,
        "to": entry.to,
        "at": entry.at,
        "reason": entry.reason,
        "deferReason": entry.defer.reason if entry.defer else None,
        "evidence": [*map(_briefly, entry.evidence[-SNAPSHOT_ITEMS:])],
    }


def _briefly(result: CheckResult) -> Json:
    whole = result.to_json()
    return {key: whole[key] for key in ("stage", "check", "status", "exitCode")}
