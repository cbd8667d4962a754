"""From records to studies. The terminal, the Python result and the report all show these."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lrsweep.config.question import Question
from lrsweep.config.schema import Settings
from lrsweep.digests import digest
from lrsweep.store.records import Record
from lrsweep.verdict import subjects, titles
from lrsweep.verdict.comparison import Judge
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study


def analyse(records: Sequence[Record], question: Question | None = None) -> list[Study]:
    """Without a question, the one that the latest sweep was launched with."""
    question = question or Question.of(latest(records).config)
    groups = subjects.grouped(records, question.compare)
    named = zip(titles.of(groups, question.compare), groups, strict=True)
    return [_study(title, group, question) for title, group in named]


def latest(records: Sequence[Record]) -> Record:
    return max(reversed(records), key=lambda record: record.launched)


def ignores_batch_size(sizes_and_batches: Iterable[tuple[int, str]]) -> bool:
    """Whether a pipeline gave the same batches for every size, as their hashes show."""
    by_size: dict[int, set[str]] = defaultdict(set)
    for size, batches in sizes_and_batches:
        by_size[size].add(batches)
    return len(by_size) > 1 and any(set.intersection(*by_size.values()))


def _study(title: str, records: Sequence[Record], question: Question) -> Study:
    ignored = ignores_batch_size((r.settings["batch_size"], r.batches) for r in records)
    hidden = {"seed", "data.path"} - set(question.compare)
    if ignored:
        hidden.add("batch_size")
    by_setting: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        key = digest(_values(record, hidden), record.schedule_version, record.task_version)
        by_setting[key].append(record)

    groups = list(by_setting.values())
    settings = _dated([_setting(group, hidden, at) for at, group in enumerate(groups)])
    roles = {s: {r.role for r in group} for s, group in zip(settings, groups, strict=True)}
    competing = [setting for setting in settings if roles[setting] != {"baseline"}]
    baselines = [record for record in records if record.role != "contender"]
    newest = latest(baselines) if baselines else None
    return Study(
        title=title,
        objective=records[0].objective,
        competing=competing,
        others=[setting for setting in settings if roles[setting] == {"baseline"}],
        baseline=next(
            (s for s, group in zip(settings, groups, strict=True) if newest in group), None
        ),
        asked=question.compare,
        judge=Judge(len(competing), question.tolerance),
        ignores_batch_size=ignored,
    )


def _values(record: Record, hidden: set[str]) -> Settings:
    return {key: value for key, value in record.settings.items() if key not in hidden}


def _setting(records: Sequence[Record], hidden: set[str], position: int) -> Setting:
    """A trial that is in several sweeps counts once: the last of its repeats that has a result."""
    distinct = {}
    for record in sorted(records, key=lambda record: record.has_result):
        distinct[record.settings["seed"], record.settings["batch_size"]] = record
    by_seed = [distinct[key] for key in sorted(distinct)]
    return Setting(_values(records[0], hidden), by_seed, position)


def _dated(settings: Sequence[Setting]) -> list[Setting]:
    """Settings that differ only in their code, as an edited schedule does, get a key for that."""
    hashes = [digest(setting.values) for setting in settings]
    names = titles.told_apart_by_launch(hashes, [setting.records[0] for setting in settings])
    return [
        setting
        if name == same
        else replace(setting, values={**setting.values, "code": name.removeprefix(f"{same} ")})
        for setting, same, name in zip(settings, hashes, names, strict=True)
    ]
