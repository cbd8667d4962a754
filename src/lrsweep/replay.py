"""`lrsweep replay`: train a trial afresh from its saved config, and compare."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lrsweep import concealed, kept_sources, records, schema, settings
from lrsweep.errors import InputError
from lrsweep.launch import compose, messages
from lrsweep.origin import IN_MEMORY, Origin, key_of
from lrsweep.records import Record
from lrsweep.store import Store
from lrsweep.sweeps import Sweep
from lrsweep.terminal import near
from lrsweep.tracking.quiet import quiet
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
        try:
            config = _config(saved, overrides)
            recorded = compose.job(config, overrides, saved.job, scratch / "replay")
        except (HydraException, OmegaConfBaseException) as error:
            raise messages.translate(error) from None
        _check(recorded, overrides)
        job, code = _with_code(recorded, saved, overrides, home)
        variables = concealed.resolved(dict(saved.environment))
        concealed.refuse_masks(variables)
        origin = Origin(home, scratch, environment=variables, code=code.root)
        with Sweep(origin, [job], "aside", store=Store(scratch)) as sweep:
            for reference in code.references.values():
                where, _, name = reference.rpartition(":")
                file = kept_sources.file(code.root, reference)
                sweep.terminal.say(f"Running {name} from {near(file) if file else where}")
            [fresh] = sweep.run(sweep.prepare([job]))
        if fresh.error:
            return "The replay failed."
        for difference in _differences(saved, fresh):
            sweep.terminal.warn(f"Warning: {difference}.")
        sweep.terminal.say(_comparison(saved, fresh), "bold")
    return None


def _download(run_id: str, overrides: Sequence[str], folder: Path) -> Record:
    uris = [o.partition("=")[2].strip("'\"") for o in overrides if key_of(o) == "tracking.uri"]
    with quiet():
        from lrsweep.tracking import addresses, backend

        uri = addresses.resolve(concealed.resolved(uris[-1]) if uris else None, Path.cwd())
        try:
            backend.download(uri, Store(Path.cwd()), run_id, [records.FILE, "metrics.csv"], folder)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"Run {run_id} could not be fetched from {uri}. Check tracking.uri.\n({error})"
            ) from None
    return Record.load(folder)


def _config(saved: Record, overrides: Sequence[str]) -> Any:
    config = OmegaConf.structured(schema.Config)
    config.merge_with({**saved.config, "engine": {}, "tracking": {}, "save_model": False})
    for machine in saved.machines[:1]:
        config.engine.threads = machine.threads
        config.engine.device = "cpu" if machine.device == "cpu" else "auto"
    for override in overrides:
        key = key_of(override)
        if key in settings.CHOICES:
            raise InputError(f"{override}: a replay takes values, not groups. Use `lrsweep run`.")
        if key not in settings.DEFAULTS and not key.startswith("workload.args."):
            raise settings.unknown(key)
        compose.assign(config, override)
        # A path that is typed now starts from here, not from where the sweep was launched.
        value = str(OmegaConf.select(config, key))
        if key in _PATHS and Path(value.rpartition(":")[0] or value).exists():
            OmegaConf.update(config, key, str(Path(value).absolute()).replace("${", "\\${"))
    return config


def _check(job: Job, overrides: Sequence[str]) -> None:
    compose.check_typed(overrides, [job])
    if job.settings.get("workload.factory", "").startswith(f"{IN_MEMORY}:"):
        raise InputError(
            "That trial's task lived in a notebook or script. Put it in a file, and add "
            "workload.factory=file.py:name."
        )


def _with_code(
    job: Job, saved: Record, overrides: Sequence[str], home: Path
) -> tuple[Job, kept_sources.Code]:
    references = {key: job.used[key] for key in kept_sources.REFERENCES if key in job.used}
    typed = set(map(key_of, overrides))
    recorded = {key: reference for key, reference in references.items() if key not in typed}
    chosen = kept_sources.choose(saved, recorded, home)
    job = Job.of(job.config.updated(chosen.references), job.overrides, job.number, job.folder)
    return job, kept_sources.Code(chosen.root, references | dict(chosen.references))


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
