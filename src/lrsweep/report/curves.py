"""The curves of a study, small enough to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.report.styles import colours_of, styles
from lrsweep.schedules.thinning import thin
from lrsweep.store.rows import read_rows
from lrsweep.verdict import contenders
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

_POINTS = 125
_BLOW_UP = 30  # times a good value
_SHOWN = 8  # at first
_SEEDS = 20  # read for a band


@dataclass(frozen=True)
class Line:
    """The mean over seeds, and the range that they span."""

    x: NDArray[Any]  # in epochs
    mean: NDArray[Any]
    low: NDArray[Any]
    high: NDArray[Any]

    @classmethod
    def over(cls, x: NDArray[Any], seeds: Sequence[NDArray[Any]]) -> "Line":
        return cls(x, np.mean(seeds, axis=0), np.min(seeds, axis=0), np.max(seeds, axis=0))


@dataclass(frozen=True)
class Curve:
    label: str
    colour: str
    variant: int  # which of those with this colour it is
    lines: dict[str, Line]  # by metric
    prominent: bool = True
    shown: bool = True


def spans(values: Sequence[float] | NDArray[Any], factor: float = 10) -> bool:
    """Whether a log axis serves better. A value of exactly 0 then lies below the axis."""
    nonzero = [value for value in values if value]
    return len(nonzero) > 1 and 0 < factor * min(nonzero) < max(nonzero)


def without_blow_ups(values: Sequence[float]) -> tuple[float, float] | None:
    """The range of an axis, if a few values are so large that they would flatten the rest."""
    values = [value for value in values if value]
    if not values or min(values) < 0:
        return None
    limit = _BLOW_UP * float(np.percentile(values, 25))
    usual = [value for value in values if value <= limit]
    return (min(usual) / 1.15, max(usual) * 1.5) if len(usual) < len(values) else None


def logarithmic(curves: Sequence[Curve], metric: str) -> bool:
    lines = [curve.lines[metric] for curve in curves if curve.shown and metric in curve.lines]
    if metric == "learning_rate":
        # Many schedules start or end near 0, so only their peaks and middles count.
        middles = [np.interp(line.x[-1] / 2, line.x, line.mean) for line in lines]
        return spans([*middles, *(line.mean.max() for line in lines)], factor=50)
    return bool(lines) and spans(np.concatenate([line.mean for line in lines]))


def rate_line(rates: NDArray[Any], steps_per_epoch: int) -> Line:
    steps = thin(rates, len(rates), _POINTS)
    return Line.over(steps / steps_per_epoch, [rates[steps]])


def lines_by_rate(study: Study) -> dict[str, dict[float, Setting]]:
    """For each contender, optimizer and family: the best setting at each lr."""
    keys = [key for key in study.keys if key in ("optimizer", "decay", *study.compared)]
    keys = [key for key in keys if key != "lr"] or ["decay"]
    lines: dict[str, dict[float, Setting]] = {}
    for setting in study.settings:
        if "lr" in setting.values and setting not in study.others:
            by_lr = lines.setdefault(contenders.name(setting, keys), {})
            by_lr.setdefault(setting.values["lr"], setting)
    return lines


def colours_by_rate(study: Study) -> list[str]:
    """Of `lines_by_rate`. A family with one line keeps the colour of its curves."""
    lines = lines_by_rate(study)
    families = [next(iter(by_lr.values())).family for by_lr in lines.values()]
    if len(set(families)) == len(families):
        colours = colours_of(setting.family for setting in study.settings)
        return [colours[family] for family in families]
    return list(map(colours_of(lines).__getitem__, lines))


def of(study: Study, most: int, shown: int = _SHOWN, first: Setting | None = None) -> list[Curve]:
    """Every contender's best setting and the baseline, then the next best settings up to `most`."""
    bests = [contender.best for contender in study.contenders[:_SHOWN]]
    if "lr" in study.compared:
        bests = bests[:1]
    if first:
        bests.insert(0, first)
    if study.baseline:
        bests.append(study.baseline)
    settings = list(dict.fromkeys([*bests, *study.settings]))[: max(most, len(bests))]
    listed = sorted(settings, key=lambda setting: setting.position)  # so that no rank decides
    every = [setting.family for setting in study.settings]
    style = dict(zip(listed, styles([setting.family for setting in listed], every), strict=True))
    curves = []
    for at, setting in enumerate(settings):
        label = study.label(setting) + (" (diverged)" if setting.diverged else "")
        flattens_the_others = setting.diverged and study.leader is not None
        is_shown = (setting in bests or at < shown) and not flattens_the_others
        if lines := _lines(setting, study.objective.metric):
            curves.append(Curve(label, *style[setting], lines, setting in bests, is_shown))
    return curves


def _lines(setting: Setting, objective: str) -> dict[str, Line]:
    records = setting.finished if setting.is_ranked else setting.records
    seeds = [read_rows(record.folder) for record in records[:_SEEDS]]
    seeds = [rows[np.isfinite(rows["train_loss"])] for rows in seeds]
    if not (seeds := [rows for rows in seeds if len(rows)]):
        return {}
    seeds = [rows.iloc[: min(map(len, seeds))] for rows in seeds]
    steps, epoch = len(seeds[0]), setting.records[0].steps_per_epoch
    starts = np.arange(0, steps, -(-steps // _POINTS))
    sizes = np.diff([*starts, steps])
    losses = [np.add.reduceat(rows["train_loss"].to_numpy(), starts) / sizes for rows in seeds]
    lines = {
        "learning_rate": rate_line(seeds[0]["learning_rate"].to_numpy(), epoch),
        "train_loss": Line.over((starts + (sizes - 1) / 2) / epoch, losses),
    }
    metric = "val_loss" if objective == "train_loss" else objective
    if all(metric in rows for rows in seeds):
        by_epoch = [rows[metric].to_numpy()[epoch - 1 :: epoch] for rows in seeds]
        kept = np.unique(np.linspace(0, len(by_epoch[0]) - 1, _POINTS).astype(int))
        if len(by_epoch[0]):
            lines[metric] = Line.over(kept + 1, [values[kept] for values in by_epoch])
    return lines
