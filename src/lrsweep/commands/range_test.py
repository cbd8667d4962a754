"""`lrsweep range-test`: suggest a grid of rates."""

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.config.overrides import command, key_of, sets_environment
from lrsweep.config.schema import SCHEDULE
from lrsweep.config.settings import is_under
from lrsweep.errors import InputError
from lrsweep.launch.session import Outcome
from lrsweep.report.progress import Progress
from lrsweep.report.terminal import Terminal, pasteable
from lrsweep.store import names
from lrsweep.sweeps.range_test import range_test
from lrsweep.sweeps.sweep import Sweep


def suggest_rates(origin: Origin, job: Job) -> Outcome:
    for key in map(key_of, origin.overrides):
        if is_under(key, (*SCHEDULE, "dry_run")):
            raise InputError(f"The range test sets its own schedule. Leave out {key}.")
    terminal = Terminal()
    with Sweep(origin, job.engine, 1, [Progress(terminal)]) as sweep:
        found = range_test(sweep, job)
    if found is None:
        return Outcome(origin.folder, problem=sweep.problem)

    from lrsweep.report import pictures

    picture = origin.folder / names.RANGE_PICTURE
    pictures.range_test(picture, found.rates, found.losses, found.grid)
    axis = "lr=" + ",".join(f"{rate:g}" for rate in found.grid)
    overrides = [override for override in job.overrides if key_of(override) != "grid"]
    overrides += filter(sets_environment, origin.overrides)
    overrides += ["grid=none", "decay=constant,cosine,wsd", axis]
    following = command([*origin.program, *origin.flags], overrides, multirun=True)
    terminal.say(f"\nThe loss stops falling at a rate of about {found.grid[2]:g}.")
    terminal.say(f"The plot: {pasteable(picture)}\nA sweep to run next:\n  {following}\n")
    terminal.say(axis, "bold")
    return Outcome(origin.folder, rates=found.grid)
