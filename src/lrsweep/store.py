"""The store: finished results, live snapshots and prepared data, shared by all launches.

Each launch keeps its snapshots in a folder of its own and holds a lock on it. So no launch deletes
what another needs, and a folder whose lock is free is there to be resumed from.
"""

import glob
import os
import secrets
import shutil
import socket
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from lrsweep import snapshots
from lrsweep.errors import InputError
from lrsweep.files import atomic, is_whole_zip, write_text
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
        found = marker.read_text(errors="replace").strip() if marker.exists() else FORMAT
        if found.isdigit() and found != FORMAT:  # anything else is damage, and is written anew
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

    def _result(self, lineage: str, trial_id: str) -> Path:
        return self.root / "results" / lineage / f"{trial_id}.npz"

    def holds(self, trial_id: str) -> bool:
        return any(self.root.glob(f"results/*/{glob.escape(trial_id)}.npz"))

    def model(self, trial: Trial) -> Path:
        return self._result(trial.lineage, trial.id).with_suffix(".keras")

    def load(self, trial: Trial) -> History | None:
        """The trial's result, if all of it is here and undamaged."""
        try:
            with np.load(self._result(trial.lineage, trial.id)) as arrays:
                history = History.from_arrays(arrays)
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            return None
        lacks_model = trial.job.save_model and not is_whole_zip(self.model(trial))
        return None if lacks_model and not history.diverged else history

    def save(self, trial: Trial, history: History, model: Path | None) -> None:
        self.model(trial).unlink(missing_ok=True)  # it belongs to the result being replaced
        with atomic(self._result(trial.lineage, trial.id)) as draft, draft.open("wb") as file:
            np.savez(file, **history.to_arrays())
            file.flush()
            os.fsync(file.fileno())
        if model:
            with atomic(self.model(trial)) as draft:
                shutil.copyfile(model, draft)

    def adopt(self, trials: Sequence[Trial], machine: Machine) -> dict[Trial, Snapshot]:
        """Take over, from launches that have ended, the furthest snapshot of each trial.

        A snapshot stays where it is as well, if a trial outside this launch has yet to use it.
        """
        with self.lock("launches"):
            left: dict[str, list[Snapshot]] = defaultdict(list)
            for folder in self._dead():
                for snapshot in map(Snapshot, folder.glob("[!.]*.npz")):
                    left[snapshot.key].append(snapshot)
            intact = cache(Snapshot.intact)
            furthest: dict[Trial, Snapshot] = {}
            met: dict[Snapshot, str] = {}  # with its lineage
            for trial in trials if left else ():
                of_lineage = left[snapshots.key(trial.lineage, machine)]
                on_the_way = [old for old in of_lineage if old.leads_to(trial.rates)]
                met |= dict.fromkeys(on_the_way, trial.lineage)
                if usable := list(filter(intact, on_the_way)):
                    furthest[trial] = max(usable, key=lambda old: old.step)

            ours, starts = {trial.id for trial in trials}, set(furthest.values())
            for old, lineage in met.items():
                others = old.trials() - ours if intact(old) else set()
                needed = any(not self._result(lineage, other).exists() for other in others)
                if old in starts:
                    take = shutil.copyfile if needed else Path.rename
                    take(old.path, self.live / old.path.name)
                elif not needed:
                    old.path.unlink()
        return {trial: Snapshot(self.live / old.path.name) for trial, old in furthest.items()}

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
