"""What can go wrong, and how it is worded without giving a password away."""

import re

_PASSWORD = re.compile(r"(://[^/:\s]*:)\S+(?=@)|([?&;](?:password|pwd)=)[^&;\s'\"]+", re.IGNORECASE)


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class WorkerError(RuntimeError):
    """A worker raised an exception. The message is its traceback."""


class WorkerDied(WorkerError):
    """A worker's process ended in the middle of its work."""


class Terminated(KeyboardInterrupt):
    """SIGTERM or a closed terminal, which ends a sweep as Ctrl-C does."""


def redact(text: str) -> str:
    """Hide the password of every URI in the text."""
    return _PASSWORD.sub(r"\1\2***", text)
