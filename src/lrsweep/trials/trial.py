"""A trial: a job whose workload has been probed, with its schedule and its id."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Memory, Origin
from lrsweep.config.schema import Settings
from lrsweep.config.settings import within
from lrsweep.digests import digest
from lrsweep.schedules.rates import Schedule
from lrsweep.trials.history import History
from lrsweep.trials.objective import Objective
from lrsweep.trials.reactive import Rule

INITIAL_WEIGHTS = "initial weights"  # a part of a task


@dataclass(frozen=True)
class Recipe:
    """All that decides a trial's numbers, apart from its rates."""

    settings: Settings = field(repr=False)  # with their secrets
    home: Path  # what relative paths start from
    code: Path  # what references to the user's code start from
    memory: Memory = field(default_factory=Memory, repr=False)

    @classmethod
    def of(cls, job: Job, origin: Origin) -> "Recipe":
        settings = within(job.used, "workload", "data", "optimizer", "batch_size", "seed")
        return cls(settings, origin.home, origin.code or origin.home, origin.memory)

    @cached_property
    def key(self) -> str:
        return digest(self.settings)

    @cached_property
    def computation(self) -> str:
        """Its key, but for where the factory lies."""
        return digest({**self.settings, "workload.factory": None})

    def with_(self, **settings: object) -> "Recipe":
        return replace(self, settings={**self.settings, **settings})

    @property
    def factory(self) -> str | None:
        return self.settings.get("workload.factory")


@dataclass(frozen=True)
class Compiled:
    """What the user's model was compiled with."""

    optimizer: str  # its class
    rate: float  # or the peak of its schedule
    schedule: str | None = None  # its class
    arguments: tuple[tuple[str, float], ...] = ()  # the optimizer's numbers and switches


@dataclass(frozen=True)
class Probe:
    """What planning needs to know of a workload."""

    steps_per_epoch: int  # of one pass over the training data
    fingerprint: str  # which every worker must find again
    version: str  # of the task alone: the same for every seed, optimizer and batch size
    memory: int  # bytes per worker
    metrics: tuple[str, ...] = ()  # those of the validation split
    data: Path | None = None  # a built-in network's splits
    notes: tuple[str, ...] = ()  # for the plan
    sources: tuple[Path, ...] = ()  # the factory's file and its local modules
    code: str = ""  # a hash of those, if they run during training
    code_date: str = ""  # when the newest of those was changed
    batches: str = ""  # a hash of a training pipeline's first batches
    parts: Mapping[str, str] = field(default_factory=dict)  # a task's hashes, by plain names
    compiled: Compiled | None = None
    why_not_reusable: str | None = None  # how its hashes could miss a change
    why_whole: str | None = None  # the state that no snapshot can hold


@dataclass(frozen=True, eq=False)
class Trial:
    id: str
    lineage: str  # trials of one lineage are one computation until their rates differ
    job: Job
    recipe: Recipe
    probe: Probe
    schedule: Schedule  # under a rule, as it stands if the rule does nothing more
    steps_per_epoch: int  # the probe's, unless the setting of that name says otherwise
    objective: Objective
    sources: dict[str, tuple[Path, ...]]  # the user's files, by the reference that imports them
    rule: Rule | None = None

    @cached_property
    def steps(self) -> int:
        return len(self.schedule.rates)

    def after(self, history: History) -> "Trial":
        """With the rates that its rule now gives. The same object, unless they have changed."""
        if self.rule is None:
            return self
        schedule = Schedule.of(self.rule.rates(self.schedule.rates, history))
        return self if schedule.packed == self.schedule.packed else replace(self, schedule=schedule)

    @property
    def is_storable(self) -> bool:
        return not self.probe.why_not_reusable
