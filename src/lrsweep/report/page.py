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
from lrsweep.report import curves, figures, spreadsheet, tables
from lrsweep.store import names
from lrsweep.verdict.advice import advise
from lrsweep.verdict.analysis import Study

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
        plotly=get_plotlyjs(),
    )
    write_text(folder / names.PAGE, page)
    if picture and any(curve.shown for curve in drawn[0]):
        from lrsweep.report import pictures

        pictures.curves(
            folder / names.CURVES, drawn[0], f"{studies[0].title}: {studies[0].verdict}"
        )


def _section(study: Study, drawn: Sequence[curves.Curve]) -> dict[str, Any]:
    section = {
        "study": study,
        "families": tables.families(study),
        "ranking": tables.ranking(study),
        "notes": tables.notes(study),
        "advice": advise(study),
        "drawn": len(drawn),
        "curves": figures.curves(drawn),
        "against_lr": drawn and figures.against_lr(study),
        "heat_map": drawn and figures.heat_map(study),
        "errors": Counter(record.error for record in study.records if record.error),
    }
    if winner := study.winner:
        folder = relative(winner.folder, winner.home)
        section |= {
            "replay": command(["lrsweep", "replay"], [folder]),
            "repeat": command(winner.program, winner.overrides),
            "folder": repr(folder),
            "optimizer": optimizers.OPTIMIZERS[winner.settings["optimizer"]].keras_class,
            "arguments": optimizers.arguments(winner.settings),
        }
    return section
