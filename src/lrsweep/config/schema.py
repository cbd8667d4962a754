"""Every setting, with its type and default. Hydra checks configs and overrides against these.

The options of a group share one schema, so that any key can be swept across them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

Settings = Mapping[str, Any]
"""Values by the keys that users type: {"decay": "cosine", "decay.end_lr": 0.0, "lr": 0.1, ...}"""

GROUPS = ("decay", "optimizer", "workload", "data")
CHOICES = (*GROUPS, "grid", "experiment")  # all of Hydra's config groups
SCHEDULE = ("decay", "lr", "warmup")
TRAINING = (*SCHEDULE, "optimizer", "batch_size")  # what competes within a study
SUBJECT = ("workload", "data", "epochs", "steps_per_epoch")  # what sets studies apart
OBJECTIVE = ("objective", "direction", "objective_at")


@dataclass
class Decay:
    name: str = "exponential"
    rate: float = 0.7
    staircase: bool = False
    every: Any = "1ep"
    over: Any = None
    end_lr: Any = 0
    power: float | None = None
    cycle: bool = False
    t_mul: float = 2.0
    m_mul: float = 1.0
    boundaries: list[Any] = field(default_factory=lambda: ["50%", "75%"])
    values: list[float] | None = None
    cooldown: Any = "20%"
    shape: str = "linear"
    peak_at: Any = "30%"
    function: str | None = None


@dataclass
class Workload:
    name: str = "quadratic"
    size: int = 9000
    stddev: float = 1e9
    examples: int = 10_000
    filters: list[int] = field(default_factory=lambda: [32, 32])
    kernel: int = 5
    dense: list[int] = field(default_factory=lambda: [250, 150])
    activation: str = "relu"
    l2: float = 0.0
    factory: str | None = None
    args: dict[str, Any] = field(default_factory=dict)


@dataclass
class Data:
    name: str = "digits"
    path: str | None = None
    label: str | None = None
    drop: list[str] = field(default_factory=list)
    target: str | None = None
    train: int | None = None
    validation: int | None = None
    test: int | None = None


@dataclass
class Optimizer:
    name: str = "sgd"
    momentum: float = 0.9
    nesterov: bool = False
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-7
    amsgrad: bool = False
    weight_decay: float = 0.004
    exclude: list[str] = field(default_factory=list)
    global_clipnorm: float | None = None


@dataclass
class Engine:
    workers: Any = "auto"
    threads: Any = "auto"
    device: str = "auto"
    reuse: bool = True
    scheduler: str | None = None


@dataclass
class Tracking:
    uri: str | None = None
    experiment: str | None = None


@dataclass
class Config:
    lr: float = 0.1
    warmup: Any = 0
    epochs: int = 5
    steps_per_epoch: int | None = None
    batch_size: int = 100
    seed: int = 0
    objective: str | None = None
    direction: str | None = None
    objective_at: str = "last"
    compare: Any = None
    tolerance: Any = "1%"
    baseline: Any = None
    budget: Any = 40
    display_step: int = 50
    save_model: bool = False
    dry_run: bool = False
    decay: Decay = field(default_factory=Decay)
    workload: Workload = field(default_factory=Workload)
    data: Data = field(default_factory=Data)
    optimizer: Optimizer = field(default_factory=Optimizer)
    engine: Engine = field(default_factory=Engine)
    tracking: Tracking = field(default_factory=Tracking)


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif key == "name" and prefix[:-1] in GROUPS:
            yield prefix[:-1], value
        else:
            yield f"{prefix}{key}", value


DEFAULTS = dict(flatten(asdict(Config())))
