"""A job from the config that a record has saved."""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import OmegaConf

from lrsweep.config import schema, settings
from lrsweep.config.jobs import Job
from lrsweep.config.overrides import key_of
from lrsweep.config.question import Question
from lrsweep.errors import InputError
from lrsweep.launch import compose
from lrsweep.launch.messages import translated
from lrsweep.store.records import Record
from lrsweep.store.sources import REFERENCES

_PATHS = (*REFERENCES, "data.path")


def job_of(saved: Record, overrides: Sequence[str], folder: Path) -> Job:
    """The same trial on the same device, and run alike, but for the values in `overrides`."""
    with translated():
        config = OmegaConf.structured(schema.Config)
        config.merge_with(
            {**saved.config, "engine": {}, "tracking": {}, "save_model": False, "baseline": None}
        )
        if saved.machines:
            machine = saved.machines[0]
            config.engine.device = "cpu" if machine.device == "cpu" else "auto"
            for override in machine.overrides:
                compose.assign(config, override)
        for override in overrides:
            key = key_of(override)
            if key in schema.CHOICES:
                raise InputError(
                    f"{override}: a replay takes values, not groups. Use `lrsweep run`."
                )
            settings.check_known(key)
            compose.assign(config, override)
            # A path that is typed now starts from here, not from where the sweep was launched.
            value = str(OmegaConf.select(config, key))
            if key in _PATHS and Path(value.rpartition(":")[0] or value).exists():
                OmegaConf.update(config, key, compose.literal(Path(value).absolute()))
        job = compose.job(config, overrides, saved.job, folder)
    compose.check_typed(overrides, [job])
    return job


def question_of(saved: Record, overrides: Sequence[str]) -> Question:
    """The one that its sweep was asked, but for the values in `overrides`."""
    config = dict(saved.config)
    for override in overrides:
        if key_of(override) not in ("compare", "tolerance"):
            raise InputError(f"{override}: a report takes only compare= and tolerance=.")
        with translated():
            config[key_of(override)] = compose.parse(override).value()
    return Question.of(config)
