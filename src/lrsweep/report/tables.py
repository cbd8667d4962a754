"""The analysis as rows of text, for the terminal and the report."""

from collections import Counter
from statistics import fmean, median_low

from lrsweep.trials.workloads import workload
from lrsweep.verdict.analysis import Entry, Estimate, Study

Row = dict[str, str]


def _estimate(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return ""
    return f"{estimate.mean:{sign}.{2 if sign else 4}g}" + (
        "" if estimate.margin is None else f" ± {estimate.margin:.2g}"
    )


def _filled(rows: list[Row]) -> list[Row]:
    """Without the columns that are empty throughout."""
    columns = [column for column in rows[0] if any(row.get(column) for row in rows)]
    return [{column: row.get(column, "") for column in columns} for row in rows]


def families(study: Study) -> list[Row]:
    """Each family at its own best settings."""
    places = {"one seed": "one seed: no interval", "unranked": "no setting ranked"}
    rows = [
        {
            "family at its best": study.label(s.entry) if s.entry.ranked else s.entry.family,
            "best of": str(s.given),
            study.objective.metric: _estimate(s.entry.estimate if s.entry.ranked else None),
            "worse by": _estimate(s.gap, "+"),
            "place": places.get(s.place, s.place),
        }
        for s in study.standings
    ]
    return rows if study.several_families else []


def ranking(study: Study) -> list[Row]:
    """Every setting, best first."""
    standings = {} if study.several_families else {s.entry: s for s in study.standings}
    rows = []
    for rank, entry in enumerate(study.entries, 1):
        row = {"#": str(rank) if entry.ranked else "-", "setting": study.label(entry)}
        if entry.ranked:
            row |= _scores(study, entry)
        standing = standings.get(entry)
        row |= {"worse by": "", "place": ""}
        if standing and standing.gap and standing.gap.margin is not None:
            row |= {"worse by": _estimate(standing.gap, "+"), "place": standing.place}
        statuses = Counter(record.status for record in entry.records)
        row["trials"] = ", ".join(f"{count} {status}" for status, count in statuses.items())
        rows.append(row | {"job": str(entry.records[0].job)})
    return _filled(rows)


def _scores(study: Study, entry: Entry) -> Row:
    metric, trials = study.objective.metric, entry.ranked
    epoch = median_low(record.best_epoch or 0 for record in trials)
    if study.objective.at == "last":
        best = f"{fmean(record.best for record in trials):.4g} ({epoch})"
        row = {metric: _estimate(entry.estimate), "best (epoch)": best}
    else:
        last = f"{fmean(record.last for record in trials):.4g}"
        row = {f"best {metric} (epoch)": f"{_estimate(entry.estimate)} ({epoch})", "last": last}
    for name in [name for name in trials[0].metrics if not name.endswith("_loss")][:3]:
        if name != metric:
            row[name] = f"{fmean(record.metrics[name] for record in trials):.4g}"
    return row


def notes(study: Study) -> list[str]:
    """What a reader must know to weigh the verdict."""
    found = []
    if caveat := workload(study.entries[0].settings).caveat:
        found.append(caveat)
    elif study.objective.metric == "train_loss":
        found.append("train_loss is the loss of one batch. Validation data would rank better.")
    if len({len(entry.ranked) for entry in study.entries} - {0}) > 1:
        found.append(
            "Seeds differ. In a family, settings with fewer rank after those with more; "
            "the leader is the best on the seeds that all families share."
        )
    return found
