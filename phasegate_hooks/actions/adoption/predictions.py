"""What a table of predictions says of itself, and of the target."""

import re
from typing import Any

from phasegate_hooks.actions.adoption.names import is_named_as_predictions, split_of
from phasegate_hooks.ml.predictions import is_expected
from phasegate_hooks.ml.survey import Survey

_PREDICTED = r"pred(?:s|icted|ictions?)?"
_ROLES = {
    "prediction": rf"(?i)(?!.*prob)((.*[_ ])?{_PREDICTED}([_ ].*)?|y_?hat|oof)",
    "score": r"(?i)(.*[_ ])?prob(a|s|ability)?([_ ].*)?|y_score",
}


def holds_predictions(survey: Survey, path: str) -> bool:
    if is_named_as_predictions(path):
        return True
    # Reading takes time, and data may well have a feature that is called score.
    if not split_of(path) or re.search(r"(?i)(^|/)(data|splits)[^/]*/", path):
        return False
    if not (names := survey.outline(path).names):
        return bool(re.match(r"(outputs?|results|reports)/", path))
    others = [name for name in names if not is_expected(name.lower())]
    return "prediction" in names or len(others) < min(2, len(names))


def layout(survey: Survey, path: str, target: str | None) -> Any:
    """The value for ml.yml, with the columns that go by other names."""
    outline = survey.outline(path)
    if outline.lacks_header:
        return {"path": path, "header": False}
    names = [name.lower() for name in outline.names]
    found = {
        role: fitting[0]
        for role, pattern in _ROLES.items()
        if role not in names
        and len(fitting := [name for name in outline.names if re.fullmatch(pattern, name)]) == 1
    }
    if not found and not any(map(is_expected, names)) and outline.names[1:] == [target]:
        found["prediction"] = outline.names[1]
    return {"path": path, **found} if found else path


def roles(survey: Survey, path: str, columns: list[str]) -> dict[str, str]:
    """Of train's `columns`. A submission has the id and the target, and nothing else."""
    names = survey.outline(path).names
    if len(names) == 2 and {*names} <= {*columns} and not is_expected(names[1].lower()):
        return {"id": names[0], "target": names[1]}
    affix = rf"(?i)^{_PREDICTED}[_ ]|[_ ]{_PREDICTED}$"
    bare = {re.sub(affix, "", name) for name in names} - {*names}
    found = [name for name in columns if name in bare]
    return {"target": found[0]} if len(found) == 1 else {}
