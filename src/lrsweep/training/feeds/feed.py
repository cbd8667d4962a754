"""What the trainer needs of a split."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from lrsweep.training.identity.reading import Reading

Totals = TypeVar("Totals")


@dataclass(frozen=True)
class Place:
    """A step of a trial."""

    step: int
    within: int  # its epoch
    seed: int  # of that epoch
    first_seed: int  # of the first epoch


class Feed(Protocol):
    """It hands the graph a *chunk* that holds many batches, which are taken out in there."""

    spec: Any  # of a batch, with the size that `fit` would know
    chunk_spec: Any
    batch_size: int  # as it is set; a pipeline may have its own

    @property
    def shapes(self) -> str:
        """All that a graph knows of it."""

    @property
    def steps(self) -> int:
        """The batches of one pass."""

    @property
    def reading(self) -> Reading: ...

    def seek(self, place: Place) -> None:
        """Get ready for the training batches from there on."""

    def chunk(self, place: Place, wanted: int) -> tuple[Any, int]:
        """A chunk that starts there, and how many of the wanted batches it holds."""

    def take(self, chunk: Any, index: Any) -> Any: ...

    def lose_place(self) -> None:
        """The last chunk was not used up."""

    def chunks(self, seed: int) -> Iterator[Any]:
        """One pass, to evaluate on."""

    def fold(self, chunk: Any, add: Callable[[Totals, Any], Totals], start: Totals) -> Totals:
        """Add up all the batches of one of those chunks, in the graph."""
