"""The next round of a search, from its scores so far."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from lrsweep.search import bracket, promising
from lrsweep.search.response import expected_loss
from lrsweep.search.space import Candidate, Point, Scores, Shape, Space

Stage = Literal["range test", "short runs", "rate", "shapes", "edges", "confirmation"]
Cost = Callable[[Sequence[Point]], float]
"""What a round would train, in full-length trials. Shared steps count once."""

_SHORT_RUNS = 16, 4  # as fractions of the full length
_SHORTEST_RUN = 16  # steps
_MOST_TRIALS = 400  # past these the model is slow, and has nothing left to learn


@dataclass(frozen=True)
class Round:
    stage: Stage
    points: Sequence[Point]


@dataclass(frozen=True)
class Allowance:
    trials: float  # that the search may still spend
    width: int  # of a round
    cost: Cost

    def cut(self, points: Sequence[Point], keeping: float = 0) -> list[Point]:
        """As many of the first points as leave that much."""
        fitting = list(points)
        while fitting and self.cost(fitting) > self.trials - keeping + 1e-9:
            fitting.pop()
        return fitting


def anchor(shapes: Sequence[Shape]) -> Shape:
    """The shape on which an arm's rate is found."""
    return min(shapes, key=expected_loss)


def short_lengths(steps: int) -> list[int]:
    return [steps // share for share in _SHORT_RUNS if steps // share >= _SHORTEST_RUN]


def next_round(
    space: Space, scores: Scores, starts: Mapping[str, float], allowance: Allowance
) -> Round | None:
    """`starts` has a first guess of each arm's rate. None once the allowance is spent."""
    anchors = [anchor(shapes) for shapes in space.arms.values()]
    full = {point: score for point, score in scores.items() if point.steps is None}
    if not full and len(space.rates) > 1:
        lines = [_short_runs(shape, space, scores, starts[shape.arm]) for shape in anchors]
        if points := allowance.cut(_in_turns(lines), keeping=len(anchors)):
            return Round("short runs", points)

    lines = [_line(shape, None, space, scores, starts[shape.arm]) for shape in anchors]
    if points := allowance.cut(_in_turns(lines)):
        return Round("rate", points)

    if len(full) < _MOST_TRIALS and any(map(math.isfinite, full.values())):
        width = min(allowance.width, allowance.trials)
        if points := allowance.cut(promising.points(space, full, width)):
            return Round("shapes", points)
    return None


def _short_runs(shape: Shape, space: Space, scores: Scores, start: float) -> list[Point]:
    """Of the shortest length whose best rate is not bracketed yet."""
    lines = (_line(shape, steps, space, scores, start) for steps in short_lengths(shape.steps))
    return next(filter(None, lines), [])


def _line(
    shape: Shape, steps: int | None, space: Space, scores: Scores, start: float
) -> list[Point]:
    """The rates to try next at one length."""
    guess = _trend(shape, steps or shape.steps, space, scores) or start
    rates = bracket.next_rates(_tried(shape, steps, space, scores), guess, space)
    return [Point(Candidate(shape, rate), space.seeds[0], steps) for rate in rates]


def _tried(shape: Shape, steps: int | None, space: Space, scores: Scores) -> dict[float, float]:
    on_line = shape, steps, space.seeds[0]
    return {p.rate: score for p, score in scores.items() if (p.shape, p.steps, p.seed) == on_line}


def _trend(shape: Shape, steps: int, space: Space, scores: Scores) -> float | None:
    """The best rate at this length, as the shorter runs suggest it.

    It tends to fall with length as a power law (Bjorck et al., arXiv 2409.19913). Two noisy points
    overstate a slope, so it counts half; and a rise is not followed, as too high fails faster.
    """
    shorter = {n: _tried(shape, n, space, scores) for n in short_lengths(shape.steps) if n < steps}
    bests = [(length, bracket.best_rate(tried)) for length, tried in shorter.items() if tried]
    if len(bests) < 2:
        return bests[0][1] if bests else None
    (short, first), (longer, second) = bests[-2:]
    slope = math.log(second / first) / math.log(longer / short)
    return float(second * (steps / longer) ** min(slope / 2, 0))


def _in_turns(lines: Sequence[Sequence[Point]]) -> list[Point]:
    """Each arm's first point comes before any arm's second."""
    longest = max(map(len, lines))
    return [line[at] for at in range(longest) for line in lines if at < len(line)]
