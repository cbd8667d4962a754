"""The kinds of workload: what each needs, and how it is probed. Each kind is one entry."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from lrsweep.config import optimizers
from lrsweep.config.schema import Settings
from lrsweep.data.datasets import Dataset, is_downloaded
from lrsweep.errors import InputError
from lrsweep.trials.requests import FingerprintTask, ProbeTask, Probing
from lrsweep.trials.trial import INITIAL_WEIGHTS, Probe, Recipe

TENSORFLOW_BYTES = 800_000_000
_SAME_START = (
    "Every seed starts from the same weights, so the seeds understate how much runs differ. "
    "Unless all weights are pretrained, create the model inside the function."
)

ReadData = Callable[[Settings], Dataset]


@dataclass(frozen=True)
class Means:
    """What a workload can be probed with."""

    read_data: ReadData
    workers: Probing
    known: Mapping[str, Probe]  # by the keys of the recipes that the sweep has probed so far
    compares: bool  # whether the sweep has more than one trial


class Workload(ABC):
    runs_user_code = False
    has_model = True
    caveat: str | None = None  # for whoever reads a verdict on it

    def memory(self, settings: Settings) -> int:
        """The bytes that a worker needs, as far as the settings tell."""
        return TENSORFLOW_BYTES

    def least_steps_per_epoch(self, settings: Settings, read_data: ReadData) -> int:
        """As far as can be known without a worker."""
        return 1

    @abstractmethod
    def probe(self, recipes: Sequence[Recipe], means: Means) -> dict[str, Probe]:
        """A probe for each of these new recipes, by its key."""


def _batches(examples: int, settings: Settings) -> int:
    return -(-examples // int(settings["batch_size"]))


class Quadratic(Workload):
    has_model = False
    caveat = (
        "A noiseless quadratic always prefers the largest stable steps. "
        "For a network, try experiment=digits."
    )

    def memory(self, settings: Settings) -> int:
        state = 1 + optimizers.slots(settings)
        # On the whole matrix, copies of the state go in and come out.
        copies = 1 if optimizers.is_elementwise(settings) else 4
        matrices = 1 + state * copies
        return int(TENSORFLOW_BYTES + 4 * settings["workload.size"] ** 2 * matrices)

    def least_steps_per_epoch(self, settings: Settings, read_data: ReadData) -> int:
        return _batches(settings["workload.examples"], settings)

    def probe(self, recipes: Sequence[Recipe], means: Means) -> dict[str, Probe]:
        return {recipe.key: self._probe(recipe.settings, means) for recipe in recipes}

    def _probe(self, settings: Settings, means: Means) -> Probe:
        memory, limit = self.memory(settings), means.workers.memory_limit
        if memory > limit:
            raise InputError(
                f"workload.size={settings['workload.size']}: the matrix needs "
                f"{memory / 1e9:,.1f} GB and there are {limit / 1e9:.1f}. Lower workload.size."
            )
        steps = self.least_steps_per_epoch(settings, means.read_data)
        return Probe(steps, "quadratic", "quadratic", memory)


@dataclass(frozen=True)
class Network(Workload):
    needs_images: bool

    def least_steps_per_epoch(self, settings: Settings, read_data: ReadData) -> int:
        if is_downloaded(settings):  # not before the rest of the input has been checked
            return 1
        return _batches(read_data(settings).description.sizes["train"], settings)

    def probe(self, recipes: Sequence[Recipe], means: Means) -> dict[str, Probe]:
        return {recipe.key: self._probe(recipe.settings, means) for recipe in recipes}

    def _probe(self, settings: Settings, means: Means) -> Probe:
        dataset = means.read_data(settings)
        data = dataset.description
        if self.needs_images and len(data.shape) != 3:
            raise InputError(
                f"workload={settings['workload']} needs images, and the data is a table. "
                "Use workload=mlp."
            )
        scores = ("val_accuracy",) if data.classes else ("val_mae", "val_rmse")
        return Probe(
            steps_per_epoch=_batches(data.sizes["train"], settings),
            fingerprint=data.content,
            version=data.content,
            memory=self.memory(settings),
            metrics=("val_loss", *scores) if "validation" in data.sizes else (),
            data=dataset.folder,
            notes=tuple(data.notes),
        )


class Custom(Workload):
    runs_user_code = True

    def probe(self, recipes: Sequence[Recipe], means: Means) -> dict[str, Probe]:
        """Every seed takes its version from seed 0, so that all of them share one."""
        at_seed_0 = {recipe.key: recipe.with_(seed=0) for recipe in recipes}
        wanted = {r.key: r for r in [*at_seed_0.values(), *recipes] if r.key not in means.known}
        call = self._call_at_once if _are_new_seeds(wanted.values(), means) else self._call_first
        probes = dict(zip(wanted, call(list(wanted.values()), means), strict=True))
        for key, base in at_seed_0.items():
            first, probe = probes.get(base.key) or means.known[base.key], probes[key]
            is_same = first.parts[INITIAL_WEIGHTS] == probe.parts[INITIAL_WEIGHTS]
            notes = (_SAME_START,) if is_same and key != base.key else ()
            probes[key] = replace(probe, version=first.version, notes=probe.notes + notes)
        for key, recipe in wanted.items():  # also as the optimizer that `auto` has come to
            name = optimizers.resolved(recipe.settings["optimizer"], bool(probes[key].compiled))
            probes[recipe.with_(optimizer=name).key] = probes[key]
        return probes

    def _call_at_once(self, recipes: Sequence[Recipe], means: Means) -> list[Probe]:
        """A search's round has one new seed, which each of its workers is about to need."""
        futures = [means.workers.submit(ProbeTask(recipe)) for recipe in recipes]
        if len(recipes) == 1 and not means.known[recipes[0].with_(seed=0).key].why_whole:
            means.workers.ask_idle(FingerprintTask(recipes[0]))
        return means.workers.answers(futures)

    def _call_first(self, recipes: Sequence[Recipe], means: Means) -> list[Probe]:
        """The first call runs alone, and shows how many of the others fit in memory at once."""
        workers, (first, *others) = means.workers, recipes
        [probe] = workers.answers([workers.submit(ProbeTask(first))])
        workers.make_room(probe.memory)

        futures = [workers.submit(ProbeTask(recipe)) for recipe in others]
        if means.compares and not means.known:  # trials that are compared must start alike
            [again] = workers.answers([workers.submit(FingerprintTask(first))])
            if again != probe.fingerprint:
                raise InputError(
                    f"workload.factory={first.factory} gave two different tasks for one seed. "
                    "Seed what it draws: np.random.default_rng(0), not default_rng()."
                )
        return [probe, *workers.answers(futures)]


def _are_new_seeds(recipes: Iterable[Recipe], means: Means) -> bool:
    """Of tasks whose memory is known."""
    return all(recipe.with_(seed=0).key in means.known for recipe in recipes)


WORKLOADS = {
    "quadratic": Quadratic(),
    "cnn": Network(needs_images=True),
    "mlp": Network(needs_images=False),
    "custom": Custom(),
}


def workload(settings: Settings) -> Workload:
    return WORKLOADS[settings["workload"]]


def runs_user_code(settings: Settings) -> bool:
    return workload(settings).runs_user_code or "decay.function" in settings
