"""What a sweep tells those who show, track or report it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from lrsweep.store.records import Purpose, Record
from lrsweep.trials.history import History
from lrsweep.trials.trial import Trial


@dataclass(frozen=True)
class Batch:
    """The trials of one call to `Sweep.run`."""

    trials: Sequence[Trial]
    pending: Sequence[Trial]  # those that the store lacks
    purpose: Purpose
    changed: Sequence[str] = ()  # the parts of a pending task, since it was last trained


@dataclass(frozen=True)
class Training:
    """What the workers are about to do for a batch."""

    steps: int
    resumed: int  # trials that start from a snapshot
    device: str
    workers: int
    threads: int


class Listener:
    """The events, in their order. Each does nothing unless it is overridden."""

    def waiting(self) -> None:
        """The workers are loading TensorFlow, so there is time for a slow start of one's own."""

    def planned(self, batch: Batch) -> None:
        """Nothing has been written yet. An InputError refuses the batch."""

    def claimed(self, batch: Batch) -> None:
        """The folder is the sweep's, and the batch will run."""

    def training(self, training: Training) -> None: ...

    def progressed(self, trial: Trial, record: Record, history: History | None) -> None:
        """A trial has started, or has more steps."""

    def advanced(self, steps: int) -> None:
        """So many more of `Training.steps` are done, or are no longer needed."""

    def failed(self, trials: Sequence[Trial], error: str) -> None:
        """One error has struck these trials. Each of them ends next."""

    def annotated(self, record: Record) -> Record:
        """The record with what this listener has to add, whenever it is about to be saved."""
        return record

    def ended(self, trial: Trial, record: Record, history: History | None) -> None:
        """The job's folder is complete."""

    def stopping(self, complete: bool) -> None:
        """No more will be trained. Unless `complete`, a user is waiting for the process to end."""

    def concluded(self, records: Sequence[Record], complete: bool) -> None:
        """All records are final. This is left out if there are none."""

    def close(self) -> None:
        """Always called, and last."""

    # At any time:

    def warned(self, text: str) -> None: ...

    def downloading(self, address: str, chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
        """Pass the chunks on."""
        yield from chunks

    @property
    def problem(self) -> str | None:
        """Why the exit status is 1, if this listener knows of a reason."""
        return None
