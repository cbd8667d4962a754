"""Which schedule won. The terminal, the Python result and the report all show this analysis."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lrsweep.config.naming import describe, show, varying
from lrsweep.config.schema import DEFAULTS, Settings
from lrsweep.config.settings import within
from lrsweep.digests import digest
from lrsweep.store.records import Record
from lrsweep.trials.objective import Objective

RISK = 0.05


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float | None  # half the interval; None with one seed

    @classmethod
    def of(cls, values: Sequence[float], tail: float = RISK / 2) -> "Estimate":
        if len(values) < 2:
            return cls(values[0], None)
        error = np.std(values, ddof=1) / math.sqrt(len(values))
        return cls(float(np.mean(values)), _student(len(values) - 1, tail) * float(error))


def _student(freedom: int, tail: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, tail))


@dataclass(frozen=True, eq=False)
class Entry:
    """One setting, over its seeds."""

    records: Sequence[Record]

    @property
    def settings(self) -> Settings:
        return self.records[0].settings

    @property
    def family(self) -> str:
        return str(self.settings["decay"])

    @property
    def diverged(self) -> bool:
        return any(record.status == "diverged" for record in self.records)

    @cached_property
    def ranked(self) -> list[Record]:
        """The trials that count. None do if any diverged: the survivors would flatter it."""
        return [] if self.diverged else [r for r in self.records if math.isfinite(r.value)]

    @cached_property
    def by_seed(self) -> dict[int, float]:
        return {record.settings["seed"]: record.value for record in self.ranked}

    @cached_property
    def estimate(self) -> Estimate:
        return Estimate.of(list(self.by_seed.values()))


@dataclass(frozen=True)
class Standing:
    """A family at its best settings, or a setting where there is only one family."""

    entry: Entry
    given: int  # how many settings it was the best of
    place: Literal["leads", "tied", "behind", "one seed", "unranked"]
    gap: Estimate | None = None  # how much worse than the leader, seed by seed


@dataclass(frozen=True)
class Study:
    """Trials that may be ranked together: one workload, data, task version and length."""

    title: str
    objective: Objective
    keys: Sequence[str]  # the settings that vary
    entries: Sequence[Entry]  # best first
    standings: Sequence[Standing]

    @property
    def records(self) -> list[Record]:
        return [record for entry in self.entries for record in entry.records]

    @property
    def leader(self) -> Entry | None:
        return self.entries[0] if self.entries[0].ranked else None

    @property
    def winner(self) -> Record | None:
        """The leader's trial of the lowest seed: its luckiest would overstate it."""
        return self.leader.ranked[0] if self.leader else None

    @property
    def several_families(self) -> bool:
        return "decay" in self.keys

    def label(self, entry: Entry) -> str:
        label = describe(entry.settings, self.keys or ["lr"])
        return (
            f"{label} ({entry.records[0].schedule_version[:6]})" if entry in self._edited else label
        )

    @cached_property
    def _edited(self) -> set[Entry]:
        """Custom schedules that have the same settings, and differ only in their code."""
        custom = [entry for entry in self.entries if entry.family == "custom"]
        labels = Counter(describe(entry.settings, self.keys) for entry in custom)
        return {entry for entry in custom if labels[describe(entry.settings, self.keys)] > 1}

    @property
    def verdict(self) -> str:
        counts = Counter(record.status for record in self.records)
        unfinished = ", ".join(f"{n} {name}" for name, n in counts.items() if name != "finished")
        if not (leader := self.leader):
            return f"No setting can be ranked: {unfinished or 'the objective is not a number'}."
        label = self.label(leader)
        rivals = [standing for standing in self.standings[1:] if standing.entry.ranked]
        tied = [standing.entry for standing in rivals if standing.place != "behind"]
        if not rivals:
            text = f"{label} has no rival to be ranked against."
        elif len(leader.ranked) == 1:
            text = f"{label} leads (one seed: no interval)."
        elif tied:
            names = [e.family if self.several_families else self.label(e) for e in tied]
            others = ", ".join(names) if len(names) <= 4 else f"{len(names)} others"
            text = f"{label} leads, but is tied with {others}."
        else:
            text = f"{label} wins."
        if counts["failed"] or counts["interrupted"]:
            text += f" The study is incomplete: {unfinished}."
        return text


def distinct(records: Iterable[Record]) -> list[Record]:
    """Each trial once. Of its repeats, the last that came to an end counts."""
    chosen: dict[str, Record] = {}
    for record in sorted(records, key=lambda record: record.status in ("finished", "diverged")):
        chosen[digest(_setting(record), record.settings["seed"], _subject(record))] = record
    return sorted(chosen.values(), key=lambda record: record.job)


def analyse(records: Iterable[Record]) -> list[Study]:
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in distinct(records):
        groups[digest(_subject(record))].append(record)
    subjects = [_subject(group[0]) for group in groups.values()]
    shown = {"workload", "data", "epochs", *varying(subjects)}
    if len({_title(subject, shown - {"task_version"}) for subject in subjects}) == len(subjects):
        shown -= {"task_version"}  # the settings already tell them apart
    return [
        _study(_title(subject, shown), group)
        for subject, group in zip(subjects, groups.values(), strict=True)
    ]


def _setting(record: Record) -> str:
    return digest({**record.settings, "seed": None, "data.path": None}, record.schedule_version)


def _subject(record: Record) -> dict[str, object]:
    """The task version stands for the data's content, so where that lies does not matter."""
    subject = within(record.settings, "workload", "data") | within(record.settings, "epochs")
    subject.pop("data.path", None)
    objective = zip(
        ("objective", "direction", "objective_at"), astuple(record.objective), strict=True
    )
    return subject | dict(objective) | {"task_version": record.task_version[:12]}


def _title(subject: Settings, shown: set[str]) -> str:
    chosen = {k for k, v in within(subject, "workload", "data").items() if v != DEFAULTS.get(k)}
    return " ".join(f"{key}={show(v)}" for key, v in subject.items() if key in shown | chosen)


def _study(title: str, records: Sequence[Record]) -> Study:
    by_setting: dict[str, list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: record.settings["seed"]):
        by_setting[_setting(record)].append(record)
    entries = list(map(Entry, by_setting.values()))
    objective = records[0].objective
    most: Counter[str] = Counter()
    for entry in entries:
        most[entry.family] = max(most[entry.family], len(entry.ranked))

    def rank(entry: Entry) -> tuple[int, float]:
        """A setting with fewer seeds than others of its family could be best by luck alone."""
        if not entry.ranked:
            return 2, not entry.diverged
        return len(entry.ranked) < most[entry.family], objective.sign * entry.estimate.mean

    entries.sort(key=rank)
    # Families with different seeds are compared on those that they share.
    bests = list({e.family: e for e in reversed(entries) if e.ranked}.values())[::-1]
    if bests and (shared := set.intersection(*(set(entry.by_seed) for entry in bests))):
        leader = min(
            bests,
            key=lambda e: (
                objective.sign * sum(map(e.by_seed.__getitem__, sorted(shared))),
                rank(e),
            ),
        )
        entries.sort(key=lambda entry: entry is not leader)
    rivals: dict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        rivals[entry.family if len(most) > 1 else entry].append(entry)
    # Any of the settings might have come out on top, so they divide the risk of a false win.
    standings = [
        _standing(group, entries[0], objective.sign, RISK / len(entries))
        for group in rivals.values()
    ]
    keys = [
        key for key in varying([e.settings for e in entries]) if key not in ("seed", "data.path")
    ]
    return Study(title, objective, keys, entries, standings)


def _standing(group: Sequence[Entry], leader: Entry, sign: int, risk: float) -> Standing:
    entry = group[0]
    if not entry.ranked or entry is leader:
        return Standing(entry, len(group), "leads" if entry.ranked else "unranked")
    seeds = sorted(entry.by_seed.keys() & leader.by_seed.keys())
    if not seeds:
        return Standing(entry, len(group), "tied")
    ours, theirs = (np.array([e.by_seed[seed] for seed in seeds]) for e in (entry, leader))
    gap = Estimate.of((sign * (ours - theirs)).tolist(), risk)
    if gap.margin is None:
        return Standing(entry, len(group), "one seed", gap)
    if np.ptp(ours - theirs) < 1e-4 * np.ptp(ours):
        # A count such as accuracy can differ by the same amount on every seed, by chance.
        gap = Estimate(gap.mean, Estimate.of(ours.tolist(), risk).margin)
    return Standing(entry, len(group), "behind" if gap.mean > (gap.margin or 0) else "tied", gap)
