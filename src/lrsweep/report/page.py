"""Writing a sweep's report.html and curves.png."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from lrsweep.config import optimizers
from lrsweep.config.overrides import command
from lrsweep.files import relative, write_text
from lrsweep.report import answers, curves, figures, next_step, search_figures, sentences, tables
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.verdict import lengths
from lrsweep.verdict.answer import Answer
from lrsweep.verdict.study import Study

_CURVES = 120  # in the whole report
_CURVES_OF_A_STUDY = 32
_DRAWN_STUDIES = 24

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
)


def write_studies(folder: Path, studies: Sequence[Study], complete: bool) -> None:
    """After an interruption the user is waiting, so there is no picture."""
    most = min(_CURVES_OF_A_STUDY, _CURVES // min(len(studies), _DRAWN_STUDIES))
    drawn = [curves.of(s, most) if at < _DRAWN_STUDIES else [] for at, s in enumerate(studies)]
    _write(
        folder,
        "studies.html",
        [record for study in studies for record in study.records],
        sections=list(map(_section, studies, drawn)),
        trends=sentences.trends(studies),
        against_length=search_figures.against_length(lengths.trends(studies)),
        next_reason=next_step.REASON,
        next_command=complete and next_step.command(studies),
    )
    if complete and any(curve.shown for curve in drawn[0]):
        from lrsweep.report import pictures

        title = f"{studies[0].title}\n{sentences.headline(studies[0])}"
        pictures.curves(folder / names.CURVES, drawn[0], title)


def write_answer(folder: Path, answer: Answer, records: Sequence[Record]) -> None:
    study, search, lines = answer.study, answer.search, answers.lines(answer)
    drawn = curves.of(study, most=8) if study else []
    _write(
        folder,
        "answer.html",
        records,
        study=study,
        lines=lines,
        confirmed=answer.confirmation and tables.settings(answer.confirmation),
        course=search_figures.course(answer.tuning, records),
        against_lr=search and figures.against_lr(search),
        curves=figures.curves(drawn),
        searched=search and tables.settings(search),
        errors=_errors(records),
        use=answer.best_trial and _use(answer.best_trial),
    )
    if study and any(curve.shown for curve in drawn):
        from lrsweep.report import pictures

        title = "\n".join([study.title, *lines[:3]])
        pictures.curves(folder / names.CURVES, drawn, title, search)


def _write(folder: Path, template: str, records: Sequence[Record], **values: Any) -> None:
    page = _TEMPLATES.get_template(template).render(
        name="/".join(folder.resolve().parts[-2:]),
        counts=Counter(record.status for record in records),
        glossary=sentences.GLOSSARY,
        plotly=get_plotlyjs(),
        **values,
    )
    write_text(folder / names.PAGE, page)


def _section(study: Study, drawn: Sequence[curves.Curve]) -> dict[str, Any]:
    return {
        "study": study,
        "headline": sentences.headline(study),
        "contenders": tables.contenders(study),
        "influences": sentences.influences(study),
        "settings": tables.settings(study),
        "notes": list(sentences.notes(study)),
        "drawn": len(drawn),
        "curves": figures.curves(drawn),
        "against_lr": drawn and figures.against_lr(study),
        "heat_map": drawn and figures.heat_map(study),
        "errors": _errors(study.records),
        "use": study.best_trial and _use(study.best_trial),
    }


def _errors(records: Sequence[Record]) -> Counter[str]:
    return Counter(record.error for record in records if record.error)


def _use(trial: Record) -> dict[str, Any]:
    folder = relative(trial.folder, trial.home)
    known = optimizers.OPTIMIZERS.get(trial.settings["optimizer"])
    return {
        "trial": trial,
        "folder": repr(folder),
        "optimizer": known and known.keras_class,
        "arguments": known and optimizers.arguments(trial.settings),
        "replay": command(["lrsweep", "replay"], [folder]),
        "repeat": command(trial.program, trial.overrides),
    }
