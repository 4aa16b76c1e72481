"""What some built-in checks found, each with its last line first."""

from collections.abc import Iterator, Sequence

from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.views.terminal import Line, Span, line


def findings(runs: Sequence[CheckRun]) -> Iterator[Line]:
    for run in runs:
        *details, last = run.result.stdout.splitlines() or [run.result.status]
        mark = Span("✓ ", "green") if run.passed else Span("✗ ", "red")
        assert run.check.builtin
        name = Span(f"{run.check.prefix} {run.check.builtin.uses}: ", "bold")
        yield line(mark, name, last, indent=2)
        yield from (line(Span(text, "dim" if run.passed else ""), indent=6) for text in details)
