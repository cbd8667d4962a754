"""Which trials may be ranked together: those of one workload, data, code, length and objective."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from lrsweep.config.naming import varying
from lrsweep.config.overrides import spell
from lrsweep.config.schema import SUBJECT
from lrsweep.config.settings import is_under, within
from lrsweep.digests import digest
from lrsweep.store.records import Record


def subject(record: Record, compared: Sequence[str]) -> dict[str, Any]:
    """What a study's trials have in common, apart from the version of their code and data.

    That version stands for the data's content, so where the data lies does not matter.
    """
    objective = record.objective
    common = {k: v for part in SUBJECT for k, v in within(record.settings, part).items()}
    return {
        **{k: v for k, v in common.items() if k != "data.path" and not is_under(k, compared)},
        "objective": objective.metric,
        "direction": objective.direction,
        "objective_at": objective.at,
    }


def selectors(groups: Sequence[Sequence[Record]], compared: Sequence[str]) -> list[list[str]]:
    """For each study, the overrides that tell it from the others, as far as overrides can."""
    described = [subject(first, compared) for first, *_ in groups]
    for own, (first, *_) in zip(described, groups, strict=True):
        if "data.path" in first.settings and not is_under("data.path", compared):
            own["data.path"] = first.settings["data.path"]
    keys = varying(described)
    return [[spell(key, own[key]) for key in keys if key in own] for own in described]


def grouped(records: Iterable[Record], compared: Sequence[str]) -> list[list[Record]]:
    by_subject: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_subject[digest(subject(record, compared))].append(record)
    mixes_tasks = any(is_under(key, ("workload", "data")) for key in compared)
    return [group for same in by_subject.values() for group in _by_version(same, mixes_tasks)]


def _by_version(records: Sequence[Record], mixes_tasks: bool) -> list[list[Record]]:
    """Tasks that are compared have different versions, so there one sweep vouches for its own.

    Caveat: two sweeps join only through a task that both have. Nothing else shows that the code
    stayed the same between them.
    """
    group_of = {record.task_version: {record.task_version} for record in records}
    if mixes_tasks:
        by_sweep: dict[Path, set[str]] = defaultdict(set)
        for record in records:
            by_sweep[record.sweep].add(record.task_version)
        for versions in by_sweep.values():
            joined = {other for version in versions for other in group_of[version]}
            group_of |= dict.fromkeys(joined, joined)
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        groups[min(group_of[record.task_version])].append(record)
    return list(groups.values())
