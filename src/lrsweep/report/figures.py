"""The report's figures, as the plain data that plotly.js draws."""

import html
import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from lrsweep.config.naming import show
from lrsweep.report.curves import (
    Curve,
    Line,
    colours_by_rate,
    lines_by_rate,
    logarithmic,
    spans,
    without_blow_ups,
)
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

Figure = dict[str, Any]

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_JOINED = 12  # more rates than these come from a sampler, and would zigzag
MARKERS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star", "cross")


def escaped(text: str) -> str:
    """plotly.js reads labels as HTML."""
    return html.escape(text, quote=False)


def _numbers(values: Iterable[float]) -> list[float | None]:
    return [float(f"{value:.6g}") if math.isfinite(value) else None for value in values]


def axis(title: str, log: bool = False, **more: Any) -> dict[str, Any]:
    return {
        "title": {"text": escaped(title), "standoff": 6},
        "type": "log" if log else "linear",
        "tickformat": "~g",
        "hoverformat": ".4~g",
        "minorloglabels": "complete",
        "nticks": 8,
        "zeroline": False,
        "automargin": True,
        **more,
    }


def objective_axis(title: str, values: Sequence[float], **more: Any) -> dict[str, Any]:
    if shown := without_blow_ups(values):
        return axis(title, log=True, range=list(map(math.log10, shown)), **more)
    return axis(title, spans(values), **more)


def curves(drawn: Sequence[Curve]) -> Figure | None:
    """A panel for each metric, which zoom together. The first curve lies on top."""
    metrics = list(dict.fromkeys(metric for curve in drawn for metric in curve.lines))
    bands, means, layout = [], [], dict[str, Any]()
    for panel, metric in enumerate(metrics, 1):
        suffix = "" if panel == 1 else str(panel)
        layout[f"xaxis{suffix}"] = axis("epoch", matches="x" if suffix else None)
        layout[f"yaxis{suffix}"] = axis(metric, logarithmic(drawn, metric))
        for rank, curve in reversed(list(enumerate(drawn))):
            common = {
                "xaxis": f"x{suffix}",
                "yaxis": f"y{suffix}",
                "legendgroup": str(rank),
                "legendrank": rank,
                "name": escaped(curve.label),
                "visible": curve.shown or "legendonly",
            }
            if line := curve.lines.get(metric):
                means.append(common | _mean(curve, line) | {"showlegend": panel == 1})
                if (line.low < line.high).any():
                    bands.append(common | _band(curve, line))
    layout |= {
        "grid": {"rows": len(metrics), "columns": 1, "pattern": "independent", "ygap": 0.22},
        "height": 60 + 280 * len(metrics),
        "hovermode": "x unified",
        "hoverdistance": -1,
    }
    return {"data": [*bands, *means], "layout": layout} if means else None


def _mean(curve: Curve, line: Line) -> dict[str, Any]:
    dash = _DASHES[curve.variant % len(_DASHES)]
    return {
        "x": _numbers(line.x),
        "y": _numbers(line.mean),
        "mode": "lines" if len(line.x) > 1 else "markers",
        "line": {"color": curve.colour, "dash": dash, "width": 2.4 if curve.prominent else 1.2},
    }


def _band(curve: Curve, line: Line) -> dict[str, Any]:
    return {
        "x": _numbers([*line.x, *line.x[::-1]]),
        "y": _numbers([*line.low, *line.high[::-1]]),
        "mode": "none",
        "fill": "toself",
        "fillcolor": f"{curve.colour}24",
        "hoverinfo": "skip",
        "showlegend": False,
    }


def against_lr(study: Study) -> Figure | None:
    if "lr" not in study.keys:
        return None
    best, colours = lines_by_rate(study), colours_by_rate(study)
    data: list[dict[str, Any]] = []
    zeros, means = [], []
    for at, (name, by_lr) in enumerate(best.items()):
        ranked = {lr: by_lr[lr] for lr in sorted(by_lr) if by_lr[lr].is_ranked}
        diverged = [lr for lr, setting in by_lr.items() if setting.lost_seeds]
        spread = [setting.objectives for setting in ranked.values()]
        values = list(map(fmean, spread))
        means += values
        common, colour = {"name": escaped(name), "legendgroup": name, "legendrank": at}, colours[at]
        points = {
            "x": list(ranked),
            "y": _numbers(values),
            "text": [escaped(study.label(setting)) for setting in ranked.values()],
            "mode": "markers" if len(ranked) > _JOINED else "lines+markers",
            "marker": {"color": colour, "symbol": MARKERS[at % len(MARKERS)], "size": 8},
            "error_y": {
                "array": _numbers(max(s) - v for s, v in zip(spread, values, strict=True)),
                "arrayminus": _numbers(v - min(s) for s, v in zip(spread, values, strict=True)),
                "thickness": 1,
                "width": 0,
            },
        }
        crosses = {
            "x": diverged,
            "y": [0.97 - 0.035 * at] * len(diverged),
            "yaxis": "y2",
            "mode": "markers",
            "marker": {"color": colour, "symbol": "x", "size": 9},
            "hovertemplate": "diverged at lr=%{x}",
            "showlegend": not ranked,
        }
        data[:0] = [common | points, common | crosses]  # the leader on top
        if at_zero := [lr for lr, value in zip(ranked, values, strict=True) if value == 0]:
            zeros.append(common | _below_the_axis(at_zero, colour))
    rates = sorted({lr for by_lr in best.values() for lr in by_lr})
    ticks = {"tickvals": rates, "ticktext": list(map(str, rates))} if len(rates) <= 12 else {}
    layout: dict[str, Any] = {
        "xaxis": axis("lr", log=True, **ticks),
        "yaxis": objective_axis(study.objective.metric, means),
        "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False},
        "height": 400,
        "showlegend": True,
    }
    return {"data": data + zeros if layout["yaxis"]["type"] == "log" else data, "layout": layout}


def _below_the_axis(rates: Sequence[float], colour: str) -> dict[str, Any]:
    return {
        "x": rates,
        "y": [0.02] * len(rates),
        "yaxis": "y2",
        "mode": "markers",
        "marker": {"color": colour, "symbol": "triangle-down", "size": 11},
        "hovertemplate": "exactly 0 at lr=%{x}",
        "showlegend": False,
    }


def heat_map(study: Study) -> Figure | None:
    """decay x rate x staircase. A cell holds the best of its other settings; darker is better."""
    cells: dict[tuple[str, tuple[float, bool]], Setting] = {}
    for setting in study.settings:
        if {"decay.rate", "decay.staircase"} <= setting.values.keys():
            column = setting.values["decay.rate"], setting.values["decay.staircase"]
            cells.setdefault((setting.family, column), setting)
    rows = list(dict.fromkeys(family for family, _ in cells))
    columns = sorted({column for _, column in cells})
    if len(cells) < 2 or len(columns) > 16:
        return None
    ranked = [setting for setting in cells.values() if setting.is_ranked]  # best first
    grid = [[cells.get((row, column)) for column in columns] for row in rows]

    def text(setting: Setting | None) -> str:
        if setting and setting.is_ranked:
            return f"{fmean(setting.objectives):.4g}"
        if setting is None:
            return ""
        return "diverged" if setting.diverged else setting.records[0].status

    trace = {
        "type": "heatmap",
        "x": [f"decay.rate={rate}<br>staircase={show(stairs)}" for rate, stairs in columns],
        "y": rows,
        "z": [[ranked.index(e) + 1 if e in ranked else None for e in row] for row in grid],
        "text": [list(map(text, row)) for row in grid],
        "texttemplate": "%{text}",
        "hovertemplate": "%{y} %{x}<br>%{text}<extra></extra>",
        "colorscale": "Cividis",
        "colorbar": {"title": {"text": "rank"}, "thickness": 12},
        "xgap": 2,
        "ygap": 2,
    }
    plain = {"automargin": True, "showgrid": False}
    layout = {"xaxis": plain, "yaxis": plain | {"autorange": "reversed"}}
    return {"data": [trace], "layout": layout | {"height": 130 + 55 * len(rows)}}
