"""What the plan says of a user's own task."""

from collections import defaultdict
from collections.abc import Iterator

from lrsweep.engine.listener import Batch
from lrsweep.report.sentences import listed
from lrsweep.trials.trial import Compiled, Trial


def notes(batch: Batch) -> Iterator[str]:
    """With repeats."""
    for trial in batch.trials:
        yield from trial.probe.notes
    yield from _optimizers([trial for trial in batch.trials if trial.recipe.factory])
    if batch.changed:
        yield f"Changed since the task was last trained: its {listed(batch.changed, 'parts')}."
    for trial in batch.pending:
        if reason := trial.probe.why_not_reusable:
            yield f"The task is retrained at every launch, because {reason}."
        if reason := trial.probe.why_whole:
            yield f"Each trial trains whole, with no shared steps or resuming, because {reason}."


def _optimizers(trials: list[Trial]) -> Iterator[str]:
    by_compiled: dict[Compiled | None, dict[str, None]] = defaultdict(dict)
    for trial in trials:
        by_compiled[trial.probe.compiled][trial.job.settings["optimizer"]] = None
    for compiled, names in by_compiled.items():
        shown = ", ".join(names)
        if compiled is None:
            yield f"Optimizer: {shown}."
        else:
            rate = compiled.schedule or f"a rate of {compiled.rate:g}"
            yield f"Optimizer: {shown}. The model is compiled with {compiled.optimizer}, at {rate}."
