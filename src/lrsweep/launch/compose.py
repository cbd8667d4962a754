"""From overrides to jobs, without composing a config for each."""

import copy
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict, read_write
from omegaconf.errors import ValidationError

from lrsweep.config import choices
from lrsweep.config.concealed import Concealed, texts, updated
from lrsweep.config.jobs import Job
from lrsweep.config.optimizers import AVERAGING
from lrsweep.config.overrides import key_of
from lrsweep.config.schema import DEFAULTS, GROUPS
from lrsweep.errors import InputError

_parser = cache(OverridesParser.create)


@lru_cache(maxsize=4096)
def parse(override: str) -> Override:
    return _parser().parse_override(override)


def typed(hydra: DictConfig, kind: str = "task") -> list[str]:
    """The overrides as they were typed, with their interpolations unresolved."""
    overrides: Any = OmegaConf.to_container(hydra.overrides[kind])
    return list(overrides)


def assign(config: DictConfig, override: str) -> None:
    try:
        OmegaConf.update(config, key_of(override), parse(override).value(), merge=False)
    except ValidationError as error:
        raise InputError(f"{override}: {str(error).splitlines()[0]}.") from None


def job(config: DictConfig, overrides: Sequence[str], number: int, folder: Path) -> Job:
    return Job.of(_concealed(config), overrides, number, folder)


def _concealed(config: DictConfig) -> Concealed:
    written: Any = OmegaConf.to_container(config)
    resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return Concealed.of(resolved, written)


def runtime(hydra: DictConfig) -> Any:
    """Hydra's facts about the launch. They hold paths, in which `${` is no interpolation."""
    return OmegaConf.to_container(hydra.runtime)


def literal(path: Path) -> str:
    """As a value of a config, where `${` would start an interpolation."""
    return str(path).replace("${", r"\${")


def without_hydra(config: DictConfig) -> DictConfig:
    task = copy.deepcopy(config)
    with read_write(task), open_dict(task):
        del task["hydra"]
    return task


class _Base:
    """The config of one combination of groups, in which jobs' plain values are set."""

    def __init__(self, config: DictConfig) -> None:
        self._config = config
        self._written: Any = OmegaConf.to_container(config)
        self._is_literal = not any(map(_needs_resolving, texts(self._written)))
        self._values: dict[str, Any] = {}  # in their settings' types, by override

    def concealed(self, overrides: Sequence[str]) -> Concealed:
        if self._is_literal and not any(map(_needs_resolving, overrides)):
            # Reading a whole config out of OmegaConf takes ten times as long.
            values = {key_of(override): self._value(override) for override in overrides}
            written = updated(self._written, values)
            return Concealed.of(written, written)
        for override in overrides:
            assign(self._config, override)
        return _concealed(self._config)

    def _value(self, override: str) -> Any:
        if override not in self._values:
            assign(self._config, override)
            value = OmegaConf.select(self._config, key_of(override))
            is_container = OmegaConf.is_config(value)
            self._values[override] = OmegaConf.to_container(value) if is_container else value
        return self._values[override]


def _needs_resolving(text: str) -> bool:
    return "${" in text or "???" in text


class Composer:
    """Hydra composes once for each combination of groups; plain values are set in that config.

    Where something may look at a job's `hydra` node, each job is composed whole.
    """

    def __init__(self, loader: ConfigLoader, master: DictConfig) -> None:
        self._loader, self._master = loader, master
        self.folder = Path(runtime(master.hydra)["cwd"], master.hydra.sweep.dir)
        self._bases: dict[object, _Base | None] = {}
        sweep: Any = OmegaConf.to_container(master.hydra.sweep)
        self._observed = bool(master.hydra.callbacks) or sweep["subdir"] != "${hydra.job.num}"

    def job(self, overrides: Sequence[str], number: int) -> Job:
        values = {key_of(override): override for override in overrides if _is_plain(override)}
        rest = tuple(override for override in overrides if not _is_plain(override))
        key = rest, tuple(values)
        if key not in self._bases:
            self._bases[key] = self._base(rest)
        base = self._bases[key]
        if base is None or any("${hydra" in text for text in overrides):
            whole = self.whole(overrides, number)
            folder = self.folder / str(whole.hydra.sweep.subdir)
            return job(without_hydra(whole), overrides, number, folder)
        config = base.concealed(list(values.values()))
        return Job.of(config, overrides, number, self.folder / str(number))

    def whole(self, overrides: Sequence[str], number: int) -> DictConfig:
        """The config that Hydra's own launcher would make, also set as the current one."""
        config = self._loader.load_sweep_config(self._master, list(overrides))
        with open_dict(config):
            config.hydra.job.id = config.hydra.job.num = number
        HydraConfig.instance().set_config(config)
        with read_write(config.hydra):
            folder = self.folder / str(config.hydra.sweep.subdir)
            config.hydra.runtime.output_dir = literal(folder)
        HydraConfig.instance().set_config(config)
        return config

    def _base(self, overrides: Sequence[str]) -> _Base | None:
        # What a dict or a deletion does depends on its place among the plain values.
        ordered = any(p.is_delete() or isinstance(p.value(), dict) for p in map(parse, overrides))
        if self._observed or ordered:
            return None
        config = without_hydra(self._loader.load_sweep_config(self._master, list(overrides)))
        return None if "${hydra" in str(OmegaConf.to_container(config)) else _Base(config)


def config_names(
    loader: ConfigLoader, hydra: DictConfig, jobs: Iterable[Sequence[str]]
) -> set[str]:
    """The configs that Hydra composes for the launch and for jobs with these overrides."""
    own = typed(hydra, "hydra")
    distinct = {tuple(o for o in overrides if not _is_plain(o)) for overrides in jobs}
    launches = [(typed(hydra), hydra.mode), *((chosen, RunMode.RUN) for chosen in distinct)]
    names = set()
    for overrides, mode in launches:
        listed = loader.compute_defaults_list(hydra.job.config_name, [*own, *overrides], mode)
        names |= {default.config_path for default in listed.defaults}
    return names


def _is_plain(override: str) -> bool:
    key = override.partition("=")[0].removeprefix("++")
    return key in DEFAULTS and key not in GROUPS


def check_typed(overrides: Sequence[str], jobs: Sequence[Job]) -> None:
    """Refuse a typed key that no job reads: whoever typed it expects an effect."""
    for override in overrides:
        if all(choices.ignores(job.config.used, key_of(override)) for job in jobs):
            raise InputError(f"{override} has no effect: {_why(key_of(override), jobs)}.")


def _why(key: str, jobs: Sequence[Job]) -> str:
    if key == "warmup_from":
        return "there is no warm-up. Add warmup=..., or leave it out"
    if key.removeprefix("optimizer.") in AVERAGING:
        return "it needs optimizer.use_ema=true, and an optimizer other than the compiled one"
    group = key.partition(".")[0].replace("lr", "decay")
    if not any(group in job.settings for job in jobs):
        return "only workload=cnn and workload=mlp read data. Add one of those, or leave it out"
    chosen = ",".join(dict.fromkeys(job.settings[group] for job in jobs if group in job.settings))
    if key == "decay.every" and "plateau" not in chosen:
        return f"decay={chosen} reads it only with decay.staircase=true"
    readers = [name for name in choices.readers(key) if name not in chosen.split(",")]
    if not readers or len(readers) > 4:
        return f"{group}={chosen} does not read it with these settings. Leave it out"
    return f"{group}={chosen} does not read it. Use {group}={' or '.join(readers)}, or leave it out"
