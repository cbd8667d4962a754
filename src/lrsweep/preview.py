"""`dry_run=true`: the plan and the rate curves, with nothing trained or tracked."""

from collections.abc import Sequence

from lrsweep import folders, settings
from lrsweep.report import curves, pictures
from lrsweep.sweeps import Sweep
from lrsweep.terminal import near
from lrsweep.trials import Job

_DRAWN = 28


def preview(sweep: Sweep, jobs: Sequence[Job], merged: int) -> None:
    trials = sweep.prober.trials(jobs)
    sweep.terminal.plan(trials, [trial for trial in trials if not sweep.stored(trial)], merged)
    schedules = {id(trial.rates): trial for trial in trials}.values()  # equal ones are one object
    keys = {*settings.varying([trial.job.settings for trial in schedules]), "lr"} - {"seed"}
    labelled = {settings.describe(trial.job.settings, keys): trial for trial in schedules}
    sweep.terminal.say()
    sweep.terminal.rates(labelled)

    shown = dict(list(labelled.items())[:: -(-len(labelled) // _DRAWN)])
    families = [trial.job.settings["decay"] for trial in shown.values()]
    drawn = [
        curves.Curve(label, *style, {"learning_rate": curves.rate_line(trial.rates)})
        for (label, trial), style in zip(shown.items(), curves.styles(families), strict=True)
    ]
    picture = sweep.origin.folder / "rates.png"
    folders.check_replaceable(picture.parent, [picture.name])
    pictures.curves(picture, drawn, f"{len(shown)} of {len(labelled):,} schedules")
    sweep.terminal.say(f"Nothing was trained or tracked. The curves: {near(picture)}")
