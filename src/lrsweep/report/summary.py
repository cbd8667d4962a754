"""How a sweep ends: its files, and its verdicts in the terminal."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from lrsweep.engine.listener import Batch, Listener
from lrsweep.report import tables
from lrsweep.report.terminal import Terminal, pasteable
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.verdict.advice import advise
from lrsweep.verdict.analysis import Study, analyse

_STUDIES = 12


class Summary(Listener):
    def __init__(
        self, terminal: Terminal, folder: Path, see_also: Mapping[str, str] | None = None
    ) -> None:
        self._terminal, self._folder, self._see_also = terminal, folder, see_also or {}
        self.studies: list[Study] = []  # once the sweep has concluded

    def planned(self, batch: Batch) -> None:
        for module in ("page", "pictures"):  # now, while the workers start on another core
            import_module(f"{__package__}.{module}")

    def concluded(self, records: Sequence[Record], complete: bool) -> None:
        from lrsweep.report import page

        self.studies = analyse(records)
        page.write(self._folder, self.studies, picture=complete)
        for study in self.studies[:_STUDIES]:
            self._say_study(study)
        if len(self.studies) > _STUDIES:
            self._terminal.say(f"\nThe report has {len(self.studies) - _STUDIES:,} more studies.")
        places = {
            "Report": pasteable(self._folder / names.PAGE),
            "Results": pasteable(self._folder / names.SUMMARY),
            **self._see_also,
        }
        self._terminal.say("".join(f"\n{what:<8} {place}" for what, place in places.items()))

    def _say_study(self, study: Study) -> None:
        terminal = self._terminal
        terminal.say(f"\n{study.title}", "bold")
        terminal.table(tables.ranking(study))
        if len(study.standings) < len(study.entries) or len(study.entries[0].ranked) > 1:
            terminal.table(tables.families(study))
        if len(study.records) > 1:
            terminal.say(study.verdict, "bold", prose=True)
        for note in tables.notes(study):
            terminal.say(note, "dim", prose=True)
        for advice in advise(study):
            terminal.say(f"{advice.reason}:", prose=True)
            terminal.say(f"  {advice.command}", "cyan")
