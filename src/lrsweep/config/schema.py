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
SCHEDULE = ("decay", "lr", "warmup", "warmup_from")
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
    patience: int = 10
    min_delta: float = 1e-4
    monitor: str = "val_loss"
    min_lr: Any = 0
    clock: str = "warmup_end"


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
    """Keras's arguments. One that is None is left at the default of the class."""

    name: str = "auto"
    momentum: float | None = 0.9
    nesterov: bool | None = False
    beta_1: float | None = 0.9
    beta_2: float | None = 0.999
    epsilon: float | None = 1e-7
    amsgrad: bool = False
    weight_decay: float | None = 0.004
    exclude: list[str] = field(default_factory=list)
    # of all
    clipnorm: float | None = None
    clipvalue: float | None = None
    global_clipnorm: float | None = None
    use_ema: bool = False
    ema_momentum: float | None = None
    ema_overwrite_frequency: int | None = None
    gradient_accumulation_steps: int | None = None
    loss_scale_factor: float | None = None
    # rmsprop, adadelta, adagrad
    rho: float | None = None
    centered: bool | None = None
    initial_accumulator_value: float | None = None
    # adafactor
    beta_2_decay: float | None = None
    epsilon_1: float | None = None
    epsilon_2: float | None = None
    clip_threshold: float | None = None
    relative_step: bool | None = None
    # ftrl
    learning_rate_power: float | None = None
    l1_regularization_strength: float | None = None
    l2_regularization_strength: float | None = None
    l2_shrinkage_regularization_strength: float | None = None
    beta: float | None = None
    # muon
    ns_steps: int | None = None
    muon_a: float | None = None
    muon_b: float | None = None
    muon_c: float | None = None
    rms_rate: float | None = None
    adam_beta_1: float | None = None
    adam_beta_2: float | None = None
    adam_weight_decay: float | None = None
    adam_lr_ratio: float | None = None
    exclude_layers: list[str] = field(default_factory=list)
    exclude_embeddings: bool | None = None


@dataclass
class Engine:
    workers: Any = "auto"
    threads: Any = "auto"
    device: str = "auto"
    compile: Any = "auto"
    exact: Any = "auto"
    reuse: bool = True
    scheduler: str | None = None


@dataclass
class Tracking:
    uri: str | None = None
    experiment: str | None = None


@dataclass
class Config:
    lr: float | None = None
    warmup: Any = 0
    warmup_from: Any = None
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


# The last two are what None and "auto" come to, unless the model is compiled.
DEFAULTS = dict(flatten(asdict(Config()))) | {"lr": 0.1, "optimizer": "sgd"}
