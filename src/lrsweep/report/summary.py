"""How a sweep ends: its files, and its verdicts in the terminal."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from lrsweep.config.question import Question
from lrsweep.engine.listener import Batch, Listener
from lrsweep.report import sentences, tables
from lrsweep.report.terminal import Terminal, pasteable
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.verdict.analysis import analyse
from lrsweep.verdict.study import Study

_STUDIES = 12


class Summary(Listener):
    def __init__(
        self,
        terminal: Terminal,
        folder: Path,
        see_also: Mapping[str, str] | None = None,
        question: Question | None = None,
    ) -> None:
        """Without a `question`, the records' own is answered."""
        self._question = question
        self._terminal, self._folder, self._see_also = terminal, folder, see_also or {}
        self.studies: list[Study] = []  # once the sweep has concluded

    def planned(self, batch: Batch) -> None:
        for module in ("page", "pictures"):  # now, while the workers start on another core
            import_module(f"{__package__}.{module}")

    def concluded(self, records: Sequence[Record], complete: bool) -> None:
        from lrsweep.report import page

        self.studies = analyse(records, self._question)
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
        terminal.table(tables.settings(study))
        if study.leader and (len(study.leader.scores) > 1 or len(study.keys) > 1):
            terminal.table(tables.contenders(study))
        for line in sentences.influences(study):
            terminal.say(line, prose=True)
        for note in sentences.notes(study):
            terminal.say(note, "dim", prose=True)
        if len(study.records) > 1:
            terminal.say(f"\n{sentences.headline(study)}", "bold", prose=True)
            if step := sentences.next_step(study):
                terminal.say(step, prose=True)
