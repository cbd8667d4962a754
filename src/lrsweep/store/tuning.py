"""`tuning.json`: what `tune` chose and spent. With the records, it gives the answer again."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from lrsweep.errors import InputError
from lrsweep.files import write_text
from lrsweep.store import names
from lrsweep.store.records import FORMAT, Record


@dataclass(frozen=True)
class Tuning:
    choice: str | None  # the id of one of its trials; None if every trial was lost
    stages: Sequence[tuple[str, Sequence[int]]]  # each round's name and job numbers
    budget: str
    trials: float  # spent, in full-length trials
    seconds: float
    good_rates: tuple[float, float, float] | None = None  # the lowest, the highest, the margin
    open_edges: Sequence[str] = ()
    earlier: Sequence[str] = ()  # the jobs that it carried on from, as seen from its folder

    def save(self, folder: Path) -> None:
        write_text(folder / names.TUNING, json.dumps({"format": FORMAT, **asdict(self)}) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Tuning | None":
        """None if the sweep was no search, or did not get to its end."""
        file = folder / names.TUNING
        if not file.exists():
            return None
        try:
            fields = json.loads(file.read_bytes())
            del fields["format"]  # its records are refused first, if that is a later one
            return cls(**fields)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged ({error}). Run its command again.") from None

    def earlier_records(self, folder: Path) -> list[Record]:
        """Those that are still there."""
        jobs = ((folder / job).resolve() for job in self.earlier)
        return [Record.load(job) for job in jobs if (job / names.RECORD).exists()]
