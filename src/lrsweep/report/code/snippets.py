"""The code that `lrsweep export` prints and the report shows."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

import jinja2

from lrsweep.config import naming, optimizers
from lrsweep.config.schema import SCHEDULE
from lrsweep.config.settings import within
from lrsweep.report.code.counterparts import COUNTERPARTS, keywords, translate
from lrsweep.schedules.outline import Outline
from lrsweep.store.records import Record
from lrsweep.store.rows import read_rates

LIBRARIES = {"keras": "Keras", "torch": "PyTorch", "optax": "optax"}

_WIDTH = 96
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    trim_blocks=True,
    lstrip_blocks=True,
)


def snippets(trial: Record) -> dict[str, str]:
    """By library."""
    outline = Outline.whole(read_rates(trial)).simplified()
    return {library: _snippet(library, trial, outline) for library in LIBRARIES}


def _snippet(library: str, trial: Record, outline: Outline) -> str:
    settings = trial.settings
    if trial.optimizer:
        keras_class, arguments = trial.optimizer["class"], trial.optimizer["arguments"]
    else:
        keras_class = optimizers.OPTIMIZERS[settings["optimizer"]].keras_class
        arguments = optimizers.arguments(settings)
    exclude = settings.get("optimizer.exclude")

    name, comments = keras_class, []
    if library in COUNTERPARTS:
        given = arguments | ({"exclude": exclude} if exclude else {})
        translation = translate(library, keras_class, given)
        name, arguments, comments = translation.name, translation.arguments, translation.comments
    elif keras_class == "ScheduleFreeAdamW":
        comments = ["lrsweep validated its averaged weights. Keras keeps the trained ones."]

    about = (
        f"{naming.name(within(settings, *SCHEDULE))}, tuned on {outline.length} steps with "
        f"batch_size={settings['batch_size']}. Another length stretches the same curve. "
        "The best rate tends to fall as a run gets longer."
    )
    return _TEMPLATES.get_template(f"{library}.py.jinja").render(
        about=_comment(about),
        comments=[_comment(comment, indent="    " if name else "") for comment in comments],
        length=outline.length,
        knots=_list("KNOTS", map(str, [*outline.steps, outline.length])),
        rates=_list("RATES", (f"{rate:.5g}" for rate in [*outline.rates, outline.rates[-1]])),
        name=name,
        arguments=f", {keywords(arguments)}" if arguments else "",
        exclude=exclude and repr(exclude),
        is_the_models=bool(trial.optimizer),
    )


def _comment(text: str, indent: str = "") -> str:
    """Escaped, so that a user's text cannot leave it."""
    text = text.encode("unicode_escape").decode()
    start = f"{indent}# "
    return textwrap.fill(text, _WIDTH, initial_indent=start, subsequent_indent=start)


def _list(name: str, numbers: Iterable[str]) -> str:
    return textwrap.fill(f"{name} = [{', '.join(numbers)}]", _WIDTH, subsequent_indent=" " * 9)
