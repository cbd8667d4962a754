"""Reading a traced step: its state, its meaning, and whether a snapshot can capture it."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from lrsweep.errors import InputError
from lrsweep.identity import digest

_RANDOM = re.compile("Random|TruncatedNormal|Multinomial|Sampler|SampleDistorted")


def variables(functions: Iterable[Any], known: Iterable[Any] = ()) -> list[Any]:
    """The known variables, then the others that the functions touch, in order of use.

    A model's own lists leave out the state of dropout and of unseeded `keras.random` calls.
    """
    found = {id(variable.handle): variable for variable in known}
    for function in functions:
        by_handle = {id(variable.handle): variable for variable in function.variables}
        found |= {id(t): by_handle[id(t)] for t in function.captured_inputs if id(t) in by_handle}
    return list(found.values())


def _op_types(function: Any) -> set[str]:
    graph = function.graph.as_graph_def()
    bodies = [graph.node, *(inner.node_def for inner in graph.library.function)]
    return {node.op for body in bodies for node in body}


def check(function: Any) -> None:
    for op in sorted(_op_types(function)):
        if _RANDOM.search(op) and not op.startswith("Stateless"):
            raise InputError(
                f"The model uses tf.random (the {op} op), whose state no snapshot can hold. "
                "Use keras.random with a keras.random.SeedGenerator in its place."
            )


def opaque(function: Any) -> str | None:
    """Why `meaning` could miss a change, if it could."""
    if any("PyFunc" in op for op in _op_types(function)):
        return "its model, loss or metrics call back into Python"
    handles = [tensor for tensor in function.captured_inputs if tensor.dtype == tf.resource]
    if len(handles) > len(variables([function])):
        return "its model uses a lookup table"
    return None


def meaning(function: Any) -> str:
    """A hash of the ops, their wiring and their constants, but not of their generated names."""
    graph = function.graph.as_graph_def()
    library = {inner.signature.name: inner for inner in graph.library.function}

    def attribute(value: Any) -> Any:
        if called := [f.name for f in (value.func, *value.list.func) if f.name in library]:
            return [
                body(library[name].node_def, library[name].signature.input_arg) for name in called
            ]
        return digest(value.SerializeToString(deterministic=True))

    def body(nodes: Any, arguments: Any) -> list[Any]:
        index = {node.name: at for at, node in enumerate([*arguments, *nodes])}
        described = []
        for node in nodes:
            inputs = [name.partition(":") for name in node.input if not name.startswith("^")]
            attributes = {
                key: attribute(value)
                for key, value in node.attr.items()
                if not key.startswith("_") and key != "token"  # a Python callback's serial number
            }
            described.append([node.op, [(index[n], out) for n, _, out in inputs], attributes])
        return described

    captured = [np.asarray(t) for t in function.captured_inputs if t.dtype != tf.resource]
    return digest(body(graph.node, []), *captured)
