"""How a function of the caller's gets to the workers: by name if it can, else as a pickle."""

import ast
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import cloudpickle

from lrsweep.config.overrides import IN_MEMORY
from lrsweep.errors import InputError
from lrsweep.task import Task


@dataclass(frozen=True)
class Factory:
    reference: str  # for `workload.factory`
    pickled: bytes | None = None

    @classmethod
    def of(cls, function: Callable[..., Task]) -> "Factory":
        if not callable(function):
            raise InputError(
                f"task is a {type(function).__name__}. Pass a function that returns a Task."
            )
        name = getattr(function, "__name__", "")
        in_memory = f"{IN_MEMORY}:{name if name.isidentifier() else 'task'}"
        module = sys.modules.get(getattr(function, "__module__", ""))
        file = Path(getattr(module, "__file__", None) or "")
        if module is None or file.suffix != ".py" or module.__name__ == IN_MEMORY:
            return cls(in_memory, _pickled(function))
        if _reassigned(module, file):
            cloudpickle.register_pickle_by_value(module)
            try:
                return cls(in_memory, _pickled(function))
            finally:
                cloudpickle.unregister_pickle_by_value(module)
        if getattr(module, name, None) is not function:  # such as a closure
            return cls(in_memory, _pickled(function))
        if module.__package__:
            return cls(f"{module.__name__}:{name}")
        if file.is_relative_to(Path.cwd()):
            file = file.relative_to(Path.cwd())
        return cls(f"{file}:{name}")


def _pickled(function: Callable[..., Task]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise InputError(
            f"The task cannot be sent to a worker ({error}). Create what it uses inside it."
        ) from None


def _reassigned(module: ModuleType, file: Path) -> bool:
    """Whether a constant of the module is no longer what its file says, as after `m.UNITS = 8`."""
    written = {}
    for statement in ast.parse(file.read_bytes()).body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                with suppress(ValueError, TypeError):  # not a literal
                    written[name] = ast.literal_eval(value)
    return any(repr(getattr(module, name, None)) != repr(v) for name, v in written.items())
