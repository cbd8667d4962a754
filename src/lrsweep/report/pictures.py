"""PNG pictures, for where no script runs: MLflow's artifact viewer, a README, a file browser."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import NDArray

from lrsweep.files import atomic
from lrsweep.report.curves import COLOURS, Curve, logarithmic, unit

_DASHES = ("-", "--", ":", "-.")


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # or Matplotlib reads it as mathematics


def _save(figure: Figure, path: Path) -> None:
    with atomic(path) as draft:
        figure.savefig(draft, dpi=100, metadata={"Software": "lrsweep"})


def curves(path: Path, drawn: Sequence[Curve], title: str) -> None:
    shown = [curve for curve in drawn if curve.shown]
    metrics = list(dict.fromkeys(metric for curve in shown for metric in curve.lines))
    legend = 0.2 * -(-len(shown) // 2) + 0.2
    lines = [line for text in title.splitlines() for line in textwrap.wrap(text, 140)]
    heading = 0.25 + 0.2 * len(lines)
    height = 3.55 + heading + legend
    # Fixed margins: a fitted layout draws everything twice.
    figure = Figure(figsize=(12, height))
    margins = {"left": 0.07, "right": 0.99, "top": 1 - heading / height, "wspace": 0.24}
    figure.subplots_adjust(bottom=(legend + 0.5) / height, **margins)
    for panel, metric in enumerate(metrics, 1):
        axes = figure.add_subplot(1, len(metrics), panel, xlabel=unit(metric), ylabel=metric)
        for curve in reversed(shown):
            if line := curve.lines.get(metric):
                style = _DASHES[curve.variant % len(_DASHES)]
                width = 1.8 if curve.prominent else 1
                axes.plot(line.x, line.mean, style, c=curve.colour, lw=width)
                if (line.low < line.high).any():
                    axes.fill_between(line.x, line.low, line.high, fc=curve.colour, alpha=0.13)
        if logarithmic(shown, metric):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")  # typesetting powers of ten is slow
            low, high = axes.get_ylim()
            between = LogLocator(subs=(2, 5)) if high < 300 * low else NullLocator()
            axes.yaxis.set_minor_locator(between)
            axes.yaxis.set_minor_formatter("{x:g}")
        axes.grid(color="#e8e8e8")
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = figure.axes[0].lines[::-1], [_plain(curve.label) for curve in shown]
    figure.legend(handles, labels, loc="lower center", ncols=2, frameon=False, fontsize=9)
    figure.suptitle(_plain("\n".join(lines)), fontsize=10)
    _save(figure, path)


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
