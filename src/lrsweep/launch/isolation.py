"""Running Hydra inside a program that may be using Hydra itself."""

import copy
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime
from hydra.version import VersionBase


@contextmanager
def fresh_hydra(argv: Sequence[str]) -> Iterator[None]:
    """Hydra keeps its state in singletons and reads `sys.argv`. All are put back afterwards."""
    classes = GlobalHydra, HydraConfig, JobRuntime, VersionBase
    states = [(cls(), copy.copy(vars(cls()))) for cls in classes]
    configs, arguments = ConfigStore.instance().repo, sys.argv
    schema = configs.get("schema.yaml")  # the caller may have a config of that name too
    for singleton, _ in states:
        singleton.__init__()  # type: ignore[misc]
    sys.argv = list(argv)
    try:
        yield
    finally:
        sys.argv = arguments
        for singleton, state in states:
            vars(singleton).update(state)
        if schema:
            configs["schema.yaml"] = schema
