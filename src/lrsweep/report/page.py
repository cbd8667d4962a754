"""Writing a sweep's summary.csv, report.html and curves.png."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from lrsweep.config import optimizers
from lrsweep.config.overrides import command
from lrsweep.files import relative, write_text
from lrsweep.report import curves, figures, sentences, spreadsheet, tables
from lrsweep.store import names
from lrsweep.verdict.study import Study

_CURVES = 120  # in the whole report
_DRAWN_STUDIES = 24

_TEMPLATE = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
).get_template("page.html")


def write(folder: Path, studies: Sequence[Study], picture: bool) -> None:
    spreadsheet.write(folder / names.SUMMARY, studies)
    most = min(32, _CURVES // min(len(studies), _DRAWN_STUDIES))
    drawn = [curves.of(s, most) if at < _DRAWN_STUDIES else [] for at, s in enumerate(studies)]
    page = _TEMPLATE.render(
        name="/".join(folder.resolve().parts[-2:]),
        counts=Counter(record.status for study in studies for record in study.records),
        sections=list(map(_section, studies, drawn)),
        glossary=sentences.GLOSSARY,
        plotly=get_plotlyjs(),
    )
    write_text(folder / names.PAGE, page)
    if picture and any(curve.shown for curve in drawn[0]):
        from lrsweep.report import pictures

        pictures.curves(
            folder / names.CURVES, drawn[0], f"{studies[0].title}\n{sentences.headline(studies[0])}"
        )


def _section(study: Study, drawn: Sequence[curves.Curve]) -> dict[str, Any]:
    section = {
        "study": study,
        "headline": sentences.headline(study),
        "contenders": tables.contenders(study),
        "influences": sentences.influences(study),
        "settings": tables.settings(study),
        "notes": list(sentences.notes(study)),
        "next_step": sentences.next_step(study),
        "drawn": len(drawn),
        "curves": figures.curves(drawn),
        "against_lr": drawn and figures.against_lr(study),
        "heat_map": drawn and figures.heat_map(study),
        "errors": Counter(record.error for record in study.records if record.error),
    }
    if best := study.best_trial:
        folder = relative(best.folder, best.home)
        section |= {
            "replay": command(["lrsweep", "replay"], [folder]),
            "repeat": command(best.program, best.overrides),
            "folder": repr(folder),
            "optimizer": optimizers.OPTIMIZERS[best.settings["optimizer"]].keras_class,
            "arguments": optimizers.arguments(best.settings),
        }
    return section
