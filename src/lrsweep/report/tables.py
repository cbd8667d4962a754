"""A study as rows of text, for the terminal and the report."""

from collections import Counter
from statistics import fmean, median_low

from lrsweep.report.sentences import difference
from lrsweep.verdict import intervals
from lrsweep.verdict.contenders import Contender
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

Row = dict[str, str]

_OTHER_METRICS = 3


def place(study: Study, contender: Contender) -> str:
    if contender.comparison:
        return contender.comparison.place
    return "wins" if study.is_won else "leads"


def contenders(study: Study) -> list[Row]:
    """Each contender at its own best settings."""
    rows = [
        {
            "contender": contender.name,
            "at its best": study.label(contender.best),
            study.objective.metric: _mean(contender.best),
            "place": place(study, contender),
            "worse by": difference(contender.comparison) if contender.comparison else "",
            "open edge": f"{contender.edge} lr" if contender.edge else "",
            "best of": str(len(contender.settings)),
        }
        for contender in study.contenders
    ]
    return _without_empty_columns(rows) if len(rows) > 1 else []


def settings(study: Study) -> list[Row]:
    """Every setting, best first."""
    rows = []
    for rank, setting in enumerate(study.settings, 1):
        row = {"#": str(rank) if setting.is_ranked else "-", "setting": study.label(setting)}
        if setting.is_ranked:
            row |= _scores(study, setting)
        rows.append(row | {"trials": _trials(setting)})
    return _without_empty_columns(rows)


def _mean(setting: Setting) -> str:
    if not setting.is_ranked:
        return ""
    estimate = intervals.of_mean(setting.objectives)
    margin = "" if estimate.margin is None else f" ± {estimate.margin:.2g}"
    return f"{estimate.mean:.4g}{margin}"


def _scores(study: Study, setting: Setting) -> Row:
    metric, trials = study.objective.metric, setting.finished
    epoch = median_low(record.best_epoch or 0 for record in trials)
    when = f"epoch {epoch + 1} of {setting.values['epochs']}"
    if study.objective.at == "last":
        best = fmean(record.best for record in trials)
        row = {metric: _mean(setting), "at its best": f"{best:.4g} at {when}"}
    else:
        last = fmean(record.last for record in trials)
        row = {f"best {metric}": f"{_mean(setting)} at {when}", "at the end": f"{last:.4g}"}
    others = [name for name in trials[0].metrics if not name.endswith("_loss") and name != metric]
    for name in others[:_OTHER_METRICS]:
        row[name] = f"{fmean(record.metrics[name] for record in trials):.4g}"
    return row


def _trials(setting: Setting) -> str:
    statuses = Counter(record.status for record in setting.records)
    counts = [f"{count} {status}" for status, count in statuses.items()]
    if unscored := setting.lost_seeds - statuses["diverged"]:
        counts.append(f"{unscored} not a number")
    return ", ".join(counts)


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    columns = [column for column in rows[0] if any(row.get(column) for row in rows)]
    return [{column: row.get(column, "") for column in columns} for row in rows]
