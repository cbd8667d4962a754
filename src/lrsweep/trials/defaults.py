"""The defaults that only a probe can tell: a compiled model's optimizer and rate."""

from dataclasses import replace

from lrsweep.config import optimizers, rules
from lrsweep.config.jobs import Job
from lrsweep.config.schema import DEFAULTS
from lrsweep.errors import InputError
from lrsweep.trials.trial import Compiled


def filled(job: Job, compiled: Compiled | None) -> Job:
    """Its overrides stay as they are, since they lead to the same again."""
    config = job.config.used
    name = optimizers.resolved(config["optimizer"]["name"], is_compiled=compiled is not None)
    for group, choice in {"optimizer": name, "decay": config["decay"]["name"]}.items():
        if choice == "compiled" and compiled is None:
            raise rules.uncompiled(group)
    if name == config["optimizer"]["name"] and config["lr"] is not None:
        return job
    typed = [key for key in job.settings if key.startswith("optimizer.")]
    if compiled and name == "compiled" and typed:
        raise InputError(
            f"{typed[0]} has no effect: the model's own {compiled.optimizer} is used as it is. "
            "Change its compile(), or name an optimizer, as in optimizer=sgd."
        )
    usual = compiled.rate if compiled and name == "compiled" else DEFAULTS["lr"]
    updated = job.config.updated({"optimizer.name": name, "lr": config["lr"] or usual})
    return replace(Job.of(updated, job.overrides, job.number, job.folder), role=job.role)
