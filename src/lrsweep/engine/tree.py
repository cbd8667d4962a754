"""The tree: which stretches of steps to train, so that none is trained twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lrsweep.store.snapshots import Snapshot
from lrsweep.trials.history import History
from lrsweep.trials.trial import Trial

FORK_STEPS = 20  # fewer shared steps cost less to repeat than to snapshot


@dataclass(frozen=True, eq=False)
class Branch:
    """Steps `start` to `stop`, on which all of `trials` agree."""

    start: int
    stop: int
    trials: Sequence[Trial]
    children: list["Branch"] = field(default_factory=list)

    @property
    def ending(self) -> list[Trial]:
        """The trials that no child carries on."""
        return [trial for trial in self.trials if trial.steps == self.stop]

    @property
    def longest_path(self) -> int:
        return max(trial.steps for trial in self.trials) - self.start

    def after(self, history: History) -> list["Branch"]:
        """What is left to train. Where a rule has changed a trial's rates, that grows anew."""
        going_on = [trial for trial in self.trials if trial.steps > history.steps]
        updated = [trial.after(history) for trial in going_on]
        if updated != going_on:
            return grow(updated, history.steps)
        if history.steps < self.stop:
            return [replace(self, start=history.steps)]
        return list(self.children)

    def walk(self) -> Iterator["Branch"]:
        """This branch and all that grow from it."""
        pending = [self]
        while pending:
            branch = pending.pop()
            yield branch
            pending += branch.children

    def steps_to_train(self) -> int:
        return sum(branch.stop - branch.start for branch in self.walk())


@dataclass(frozen=True)
class Root:
    branch: Branch
    snapshot: Snapshot | None  # where it starts, unless at step 0


def plan(trials: Iterable[Trial], resumed: Mapping[Trial, Snapshot]) -> list[Root]:
    groups: dict[tuple[str, Snapshot | None], list[Trial]] = defaultdict(list)
    for trial in trials:
        snapshot = resumed.get(trial)
        groups[trial.lineage, snapshot].append(snapshot.reached_by(trial) if snapshot else trial)
    return [
        Root(branch, snapshot)
        for (_, snapshot), group in groups.items()
        for branch in grow(group, snapshot.step if snapshot else 0)
    ]


def steps_to_train(roots: Iterable[Root]) -> int:
    return sum(root.branch.steps_to_train() for root in roots)


def grow(group: Sequence[Trial], first_step: int) -> list[Branch]:
    """In sorted order, what a run of trials shares is the least that any two neighbours share."""
    trials = sorted(group, key=lambda trial: trial.schedule.packed)
    shared_with_next = np.array([_shared_steps(a, b) for a, b in pairwise(trials)])
    roots: list[Branch] = []
    pending = [(0, len(trials), first_step, roots)]  # a run of trials, its start, its siblings
    while pending:
        low, high, start, siblings = pending.pop()
        run, shared = trials[low:high], shared_with_next[low : high - 1]
        stop = int(shared.min(initial=run[0].steps))
        ending = [trial for trial in run if trial.steps == stop]  # they sort first
        if len(ending) == len(run) or stop - start >= FORK_STEPS:
            branch = Branch(start, stop, run)
            siblings.append(branch)
            start, siblings = stop, branch.children
        elif ending:  # the others repeat these few steps
            siblings.append(Branch(start, stop, ending))
        for begin, end in _parting(shared, stop, after=len(ending)):
            pending.append((low + begin, low + end, start, siblings))
    return roots


def _shared_steps(a: Trial, b: Trial) -> int:
    length = min(a.steps, b.steps)
    bits_a, bits_b = (trial.schedule.rates[:length].view(np.uint32) for trial in (a, b))
    differ = bits_a != bits_b
    return int(differ.argmax()) if differ.any() else length


def _parting(shared: NDArray[np.intp], step: int, after: int) -> Iterator[tuple[int, int]]:
    """The runs of trials that stay together past `step`, leaving out the first `after` trials."""
    cuts = (np.flatnonzero(shared == step) + 1).tolist()
    edges = {after, len(shared) + 1, *(cut for cut in cuts if cut > after)}
    return pairwise(sorted(edges))
