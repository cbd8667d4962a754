"""Studies as rows of values, for summary.csv and for DataFrames."""

from collections.abc import Sequence
from pathlib import Path

from lrsweep.config.naming import show
from lrsweep.files import relative
from lrsweep.report.tables import place
from lrsweep.store.rows import write_csv
from lrsweep.verdict.answer import Answer
from lrsweep.verdict.comparison import Comparison
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

_FACTS = ("job", "status", "reused", "mlflow_run_id", "purpose", "steps")


def rows(studies: Sequence[Study]) -> list[dict[str, object]]:
    """A row per trial, best first within each study, all with the same keys."""
    records = [record for study in studies for record in study.records]
    keys = dict.fromkeys(key for record in records for key in record.settings)
    metrics = dict.fromkeys(name for record in records for name in record.metrics)
    is_joint = len({record.sweep for record in records}) > 1
    return [
        {key: getattr(record, key) for key in _FACTS}
        | ({"sweep": relative(record.sweep, Path.cwd())} if is_joint else {})
        | {key: record.settings.get(key) for key in keys}
        | {name: record.metrics.get(name) for name in metrics}
        | {"best_epoch": record.best_epoch}
        | {"best_objective": None if record.best_epoch is None else record.best}
        for record in records
    ]


def contenders(studies: Sequence[Study]) -> list[dict[str, object]]:
    """A row per contender, with its numbers as numbers."""
    return [
        _contender(study, each.name, place(study, each), each.best, each.comparison)
        | {"open_edge": each.edge}
        for study in studies
        for each in study.contenders
    ]


def confirmed(answer: Answer) -> list[dict[str, object]]:
    """The same for a search's choice, and for what it was confirmed against."""
    study, choice = answer.confirmation, answer.choice
    if study is None or choice is None:
        return []
    found = [_contender(study, "choice", "leads", choice, None)]
    for setting in study.settings:
        if setting is not choice:
            name = "baseline" if setting is answer.baseline else "rival"
            comparison = answer.compare(setting, choice)
            found.append(_contender(study, name, comparison.place, setting, comparison))
    return found


def _contender(
    study: Study, name: str, place: str, setting: Setting, comparison: Comparison | None
) -> dict[str, object]:
    gap = comparison.gap if comparison else None
    return {
        "study": study.title,
        "contender": name,
        "place": place,
        "setting": study.definition(setting),
        "worse_by": gap.mean if gap else None,
        "margin": gap.margin if gap else None,
        "percent": comparison.percent if comparison else None,
    }


def write(path: Path, studies: Sequence[Study]) -> None:
    table = rows(studies)
    write_csv(path, list(table[0]), (map(_cell, row.values()) for row in table))


def _cell(value: object) -> str:
    """A leading quote keeps a spreadsheet from taking the user's text for a formula."""
    text = "" if value is None else show(value)
    return f"'{text}" if isinstance(value, str) and text[:1] in tuple("=+-@\t\r") else text
