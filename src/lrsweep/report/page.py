"""Writing a sweep's report.html and curves.png."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from lrsweep.config import naming
from lrsweep.config.overrides import command
from lrsweep.errors import InputError
from lrsweep.files import relative, write_text
from lrsweep.report import (
    answers,
    curves,
    figures,
    links,
    next_step,
    search_figures,
    sentences,
    tables,
)
from lrsweep.report.code.snippets import LIBRARIES, snippets
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.verdict import lengths
from lrsweep.verdict.answer import Answer
from lrsweep.verdict.study import Study

_CURVES = 120  # in the whole report
_CURVES_OF_A_STUDY = 32
_DRAWN_STUDIES = 24
_IN_THE_PICTURE = 16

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
        [],
        sections=list(map(_section, studies, drawn)),
        trends=sentences.trends(studies),
        against_length=search_figures.against_length(lengths.trends(studies)),
        next_reason=next_step.REASON,
        next_command=complete and next_step.command(studies),
    )
    if complete:
        title = [studies[0].title, sentences.headline(studies[0])]
        _draw(folder, studies[0], title, _in_the_picture(studies[0], drawn[0]))


def _in_the_picture(study: Study, drawn: Sequence[curves.Curve]) -> list[curves.Curve]:
    """Nobody can click there, so it shows more than the page does at first."""
    if len(drawn) == len(study.settings) and all(curve.shown for curve in drawn):
        return list(drawn)
    return curves.of(study, _IN_THE_PICTURE, shown=_IN_THE_PICTURE)


def write_answer(folder: Path, answer: Answer, records: Sequence[Record]) -> None:
    study, search, lines = answer.study, answer.search, answers.lines(answer)
    drawn = curves.of(study, most=8, first=answer.recommended) if study else []
    _write(
        folder,
        "answer.html",
        records,
        search.records if search else [],
        answer=answer,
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
    if study:
        _draw(folder, study, [study.title, *lines[:3]], drawn, search)


def _draw(
    folder: Path,
    study: Study,
    title: list[str],
    drawn: Sequence[curves.Curve],
    search: Study | None = None,
) -> None:
    if shown := sum(curve.shown for curve in drawn):
        from lrsweep.report import pictures

        if shown < len(study.settings):
            title.append(f"Drawn: {shown} of {len(study.settings):,} settings. The report has all.")
        pictures.curves(folder / names.CURVES, drawn, "\n".join(title), search)


def _write(
    folder: Path, template: str, records: Sequence[Record], others: Sequence[Record], **values: Any
) -> None:
    """`others` are shown too, but may be an earlier sweep's."""
    every = list(dict.fromkeys([*records, *others]))
    sweeps = {record.sweep: record.launched for record in every}
    page = _TEMPLATES.get_template(template).render(
        name="/".join(folder.resolve().parts[-2:]),
        counts=Counter(record.status for record in records),
        sweeps=[
            (relative(sweep, Path.cwd()), launched, links.address(sweep, folder) + names.PAGE)
            for sweep, launched in sweeps.items()
        ],
        links=links.of(every, folder),
        libraries=LIBRARIES,
        gist=_gist,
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


def _errors(records: Sequence[Record]) -> dict[str, list[tuple[Record, str]]]:
    """The trials that each error struck, with their names."""
    struck = defaultdict(list)
    for record in records:
        if record.error:
            struck[record.error].append((record, naming.name(record.settings)))
    return struck


def _gist(error: str) -> str:
    """The line of a traceback that names its last exception."""
    named = re.findall(r"^[\w.]*(?:Error|Exception)\b.*", error, re.MULTILINE)
    return str(named[-1]) if named else error.partition("\n")[0]


def _use(trial: Record) -> dict[str, Any]:
    try:
        code, problem = snippets(trial), None
    except InputError as error:
        code, problem = {}, str(error)
    folder = relative(trial.folder, trial.home)
    return {
        "code": code,
        "problem": problem,
        "export": command(["lrsweep", "export"], [folder, "--to", "keras"]),
        "replay": command(["lrsweep", "replay"], [folder]),
        "repeat": trial.command,
    }
