"""What the driver asks of a worker to learn about the user's code, which it never runs itself."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from lrsweep.config.schema import Settings
from lrsweep.schedules.rates import Rates
from lrsweep.trials.trial import Probe, Recipe

Answer = TypeVar("Answer")


class Request(Generic[Answer]):
    """A call to a worker, typed by its answer."""

    @property
    def user_code(self) -> str | None:
        """The reference to the code of the user's that it runs, if any."""
        return None


@dataclass(frozen=True)
class OfRecipe(Request[Answer]):
    recipe: Recipe

    @property
    def user_code(self) -> str | None:
        return self.recipe.factory


class ProbeTask(OfRecipe[Probe]):
    """Call the factory, and check and describe its task."""


class FingerprintTask(OfRecipe[str]):
    """Call the factory, for the fingerprint alone."""


@dataclass(frozen=True)
class CompiledRates(OfRecipe[Rates]):
    """The first rates of the schedule that the model was compiled with."""

    steps: int


@dataclass(frozen=True)
class Computed:
    rates: Rates
    reads_lr: bool
    sources: tuple[Path, ...]  # the files that it took


@dataclass(frozen=True)
class CustomRates(Request[Computed]):
    """Compute `decay=custom`."""

    settings: Settings
    steps_per_epoch: int
    code: Path

    @property
    def user_code(self) -> str:
        return str(self.settings["decay.function"])


class Probing(Protocol):
    """What probing needs of the workers."""

    @property
    def memory_limit(self) -> int: ...

    def make_room(self, memory: int) -> None:
        """Allow as many workers side by side as fit, if each needs this many bytes."""

    def submit(self, request: Request[Answer]) -> Future[Answer]: ...

    def ask_idle(self, request: Request[Any]) -> None:
        """Have each worker that has nothing to do answer it, for what it will then hold."""

    def answers(self, futures: Sequence[Future[Answer]]) -> list[Answer]:
        """Wait for them. What went wrong in a worker is raised as an InputError."""
