"""Results in their JSON shapes, which the CLI and the MCP server share."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from phasegate_hooks.contract.errors import Problem, RefusalError
from phasegate_hooks.contract.layout import SNAPSHOT_VERSION
from phasegate_hooks.contract.results import CheckRun, Evaluation
from phasegate_hooks.contract.state import CheckResult, Entry, now

if TYPE_CHECKING:
    from phasegate_hooks.actions.advance import Advance
    from phasegate_hooks.actions.commit import Committed
    from phasegate_hooks.actions.log import Logged
    from phasegate_hooks.actions.recording import Transition
    from phasegate_hooks.actions.resolve import Resolution
    from phasegate_hooks.actions.status import Standing
    from phasegate_hooks.project.gate import Verdict

Json = dict[str, Any]
SNAPSHOT_ITEMS = 50


def refusal(error: RefusalError) -> Json:
    return {"ok": False, "error": {"code": error.code, "message": str(error)}}


def validation(problems: Iterable[Problem], warnings: Iterable[Problem]) -> Json:
    found = [problem._asdict() for problem in problems]
    return {"ok": not found, "problems": found, "warnings": [w._asdict() for w in warnings]}


def verification(verdicts: Sequence["Verdict"]) -> Json:
    problems = (problem for verdict in verdicts for problem in verdict.problems)
    warnings = (warning for verdict in verdicts for warning in verdict.all_warnings)
    return validation(problems, warnings) | {
        "ok": not any(verdict.blocks for verdict in verdicts),
        "projects": [
            {
                "project": v.project.name,
                "outcome": v.outcome,
                "evaluation": _evaluation(v.evaluation),
            }
            for v in verdicts
        ],
    }


def phases(standing: "Standing") -> Json:
    flow, evaluation = standing.flow, standing.evaluation
    return {
        "phases": [phase.to_json() for phase in flow.phases],
        "next": flow.phase(evaluation.next).to_json() if evaluation.next else None,
        "evaluation": evaluation.to_json(),
    }


def transition(result: "Transition") -> Json:
    state = result.state.to_json() if result.state else None
    return {"ok": True, "state": state, "evaluation": _evaluation(result.evaluation)}


def advance(result: "Advance") -> Json:
    project, _, _, evaluation = result.transition
    move = {
        "ok": result.ok,
        "to": result.to,
        "from": project.state.declared if project.state else None,
    }
    if result.ok:
        return move | transition(result.transition)
    return move | {
        "blockers": [blocker._asdict() for blocker in result.blockers],
        "raw": [run.result.to_json() for run in evaluation.runs]
        if evaluation and result.blockers
        else [],
        "evaluation": _evaluation(evaluation),
        **(refusal(result.error) if result.error else {}),
    }


def committed(result: "Committed") -> Json:
    records, verdict = result.transition.recorded, result.verdict
    if not verdict or not verdict.blocks:
        return transition(result.transition) | {"commit": records[-1].commit if records else None}
    blockers = verdict.evaluation.blockers if verdict.evaluation else ()
    return validation(verdict.problems, verdict.all_warnings) | {
        "ok": False,
        "blockers": [blocker._asdict() for blocker in blockers],
        "evaluation": _evaluation(verdict.evaluation),
    }


def resolution(result: "Resolution") -> Json:
    state = result.state.to_json() if result.state else None
    return {"ok": True, "changed": result.changed, "state": state}


def runs(done: Sequence[CheckRun]) -> Json:
    return {
        "ok": all(run.passed for run in done),
        "results": [run.result.to_json() for run in done],
    }


def log(items: Iterable["Logged"]) -> list[Json]:
    return [
        {
            "commit": commit,
            "author": byline.author if byline else None,
            "signedOff": bool(byline and byline.signed_off),
            "action": action,
            "from": entry.origin,
            "to": entry.to,
            "at": entry.at,
            "reason": entry.reason,
            "evidence": [*map(_briefly, entry.evidence)],
        }
        for entry, action, _, commit, byline in items
    ]


def snapshot(standing: "Standing", stale_at: str | None = None) -> Json:
    project, flow, evaluation = standing.project, standing.flow, standing.evaluation
    assert project.state
    judged = evaluation.to_json()
    following = flow.phase(evaluation.next).to_json() if evaluation.next else None
    return {
        "version": SNAPSHOT_VERSION,
        "phaseId": project.state.declared,
        "index": flow.position(project.state.declared),
        "phases": [{"id": phase.id, "name": phase.name} for phase in flow.phases],
        **{key: judged[key] for key in ("evidenced", "gap", "next", "deferred", "deferReason")},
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


def _evaluation(evaluation: Evaluation | None) -> Json | None:
    return evaluation.to_json() if evaluation else None
