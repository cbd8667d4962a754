"""The tree: which stretches of steps to train, so that none is trained twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from lrsweep.schedules import Rates
from lrsweep.snapshots import Snapshot
from lrsweep.trials import Trial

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
        return [trial for trial in self.trials if len(trial.rates) == self.stop]

    @property
    def reach(self) -> int:
        """The longest path from here."""
        return max(len(trial.rates) for trial in self.trials) - self.start


Roots = list[tuple[Branch, Snapshot | None]]


def plan(trials: Iterable[Trial], resumed: Mapping[Trial, Snapshot]) -> Roots:
    groups: dict[tuple[str, Snapshot | None], list[Trial]] = defaultdict(list)
    for trial in trials:
        groups[trial.lineage, resumed.get(trial)].append(trial)
    return [
        (branch, snapshot)
        for (_, snapshot), group in groups.items()
        for branch in _grow(group, snapshot.step if snapshot else 0)
    ]


def walk(branches: Iterable[Branch]) -> Iterator[Branch]:
    pending = list(branches)
    while pending:
        yield (branch := pending.pop())
        pending += branch.children


def steps(branches: Iterable[Branch]) -> int:
    return sum(branch.stop - branch.start for branch in walk(branches))


def _shared(a: Rates, b: Rates) -> int:
    length = min(len(a), len(b))
    differ = a[:length].view(np.uint32) != b[:length].view(np.uint32)
    return int(differ.argmax()) if differ.any() else length


def _grow(group: list[Trial], start: int) -> list[Branch]:
    """In sorted order, what a run of trials shares is the least that any two neighbours share."""
    trials = sorted(group, key=lambda trial: trial.rates.tobytes())
    with_next = np.array([_shared(a.rates, b.rates) for a, b in pairwise(trials)])
    roots: list[Branch] = []
    pending = [(0, len(trials), start, roots)]
    while pending:
        low, high, start, siblings = pending.pop()
        shared = with_next[low : high - 1]
        stop = int(shared.min(initial=len(trials[low].rates)))
        # The trials that end here sort first, and stay together.
        ended = low + sum(len(trial.rates) == stop for trial in trials[low:high])
        cuts = {ended, high, *(low + 1 + np.flatnonzero(shared == stop)).tolist()}
        edges = sorted(cut for cut in cuts if cut >= ended)
        if ended == high or stop - start >= FORK_STEPS:
            siblings.append(branch := Branch(start, stop, trials[low:high]))
            start, siblings = stop, branch.children
        elif ended > low:
            siblings.append(Branch(start, stop, trials[low:ended]))
        pending += [(a, b, start, siblings) for a, b in pairwise(edges)]
    return roots
