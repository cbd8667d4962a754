"""What a worker keeps of a user's task between requests."""

from lrsweep.config.settings import within
from lrsweep.digests import digest
from lrsweep.training.custom import CustomTask
from lrsweep.training.runtime import Runtime
from lrsweep.trials.imports import Imports
from lrsweep.trials.trial import Recipe

_KEPT_BYTES = 200_000_000  # of the other tasks' initial states


class HeldTasks:
    """The latest, and those of other seeds and optimizers that share its data."""

    def __init__(self, imports: Imports, runtime: Runtime) -> None:
        self._imports, self._runtime = imports, runtime
        self._tasks: dict[str, CustomTask] = {}  # by recipe key, the latest last

    def clear(self) -> None:
        self._tasks.clear()

    def get(self, recipe: Recipe) -> CustomTask | None:
        return self._tasks.get(recipe.key)

    def call(self, recipe: Recipe, steps_per_epoch: int | None = None) -> CustomTask:
        """Call the factory afresh."""
        known = [task for task in self._tasks.values() if _is_akin(task.recipe, recipe)]
        like = next((task for task in reversed(known) if _has_optimizer(task, recipe)), None)
        if known and not like and not _room(known[-1]):
            known = []
        self.clear()  # before the next one takes its memory
        lender = known[-1] if known else None
        task = CustomTask(recipe, self._imports, self._runtime, steps_per_epoch, like, lender)
        others = [
            other
            for other in known
            if other.feeds == task.feeds
            and (other.program is task.program or not _has_optimizer(other, recipe))
        ]
        kept = [*others[max(0, len(others) - _room(task)) :], task]
        self._tasks = {each.recipe.key: each for each in kept}
        return task


def _room(task: CustomTask) -> int:
    """How many others may be kept beside it."""
    return _KEPT_BYTES // sum(int(array.nbytes) for array in task.initial)


def _is_akin(known: Recipe, new: Recipe) -> bool:
    first, second = (within(each.settings, "workload", "batch_size") for each in (known, new))
    return digest(first) == digest(second)


def _has_optimizer(task: CustomTask, recipe: Recipe) -> bool:
    """As it was asked for, or as `auto` has come out."""
    own = (within(each.settings, "optimizer") for each in (task.asked, task.recipe))
    return within(recipe.settings, "optimizer") in own
