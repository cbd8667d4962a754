"""The store: finished results, live snapshots and prepared data, shared by all launches."""

import glob
import itertools
import os
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout

from lrsweep.data.datasets import Datasets
from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.files import atomic, is_whole_zip, write_text
from lrsweep.store import names
from lrsweep.store.launches import Launches
from lrsweep.store.snapshots import Snapshot
from lrsweep.store.tasks import Tasks
from lrsweep.trials.history import History, Machine
from lrsweep.trials.trial import Trial

FORMAT = 2  # it reads the results of format 1 as they are


class Store:
    def __init__(self, home: Path, place: Path | None = None) -> None:
        """The store of the launch folder `home`. It lies there too, unless at another `place`."""
        self._root = (place or home) / names.OUTPUT / ".store"
        self.id = digest(socket.gethostname(), str(self._root))
        self.datasets = Datasets(home, self._root / "data")
        self.launches = Launches(self._root / "live", lambda: self.lock("launches"))
        self.tasks = Tasks(self._root / "tasks")
        marker = self._root / "format"
        found = marker.read_text(errors="replace").strip() if marker.exists() else ""
        if found.isdecimal() and int(found) > FORMAT:
            raise InputError(
                f"{self._root} has format {found} and this lrsweep reads up to format {FORMAT}. "
                "Upgrade lrsweep, or move that folder away."
            )
        self._marked = found == str(FORMAT)  # if not, it is new, older or damaged

    def lock(self, name: str) -> BaseFileLock:
        if not self._marked:
            write_text(self._root / "format", str(FORMAT))
            self._marked = True
        return FileLock(self._root / f"{name}.lock")

    @contextmanager
    def slot(self) -> Iterator[int]:
        """The lowest number that no other sweep in this folder holds."""
        for number in itertools.count():
            lock = self.lock(f"slot-{socket.gethostname()}-{number}")
            with suppress(Timeout):
                lock.acquire(blocking=False)
                break
        try:
            yield number
        finally:
            lock.release()

    def has(self, trial: Trial) -> bool:
        """Whether there is a result to reuse. Only loading it shows whether it is undamaged."""
        reusable = trial.job.engine.reuse and trial.is_storable
        if not (reusable and self._file(trial.lineage, trial.id).exists()):
            return False
        # A trial that diverged has no model, and needs none.
        return not trial.job.save_model or self.model(trial).exists() or bool(self.load(trial))

    def has_id(self, trial_id: str) -> bool:
        return any(self._root.glob(f"results/*/{glob.escape(trial_id)}.npz"))

    def model(self, trial: Trial) -> Path:
        return self._file(trial.lineage, trial.id).with_suffix(".keras")

    def load(self, trial: Trial) -> History | None:
        """The trial's result, if all of it is here and undamaged."""
        file = self._file(trial.lineage, trial.id)
        if not is_whole_zip(file):
            return None
        try:
            with np.load(file) as arrays:
                history = History.from_arrays(arrays, trial.schedule.rates)
        except (OSError, ValueError, KeyError):  # it was removed meanwhile, or is something else
            return None
        needs_model = trial.job.save_model and not history.diverged
        return None if needs_model and not is_whole_zip(self.model(trial)) else history

    def save(self, trial: Trial, history: History, model: Path | None) -> None:
        self.model(trial).unlink(missing_ok=True)  # it belongs to the result being replaced
        with atomic(self._file(trial.lineage, trial.id)) as draft, draft.open("wb") as file:
            np.savez(file, **history.to_arrays())
            file.flush()
            os.fsync(file.fileno())
        if model:
            with atomic(self.model(trial)) as draft:
                shutil.copyfile(model, draft)

    def adopt(self, trials: Sequence[Trial], machine: Machine) -> dict[Trial, Snapshot]:
        """Where those trials resume that an earlier launch left unfinished."""
        return self.launches.adopt(trials, machine, lambda *trial: self._file(*trial).exists())

    def clean(self) -> int:
        """Remove results, snapshots and prepared data, and return how many bytes that freed."""
        freed = 0
        if not self._root.exists():
            return freed
        with self.lock("launches"):
            if self.launches.any_live():
                raise InputError("A sweep is running in this folder. Clean when it has ended.")
            for folder in (self._root / name for name in ("results", "tasks", "live", "data")):
                freed += sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
                with suppress(FileNotFoundError):
                    shutil.rmtree(folder)
        return freed

    def _file(self, lineage: str, trial_id: str) -> Path:
        return self._root / "results" / lineage / f"{trial_id}.npz"
