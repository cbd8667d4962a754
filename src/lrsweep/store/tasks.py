"""What each task was made of when it was last trained, so that a plan can say what has changed."""

import json
from collections.abc import Iterable
from pathlib import Path

from lrsweep.files import write_text
from lrsweep.trials.trial import Trial


class Tasks:
    def __init__(self, root: Path) -> None:
        self._root = root

    def changed(self, trials: Iterable[Trial]) -> list[str]:
        """The names of the parts."""
        found: dict[str, None] = {}
        for file, parts in self._by_file(trials).items():
            try:
                before = dict(json.loads(file.read_bytes()))
            except (OSError, ValueError, TypeError):
                continue
            found |= {name: None for name in parts | before if parts.get(name) != before.get(name)}
        return list(found)

    def remember(self, trials: Iterable[Trial]) -> None:
        for file, parts in self._by_file(trials).items():
            write_text(file, json.dumps(parts))

    def _by_file(self, trials: Iterable[Trial]) -> dict[Path, dict[str, str]]:
        known = (trial for trial in trials if trial.probe.parts and trial.is_storable)
        return {self._root / f"{t.recipe.key}.json": dict(t.probe.parts) for t in known}
