"""Writing to the terminal. Piped, it is plain lines."""

import os
import re
import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from lrsweep.prose import as_time

_ROWS = 20
_KEPT_COLUMNS = 3  # of a table, from the left, however narrow the terminal is
_ESSENTIAL = ("place", "worse by")
_SECONDS_BETWEEN_LINES = 10  # of progress, when piped


def pasteable(path: Path) -> str:
    """A path for a shell, from the current folder if it lies inside."""
    inside = path.resolve().is_relative_to(Path.cwd())
    return shlex.quote(os.path.relpath(path) if inside else str(path))


def _text(text: str, style: str = "") -> Text:
    """Users' text is never markup, and never an escape sequence."""
    text = re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return Text(text.encode(encoding, "replace").decode(encoding), style)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The reader has left, as `head` does. The sweep goes on without it."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        self._console = _Console(force_jupyter=False, quiet=quiet)
        if not self._console.is_terminal:
            self._console.width = 1000

    def say(self, text: str = "", style: str = "", prose: bool = False) -> None:
        """Only prose is wrapped: a command or a path must stay one line to be copied."""
        self._console.print(_text(text, style), soft_wrap=not prose)

    def warn(self, text: str) -> None:
        self.say(text, "yellow", prose=True)

    def bar(self, total: int, unit: str) -> "Bar":
        return Bar(self._console, total, unit)

    def table(self, rows: Sequence[Mapping[str, str]]) -> None:
        if not rows:
            return
        shown, columns = rows[:_ROWS], self._fitting_columns(rows)
        table = Table(*(Column(_text(name), overflow="fold") for name in columns), box=None)
        for row in shown:
            table.add_row(*(_text(row[name]) for name in columns))
        self._console.print(table)
        self.say(f" ... and {len(rows) - _ROWS:,} more\n" if len(rows) > _ROWS else "")

    def _fitting_columns(self, rows: Sequence[Mapping[str, str]]) -> list[str]:
        """Where the terminal is narrow, the columns that say least give way."""
        columns = list(rows[0])
        optional = [name for name in columns[_KEPT_COLUMNS:] if name not in _ESSENTIAL]
        uniform = [name for name in optional if len({row[name] for row in rows}) == 1]
        spare = [name for name in optional if name not in ("trials", *uniform)]
        if len(rows) > 1:
            spare += uniform
        widths = {name: max(len(name), *(len(r[name]) for r in rows[:_ROWS])) for name in columns}
        while spare and sum(widths[name] + 2 for name in columns) > self._console.width:
            columns.remove(spare.pop())
        return columns


class Bar:
    """Progress towards a total: a live bar, or a line now and then."""

    def __init__(self, console: Console, total: int, unit: str) -> None:
        from rich import progress  # a tenth of the time that a refusal takes

        self._console, self._total, self._unit = console, total, unit
        self._done = 0
        self._began = self._said = time.monotonic()
        self._is_live = console.is_terminal and not console.quiet
        columns = (progress.BarColumn(), progress.TextColumn("{task.description}"))
        self._bar = progress.Progress(
            progress.SpinnerColumn(), *columns, console=console, transient=True
        )
        self._task = self._bar.add_task(f"0/{total:,} {unit}", total=total)
        if self._is_live:
            self._bar.start()

    def advance(self, amount: int) -> None:
        self._done += amount
        now = time.monotonic()
        left = (now - self._began) * max(0, self._total / self._done - 1)
        text = f"{self._done:,}/{self._total:,} {self._unit}, {as_time(left)} left"
        if self._done == self._total:
            self.close()
        elif self._is_live:
            self._bar.update(self._task, completed=self._done, description=text)
        elif now - self._said > _SECONDS_BETWEEN_LINES:
            self._said = now
            self._console.print(_text(text))

    def close(self) -> None:
        if self._is_live:
            self._bar.stop()
