"""Coverage-guided fuzzing of our own position and pattern code. Needs `pip install atheris`.

python -m tests.robustness.fuzz -max_total_time=120
"""

import json
import sys
import tempfile

import atheris

from tests.support import TOP

with atheris.instrument_imports(include=["phasegate_hooks"]):
    from phasegate_hooks.basics.patterns import Pattern
    from phasegate_hooks.contract.flow import Flow
    from phasegate_hooks.contract.layout import CONFIG, PHASES, STATE
    from phasegate_hooks.contract.settings import Settings
    from phasegate_hooks.contract.state import State
    from phasegate_hooks.parsing import json_syntax
    from phasegate_hooks.parsing.reading import Reader


def documents(data):
    for format, kind in ((PHASES, Flow), (STATE, State), (CONFIG, Settings)):
        value, problems = Reader(format, "f", data).read()
        assert all(problem.line >= 1 and problem.column >= 1 for problem in problems)
        if not problems:
            kind.from_json(value)
        if format == STATE and isinstance(value, dict):
            text = data.decode(json.detect_encoding(data))
            for (key,), (line, column) in json_syntax.positions(
                text, {(k,) for k in value}
            ).items():
                rest = "\n".join(text.split("\n")[line - 1 :])[column - 1 :]
                assert json.JSONDecoder().raw_decode(rest)[0] == key


def patterns(data):
    glob, _, path = data[:80].decode(errors="replace").partition("\n")
    names = [name for name in path.split("/") if name]
    pattern = Pattern("", glob)
    if pattern.matches("/".join(names)):
        assert all(pattern.reaches("/".join(names[:length])) for length in range(len(names) + 1))


def one_input(data):
    patterns(data)
    documents(data)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        seeds = [str(folder) for folder in (TOP / "fixtures/examples").iterdir()]
        atheris.Setup(
            [*sys.argv, f"-artifact_prefix={tempfile.gettempdir()}/", corpus, *seeds], one_input
        )
        atheris.Fuzz()
