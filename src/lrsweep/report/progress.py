"""What a sweep says while it runs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from lrsweep.config import naming
from lrsweep.engine import tree
from lrsweep.engine.listener import Batch, Listener, Training
from lrsweep.prose import counted
from lrsweep.report import task_notes
from lrsweep.report.sentences import IGNORED_BATCH_SIZE
from lrsweep.report.terminal import Bar, Terminal
from lrsweep.store.records import Record
from lrsweep.trials.history import History
from lrsweep.trials.trial import Trial
from lrsweep.verdict.analysis import ignores_batch_size

_SEARCHED = {"lr", "warmup", "decay.cooldown", "steps_per_epoch", "seed"}


class Progress(Listener):
    def __init__(self, terminal: Terminal, merged: int | None = 0) -> None:
        """`merged` counts the jobs that were left out of the first batch, as repeats of others.

        With None, that batch is not the sweep's plan, and is not announced as one.
        """
        self._terminal, self._merged = terminal, merged
        self._batches = self._trials = 0
        self._varying: set[str] = set()
        self._said: set[str] = set()
        self._bar: Bar | None = None

    def planned(self, batch: Batch) -> None:
        if not self._batches and self._merged is not None:
            self._say_plan(batch, self._merged)
        self._say_notes(batch)
        self._batches += 1
        self._trials += len(batch.trials)
        self._varying |= set(naming.varying([t.job.settings for t in batch.trials]) or ["lr"])
        if batch.purpose != "grid":  # a round is not all of its search
            self._varying |= _SEARCHED

    def training(self, training: Training) -> None:
        if self._batches == 1:
            where = f"{training.device}, {training.workers} x {training.threads}"
            self._terminal.say(f"  on {where} (workers x threads)")
        if training.resumed:
            self._terminal.say(f"  {counted(training.resumed, 'trial')} resumed from a snapshot")
        self._bar = self._terminal.bar(training.steps, "steps")

    def advanced(self, steps: int) -> None:
        if self._bar:
            self._bar.advance(steps)

    def failed(self, trials: Sequence[Trial], error: str) -> None:
        numbers = ", ".join(str(trial.job.number) for trial in trials[:10])
        self._terminal.say(f"Job {numbers} failed:\n{error}", "red")

    def ended(self, trial: Trial, record: Record, history: History | None) -> None:
        if self._trials > 1 and not record.reused:
            value = f"{record.objective.metric} {record.value:.4g}"
            outcome = value if record.status == "finished" else record.status
            label = naming.describe(record.settings, self._varying)
            self._terminal.say(f"  job {record.job}: {label}: {outcome}", "dim")

    def stopping(self, complete: bool) -> None:
        if self._bar:
            self._bar.close()

    def warned(self, text: str) -> None:
        self._terminal.warn(text)

    def downloading(self, address: str, chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
        self._terminal.say(f"Downloading {address} ({size / 1e6:,.1f} MB)")
        with closing(self._terminal.bar(size, "bytes")) as bar:
            for chunk in chunks:
                yield chunk
                bar.advance(len(chunk))

    def _say_plan(self, batch: Batch, left_out: int) -> None:
        steps = {trial.id: trial.steps for trial in batch.trials}
        pending = {trial.id: trial.steps for trial in batch.pending}
        total, to_train = sum(steps.values()), tree.steps_to_train(tree.plan(batch.pending, {}))
        say = self._terminal.say
        say(f"Plan: {counted(len(steps), 'trial')}, {counted(total, 'step')}", "bold")
        if merged := left_out + len(batch.trials) - len(steps):
            say(f"  {counted(merged, 'job')} merged: they differ in nothing that takes effect")
        if reused := len(steps) - len(pending):
            say(f"  {counted(reused, 'trial')} reused")
        if shared := sum(pending.values()) - to_train:
            say(f"  {counted(shared, 'step')} saved by sharing")
        if to_train < total:
            say(f"  {counted(to_train, 'step')} to train")

    def _say_notes(self, batch: Batch) -> None:
        for note in task_notes.notes(batch):
            if note not in self._said:
                self._said.add(note)
                self._terminal.say(f"  {note}", prose=True)
        sizes = ((trial.job.settings["batch_size"], trial.probe.batches) for trial in batch.trials)
        if not self._batches and ignores_batch_size(sizes):
            self._terminal.warn(IGNORED_BATCH_SIZE)


class Steps(Listener):
    """A single run's rows, every `display_step`, and its validation metrics."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._shown = 0

    def progressed(self, trial: Trial, record: Record, history: History | None) -> None:
        if history and (lines := list(self._lines(trial, history))):
            self._terminal.say("\n".join(lines))
        self._shown = history.steps if history else self._shown

    def ended(self, trial: Trial, record: Record, history: History | None) -> None:
        if not record.reused:
            self.progressed(trial, record, history)
        self._shown = 0

    def _lines(self, trial: Trial, history: History) -> Iterator[str]:
        ends = history.epoch_ends(trial.steps_per_epoch)
        validated = dict(zip(ends, history.validation, strict=False))
        epochs = trial.job.settings["epochs"]
        for step in range(self._shown, history.steps):
            epoch = f"epoch {step // trial.steps_per_epoch + 1} of {epochs}"
            if step % trial.job.display_step == 0:
                numbers = f"rate {history.rates[step]:.6g}  loss {history.losses[step]:.6g}"
                yield f"{epoch}  step {step}  {numbers}"
            if step in validated:
                metrics = (f"{name} {value:.4g}" for name, value in validated[step].items())
                yield "  ".join([epoch, *metrics])
