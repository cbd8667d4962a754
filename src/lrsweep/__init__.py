"""Find the learning-rate schedule for your model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lrsweep.shadowing import guarded

if TYPE_CHECKING:
    from lrsweep.api import range_test, sweep, tune
    from lrsweep.errors import InputError
    from lrsweep.export import load_schedule
    from lrsweep.task import Task

__all__ = ["InputError", "Task", "load_schedule", "range_test", "sweep", "tune"]

_MODULES = {
    "InputError": "errors",
    "Task": "task",
    "load_schedule": "export",
    "range_test": "api",
    "sweep": "api",
    "tune": "api",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Import on first use: `--help` needs no Hydra, and a sweep's driver no TensorFlow."""
    if name not in _MODULES:
        raise AttributeError(f"module 'lrsweep' has no attribute {name!r}")
    with guarded():
        return getattr(import_module(f"lrsweep.{_MODULES[name]}"), name)
