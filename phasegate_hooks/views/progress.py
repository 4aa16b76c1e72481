"""What the user sees on stderr while checks run."""

import codecs
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from phasegate_hooks.basics.text import one_line, without_colour
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.views.terminal import Terminal, line

if TYPE_CHECKING:
    import rich.progress

PATIENCE_SECONDS = 1.0


class Notes(Progress):
    """Prints warnings, and no progress."""

    def __init__(self) -> None:
        self._terminal = Terminal.stderr()

    def note(self, reason: Reason) -> None:
        from phasegate_hooks.views import refusals
        from phasegate_hooks.views.wording import say

        self._terminal.print([refusals.warning(say(reason))])

    def announce(self, reason: Reason) -> None:
        from phasegate_hooks.views.wording import say

        self._terminal.print([line(f"phasegate: {say(reason)}")])


class _Live(NamedTuple):
    """Text that is fetched anew each time that it is drawn."""

    step: Callable[[], str]
    terminal: Terminal

    def __str__(self) -> str:
        return self.terminal.safe(one_line(self.step()))


class LongChecks(Notes):
    """Shows work once it has kept the user waiting: with a spinner, or in a log by one line."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._tasks: dict[threading.Timer, rich.progress.TaskID | None] = {}
        self._display: rich.progress.Progress | None = None

    @contextmanager
    def working(self, doing: Reason, step: Callable[[], str]) -> Iterator[None]:
        timer = threading.Timer(PATIENCE_SECONDS, lambda: self._show(timer, doing, step))
        timer.daemon = True
        self._tasks[timer] = None
        try:
            timer.start()
            yield
        finally:
            self._hide(timer)

    def _hide(self, timer: threading.Timer) -> None:
        timer.cancel()
        with self._lock:
            if (task := self._tasks.pop(timer, None)) is not None and self._display:
                self._display.remove_task(task)
                if not self._display.tasks:
                    self._display.stop()
                    self._display = None

    def _show(self, timer: threading.Timer, doing: Reason, step: Callable[[], str]) -> None:
        from phasegate_hooks.views.wording import say

        with self._lock:
            if timer not in self._tasks:
                return
            if not self._terminal.is_interactive:
                self._terminal.print([line(f"phasegate: {say(doing)}")])
                return
            self._display = self._display or self._open_display()
            text, now = self._terminal.safe(say(doing)), _Live(step, self._terminal)
            self._tasks[timer] = self._display.add_task(text, total=None, step=now)

    def _open_display(self) -> "rich.progress.Progress":
        from rich import progress

        display = progress.Progress(
            progress.SpinnerColumn("dots" if self._terminal.is_unicode else "line"),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[step]}", style="dim", markup=False),
            console=self._terminal.console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        display.start()
        return display


class LiveOutput(LongChecks):
    """Passes a check's output on as it comes, as text: it cannot steer the terminal.

    A spinner lasts only until something is printed, which it would otherwise draw over.
    """

    def __init__(self, stdout: Terminal) -> None:
        super().__init__()
        self._terminals = {"stdout": stdout, "stderr": self._terminal}
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {stream: decoder("replace") for stream in self._terminals}
        self._unfinished: set[str] = set()

    def output(self, stream: str, data: bytes) -> None:
        self._hide_all()
        terminal = self._terminals[stream]
        text = without_colour(self._decoders[stream].decode(data))
        terminal.stream.write(terminal.safe(re.sub(r"\r\n?", "\n", text)))
        terminal.stream.flush()
        (self._unfinished.discard if data.endswith((b"\n", b"\r")) else self._unfinished.add)(
            stream
        )

    @contextmanager
    def working(self, doing: Reason, step: Callable[[], str]) -> Iterator[None]:
        with super().working(doing, step) if self._terminal.is_interactive else nullcontext():
            yield
        self._hide_all()
        for stream in list(self._unfinished):
            self.output(stream, b"\n")

    def _hide_all(self) -> None:
        for timer in list(self._tasks):
            self._hide(timer)
