"""Which copy of the user's code a replay runs: the project's, or the one in `reproduce/`."""

import filecmp
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.store.store import Store
from lrsweep.trials.usercode import locate

REFERENCES = ("workload.factory", "decay.function")


@dataclass(frozen=True)
class Code:
    root: Path  # where references start, and the user's modules are found
    references: Mapping[str, str]  # by setting


def choose(saved: Record, references: Mapping[str, str], home: Path) -> Code:
    """The project's own code, unless the trial may come from elsewhere and its sources differ."""
    own = Code(home, references)
    places = [folder / names.REPRODUCE for folder in (saved.folder, *saved.folder.parents)]
    kept = next((place for place in places if place.is_dir()), None)
    if kept is None or not references:
        return own
    copies = Code(kept, {key: _inside(kept, reference) for key, reference in references.items()})
    if not all(locate(reference, kept) for reference in copies.references.values()):
        return own
    if not all(locate(reference, home) for reference in references.values()):
        return copies
    return own if Store(home).has_id(saved.trial) or _same(own, copies) else copies


def _inside(kept: Path, reference: str) -> str:
    """A file from outside the project was copied without the folders above its package."""
    where, _, name = reference.rpartition(":")
    parts = [part for part in Path(where).parts if part not in ("..", Path(where).anchor)]
    tails = (Path(*parts[at:]) for at in range(len(parts)))
    copy = next((tail for tail in tails if (kept / tail).is_file()), None)
    return f"{copy}:{name}" if copy else reference


def _same(own: Code, copies: Code) -> bool:
    pairs = [
        (locate(reference, own.root), locate(copies.references[key], copies.root))
        for key, reference in own.references.items()
    ]
    pairs += [(own.root / py.relative_to(copies.root), py) for py in copies.root.rglob("*.py")]
    return all(filecmp.cmp(a, b, shallow=False) for a, b in pairs if a and b and a.exists())
