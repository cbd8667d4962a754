"""Jobs as Hydra lists them, and the trials that they turn out to be."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lrsweep import schema
from lrsweep.concealed import Concealed, is_free_text, refuse_masks
from lrsweep.identity import digest
from lrsweep.origin import Origin, key_of
from lrsweep.schedules import Rates
from lrsweep.settings import Settings, effective, ignores, within


@dataclass(frozen=True, eq=False)
class Job:
    """One combination of overrides. Its `settings` hold no secrets, and may be shown."""

    number: int
    folder: Path
    overrides: tuple[str, ...]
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

    @property
    def runs_user_code(self) -> bool:
        return "custom" in (self.settings["workload"], self.settings["decay"])

    @classmethod
    def of(cls, concealed: Concealed, overrides: Sequence[str], number: int, folder: Path) -> "Job":
        """Keeps only the overrides that take effect, so that they repeat the job on their own."""
        config = concealed.used
        used = effective(config)
        refuse_masks(used)
        settings = {k: concealed.recorded_at(k) if is_free_text(k) else v for k, v in used.items()}
        plain = ("objective", "direction", "objective_at", "display_step", "save_model", "dry_run")
        return cls(
            number,
            folder,
            tuple(override for override in overrides if not ignores(config, key_of(override))),
            concealed,
            settings,
            used,
            **{key: config[key] for key in plain},
            engine=schema.Engine(**config["engine"]),
            tracking=schema.Tracking(**config["tracking"]),
        )


@dataclass(frozen=True)
class Recipe:
    """All that decides a trial's numbers, apart from its rates."""

    settings: Settings
    home: Path  # what relative paths start from
    code: Path  # what references to the user's code start from
    pickled: bytes | None = None  # a factory that exists only in the caller's memory

    @classmethod
    def of(cls, job: Job, origin: Origin) -> "Recipe":
        keys = ("workload", "data", "optimizer", "batch_size", "seed")
        return cls(within(job.used, *keys), origin.home, origin.code or origin.home, origin.pickled)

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
    notes: tuple[str, ...] = ()  # on the data that was read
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
