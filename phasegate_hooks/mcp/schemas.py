"""What the tools take and give, as JSON Schema."""

from phasegate_hooks.contract.errors import Code
from phasegate_hooks.views.shapes import Json

_TEXT = {"type": "string"}
_TEXT_OR_NULL = {"type": ["string", "null"]}
_FLAG = {"type": "boolean"}
_CODE = {"enum": [code.value for code in Code]}


def _record(optional: Json | None = None, /, **required: object) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def _list(items: object) -> Json:
    return {"type": "array", "items": items}


def _or_null(schema: Json) -> Json:
    return schema | {"type": ["object", "null"]}


def _result(*answers: Json) -> Json:
    refusal = _record(ok={"const": False}, error=_record(code=_CODE, message=_TEXT))
    return {"type": "object", "anyOf": [*answers, refusal]}


def arguments(optional: Json | None = None, /, **required: object) -> Json:
    """Closed, so that no argument can assert a pass, name an author or supply a command."""
    root = _TEXT | {"description": "Leave it out. If given, it must be the server's own project."}
    nested = _TEXT | {"description": "A nested project's folder, from the top of the repository."}
    schema = _record((optional or {}) | {"project": nested, "projectRoot": root}, **required)
    return schema | {"additionalProperties": False}


ADVANCE_ARGUMENTS = arguments(
    {"reason": _TEXT | {"description": "Why. Going back needs one."}},
    to=_TEXT | {"description": "A phase id.", "minLength": 1},
)
DEFER_ARGUMENTS = arguments(
    {
        "scope": _TEXT | {"description": "A label. By default, the declared phase."},
        "clear": _FLAG | {"description": "End the defer."},
    },
    reason=_TEXT | {"description": "Why."},
)

_BLOCKERS = _list(
    _record(
        stage=_TEXT, kind={"enum": ["check", "artifact"]}, check=_TEXT, code=_CODE, message=_TEXT
    )
)
_NUMBER = {"type": "number"}
_MEASUREMENT = _record(
    {"split": _TEXT, "slice": _TEXT, "low": _NUMBER, "high": _NUMBER},
    check=_TEXT,
    name=_TEXT,
    value=_NUMBER,
)
_EVALUATION = _record(
    {
        "measurements": _list(_MEASUREMENT),
        "attested": _list(_record(check=_TEXT, by=_TEXT, at=_TEXT, signed=_FLAG)),
        "unavailable": _list(_TEXT),
        "openProblems": _list(_record(by=_TEXT, problem=_TEXT)),
    },
    version={"const": 1},
    declared=_TEXT_OR_NULL,
    evidenced=_TEXT_OR_NULL,
    gap={"type": "integer", "minimum": 0},
    next=_TEXT_OR_NULL,
    blockers=_BLOCKERS,
    deferred=_FLAG,
    deferReason=_TEXT_OR_NULL,
    checkedAt=_TEXT,
)
_PHASE = _record(
    id=_TEXT,
    name=_TEXT,
    exit=_record(checks=_list(_TEXT), artifacts=_list(_TEXT)),
    commonPitfalls=_list(_TEXT),
)
_STATE = _record(version={"const": 1}, declared=_TEXT, history=_list({"type": "object"}))
_DONE = {"ok": {"const": True}, "state": _STATE, "evaluation": _or_null(_EVALUATION)}
_MOVE = {"to": _TEXT, "from": _TEXT_OR_NULL}

STATUS = _result(_EVALUATION)
PHASES = _result(_record(phases=_list(_PHASE), next=_or_null(_PHASE), evaluation=_EVALUATION))
DEFER = _result(_record(None, **_DONE))
ADVANCE = _result(
    _record(None, **_DONE, **_MOVE),
    _record(
        None,
        ok={"const": False},
        **_MOVE,
        blockers=_BLOCKERS,
        raw=_list({"type": "object"}),
        evaluation=_or_null(_EVALUATION),
    ),
)
