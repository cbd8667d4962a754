"""The launches that share a store, and the snapshots that they leave behind.

Each launch keeps its snapshots in a folder of its own and holds a lock on it. So no launch deletes
what another needs, and a folder whose lock is free is there to be resumed from.
"""

import secrets
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from lrsweep.store.snapshots import Snapshot, snapshot_key
from lrsweep.trials.history import Machine
from lrsweep.trials.trial import Trial


class Launches:
    def __init__(self, root: Path, lock: Callable[[], BaseFileLock]) -> None:
        """`lock` is held for every look at the folders under `root`."""
        self.id = secrets.token_hex(8)  # of this launch
        self._root, self._lock = root, lock
        self._folder = root / self.id
        self._held: BaseFileLock | None = None

    def open(self) -> Path:
        """Mark this launch as live, if it is not yet. Returns its folder."""
        if self._held is None:
            with self._lock():
                self._folder.mkdir(parents=True)
                self._held = FileLock(self._folder / "lock", thread_local=False)
                self._held.acquire()
        return self._folder

    def close(self) -> None:
        if self._held is not None:
            with self._lock():
                self._held.release()
                self._held = None
                for folder in self._ended():
                    if not _snapshots(folder):
                        shutil.rmtree(folder, ignore_errors=True)

    def is_live(self, launch: str) -> bool:
        with self._lock():
            return _is_held(self._root / launch)

    def any_live(self) -> bool:
        """The caller holds the lock."""
        return any(map(_is_held, self._root.glob("*")))

    def adopt(
        self, trials: Sequence[Trial], machine: Machine, has_result: Callable[[str, str], bool]
    ) -> dict[Trial, Snapshot]:
        """Take over, from launches that have ended, the furthest snapshot of each trial.

        A snapshot also stays where it is while a trial outside this launch has yet to use it.
        `has_result` tells that from the trial's lineage and id.
        """
        folder, intact = self.open(), cache(Snapshot.intact)
        with self._lock():
            on_the_way = self._on_the_way(trials, machine)
            furthest = {
                trial: max(usable, key=lambda snapshot: snapshot.step)
                for trial, found in on_the_way.items()
                if (usable := list(filter(intact, found)))
            }
            lineages = {old: trial.lineage for trial, found in on_the_way.items() for old in found}
            ours, starts = {trial.id for trial in trials}, set(furthest.values())
            for old, lineage in lineages.items():
                others = old.trials() - ours if intact(old) else set()
                needed = not all(has_result(lineage, other) for other in others)
                if old in starts:
                    take = shutil.copyfile if needed else Path.rename
                    take(old.path, folder / old.path.name)
                elif not needed:
                    old.path.unlink()
        return {trial: Snapshot(folder / old.path.name) for trial, old in furthest.items()}

    def _on_the_way(self, trials: Sequence[Trial], machine: Machine) -> dict[Trial, list[Snapshot]]:
        by_key = defaultdict(list)
        for folder in self._ended():
            for snapshot in _snapshots(folder):
                by_key[snapshot.key].append(snapshot)
        if not by_key:
            return {}
        return {
            trial: [
                snapshot
                for snapshot in by_key[snapshot_key(trial.lineage, machine)]
                if snapshot.is_on_the_way_of(trial)
            ]
            for trial in trials
        }

    def _ended(self) -> list[Path]:
        return [folder for folder in self._root.glob("*") if not _is_held(folder)]


def _snapshots(folder: Path) -> list[Snapshot]:
    return list(map(Snapshot, folder.glob("[!.]*.npz")))


def _is_held(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    try:
        with FileLock(folder / "lock", blocking=False):
            return False
    except Timeout:
        return True
