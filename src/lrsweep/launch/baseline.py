"""The jobs of `baseline=`: what the user has today, on the sweep's seeds and workloads."""

from collections.abc import Mapping, Sequence
from typing import Any

from lrsweep.config.jobs import Job
from lrsweep.config.overrides import key_of, spell
from lrsweep.config.schema import GROUPS, OBJECTIVE, SUBJECT, TRAINING, flatten
from lrsweep.config.settings import ARGUMENTS, check_known, is_under
from lrsweep.errors import InputError

_FOLLOWED = (*SUBJECT, *OBJECTIVE, "seed", "experiment")


def overrides(job: Job) -> list[str]:
    """The baseline that a job's config names, if it names one."""
    named: Any = job.config.recorded["baseline"]
    if named is None:
        return []
    if not isinstance(named, Mapping) or not named:
        raise InputError(
            f"baseline={named}: give settings, as in 'baseline={{decay:constant,lr:0.01}}'."
        )
    values = dict(flatten(named))
    for key in values:
        check_known(key)
        if key in GROUPS and not isinstance(values[key], str):
            raise InputError(f"The baseline is one setting. Give its {key} one value.")
        if is_under(key, SUBJECT) and not is_under(key, job.question.compare):
            raise InputError(
                f"The baseline's {key} would put it in a study of its own. "
                f"Add compare={key}, or leave it out."
            )
        if not is_under(key, (*SUBJECT, *TRAINING)):
            raise InputError(f"The baseline cannot set {key}: it follows the sweep in that.")
    spelled = (spell(key, value) for key, value in values.items())
    return [f"++{text}" if text.startswith(ARGUMENTS) else text for text in spelled]


def axes(swept: Sequence[Sequence[str]], own: Sequence[str], job: Job) -> list[list[str]]:
    """It keeps the sweep's single values. A key that the sweep varies falls back to its default."""
    kept = []
    for axis in swept:
        key = key_of(axis[0])
        is_followed = is_under(key, _FOLLOWED) and not is_under(key, job.question.compare)
        if key not in map(key_of, own) and (len(axis) == 1 or is_followed):
            kept.append(list(axis))
    return [*kept, *([override] for override in own)]


def refuse(job: Job) -> None:
    """For a launch that is no grid."""
    if overrides(job):
        raise InputError("baseline= needs a grid: add -m, and use lrsweep's own sweeper.")
