"""summary.csv: a row per trial, best first within each study."""

from collections.abc import Sequence
from pathlib import Path

from lrsweep.config.naming import show
from lrsweep.store.rows import write_csv
from lrsweep.verdict.analysis import Study

_FACTS = ("job", "status", "reused", "mlflow_run_id", "purpose", "steps")


def rows(studies: Sequence[Study]) -> list[dict[str, object]]:
    """All with the same keys."""
    records = [record for study in studies for record in study.records]
    keys = dict.fromkeys(key for record in records for key in record.settings)
    metrics = dict.fromkeys(name for record in records for name in record.metrics)
    return [
        {key: getattr(record, key) for key in _FACTS}
        | {key: record.settings.get(key) for key in keys}
        | {name: record.metrics.get(name) for name in metrics}
        | {"best_epoch": record.best_epoch}
        | {"best_objective": None if record.best_epoch is None else record.best}
        for record in records
    ]


def write(path: Path, studies: Sequence[Study]) -> None:
    table = rows(studies)
    write_csv(path, list(table[0]), (map(_cell, row.values()) for row in table))


def _cell(value: object) -> str:
    """A leading quote keeps a spreadsheet from taking the user's text for a formula."""
    text = "" if value is None else show(value)
    return f"'{text}" if isinstance(value, str) and text[:1] in tuple("=+-@\t\r") else text
