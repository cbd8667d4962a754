"""How large a sweep may be. Every planned step costs the driver four bytes."""

from lrsweep.errors import InputError

JOBS = 100_000
TRIAL_STEPS = 10_000_000
SWEEP_STEPS = 1_000_000_000


def check_jobs(count: int) -> None:
    if count > JOBS:
        raise InputError(
            f"The sweep has {count:,} jobs; the limit is {JOBS:,}. Sweep fewer values."
        )


def checked_steps(epochs: int, steps_per_epoch: int) -> int:
    """A trial's steps, unless they are too many."""
    if epochs * steps_per_epoch > TRIAL_STEPS:
        raise InputError(
            f"epochs={epochs}: a trial may have {TRIAL_STEPS:,} steps at most. "
            "Lower epochs or raise batch_size."
        )
    return epochs * steps_per_epoch


def check_sweep(steps: int) -> None:
    if steps > SWEEP_STEPS:
        raise InputError(
            f"The sweep has more than {SWEEP_STEPS:,} steps, which is the limit. "
            "Sweep fewer values or lower epochs."
        )
