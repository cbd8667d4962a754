"""Changing the process's surroundings for a while, and leaving them as they were found."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# Python starts multiprocessing's and Hydra's helper processes with the current folder first on
# their path, where a file such as code.py would be run in the place of a library's module.
SAFE_PATH = {"PYTHONSAFEPATH": "lrsweep"}
DRIVER = "LRSWEEP_DRIVER"  # its process id, for the fork server


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def unset(values: Mapping[str, str]) -> dict[str, str]:
    """Those of the variables that the user has not set."""
    return {name: value for name, value in values.items() if not os.environ.get(name)}
