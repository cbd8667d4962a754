"""Reading a traced step: its state, what it computes, and whether a snapshot can capture it."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from lrsweep.digests import digest
from lrsweep.errors import InputError

_RANDOM = re.compile("Random|TruncatedNormal|Multinomial|Sampler|SampleDistorted")


def variables(functions: Iterable[Any], known: Iterable[Any] = ()) -> list[Any]:
    """The known variables, then the others that the functions touch, in order of use.

    A model's own lists leave out the state of dropout and of unseeded `keras.random` calls.
    """
    found = {id(variable.handle): variable for variable in known}
    for function in functions:
        by_handle = {id(variable.handle): variable for variable in function.variables}
        for handle in map(id, function.captured_inputs):
            if handle in by_handle:
                found[handle] = by_handle[handle]
    return list(found.values())


class StepGraph:
    """The graph of a concrete function, serialised once."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._graph = function.graph.as_graph_def()
        self._library = {inner.signature.name: inner for inner in self._graph.library.function}
        bodies = [self._graph.node, *(inner.node_def for inner in self._library.values())]
        self._ops = sorted({node.op for body in bodies for node in body})

    def check(self) -> None:
        stateful = [op for op in self._ops if _RANDOM.search(op) and not op.startswith("Stateless")]
        if stateful:
            raise InputError(
                f"The model uses tf.random (the {stateful[0]} op), whose state no snapshot can "
                "hold. Use keras.random with a keras.random.SeedGenerator in its place."
            )

    def blind_spot(self) -> str | None:
        """Why `digest` could miss a change, if it could."""
        if any("PyFunc" in op for op in self._ops):
            return "its model, loss or metrics call back into Python"
        handles = [t for t in self._function.captured_inputs if t.dtype == tf.resource]
        if len(handles) > len(variables([self._function])):
            return "its model uses a lookup table"
        return None

    def digest(self) -> str:
        """A hash of the ops, their wiring and their constants, but not of their generated names."""
        constants = [t for t in self._function.captured_inputs if t.dtype != tf.resource]
        return digest(self._body(self._graph.node, []), *map(np.asarray, constants))

    def _body(self, nodes: Any, arguments: Any) -> list[Any]:
        position = {node.name: at for at, node in enumerate([*arguments, *nodes])}
        described = []
        for node in nodes:
            inputs = [name.partition(":") for name in node.input if not name.startswith("^")]
            wiring = [(position[source], output) for source, _, output in inputs]
            attributes = {
                key: self._attribute(value)
                for key, value in node.attr.items()
                if not key.startswith("_") and key != "token"  # a Python callback's serial number
            }
            described.append([node.op, wiring, attributes])
        return described

    def _attribute(self, value: Any) -> Any:
        names = [function.name for function in (value.func, *value.list.func)]
        called = [self._library[name] for name in names if name in self._library]
        if called:
            return [self._body(inner.node_def, inner.signature.input_arg) for inner in called]
        return digest(value.SerializeToString(deterministic=True))
