"""A glob under `model` or `predictions` stands for its matches among the recorded outputs.

So a tool that makes a new folder or a new log for each run needs no edit to ml.yml. Nor does a
path that has the date or the id of an earlier run in it.
"""

import json
import re
from functools import cache
from typing import Any

from phasegate_hooks.basics.paths import folders_above, project_path
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.keys import as_list
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.ml_keys import as_map
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import run_records

_OF_ONE_RUN = re.compile(
    r"(?<!\d)(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_T ]?\d\d[-_.:]?\d\d(?:[-_.:]?\d+)*)?(?!\d)"
    r"|(?<![\d-])[0-2]\d[-_:][0-5]\d[-_:][0-5]\d(?!\d)"
    r"|(?<!\d)1[5-9]\d{8}(?:\d{3}|\.\d+)?(?!\d)"
    r"|(?<![0-9a-z])[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}(?![0-9a-z])"
    r"|(?<=lightning_logs/version_)\d+"
)
"""A date, a time of day, seconds since 1970, a UUID, and Lightning's count of runs."""


def for_any_run(path: str) -> str:
    """As a glob, if it has parts that differ from run to run: `outputs/*/*/model.joblib`."""
    return _OF_ONE_RUN.sub("*", path)


def with_globs_resolved(check: Check, subject: Subject) -> Check:
    assert check.builtin
    arguments = json.loads(check.builtin.arguments)
    ml, replaced = arguments["ml"], dict[str, list[str]]()

    @cache
    def outputs() -> list[Resource]:
        return [output for record in run_records(subject, check.root) for output in record.outputs]

    def matches(given: str, most: int | None = None) -> list[str]:
        glob = project_path(given)
        found = [] if Pattern("", glob).is_literal else _among(glob, outputs())
        if not found and for_any_run(glob) != glob and not _among(glob, outputs()):
            latest = _among(for_any_run(glob), outputs())
            found = latest if len(latest) == 1 else []
        if not found or (most and len(found) > most):
            return [given]
        replaced[glob] = found
        return found

    if "model" in ml:
        found = [match for glob in as_list(ml["model"]) for match in matches(glob)]
        ml["model"] = found if len(found) > 1 else found[0]
    for split, table in ml.get("predictions", {}).items():
        if "path" in (described := as_map(table)):
            path: Any = matches(described["path"], most=1)[0]
            ml["predictions"][split] = {**table, "path": path} if described is table else path
    if not replaced:
        return check
    inputs = (path for it in check.inputs for path in replaced.get(it, [it]))
    call = check.builtin._replace(arguments=json.dumps(arguments))
    return check._replace(builtin=call, inputs=tuple(inputs), as_set=check)


def _among(glob: str, outputs: list[Resource]) -> list[str]:
    pattern, segments, found = Pattern("", glob), glob.split("/"), set()
    for output, _, _, files in outputs:
        depth = output.count("/") + 1
        if match := next(filter(pattern.matches, (*folders_above(output), output)), None):
            found.add(Place.as_input(match))
        elif (
            files and pattern.reaches(output) and segments[depth:] and "**" not in segments[:depth]
        ):
            found.add("/".join([Place.as_input(output), *segments[depth:]]))
    return sorted(found)
