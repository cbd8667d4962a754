"""What is learnt from reading a traced function, a pipeline or some arrays."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from lrsweep.digests import digest

# Of ops, and of the classes of `tf.data`. Only an add-on's ops have a > in their names.
_RANDOM = re.compile(
    "^(?!Stateless|Rng).*(Random|TruncatedNormal|Multinomial|Sampler|SampleDistorted|Fractional)"
)
_READS_FILES = re.compile(
    "ReadFile|Reader|MatchingFiles|FromTextFile|Restore|ImmutableConst|^IO>|FileCache|"
    "(TextLine|TFRecord|FixedLengthRecord|CSV|Csv|Sql|Load|Snapshot.*|DataService)Dataset"
)
_CALLS_PYTHON = {"PyFunc", "EagerPyFunc"}  # those that are not declared stateless


@dataclass(frozen=True)
class Reading:
    digest: str
    ops: frozenset[str] = frozenset()
    callbacks: tuple[Callable[..., Any], ...] = ()  # the Python that it runs
    variables: frozenset[int] = frozenset()  # their ids
    unread: str | None = None  # something that it uses and that the digest does not cover

    @classmethod
    def joined(cls, own: object, parts: Iterable["Reading"]) -> "Reading":
        parts = list(parts)
        return cls(
            digest(own, [part.digest for part in parts]),
            frozenset(op for part in parts for op in part.ops),
            tuple(callback for part in parts for callback in part.callbacks),
            frozenset(variable for part in parts for variable in part.variables),
            next((part.unread for part in parts if part.unread), None),
        )

    @property
    def reads_files(self) -> bool:
        return any(map(_READS_FILES.search, self.ops))

    @property
    def hidden_state(self) -> str | None:
        """What it does that changes state outside any variable, where no snapshot reaches."""
        if self.ops & _CALLS_PYTHON:
            return "runs Python"
        if any(map(_RANDOM.search, self.ops)):
            return "draws from tf.random"
        if "Reshuffle" in self.ops:
            return "shuffles anew in each epoch"
        if any(op.startswith(("LookupTableInsert", "LookupTableRemove")) for op in self.ops):
            return "changes a lookup table"
        return None
