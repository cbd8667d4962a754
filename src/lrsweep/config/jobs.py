"""A job: one combination of overrides, with a folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from lrsweep.config import choices, schema
from lrsweep.config.concealed import Concealed, is_free_text, refuse_masks
from lrsweep.config.overrides import key_of, spell
from lrsweep.config.question import Question
from lrsweep.config.schema import DEFAULTS, GROUPS, Settings
from lrsweep.config.settings import converted, effective, within

Role = Literal["contender", "baseline", "both"]


@dataclass(frozen=True, eq=False)
class Job:
    """Its `settings` hold no secrets, and may be shown."""

    number: int
    folder: Path
    overrides: tuple[str, ...]  # only those that take effect, so they repeat it on their own
    config: Concealed
    settings: Settings
    used: Settings = field(repr=False)  # the same settings with their secrets, for training
    objective: str | None
    direction: str | None
    objective_at: str
    display_step: int
    save_model: bool
    dry_run: bool
    engine: schema.Engine = field(repr=False)
    tracking: schema.Tracking = field(repr=False)
    question: Question
    role: Role = "contender"

    @classmethod
    def of(cls, config: Concealed, overrides: Sequence[str], number: int, folder: Path) -> "Job":
        config = _with_usual_defaults(config)
        used = effective(config.used)
        refuse_masks(used)
        recorded = {key: config.recorded_at(key) for key in used if is_free_text(key)}
        plain = ("objective", "direction", "objective_at", "display_step", "save_model", "dry_run")
        return cls(
            number,
            folder,
            tuple(override for override in overrides if _takes_effect(override, config)),
            config,
            {**used, **recorded} if recorded else used,
            used,
            **{key: config.used[key] for key in plain},
            engine=schema.Engine(**config.used["engine"]),
            tracking=schema.Tracking(**config.used["tracking"]),
            question=Question.of(config.used),
        )

    def with_(self, changes: Settings | None = None, /, **keywords: Any) -> "Job":
        """The job with other values: `job.with_(seed=7)`, `job.with_({"decay.rate": 0.5})`.

        Nothing else changes: another family or optimizer does not bring the values in its YAML.
        A sweep gives the new job a folder of its own if this one's is taken.
        """
        values = {key: converted(key, v) for key, v in {**(changes or {}), **keywords}.items()}
        config = self.config.updated(
            {f"{key}.name" if key in GROUPS else key: value for key, value in values.items()}
        )
        if groups := [key for key in values if key in GROUPS]:
            # As an override it would bring them, so the overrides must hold every value in force.
            values |= within(Job.of(config, (), self.number, self.folder).settings, "lr", *groups)
        overrides = [override for override in self.overrides if key_of(override) not in values]
        overrides += [spell(key, value) for key, value in values.items()]
        return replace(Job.of(config, overrides, self.number, self.folder), role=self.role)

    def without(self, key: str) -> "Job":
        """For a setting that turns out to take no effect."""
        return replace(
            self,
            overrides=tuple(override for override in self.overrides if key_of(override) != key),
            settings={k: value for k, value in self.settings.items() if k != key},
            used={k: value for k, value in self.used.items() if k != key},
        )


def _with_usual_defaults(config: Concealed) -> Concealed:
    """Unless they may be those of a compiled model, which only a probe can tell."""
    optimizer, lr = config.used["optimizer"]["name"], config.used["lr"]
    if optimizer == "auto" and config.used["workload"]["name"] != "custom":
        optimizer = DEFAULTS["optimizer"]
    if lr is None and optimizer not in ("auto", "compiled"):
        lr = DEFAULTS["lr"]
    return config.updated({"optimizer.name": optimizer, "lr": lr})


def _takes_effect(override: str, config: Concealed) -> bool:
    """A baseline is other jobs, and no part of this one."""
    key = key_of(override)
    return key.partition(".")[0] != "baseline" and not choices.ignores(config.used, key)
