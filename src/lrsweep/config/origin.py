"""How a sweep was launched."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from lrsweep.config.naming import timestamp
from lrsweep.config.overrides import command
from lrsweep.files import relative

_PACKAGE = Path(str(files("lrsweep"))).resolve()
# A wheel carries conf/ inside the package; an editable install leaves it in the checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


@dataclass(frozen=True)
class ModuleValues:
    file: Path
    pickled: bytes = field(repr=False)  # by the attributes that lead to them


@dataclass(frozen=True)
class Memory:
    """What exists only in the calling process."""

    factory: bytes | None = None  # pickled
    values: Mapping[str, ModuleValues] = field(default_factory=dict)  # by the module's name


@dataclass(frozen=True)
class Origin:
    home: Path  # the launch folder
    folder: Path  # the sweep's
    program: tuple[str, ...] = ("lrsweep", "run")
    flags: tuple[str, ...] = ()  # Hydra's, such as --config-dir, but not -m
    overrides: tuple[str, ...] = ()
    configs: tuple[Path, ...] = ()  # the main config folder, then the user's own
    subcommand: str = "run"  # that repeats the whole sweep; `program` repeats one trial
    earlier: tuple[Path, ...] = ()  # the sweeps that it carries on from
    multirun: bool = False
    searched: bool = False  # a sweeper such as Optuna chose the trials, not a grid
    delegated: bool = False  # this process runs one job of a stock launcher's sweep
    memory: Memory = field(default_factory=Memory)
    launched: str = field(default_factory=lambda: timestamp(time.time()))
    code: Path | None = None  # where the user's code lies, if not at home
    # hydra.job.env_set, as the workers get it and as it is recorded
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    recorded_environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def command(self) -> str:
        """That repeats the whole sweep."""
        if self.subcommand == "run":
            return command([*self.program, *self.flags], self.overrides, self.multirun)
        earlier = [relative(sweep, self.home) for sweep in self.earlier]
        return command(["lrsweep", self.subcommand, *earlier, *self.flags], self.overrides)
