"""The store: finished results, live snapshots and prepared data, shared by all launches.

Each launch keeps its snapshots in a folder of its own and holds a lock on it. So no launch deletes
what another needs, and a folder whose lock is free is there to be resumed from.
"""

import os
import secrets
import shutil
import socket
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from lrsweep import snapshots
from lrsweep.errors import InputError
from lrsweep.files import atomic, write_text
from lrsweep.identity import digest
from lrsweep.results import History, Machine
from lrsweep.snapshots import Snapshot
from lrsweep.trials import Trial

FORMAT = "1"


class Store:
    def __init__(self, home: Path) -> None:
        self.root = home / "multirun" / ".store"
        self.data = self.root / "data"
        self.id = digest(socket.gethostname(), str(self.root))
        self.launch = secrets.token_hex(8)
        self.live = self.root / "live" / self.launch
        marker = self.root / "format"
        if marker.exists() and (found := marker.read_text().strip()) != FORMAT:
            raise InputError(
                f"{self.root} has format {found} and this lrsweep reads format {FORMAT}. "
                "Upgrade lrsweep, or move that folder away."
            )

    def lock(self, name: str) -> FileLock:
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / f"{name}.lock")

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Mark this launch as live."""
        held = FileLock(self.live / "lock")
        with self.lock("launches"):
            write_text(self.root / "format", FORMAT)
            self.live.mkdir(parents=True)
            held.acquire()
        try:
            yield
        finally:
            with self.lock("launches"):
                held.release()
                for folder in self._dead():
                    if not any(folder.glob("[!.]*.npz")):
                        shutil.rmtree(folder, ignore_errors=True)

    def is_live(self, launch: str) -> bool:
        with self.lock("launches"):
            return _is_held(self.root / "live" / launch)

    def _dead(self) -> list[Path]:
        return [folder for folder in self.root.glob("live/*") if not _is_held(folder)]

    def _result(self, trial: Trial) -> Path:
        return self.root / "results" / trial.lineage / f"{trial.id}.npz"

    def model(self, trial: Trial) -> Path:
        return self._result(trial).with_suffix(".keras")

    def load(self, trial: Trial) -> History | None:
        """The trial's result, if all of it is here and undamaged."""
        try:
            with np.load(self._result(trial)) as arrays:
                history = History.from_arrays(arrays)
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            return None
        lacks_model = trial.job.save_model and not self.model(trial).exists()
        return None if lacks_model and not history.diverged else history

    def save(self, trial: Trial, history: History, model: Path | None) -> None:
        self.model(trial).unlink(missing_ok=True)  # it belongs to the result being replaced
        with atomic(self._result(trial)) as draft, draft.open("wb") as file:
            np.savez(file, **history.to_arrays())
            file.flush()
            os.fsync(file.fileno())
        if model:
            with atomic(self.model(trial)) as draft:
                shutil.copyfile(model, draft)

    def adopt(self, trials: Sequence[Trial], machine: Machine) -> dict[Trial, Snapshot]:
        """Take over, from launches that have ended, the furthest snapshot of each trial."""
        left: dict[str, list[Snapshot]] = defaultdict(list)
        taken: dict[Snapshot, Snapshot] = {}
        starts: dict[Trial, Snapshot] = {}
        with self.lock("launches"):
            for folder in self._dead():
                for snapshot in map(Snapshot, folder.glob("[!.]*.npz")):
                    left[snapshot.key].append(snapshot)
            for trial in trials if left else ():
                candidates = left[snapshots.key(trial.lineage, machine)]
                for old in sorted(candidates, key=lambda snapshot: -snapshot.step):
                    if not old.leads_to(trial.rates):
                        continue
                    if old not in taken and old.intact():
                        taken[old] = Snapshot(old.path.rename(self.live / old.path.name))
                    if old in taken:
                        starts.setdefault(trial, taken[old])
                    old.path.unlink(missing_ok=True)
        for passed in set(taken.values()) - set(starts.values()):
            passed.path.unlink()
        return starts

    def clean(self) -> int:
        """Remove results, snapshots and prepared data, and return how many bytes that freed."""
        freed = 0
        if not self.root.exists():
            return freed
        with self.lock("launches"):
            if any(map(_is_held, self.root.glob("live/*"))):
                raise InputError("A sweep is running in this folder. Clean when it has ended.")
            for folder in (self.root / "results", self.root / "live", self.data):
                freed += sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
                with suppress(FileNotFoundError):
                    shutil.rmtree(folder)
        return freed


def _is_held(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    try:
        with FileLock(folder / "lock", blocking=False):
            return False
    except Timeout:
        return True
