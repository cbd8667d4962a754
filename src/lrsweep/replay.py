"""`lrsweep replay`: train a trial afresh from its saved config, and compare."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from hydra.errors import HydraException
from omegaconf import OmegaConf

from lrsweep import records, schema, settings
from lrsweep.errors import InputError, redact
from lrsweep.launch import compose, messages
from lrsweep.origin import IN_MEMORY, Origin, key_of
from lrsweep.records import Record
from lrsweep.store import Store
from lrsweep.sweeps import Sweep
from lrsweep.trials import Job

_PATHS = ("workload.factory", "decay.function", "data.path")


def replay(target: str, overrides: Sequence[str]) -> str | None:
    """Returns why the exit status is 1, if it is."""
    here = Path.cwd()
    with tempfile.TemporaryDirectory(prefix="lrsweep-") as name:
        scratch = Path(name)
        if not Path(target).exists() and re.fullmatch("[0-9a-f]{32}", target):
            saved, home = _download(target, overrides, scratch / "saved"), here
        else:
            saved = Record.load(Path(target).resolve())
            home = saved.home if (saved.home / "multirun").is_dir() else here
        job = _job(saved, overrides, scratch / "replay")
        with Sweep(Origin(home, scratch), [job], "aside", store=Store(scratch)) as sweep:
            [fresh] = sweep.run(sweep.prepare([job]))
        if fresh.error:
            return "The replay failed."
        for difference in _differences(saved, fresh):
            sweep.terminal.warn(f"Warning: {difference}.")
        sweep.terminal.say(_comparison(saved, fresh), "bold")
    return None


def _download(run_id: str, overrides: Sequence[str], folder: Path) -> Record:
    from lrsweep.tracking import backend

    uris = [o.partition("=")[2].strip("'\"") for o in overrides if key_of(o) == "tracking.uri"]
    uri = backend.resolve(uris[-1] if uris else None, Path.cwd())
    try:
        backend.download(uri, run_id, [records.FILE, "metrics.csv"], folder)
    except Exception as error:
        raise InputError(
            redact(f"Run {run_id} could not be fetched from {uri}. Check tracking.uri.\n({error})")
        ) from None
    return Record.load(folder)


def _job(saved: Record, overrides: Sequence[str], folder: Path) -> Job:
    config = OmegaConf.structured(schema.Config)
    config.merge_with({**saved.config, "engine": {}, "save_model": False})
    for machine in saved.machines[:1]:
        config.engine.threads = machine.threads
        config.engine.device = "cpu" if machine.device == "cpu" else "auto"
    for override in overrides:
        key = key_of(override)
        if key in settings.CHOICES:
            raise InputError(f"{override}: a replay takes values, not groups. Use `lrsweep run`.")
        if key not in settings.DEFAULTS and not key.startswith("workload.args."):
            raise settings.unknown(key)
        try:
            compose.assign(config, override)
        except HydraException as error:
            raise messages.translate(error) from None
        # A path that is typed now starts from here, not from where the sweep was launched.
        value = str(OmegaConf.select(config, key))
        if key in _PATHS and Path(value.partition(":")[0]).exists():
            OmegaConf.update(config, key, str(Path(value).absolute()))
    job = compose.job(config, overrides, saved.job, folder)
    compose.check_typed(overrides, [job])
    if job.settings.get("workload.factory", "").startswith(f"{IN_MEMORY}:"):
        raise InputError(
            "That trial's task lived in a notebook or script. Put it in a file, and add "
            "workload.factory=file.py:name."
        )
    return job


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
    before, after = records.read_rows(saved.folder), records.read_rows(fresh.folder)
    if before.empty:
        return f"The replay {fresh.status}. The trial had left no rows to compare with."
    ended = saved.status in ("finished", "diverged")
    if ended and len(before) != len(after):
        return f"The replay differs: it has {len(after):,} steps and the trial {len(before):,}."
    steps = min(len(before), len(after))
    pairs = {key: (before[key][:steps], after[key][:steps]) for key in before if key in after}
    tested = [key for key in saved.metrics if key.startswith("test_") and key in fresh.metrics]
    pairs |= {key: ([saved.metrics[key]], [fresh.metrics[key]]) for key in tested}
    lines = []
    for key, (old, new) in pairs.items():
        old, new = np.asarray(old, float), np.asarray(new, float)
        if (differs := (old != new) & ~(np.isnan(old) & np.isnan(new))).any():
            with np.errstate(all="ignore"):
                share = np.nan_to_num(abs(new - old) / abs(old), nan=np.inf, posinf=np.inf)
            start = "" if key in tested else f", from step {differs.argmax()}"
            lines.append(f"  {key} by up to {100 * share[differs].max():.3g}%{start}")
    if lines:
        return "\n".join(["The replay differs:", *lines])
    return f"The replay matches exactly, over {'all' if ended else 'the first'} {steps:,} steps."
