"""Figures across a search's rounds, and across studies of several lengths."""

import math
from collections import defaultdict
from collections.abc import Sequence

from lrsweep.colours import COLOURS
from lrsweep.config import naming
from lrsweep.report.figures import MARKERS, Figure, axis, escaped, objective_axis
from lrsweep.report.styles import colours_of
from lrsweep.store.records import Record
from lrsweep.store.tuning import Tuning
from lrsweep.verdict.lengths import Trend

_SHOWN_KEYS = ("lr", "warmup", "decay.cooldown", "optimizer", "steps_per_epoch", "seed")


def course(tuning: Tuning, records: Sequence[Record]) -> Figure | None:
    """Each trial in its turn: the rate that it tried, and the objective that it reached."""
    by_job = {record.job: record for record in records}
    by_stage: dict[str, list[Record]] = defaultdict(list)
    for stage, jobs in tuning.stages:
        if stage != "range test":  # it has no one rate
            by_stage[stage] += [by_job[job] for job in jobs if job in by_job]
    data: list[dict[str, object]] = []
    values: list[float] = []
    for at, (stage, trials) in enumerate(by_stage.items()):
        lost = [not math.isfinite(trial.value) for trial in trials]
        common: dict[str, object] = {
            "name": stage,
            "legendgroup": stage,
            "x": [trial.job for trial in trials],
            "text": [escaped(naming.describe(trial.settings, _SHOWN_KEYS)) for trial in trials],
            "mode": "markers",
            "marker": {
                "color": COLOURS[at],
                "symbol": ["x" if is_lost else MARKERS[at] for is_lost in lost],
                "size": 8,
            },
        }
        data.append(common | {"y": [trial.settings.get("lr") for trial in trials]})
        if trials and trials[0].purpose != "range":  # a short run's objective is of another kind
            reached = [trial.value if math.isfinite(trial.value) else None for trial in trials]
            values += filter(None, reached)
            data.append(common | {"y": reached, "yaxis": "y2", "showlegend": False})
    if not data:
        return None
    layout = {
        "xaxis": axis("job", anchor="y2"),
        "yaxis": axis("lr", log=True, domain=[0.55, 1]),
        "yaxis2": objective_axis(records[0].objective.metric, values, domain=[0, 0.47]),
        "height": 520,
    }
    return {"data": data, "layout": layout}


def against_length(trends: Sequence[Trend]) -> Figure | None:
    colours = colours_of(trend.family for trend in trends)
    data = [
        {
            "name": escaped(trend.family),
            "x": [best.epochs for best in trend.bests],
            "y": [best.rate for best in trend.bests],
            "mode": "lines+markers",
            "marker": {
                "color": colours[trend.family],
                "symbol": ["circle-open" if best.edge else "circle" for best in trend.bests],
                "size": 10,
            },
        }
        for trend in trends
    ]
    layout = {"xaxis": axis("epochs", log=True), "yaxis": axis("best lr", log=True), "height": 320}
    return {"data": data, "layout": layout | {"showlegend": True}} if data else None
