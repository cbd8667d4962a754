"""The view of the latest sweep that MLflow's UI opens on: best first, on axes that suit."""

import json
import math
from collections.abc import Sequence
from typing import Any

from lrsweep.store.records import Record
from lrsweep.tracking import tags

KEY = "lrsweep"
TAG = f"mlflow.sharedViewState.{KEY}"  # of the experiment

_SECTION = "lrsweep"
_CHART_HEIGHT = 380


def ranking_metric(record: Record) -> str:
    """MLflow sorts by a metric's last value."""
    objective = record.objective
    return objective.metric if objective.at == "last" else f"best_{objective.metric}"


def of(records: Sequence[Record], sweep_tag: str) -> str:
    """Diverged trials would flatten the charts, and a search's short runs compare with nothing."""
    objective = records[0].objective
    metrics = dict.fromkeys([objective.metric, "learning_rate", "train_loss"])
    conditions = (
        f"tags.`{sweep_tag}` = 'true'",
        f"tags.`{tags.STATUS}` != 'diverged'",
        f"tags.`{tags.PURPOSE}` != 'range'",
    )
    section = {"uuid": _SECTION, "name": "Curves", "display": True, "isReordered": True}
    view = {
        "searchFilter": " and ".join(conditions),
        "orderByKey": f"metrics.`{ranking_metric(records[0])}`",
        "orderByAsc": objective.direction == "min",
        "runsHiddenMode": "FIRST_20_RUNS",
        "isAccordionReordered": True,
        "selectedColumns": [f"metrics.`{ranking_metric(records[0])}`"],
        "compareRunSections": [section | {"columns": 1, "cardHeight": _CHART_HEIGHT}],
        "compareRunCharts": [_chart(metric, records) for metric in metrics],
    }
    return json.dumps(view)


def _chart(metric: str, records: Sequence[Record]) -> dict[str, Any]:
    is_one_point = metric.startswith("val_") and all(r.settings["epochs"] == 1 for r in records)
    return {
        "uuid": f"{_SECTION}-{metric}",
        "type": "BAR" if is_one_point else "LINE",
        "metricKey": metric,
        "metricSectionId": _SECTION,
        "scaleType": "log" if _is_logarithmic(metric, records) else "linear",
        "xAxisKey": "step",
        "xAxisScaleType": "linear",
        "lineSmoothness": 0,
        "runsCountToCompare": 20,
    }


def _is_logarithmic(metric: str, records: Sequence[Record]) -> bool:
    if metric == "learning_rate":
        peaks = [record.settings["lr"] for record in records if "lr" in record.settings]
        return bool(peaks) and max(peaks) >= 10 * min(peaks)
    finals = [record.metrics.get(metric, math.nan) for record in records]
    return metric.endswith("loss") and not any(value < 0 for value in finals)
