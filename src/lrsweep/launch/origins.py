"""Reading from Hydra's own config how a sweep was launched."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.types import RunMode
from omegaconf import OmegaConf

from lrsweep.config.concealed import conceal, revealed, texts
from lrsweep.config.origin import CONF, Memory, Origin
from lrsweep.files import relative, to_yaml, write_text
from lrsweep.launch.compose import runtime, typed
from lrsweep.masking import note_variables

_GRID_SWEEPERS = ("GridSweeper", "BasicSweeper")


@dataclass(frozen=True)
class Caller:
    """What Hydra does not know of a launch."""

    program: tuple[str, ...] = ("lrsweep", "run")
    conf: Path = CONF
    memory: Memory = field(default_factory=Memory)


def origin_of(hydra: Any, caller: Caller) -> Origin:
    facts = runtime(hydra)
    home = Path(facts["cwd"])
    sources = {source["provider"]: Path(source["path"]) for source in facts["config_sources"]}
    configs = tuple(sources[name] for name in ("main", "command-line") if name in sources)
    flags = [f"--config-dir={relative(folder, home)}" for folder in configs[1:]]
    if hydra.job.config_name != "config":
        flags.append(f"--config-name={hydra.job.config_name}")
    overrides = [o for o in typed(hydra, "hydra") if not o.startswith("hydra.mode=")]
    folder, multirun = home / hydra.sweep.dir, hydra.mode == RunMode.MULTIRUN
    if not multirun and not Path(facts["output_dir"]).is_relative_to(folder):
        folder = Path(facts["output_dir"])  # hydra.run.dir was set
    return Origin(
        home=home,
        folder=folder,
        program=caller.program,
        flags=tuple(flags),
        overrides=(*typed(hydra), *overrides),
        configs=configs,
        multirun=multirun,
        searched=not hydra.sweeper._target_.endswith(_GRID_SWEEPERS),
        memory=caller.memory,
        environment=revealed(dict(hydra.job.env_set)),
        recorded_environment=_recorded_environment(OmegaConf.to_container(hydra.job)),
    )


def write_master(path: Path, written: Any) -> None:
    """Save the launch's whole config, with its interpolations and without secrets."""
    written["hydra"]["job"]["env_set"] = _recorded_environment(written["hydra"]["job"])
    write_text(path, to_yaml(conceal(written, written)))


def _recorded_environment(job: Any) -> dict[str, str]:
    """From Hydra's `job` node as it was written."""
    recorded = job["env_set"] | {name: f"${{oc.env:{name}}}" for name in job["env_copy"]}
    note_variables(texts(recorded))
    return dict(conceal(recorded, recorded))
