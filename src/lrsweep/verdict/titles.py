"""Names for studies, by what differs between them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lrsweep.config.naming import show, varying
from lrsweep.config.schema import DEFAULTS
from lrsweep.config.settings import is_under
from lrsweep.store.records import Record
from lrsweep.verdict.subjects import subject


def of(groups: Sequence[Sequence[Record]], compared: Sequence[str]) -> list[str]:
    """Each title says more only where it would be the same as another."""
    subjects = [subject(group[0], compared) for group in groups]
    shown = {"workload", "data", "epochs", *varying(subjects)}
    titles = []
    for values, (first, *_) in zip(subjects, groups, strict=True):
        unusual = {key for key in values if values[key] != DEFAULTS.get(key)}
        keys = shown | {key for key in unusual if is_under(key, ("workload", "data"))}
        words = [f"{key}={show(value)}" for key, value in values.items() if key in keys]
        if first.settings.get("data") == "file" and not is_under("data.path", compared):
            words.insert(0, f"{Path(first.settings['data.path']).name}:")
        titles.append(" ".join(words))

    firsts = [min(group, key=lambda record: record.launched) for group in groups]
    titles = told_apart(titles, [f"from {r.settings.get('data.path')}" for r in firsts])
    titles = told_apart(titles, [f"code of {first.code_date}" for first in firsts])
    return told_apart_by_launch(titles, firsts)


def told_apart_by_launch(names: Sequence[str], records: Sequence[Record]) -> list[str]:
    names = told_apart(names, [f"as run on {record.launched}" for record in records])
    return told_apart(names, [f"number {at}" for at in range(1, len(names) + 1)])


def told_apart(names: Sequence[str], details: Sequence[str]) -> list[str]:
    """Add the detail to names that are the same, if it differs among them."""
    variants = Counter(name for name, _ in set(zip(names, details, strict=True)))
    return [
        f"{name} ({detail})" if variants[name] > 1 else name
        for name, detail in zip(names, details, strict=True)
    ]
