"""A job's CSV files, with a row for each step."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lrsweep.errors import InputError
from lrsweep.files import atomic
from lrsweep.schedules.families import CLASSIC
from lrsweep.schedules.rates import Rates, compute_rates
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.trials.history import History

_COLUMNS = ["step", "epoch", "learning_rate", "train_loss"]


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def write_rows(record: Record, history: History) -> None:
    metrics = list(history.validation[0]) if history.validation else []
    rows = _rows(history, metrics, record.steps_per_epoch)
    write_csv(record.folder / names.ROWS, [*_COLUMNS, *metrics], rows)

    settings = record.settings
    if settings["decay"] in CLASSIC:
        factor = settings.get("decay.rate") or settings["decay.power"]
        sheet = names.SHEET.format(f"decay_rate={factor},staircase={settings['decay.staircase']}")
        write_csv(
            record.folder / sheet,
            ["train_step", "learning_rate", "train_step", "train_loss"],
            ((step + 1, rate, step + 1, loss) for step, (rate, loss) in _steps(history)),
        )


def read_rows(folder: Path) -> Any:
    """metrics.csv as a DataFrame; empty for a trial that never trained."""
    import pandas as pd

    if not (folder / names.ROWS).exists():
        return pd.DataFrame(columns=_COLUMNS, dtype=float)
    try:
        rows = pd.read_csv(folder / names.ROWS, dtype=float)
    except ValueError:
        raise _damaged(folder) from None
    if not set(_COLUMNS) <= set(rows):
        raise _damaged(folder)
    return rows


def _damaged(folder: Path) -> InputError:
    return InputError(
        f"{folder / names.ROWS} is damaged, or another program has saved it anew. "
        "Run its sweep again."
    )


def read_rates(record: Record) -> Rates:
    """Those of the trial's whole run. No code of the user's is run: it may have changed since."""
    if record.status == "finished":
        rates = read_rows(record.folder)["learning_rate"]
        if len(rates) != record.steps or not np.isfinite(rates).all():
            raise _damaged(record.folder)
        return np.asarray(rates, np.float32)
    if record.settings["decay"] in ("custom", "compiled", "plateau"):
        raise InputError(
            f"{record.folder} is {record.status}, so its rates are not all known. "
            "Name a trial that finished."
        )
    return compute_rates(record.settings, record.steps_per_epoch)


def _rows(
    history: History, metrics: Sequence[str], steps_per_epoch: int
) -> Iterator[tuple[object, ...]]:
    blank = [""] * len(metrics)
    validated = {
        last: list(_texts([values[name] for name in metrics]))
        for last, values in zip(
            history.epoch_ends(steps_per_epoch), history.validation, strict=False
        )
    }
    for step, (rate, loss) in _steps(history):
        yield step, step // steps_per_epoch, rate, loss, *validated.get(step, blank)


def _steps(history: History) -> Iterator[tuple[int, tuple[str, str]]]:
    return enumerate(zip(_texts(history.rates), _texts(history.losses), strict=True))


def _texts(values: Any) -> Iterator[str]:
    """The shortest texts that read back as the same float32."""
    return map(str, np.asarray(values, np.float32))
