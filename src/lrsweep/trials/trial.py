"""A trial: a job whose workload has been probed, with its schedule and its id."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.config.schema import Settings
from lrsweep.config.settings import within
from lrsweep.digests import digest
from lrsweep.schedules.rates import Schedule
from lrsweep.trials.objective import Objective


@dataclass(frozen=True)
class Recipe:
    """All that decides a trial's numbers, apart from its rates."""

    settings: Settings = field(repr=False)  # with their secrets
    home: Path  # what relative paths start from
    code: Path  # what references to the user's code start from
    pickled: bytes | None = None  # a factory that exists only in the caller's memory

    @classmethod
    def of(cls, job: Job, origin: Origin) -> "Recipe":
        settings = within(job.used, "workload", "data", "optimizer", "batch_size", "seed")
        return cls(settings, origin.home, origin.code or origin.home, origin.pickled)

    @cached_property
    def key(self) -> str:
        return digest(self.settings)

    @property
    def factory(self) -> str | None:
        return self.settings.get("workload.factory")


@dataclass(frozen=True)
class Probe:
    """What planning needs to know of a workload."""

    steps_per_epoch: int  # of one pass over the training data
    fingerprint: str
    version: str  # of the user's code and data alone
    memory: int  # bytes per worker
    metrics: tuple[str, ...] = ()  # those of the validation split
    data: Path | None = None  # a built-in network's splits
    notes: tuple[str, ...] = ()  # on the data that was read
    sources: tuple[Path, ...] = ()  # the factory's file and its local modules
    code_date: str = ""  # when the newest of those was changed
    batches: str = ""  # a hash of a training pipeline's first batches
    why_not_reusable: str | None = None  # how the fingerprint could miss a change


@dataclass(frozen=True, eq=False)
class Trial:
    id: str
    lineage: str  # trials of one lineage are one computation until their rates differ
    job: Job
    recipe: Recipe
    probe: Probe
    schedule: Schedule
    steps_per_epoch: int  # the probe's, unless the setting of that name says otherwise
    objective: Objective
    sources: dict[str, tuple[Path, ...]]  # the user's files, by the reference that imports them

    @cached_property
    def steps(self) -> int:
        return len(self.schedule.rates)

    @property
    def is_storable(self) -> bool:
        return not self.probe.why_not_reusable
