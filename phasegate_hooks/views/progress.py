"""What the user sees on stderr while checks run."""

import codecs
import re
import threading
from typing import TYPE_CHECKING

from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.text import without_colour
from phasegate_hooks.views.terminal import Terminal, line

if TYPE_CHECKING:
    import rich.progress

PATIENCE_SECONDS = 1.0


class Notes(Progress):
    """Says only what must be said."""

    def __init__(self) -> None:
        self._terminal = Terminal.stderr()

    def note(self, reason: Reason) -> None:
        from phasegate_hooks.views import refusals
        from phasegate_hooks.views.wording import say

        self._terminal.print([refusals.warning(say(reason))])


class LongChecks(Notes):
    """Shows a check once it has kept the user waiting: with a spinner, or in a log by one line."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._timers: dict[str, threading.Timer] = {}
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._display: rich.progress.Progress | None = None

    def started(self, prefix: str, script: str) -> None:
        timer = threading.Timer(PATIENCE_SECONDS, self._show, [prefix, script])
        timer.daemon = True
        self._timers[prefix] = timer
        timer.start()

    def finished(self, prefix: str) -> None:
        with self._lock:
            self._timers.pop(prefix).cancel()
            if self._display and prefix in self._tasks:
                self._display.remove_task(self._tasks.pop(prefix))
                if not self._tasks:
                    self._display.stop()
                    self._display = None

    def _show(self, prefix: str, script: str) -> None:
        text = f"running {prefix}  {script}"
        with self._lock:
            if prefix not in self._timers:
                return
            if not self._terminal.is_interactive:
                self._terminal.print([line(f"phasegate: {text}")])
                return
            self._display = self._display or self._open_display()
            self._tasks[prefix] = self._display.add_task(self._terminal.safe(text), total=None)

    def _open_display(self) -> "rich.progress.Progress":
        from rich import progress

        display = progress.Progress(
            progress.SpinnerColumn("dots" if self._terminal.is_unicode else "line"),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            console=self._terminal.console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        display.start()
        return display


class LiveOutput(Notes):
    """Passes a check's output on as it comes, as text: it cannot steer the terminal."""

    def __init__(self, stdout: Terminal) -> None:
        super().__init__()
        self._terminals = {"stdout": stdout, "stderr": self._terminal}
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {stream: decoder("replace") for stream in self._terminals}
        self._unfinished: set[str] = set()

    def output(self, stream: str, data: bytes) -> None:
        terminal = self._terminals[stream]
        text = without_colour(self._decoders[stream].decode(data))
        terminal.stream.write(terminal.safe(re.sub(r"\r\n?", "\n", text)))
        terminal.stream.flush()
        (self._unfinished.discard if data.endswith((b"\n", b"\r")) else self._unfinished.add)(
            stream
        )

    def finished(self, prefix: str) -> None:
        for stream in list(self._unfinished):
            self.output(stream, b"\n")
