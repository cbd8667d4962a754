"""A launch's grid, for a command that decides for itself what to train."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.engine.listener import Listener
from lrsweep.launch.compose import Composer
from lrsweep.launch.grid import Axes
from lrsweep.launch.session import Session
from lrsweep.store.store import Store


@dataclass(frozen=True)
class ComposedGrid:
    origin: Origin
    typed: Sequence[str]
    axes: Axes
    composer: Composer
    store: Store
    open: Callable[[Origin, Job, int, Sequence[Listener]], Session]  # the first job, the width


RunGrid = Callable[[ComposedGrid], None]
