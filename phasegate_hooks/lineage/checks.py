"""The built-in checks that read records and no tables, and the inputs that only files tell of."""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.ml_keys import own_metrics
from phasegate_hooks.contract.state import CheckResult, Status, now
from phasegate_hooks.git.subjects import Subject

if TYPE_CHECKING:
    from phasegate_hooks.inputs.contents import Contents


def with_inputs(check: Check, subject: Subject) -> Check:
    if not check.builtin or check.traits.is_review:
        return check
    from phasegate_hooks.inputs.contents import name_in
    from phasegate_hooks.lineage import globs
    from phasegate_hooks.lineage.code import code_run_by
    from phasegate_hooks.lineage.places import Place

    ml = check.builtin.to_json()["ml"]
    check = globs.with_globs_resolved(check, subject)
    if check.traits.reads_records:
        with_inputs = _module(check).with_inputs
        extended: Check = with_inputs(check, subject)
        return extended._replace(as_set=check.as_set and with_inputs(check.as_set, subject))
    words = [word for metric in own_metrics(ml) for word in metric.command]
    words += ml.get("predict", {}).get("command", ())
    code = code_run_by(subject, check.root, check.root, words)
    return check.with_found([Place.as_input(name_in(check.root, path)) for path in code])


def run(check: Check, contents: "Contents") -> CheckResult:
    at, started = now(), time.monotonic()
    passed, output = _module(check).judge(check, contents)
    status, took = Status.PASS if passed else Status.FAIL, (time.monotonic() - started) * 1000
    output = f"{output.rstrip()}\n"
    return CheckResult(
        check.phase, check.prefix, int(not passed), status, output, "", round(took), at
    )


def _module(check: Check) -> Any:
    """It has the functions `with_inputs` and `judge`."""
    assert check.builtin
    return import_module(f"{__package__}.{check.builtin.uses}")
