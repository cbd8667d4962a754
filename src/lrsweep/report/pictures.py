"""PNG pictures, for where no script runs: MLflow's artifact viewer, a README, a file browser."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import NDArray

from lrsweep.colours import COLOURS
from lrsweep.files import atomic
from lrsweep.report.curves import (
    Curve,
    colours_by_rate,
    lines_by_rate,
    logarithmic,
    spans,
    without_blow_ups,
)
from lrsweep.verdict.study import Study

_DASHES = ("-", "--", ":", "-.")
_LINE = 140  # the letters that usually fit across the picture
_POINTS = 830  # of its width, that a title may take


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # or Matplotlib reads it as mathematics


def _save(figure: Figure, path: Path) -> None:
    with atomic(path) as draft:
        figure.savefig(draft, dpi=100, metadata={"Software": "lrsweep"})


def curves(path: Path, drawn: Sequence[Curve], title: str, search: Study | None = None) -> None:
    """With a search, its objective against the rate takes the place of the training loss."""
    shown = [curve for curve in drawn if curve.shown]
    metrics = list(dict.fromkeys(metric for curve in shown for metric in curve.lines))
    if search:
        metrics = [metric for metric in metrics if metric != "train_loss"]
    panels = len(metrics) + (1 if search else 0)
    columns = 2 if all(len(curve.label) < _LINE / 2 - 5 for curve in shown) else 1
    labels = [textwrap.fill(curve.label, _LINE) for curve in shown]
    legend = 0.2 * math.ceil(len("\n".join(labels).splitlines()) / columns) + 0.2
    lines = [line for text in title.splitlines() for line in _fitted(text)]
    heading = 0.25 + 0.2 * len(lines)
    height = 3.55 + heading + legend
    # Fixed margins: a fitted layout draws everything twice.
    figure = Figure(figsize=(12, height))
    margins = {"left": 0.085, "right": 0.99, "top": 1 - heading / height, "wspace": 0.26}
    figure.subplots_adjust(bottom=(legend + 0.5) / height, **margins)
    for panel, metric in enumerate(metrics, 1):
        axes = figure.add_subplot(1, panels, panel, xlabel="epoch", ylabel=metric)
        for curve in reversed(shown):
            if line := curve.lines.get(metric):
                style = _DASHES[curve.variant % len(_DASHES)]
                width = 1.8 if curve.prominent else 1
                axes.plot(line.x, line.mean, style, c=curve.colour, lw=width)
                if (line.low < line.high).any():
                    axes.fill_between(line.x, line.low, line.high, fc=curve.colour, alpha=0.13)
        if logarithmic(shown, metric):
            _log_scale(axes)
        _tidy(axes)
    if search:
        _against_lr(figure.add_subplot(1, panels, panels), search)
    handles, labels = figure.axes[0].lines[::-1], list(map(_plain, labels))
    figure.legend(handles, labels, loc="lower center", ncols=columns, frameon=False, fontsize=9)
    figure.suptitle(_plain("\n".join(lines)), fontsize=10)
    _save(figure, path)


def _fitted(text: str) -> list[str]:
    """A title's lines. Letters differ in width, so they are measured."""
    font = FontProperties(size=10)

    def points(line: str) -> float:
        return float(TextToPath().get_text_width_height_descent(line, font, ismath=False)[0])

    wrappings = (textwrap.wrap(text, letters) for letters in range(_LINE, 0, -10))
    return next(lines for lines in wrappings if all(points(line) < _POINTS for line in lines))


def _against_lr(axes: Any, search: Study) -> None:
    values = []
    lines = zip(lines_by_rate(search).items(), colours_by_rate(search), strict=True)
    for (name, by_lr), colour in lines:
        points = [(lr, fmean(s.objectives)) for lr, s in sorted(by_lr.items()) if s.is_ranked]
        if points:
            axes.plot(*zip(*points, strict=True), "o-", c=colour, label=_plain(name))
            values += [value for _, value in points]
    axes.set(xlabel="lr", ylabel=f"{search.objective.metric} in the search", xscale="log")
    if spans(values):
        whole = min(filter(None, values)) / 1.15, max(values) * 1.15
        axes.set_ylim(without_blow_ups(values) or whole)
        _log_scale(axes)
    rates = sorted({lr for by_lr in lines_by_rate(search).values() for lr in by_lr})
    axes.set_xticks(rates[:: 1 + len(rates) // 8])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    if values:
        axes.legend(frameon=False, fontsize=9)
    _tidy(axes)


def _log_scale(axes: Any) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")  # typesetting powers of ten is slow
    low, high = axes.get_ylim()
    axes.yaxis.set_minor_locator(LogLocator(subs=(2, 5)) if high < 300 * low else NullLocator())
    axes.yaxis.set_minor_formatter("{x:g}")


def _tidy(axes: Any) -> None:
    axes.grid(color="#e8e8e8")
    axes.spines[["top", "right"]].set_visible(False)


def range_test(
    path: Path, rates: NDArray[Any], losses: NDArray[Any], grid: Sequence[float]
) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="learning rate", ylabel="train_loss, smoothed", xscale="log")
    axes.plot(rates, losses, c=COLOURS[0])
    axes.axvspan(grid[0], grid[-1], color=COLOURS[2], alpha=0.15, label="suggested rates")
    span = losses[0] - losses.min()
    axes.set_ylim(losses.min() - 0.1 * span, losses[0] + 0.5 * span)
    axes.legend(frameon=False)
    _save(figure, path)
