"""Enumerating a grid: counted before it is listed, and with jobs that are one trial merged."""

import itertools
import math
from collections.abc import Callable, Sequence

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, RangeSweep

from lrsweep import limits
from lrsweep.errors import InputError
from lrsweep.identity import digest
from lrsweep.launch.compose import Composer
from lrsweep.origin import key_of
from lrsweep.trials import Job

Axes = list[list[str]]

_LENGTH = ("epochs", "batch_size", "workload", "data", "experiment")


def axes(loader: ConfigLoader, overrides: Sequence[str]) -> Axes:
    """The overrides of each axis. A later mention of a key replaces an earlier one."""
    parsed = OverridesParser.create(loader).parse_overrides(list(overrides))
    by_key = {(override.key_or_group, override.package): override for override in parsed}
    limits.check_jobs(math.prod(map(_size, by_key.values())))
    return list(map(_values, by_key.values()))


def _size(override: Override) -> int:
    span = override.value()
    if override.is_interval_sweep():
        raise InputError(
            f"{override.input_line}: a grid needs a list of values. "
            "To search an interval, use hydra/sweeper=optuna grid=none."
        )
    if isinstance(span, RangeSweep):
        if not all(math.isfinite(n or 0) for n in (span.start, span.stop, span.step)):
            raise InputError(f"{override.input_line}: a range needs finite numbers.")
        size = math.ceil((span.stop - span.start) / span.step) if span.step else 0  # type: ignore[operator]
    else:
        size = len(_values(override))
    if size < 1:
        raise InputError(f"{override.input_line} has no values. Give at least one.")
    return int(size)


def _values(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    texts = ({"True": "true", "False": "false"}.get(t, t) for t in override.sweep_string_iterator())
    return [f"{override.get_key_element()}={text}" for text in texts]


def check_length(axes: Axes, composer: Composer, steps: Callable[[Job], int]) -> None:
    """Refuse too many steps early, by varying only the axes that can change a trial's length."""
    lengths = [a if key_of(a[0]).partition(".")[0] in _LENGTH else a[:1] for a in axes]
    repeats = math.prod(map(len, axes)) // math.prod(map(len, lengths))
    total = 0
    # Backwards, because ranges rise: a sweep that is far too long shows it at once.
    for overrides in itertools.product(*map(reversed, lengths)):
        total += repeats * steps(composer.job(list(map(str, overrides)), 0))
        limits.check_sweep(total)


def jobs(axes: Axes, composer: Composer) -> tuple[list[Job], int]:
    """The distinct jobs, and how many others were merged into them."""
    distinct: dict[str, Job] = {}
    for overrides in itertools.product(*axes):
        job = composer.job(overrides, len(distinct))
        options = {
            key: value for key, value in job.config.used.items() if not isinstance(value, dict)
        }
        options |= {"lr": None, "warmup": None, "engine": vars(job.engine), **vars(job.tracking)}
        distinct.setdefault(digest(job.used, options), job)
    return list(distinct.values()), math.prod(map(len, axes)) - len(distinct)
