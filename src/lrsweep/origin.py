"""How a sweep was launched."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

IN_MEMORY = "__main__"  # the module in `workload.factory` when the factory travels as a pickle


@dataclass(frozen=True)
class Origin:
    home: Path  # the launch folder
    folder: Path  # the sweep's
    program: tuple[str, ...] = ("lrsweep", "run")
    flags: tuple[str, ...] = ()  # Hydra's, such as --config-dir, but not -m
    overrides: tuple[str, ...] = ()
    configs: tuple[Path, ...] = ()  # the main config folder, then the user's own
    multirun: bool = False
    searched: bool = False  # a sweeper such as Optuna chose the trials, not a grid
    pickled: bytes | None = None  # a factory that exists only in the caller's memory
    # hydra.job.env_set, as the workers get it and as it is recorded
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    recorded_environment: Mapping[str, str] = field(default_factory=dict)
    code: Path | None = None  # where the user's code lies, if not at home


def sets_environment(override: str) -> bool:
    return key_of(override).startswith(("hydra.job.env_set", "hydra.job.env_copy"))


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def command(program: Sequence[str], overrides: Sequence[str], multirun: bool = False) -> str:
    """Text to paste: into a shell, or into Python if the factory exists only there."""
    marker = f"workload.factory={IN_MEMORY}:"
    if task := next((o.removeprefix(marker) for o in overrides if o.startswith(marker)), None):
        rest = [o for o in overrides if key_of(o) not in ("workload", "workload.factory")]
        rest += [] if "grid" in map(key_of, rest) else ["grid=none"]
        flags = [word for word in program if word.startswith("--")]
        return f"lrsweep.sweep({', '.join(map(repr, flags + rest))}, task={task})"
    return shlex.join([*program, *(["-m"] if multirun else []), *overrides])
