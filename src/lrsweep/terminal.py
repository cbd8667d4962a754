"""What a sweep says while it runs. Piped, it is plain lines."""

import os
import re
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path

import numpy as np
from rich import progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from lrsweep import plan, settings, tables
from lrsweep.advice import advise
from lrsweep.analysis import Study
from lrsweep.records import Record
from lrsweep.results import History
from lrsweep.trials import Trial

_ROWS = 20
_STUDIES = 12
_BARS = np.array(list("▁▂▃▄▅▆▇█"))


def _text(text: str, style: str = "") -> Text:
    """Users' text is never markup, and never an escape sequence."""
    text = re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return Text(text.encode(encoding, "replace").decode(encoding), style)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def near(path: Path) -> str:
    """A path to paste, from the current folder if it lies inside."""
    inside = path.resolve().is_relative_to(Path.cwd())
    return shlex.quote(os.path.relpath(path) if inside else str(path))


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
        self._bar: progress.Progress | None = None
        self._total = self._done = self._shown = 0
        self._began = self._said = 0.0

    def say(self, text: str = "", style: str = "", prose: bool = False) -> None:
        """Only prose is wrapped: a command or a path must stay one line to be copied."""
        self._console.print(_text(text, style), soft_wrap=not prose)

    def warn(self, text: str) -> None:
        self.say(text, "yellow", prose=True)

    def silent(self, who: str, seconds: float) -> None:
        self.warn(
            f"{who} has been silent for {timedelta(seconds=round(seconds))}, far longer than "
            "expected. If it hangs, press Ctrl-C and see logs/ in the sweep's folder."
        )

    def download(self, address: str, chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
        self.say(f"Downloading {address} ({size / 1e6:,.1f} MB)")
        self.start(size, "bytes")
        for chunk in chunks:
            yield chunk
            self.advance(len(chunk))
        self.stop()

    def plan(self, trials: Sequence[Trial], pending: Sequence[Trial], merged: int) -> None:
        distinct = {trial.id: len(trial.rates) for trial in trials}
        left = {trial.id: len(trial.rates) for trial in pending}
        total, needed = sum(distinct.values()), plan.steps(b for b, _ in plan.plan(pending, {}))
        merged += len(trials) - len(distinct)
        shared = sum(left.values()) - needed
        self.say(f"Plan: {count(len(distinct), 'trial')}, {count(total, 'step')}", "bold")
        facts = {
            f"{count(merged, 'job')} merged: they differ in nothing that takes effect": merged,
            f"{count(len(distinct) - len(left), 'trial')} reused": len(distinct) - len(left),
            f"{count(shared, 'step')} saved by sharing": shared,
            f"{count(needed, 'step')} to train": total - needed,
        }
        for fact in filter(facts.get, facts):
            self.say(f"  {fact}")
        for note in dict.fromkeys(note for trial in trials for note in trial.probe.notes):
            self.say(f"  {note}", prose=True)
        for reason in {trial.probe.unknown for trial in pending} - {None}:
            self.say(f"  The task is retrained at every launch, because {reason}.", prose=True)

    def start(self, steps: int, unit: str = "steps") -> None:
        self._total, self._done, self._unit = steps, 0, unit
        self._began = self._said = time.monotonic()
        if self._console.is_terminal and not self._console.quiet:
            columns = (progress.BarColumn(), progress.TextColumn("{task.description}"))
            self._bar = progress.Progress(
                progress.SpinnerColumn(), *columns, console=self._console, transient=True
            )
            self._task = self._bar.add_task(f"0/{steps:,} {unit}", total=steps)
            self._bar.start()

    def advance(self, steps: int) -> None:
        self._done += steps
        now = time.monotonic()
        left = timedelta(seconds=round((now - self._began) * max(0, self._total / self._done - 1)))
        text = f"{self._done:,}/{self._total:,} {self._unit}, {left} left"
        if self._bar:
            self._bar.update(self._task, completed=self._done, description=text)
        elif now - self._said > 10:
            self._said = now
            self.say(text)

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def steps(self, trial: Trial, history: History) -> None:
        """A single run's rows, every `display_step`, and its validation metrics."""
        every, epoch = trial.job.display_step, trial.probe.steps_per_epoch
        lines = []
        for step in range(self._shown, history.steps):
            if step % every == 0:
                numbers = f"rate {trial.rates[step]:.6g}  loss {history.losses[step]:.6g}"
                lines.append(f"epoch {step // epoch}  step {step}  {numbers}")
            if (step + 1) % epoch == 0 and step // epoch < len(history.validation):
                metrics = history.validation[step // epoch].items()
                lines.append(
                    "  ".join([f"epoch {step // epoch}", *(f"{k} {v:.4g}" for k, v in metrics)])
                )
        self._shown = history.steps
        if lines:
            self.say("\n".join(lines))

    def ended(self, record: Record, keys: Sequence[str]) -> None:
        value = f"{record.objective.metric} {record.value:.4g}"
        outcome = value if record.status == "finished" else record.status
        self.say(
            f"  job {record.job}: {settings.describe(record.settings, keys)}: {outcome}", "dim"
        )

    def rates(self, labelled: dict[str, Trial]) -> None:
        """A sparkline for each schedule, from 0 to its peak."""
        rows = []
        for label, trial in labelled.items():
            sample = trial.rates[np.linspace(0, len(trial.rates) - 1, 30).astype(int)]
            line = "".join(_BARS[np.round(7 * sample / (trial.rates.max() or 1)).astype(int)])
            ends = {"peak": f"{trial.rates.max():.3g}", "last": f"{trial.rates[-1]:.3g}"}
            rows.append({"schedule": label, "rate": line, **ends})
        self._table(rows)

    def verdicts(self, studies: Sequence[Study]) -> None:
        for study in studies[:_STUDIES]:
            self.say(f"\n{study.title}", "bold")
            self._table(tables.ranking(study))
            if len(study.standings) < len(study.entries) or len(study.entries[0].ranked) > 1:
                self._table(tables.families(study))
            if len(study.records) > 1:
                self.say(study.verdict, "bold", prose=True)
            for note in tables.notes(study):
                self.say(note, "dim", prose=True)
            for advice in advise(study):
                self.say(f"{advice.reason}:", prose=True)
                self.say(f"  {advice.command}", "cyan")
        if len(studies) > _STUDIES:
            self.say(f"\nThe report has {len(studies) - _STUDIES:,} more studies.")

    def _table(self, rows: Sequence[tables.Row]) -> None:
        if not rows:
            return
        shown, columns = rows[:_ROWS], list(rows[0])
        # Where the terminal is narrow, the columns that say least give way.
        uniform = [name for name in columns[3:] if len({row[name] for row in rows}) == 1]
        spare = [name for name in columns[3:] if name not in ("trials", "place", *uniform)]
        spare += uniform if len(rows) > 1 else []
        widths = {name: max(len(name), *(len(row[name]) for row in shown)) + 2 for name in columns}
        while spare and sum(map(widths.__getitem__, columns)) > self._console.width:
            columns.remove(spare.pop())
        table = Table(*(Column(_text(name), overflow="fold") for name in columns), box=None)
        for row in shown:
            table.add_row(*(_text(row[name]) for name in columns))
        self._console.print(table)
        self.say(f" ... and {len(rows) - _ROWS:,} more\n" if len(rows) > _ROWS else "")

    def where(self, places: Iterable[tuple[str, str]]) -> None:
        self.say("\n" + "\n".join(f"{what:<8} {place}" for what, place in places))
