"""Jobs as Hydra lists them, and the trials that they turn out to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lrsweep import schema
from lrsweep.errors import redact
from lrsweep.identity import digest
from lrsweep.origin import key_of
from lrsweep.schedules import Rates
from lrsweep.settings import Settings, effective, ignores, within


@dataclass(frozen=True, eq=False)
class Job:
    """One combination of overrides. `config` is kept only to be saved."""

    number: int
    folder: Path
    overrides: tuple[str, ...]
    config: Mapping[str, Any]
    settings: Settings
    objective: str | None
    direction: str | None
    objective_at: str
    display_step: int
    save_model: bool
    dry_run: bool
    engine: schema.Engine
    tracking: schema.Tracking

    @property
    def runs_user_code(self) -> bool:
        return "custom" in (self.settings["workload"], self.settings["decay"])

    @classmethod
    def of(
        cls, config: Mapping[str, Any], overrides: Sequence[str], number: int, folder: Path
    ) -> "Job":
        """Keeps only the overrides that take effect, so that they repeat the job on their own."""
        settings, uri = effective(config), config["tracking"]["uri"]
        plain = ("objective", "direction", "objective_at", "display_step", "save_model", "dry_run")
        return cls(
            number,
            folder,
            tuple(override for override in overrides if not ignores(config, key_of(override))),
            {**config, "tracking": {**config["tracking"], "uri": uri and redact(uri)}},
            settings,
            **{key: config[key] for key in plain},
            engine=schema.Engine(**config["engine"]),
            tracking=schema.Tracking(**config["tracking"]),
        )


@dataclass(frozen=True)
class Recipe:
    """All that decides a trial's numbers, apart from its rates."""

    settings: Settings
    home: Path  # what relative paths start from
    pickled: bytes | None = None  # a factory that exists only in the caller's memory

    @classmethod
    def of(cls, settings: Settings, home: Path, pickled: bytes | None) -> "Recipe":
        keys = ("workload", "data", "optimizer", "batch_size", "seed")
        return cls(within(settings, *keys), home, pickled)

    @cached_property
    def key(self) -> str:
        return digest(self.settings)


@dataclass(frozen=True)
class Probe:
    """What planning needs to know of a workload."""

    steps_per_epoch: int
    fingerprint: str
    version: str  # of the user's code and data alone
    memory: int  # bytes per worker
    metrics: tuple[str, ...] = ()  # those of the validation split
    data: Path | None = None  # a built-in network's splits
    sources: tuple[Path, ...] = ()  # the factory's file and its local modules
    unknown: str | None = None  # why the fingerprint may miss a change


@dataclass(frozen=True)
class Objective:
    metric: str
    direction: str  # min or max
    at: str  # last or best

    @property
    def sign(self) -> int:
        """The factor that makes lower better."""
        return 1 if self.direction == "min" else -1


@dataclass(frozen=True, eq=False)
class Trial:
    id: str
    lineage: str  # trials of one lineage are one computation until their rates differ
    job: Job
    recipe: Recipe
    probe: Probe
    rates: Rates
    objective: Objective
