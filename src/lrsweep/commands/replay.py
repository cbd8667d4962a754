"""`lrsweep replay`: train a trial afresh from its saved config, and compare."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lrsweep.config import concealed
from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.config.overrides import IN_MEMORY, key_of
from lrsweep.errors import InputError
from lrsweep.launch.saved import job_of
from lrsweep.report.progress import Progress
from lrsweep.report.terminal import Terminal, pasteable
from lrsweep.store import names, sources
from lrsweep.store.records import Record
from lrsweep.store.rows import read_rows
from lrsweep.store.store import Store
from lrsweep.sweeps.sweep import Sweep
from lrsweep.tracking.quiet import quiet
from lrsweep.trials.usercode import locate


def replay(target: str, overrides: Sequence[str]) -> str | None:
    """Returns why the exit status is 1, if it is."""
    terminal = Terminal()
    with tempfile.TemporaryDirectory(prefix="lrsweep-") as name:
        scratch = Path(name)
        saved, home = _find(target, overrides, scratch / "saved")
        job = job_of(saved, overrides, scratch / "replay" / "0")
        code = _code(job, saved, overrides, home)
        job = job.with_(code.references)
        _name_code(job, code.root, terminal)

        variables = concealed.resolved(dict(saved.environment))
        concealed.refuse_masks(variables)
        origin = Origin(home, job.folder.parent, code=code.root, environment=variables)
        with Sweep(origin, job.engine, 1, [Progress(terminal)], Store(home, scratch)) as sweep:
            [fresh] = sweep.run([job])
        if fresh.error:
            return "The replay failed."
        for difference in _differences(saved, fresh):
            terminal.warn(f"Warning: {difference}.")
        terminal.say(_comparison(saved, fresh), "bold")
    return None


def _find(target: str, overrides: Sequence[str], scratch: Path) -> tuple[Record, Path]:
    """The trial's record, and the folder that its relative paths start from."""
    here = Path.cwd()
    if Path(target).exists() or not re.fullmatch("[0-9a-f]{32}", target):
        saved = Record.load(Path(target).resolve())
        return saved, saved.home if (saved.home / names.OUTPUT).is_dir() else here

    typed = {key_of(override): override.partition("=")[2].strip("'\"") for override in overrides}
    with quiet():
        from lrsweep.tracking import addresses, lookup

        uri = addresses.resolve(concealed.resolved(typed.get("tracking.uri")), here)
        lookup.download(uri, here, target, [names.RECORD, names.ROWS], scratch)
    return Record.load(scratch), here


def _code(job: Job, saved: Record, overrides: Sequence[str], home: Path) -> sources.Code:
    if job.settings.get("workload.factory", "").startswith(f"{IN_MEMORY}:"):
        raise InputError(
            "That trial's task lived in a notebook or script. Put it in a file, and add "
            "workload.factory=file.py:name."
        )
    recorded = set(sources.REFERENCES) & job.used.keys() - set(map(key_of, overrides))
    return sources.choose(saved, {key: job.used[key] for key in recorded}, home)


def _name_code(job: Job, root: Path, terminal: Terminal) -> None:
    for reference in (job.used[key] for key in sources.REFERENCES if key in job.used):
        module, _, name = reference.rpartition(":")
        file = locate(reference, root)
        terminal.say(f"Running {name} from {pasteable(file) if file else module}")


def _differences(saved: Record, fresh: Record) -> list[str]:
    found = [
        f"{name} was {version} and is now {fresh.versions[name]}"
        for name, version in saved.versions.items()
        if version != fresh.versions[name]
    ]
    if saved.fingerprint != fresh.fingerprint:
        found.append("the workload's code, data or initial weights differ from the trial's")
    if saved.machines and saved.machines != fresh.machines:
        found.append(f"the trial ran on {saved.machines[0]}, the replay on {fresh.machines[0]}")
    return found


def _comparison(saved: Record, fresh: Record) -> str:
    before, after = read_rows(saved.folder), read_rows(fresh.folder)
    if before.empty:
        return f"The replay {fresh.status}. The trial had left no rows to compare with."
    if saved.has_result and len(before) != len(after):
        return f"The replay differs: it has {len(after):,} steps and the trial {len(before):,}."
    steps = min(len(before), len(after))
    pairs = {key: (before[key][:steps], after[key][:steps]) for key in before if key in after}
    tested = [key for key in saved.metrics if key.startswith("test_") and key in fresh.metrics]
    pairs |= {key: ([saved.metrics[key]], [fresh.metrics[key]]) for key in tested}
    lines = []
    for key, (old, new) in pairs.items():
        old, new = np.asarray(old, float), np.asarray(new, float)
        differs = (old != new) & ~(np.isnan(old) & np.isnan(new))
        if differs.any():
            with np.errstate(all="ignore"):
                share = np.nan_to_num(abs(new - old) / abs(old), nan=np.inf, posinf=np.inf)
            start = "" if key in tested else f", from step {differs.argmax()}"
            lines.append(f"  {key} by up to {100 * share[differs].max():.3g}%{start}")
    if lines:
        return "\n".join(["The replay differs:", *lines])
    extent = "all" if saved.has_result else "the first"
    return f"The replay matches exactly, over {extent} {steps:,} steps."
