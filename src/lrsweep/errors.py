"""What can go wrong."""

from lrsweep.masking import mask


class _Masked(Exception):
    """Messages quote settings and tracebacks, so none is made without masking their secrets."""

    def __init__(self, message: str) -> None:
        super().__init__(mask(message))


class InputError(_Masked, ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class WorkerError(_Masked, RuntimeError):
    """A worker raised an exception. The message is its traceback."""


class WorkerDied(WorkerError):
    """A worker's process ended in the middle of its work."""


class Terminated(KeyboardInterrupt):
    """SIGTERM or a closed terminal, which ends a sweep as Ctrl-C does."""
