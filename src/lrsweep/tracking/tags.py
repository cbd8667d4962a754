"""What a trial's run says about it, besides its curves."""

import re
import subprocess
from dataclasses import asdict
from functools import cache
from pathlib import Path

from lrsweep.colours import colour_at
from lrsweep.config import naming
from lrsweep.digests import digest
from lrsweep.store.records import Record
from lrsweep.tracking import labels, notes

KIND = "lrsweep.kind"
TRIAL = "lrsweep.trial"
LAUNCH = "lrsweep.launch"
STORE = "lrsweep.store"
MACHINE = "lrsweep.machine"
STATUS = "lrsweep.status"
PURPOSE = "lrsweep.purpose"
COMMAND = "lrsweep.command"
NAME = "lrsweep.name"  # as lrsweep gave it
COLOUR = "mlflow.runColor"


def parameters(record: Record) -> dict[str, str]:
    setting = naming.name({key: value for key, value in record.settings.items() if key != "seed"})
    setting += labels.version(record)
    values = {**record.settings, "setting": setting, "task_version": record.task_version}
    return {re.sub(r"[^\w.]", "_", key): naming.show(value) for key, value in values.items()}


def of_machines(record: Record) -> dict[str, str]:
    machines = list(map(asdict, record.machines))
    tags = {MACHINE: digest(machines)}
    for key in ("device", "threads", "cpu", "compile", "exact"):
        values = dict.fromkeys(naming.show(machine[key]) for machine in machines)
        tags[f"lrsweep.{key}"] = ", ".join(values)
    return tags


def of_trial(record: Record) -> dict[str, str]:
    tags = {
        KIND: "trial",
        TRIAL: record.trial,
        PURPOSE: record.purpose,
        COMMAND: record.command,
        notes.TAG: notes.of_trial(record),
        COLOUR: colour_at(record.job),
        **{f"lrsweep.version.{name}": version for name, version in record.versions.items()},
    }
    if commit := _commit(record.home):
        tags["mlflow.source.git.commit"] = commit
    return tags


@cache
def _commit(home: Path) -> str:
    try:
        arguments = ["git", "rev-parse", "--verify", "HEAD"]
        return subprocess.run(arguments, cwd=home, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
