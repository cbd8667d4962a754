"""How a sweep ends: its files, and its verdicts or its answer in the terminal."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from lrsweep.config.question import Question
from lrsweep.engine.listener import Batch, Listener
from lrsweep.report import answers, links, next_step, sentences, spreadsheet, tables
from lrsweep.report.terminal import Terminal, pasteable
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.verdict.answer import Answer
from lrsweep.verdict.conclusion import Conclusion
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
        self._terminal, self._folder = terminal, folder
        self._see_also, self._question = see_also or {}, question
        self.conclusion = Conclusion()  # until the sweep has concluded

    def planned(self, batch: Batch) -> None:
        self.waiting()

    def waiting(self) -> None:
        for module in ("page", "pictures"):  # now, while the workers start on another core
            import_module(f"{__package__}.{module}")

    def concluded(self, records: Sequence[Record], complete: bool) -> None:
        conclusion = self.conclusion = Conclusion.of(self._folder, records, self._question)
        spreadsheet.write(self._folder / names.SUMMARY, conclusion.studies)
        if conclusion.answer:
            self._conclude_search(conclusion.answer, records)
        else:
            self._conclude_grid(conclusion.shown, complete)
        places = {
            "Report": pasteable(self._folder / names.PAGE),
            "Results": pasteable(self._folder / names.SUMMARY),
            **self._see_also,
        }
        if len(leaders := conclusion.best_trials) == 1:
            places["Code"] = f"lrsweep export {pasteable(leaders[0].folder)}"
        self._terminal.say("".join(f"\n{what:<8} {place}" for what, place in places.items()))

    def _conclude_search(self, answer: Answer, records: Sequence[Record]) -> None:
        from lrsweep.report import page

        page.write_answer(self._folder, answer, records)
        first, *others = answers.lines(answer)
        self._terminal.say(f"\n{first}", "bold")
        for line in others:
            self._terminal.say(line, prose=True)

    def _conclude_grid(self, studies: Sequence[Study], complete: bool) -> None:
        from lrsweep.report import page

        page.write_studies(self._folder, studies, complete)
        jobs = links.job_names([record for study in studies for record in study.records])
        for study in studies[:_STUDIES]:
            self._say_study(study, jobs)
        if len(studies) > _STUDIES:
            self._terminal.say(f"\nThe report has {len(studies) - _STUDIES:,} more studies.")
        for line in sentences.trends(studies):
            self._terminal.say(f"\n{line}", prose=True)
        if complete and (command := next_step.command(studies)):
            self._terminal.say(f"\n{next_step.REASON}:")
            self._terminal.say(f"  {command}", "cyan")

    def _say_study(self, study: Study, jobs: Mapping[Record, str]) -> None:
        terminal = self._terminal
        terminal.say(f"\n{study.title}", "bold")
        rows = zip(tables.settings(study), study.settings, strict=True)
        terminal.table([row | {"job": jobs[setting.records[0]]} for row, setting in rows])
        if study.leader and (len(study.leader.scores) > 1 or len(study.keys) > 1):
            terminal.table(tables.contenders(study))
        for line in sentences.influences(study):
            terminal.say(line, prose=True)
        for note in sentences.notes(study):
            terminal.say(note, "dim", prose=True)
        if len(study.records) > 1:
            terminal.say(f"\n{sentences.headline(study)}", "bold", prose=True)
