"""`dry_run=true`: the plan and the rate curves, with nothing trained or tracked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lrsweep.config import naming
from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.report.progress import Progress
from lrsweep.report.terminal import Terminal, pasteable
from lrsweep.schedules.rates import Rates
from lrsweep.store import folders, names
from lrsweep.store.store import Store
from lrsweep.sweeps.sweep import Sweep
from lrsweep.trials.trial import Trial

_DRAWN = 28
_BARS = np.array(list("▁▂▃▄▅▆▇█"))


def preview(origin: Origin, jobs: Sequence[Job], store: Store, merged: int = 0) -> None:
    terminal, folder = Terminal(), origin.folder
    progress = Progress(terminal, merged)
    with Sweep(origin, jobs[0].engine, len(jobs), [progress], store) as sweep:
        batch = sweep.plan(jobs)
    progress.planned(batch)

    distinct = {(trial.schedule, trial.rule): trial for trial in batch.trials}.values()
    keys = {*naming.varying([trial.job.settings for trial in distinct]), "lr"} - {"seed"}
    labelled = {naming.describe(trial.job.settings, keys): trial for trial in distinct}
    terminal.say()
    terminal.table([_row(label, trial.schedule.rates) for label, trial in labelled.items()])
    folders.check_replaceable(folder, [names.RATES_PICTURE])
    picture = folder / names.RATES_PICTURE
    _draw(picture, labelled)
    terminal.say(f"Nothing was trained or tracked. The curves: {pasteable(picture)}")


def _row(label: str, rates: Rates) -> dict[str, str]:
    """With a sparkline from 0 to the peak."""
    peak = rates.max()
    sample = rates[np.linspace(0, len(rates) - 1, 30).astype(int)]
    heights = np.round((len(_BARS) - 1) * sample / (peak or 1)).astype(int)
    line = "".join(_BARS[heights])
    return {"schedule": label, "rate": line, "peak": f"{peak:.3g}", "last": f"{rates[-1]:.3g}"}


def _draw(picture: Path, labelled: Mapping[str, Trial]) -> None:
    from lrsweep.report import curves, pictures, styles  # Matplotlib is slow to import

    shown = _sample(labelled)
    families = [naming.family(trial.job.settings) for trial in shown.values()]
    drawn = []
    for (label, trial), style in zip(shown.items(), styles.styles(families, families), strict=True):
        line = curves.rate_line(trial.schedule.rates, trial.steps_per_epoch)
        drawn.append(curves.Curve(label, *style, {"learning_rate": line}))
    pictures.curves(picture, drawn, f"{len(shown)} of {len(labelled):,} schedules")


def _sample(labelled: Mapping[str, Trial]) -> dict[str, Trial]:
    """Each next one has the values that have been drawn least. A stride could miss a whole axis."""
    left = {label: label.split(" ") for label in labelled}
    drawn: Counter[str] = Counter()
    for _ in range(min(_DRAWN, len(labelled))):
        label = max(left, key=lambda label: sum(0.1 ** drawn[word] for word in left[label]))
        drawn.update(left.pop(label))
    return {label: trial for label, trial in labelled.items() if label not in left}
