"""What a worker keeps of a user's task between requests."""

from lrsweep.digests import digest
from lrsweep.training.custom import CustomTask
from lrsweep.training.runtime import Runtime
from lrsweep.trials.imports import Imports
from lrsweep.trials.trial import Recipe

_KEPT_BYTES = 200_000_000  # of the other seeds' initial states


class HeldTasks:
    """The latest, and earlier seeds that share its trace and its data."""

    def __init__(self, imports: Imports, runtime: Runtime) -> None:
        self._imports, self._runtime = imports, runtime
        self._tasks: dict[str, CustomTask] = {}  # by recipe key, the latest last

    def clear(self) -> None:
        self._tasks.clear()

    def get(self, recipe: Recipe) -> CustomTask | None:
        return self._tasks.get(recipe.key)

    def call(self, recipe: Recipe, steps_per_epoch: int | None = None) -> CustomTask:
        """Call the factory afresh."""
        like = next(reversed(self._tasks.values()), None)
        if like and _but_seed(recipe) not in map(_but_seed, (like.asked, like.recipe)):
            like = None
            self.clear()  # before the next one takes its memory
        task = CustomTask(recipe, self._imports, self._runtime, steps_per_epoch, like)
        room = _KEPT_BYTES // sum(array.nbytes for array in task.initial)
        others = [each for each in self._tasks.values() if each.shares_all_with(task)]
        kept = [*others[max(0, len(others) - room) :], task]
        self._tasks = {each.recipe.key: each for each in kept}
        return task


def _but_seed(recipe: Recipe) -> str:
    return digest(recipe.with_(seed=None).settings)
