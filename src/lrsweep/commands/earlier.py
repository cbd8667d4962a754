"""The study that `lrsweep tune SWEEP_DIR` carries on from."""

from collections.abc import Sequence
from pathlib import Path

from lrsweep.config.overrides import key_of
from lrsweep.config.schema import TRAINING
from lrsweep.config.settings import is_under
from lrsweep.errors import InputError
from lrsweep.launch.saved import question_of
from lrsweep.store.records import Record, of_sweeps
from lrsweep.verdict import subjects
from lrsweep.verdict.analysis import analyse, latest


def study(sweeps: Sequence[Path], typed: Sequence[str]) -> list[Record]:
    """Its records, best first. Of several studies, the typed overrides must single one out."""
    for override in typed:
        if is_under(key_of(override), (*TRAINING, "seed")):
            raise InputError(
                f"{override}: carrying on keeps the sweep's own settings. "
                "Leave it out, or tune afresh."
            )
    records = [record for record in of_sweeps(sweeps) if record.purpose != "range"]
    if not any(record.has_result for record in records):
        raise InputError(f"{sweeps[0]} has no finished trial. Run its command again.")
    asked = [o for o in typed if key_of(o) in ("compare", "tolerance")]
    question = question_of(latest(records), asked)
    studies = [each.records for each in analyse(records, question)]
    selectors = subjects.selectors(studies, question.compare)
    pairs = list(zip(studies, selectors, strict=True))
    chosen = [group for group, own in pairs if set(own) <= set(typed)]
    if not chosen:
        options = " or ".join(dict.fromkeys(" ".join(own) for own in selectors))
        raise InputError(f"That holds several studies. Add {options}.")
    return max(chosen, key=lambda group: latest(group).launched)  # they differ in their code


def arguments(records: Sequence[Record], typed: Sequence[str]) -> list[str]:
    """Those of a launch of the best trial alone."""
    best = records[0]
    flags = [word for word in best.program if word.startswith("--")]
    own = [o for o in best.overrides if key_of(o) not in ("grid", *map(key_of, typed))]
    return [*flags, "grid=none", *own, *typed]
