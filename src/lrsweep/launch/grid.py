"""Enumerating a grid: counted before it is listed, and with jobs that are one trial merged."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, RangeSweep
from omegaconf import DictConfig, OmegaConf

from lrsweep import masking
from lrsweep.config import choices, limits, question
from lrsweep.config.concealed import is_free_text
from lrsweep.config.jobs import Job
from lrsweep.config.overrides import key_of
from lrsweep.config.schema import SUBJECT
from lrsweep.data.datasets import Datasets
from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.launch import baseline
from lrsweep.launch.compose import Composer, check_typed
from lrsweep.trials.workloads import workload

Axes = list[list[str]]

_LENGTH = (*SUBJECT, "batch_size", "experiment")


def configured(hydra: DictConfig) -> Iterator[str]:
    """The axes in the YAML, as overrides that hold no secrets."""
    params = hydra.sweeper.params or OmegaConf.create()
    written: Any = OmegaConf.to_container(params)
    for key, values in params.items():
        if is_free_text(key_of(str(key))) and masking.reads_environment(str(written[key])):
            values = written[key]
        yield masking.withhold(f"{key!s}={values}")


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
    if size > 1 and override.key_or_group in question.KEYS:
        raise InputError(
            f"{override.input_line}: {override.key_or_group} has one value for a whole sweep. "
            "To compare along several keys, write compare=[optimizer,warmup]."
        )
    if size < 1:
        raise InputError(f"{override.input_line} has no values. Give at least one.")
    return int(size)


def _values(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    as_typed = {"True": "true", "False": "false"}
    texts = (as_typed.get(text, text) for text in override.sweep_string_iterator())
    return [f"{override.get_key_element()}={text}" for text in texts]


def check_length(axes: Axes, composer: Composer, datasets: Datasets) -> None:
    """Refuse too many steps early, by varying only the axes that can change a trial's length."""
    lengths = [axis if _changes_length(axis) else axis[:1] for axis in axes]
    repeats = math.prod(map(len, axes)) // math.prod(map(len, lengths))
    total = 0
    # Backwards, because ranges rise: a sweep that is far too long shows it at once.
    for overrides in itertools.product(*map(reversed, lengths)):
        settings = composer.job(list(map(str, overrides)), 0).used
        per_epoch = settings.get("steps_per_epoch")
        per_epoch = per_epoch or workload(settings).least_steps_per_epoch(settings, datasets.get)
        total += repeats * limits.checked_steps(settings["epochs"], per_epoch)
        limits.check_sweep(total)


def _changes_length(axis: Sequence[str]) -> bool:
    return key_of(axis[0]).partition(".")[0] in _LENGTH


def jobs(axes: Axes, composer: Composer) -> tuple[list[Job], int]:
    """The distinct jobs, those of the baseline last, and how many others were merged into them."""
    own = distinct(axes, composer)
    merged, named = math.prod(map(len, axes)) - len(own), baseline.overrides(own[0])
    if not named:
        return own, merged
    by_effect = {_effect(job): job for job in own}
    for overrides in itertools.product(*baseline.axes(axes, named, own[0])):
        job = composer.job(overrides, len(by_effect))
        check_typed(named, [job])
        known = by_effect.setdefault(_effect(job), replace(job, role="baseline"))
        if known.role == "contender":
            by_effect[_effect(job)] = replace(known, role="both")
    return list(by_effect.values()), merged


def distinct(axes: Axes, composer: Composer) -> list[Job]:
    by_effect: dict[str, Job] = {}
    for overrides in itertools.product(*axes):
        job = composer.job(overrides, len(by_effect))
        by_effect.setdefault(_effect(job), job)
    found = list(by_effect.values())
    _check_compared(found)
    return found


def _check_compared(jobs: Sequence[Job]) -> None:
    for key in jobs[0].question.compare:
        if not any(choices.reads(job.settings, key) for job in jobs):
            raise InputError(f"compare={key}: no job reads that setting.")


def _effect(job: Job) -> str:
    """The same for jobs that differ only in keys that they ignore."""
    ranking = job.objective, job.direction, job.objective_at
    output = job.display_step, job.save_model, job.dry_run
    return digest(job.used, ranking, output, vars(job.engine), vars(job.tracking))
