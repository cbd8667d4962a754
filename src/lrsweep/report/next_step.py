"""The one command to run after a grid."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from lrsweep.config.overrides import IN_MEMORY, spell
from lrsweep.files import relative
from lrsweep.verdict import subjects
from lrsweep.verdict.study import Study

REASON = "To close the open edges and confirm on fresh seeds"


def command(studies: Sequence[Study]) -> str | None:
    """For the first study that has no winner, if `tune` can carry on from it."""
    open_ones = [at for at, study in enumerate(studies) if _is_open(study)]
    if not open_ones:
        return None
    study = studies[open_ones[0]]
    first = study.records[0]
    sweeps = dict.fromkeys(record.sweep for record in study.records)
    arguments = [_from_home(sweep, first.home) for sweep in sweeps]
    arguments += subjects.selectors([each.records for each in studies], study.asked)[open_ones[0]]
    if study.asked and first.config.get("compare") not in (list(study.asked), study.asked[0]):
        arguments.append(spell("compare", list(study.asked)))
    module, _, task = first.settings.get("workload.factory", "").partition(":")
    if module == IN_MEMORY:
        return f"lrsweep.tune({', '.join(map(repr, arguments))}, task={task})"
    return shlex.join(["lrsweep", "tune", *arguments])


def _is_open(study: Study) -> bool:
    validated = any("val_loss" in record.metrics for record in study.records)
    return validated and not study.is_won


def _from_home(sweep: Path, home: Path) -> str:
    return relative(sweep, home) if sweep.is_relative_to(home) else str(sweep)
