"""Reading a traced function: the variables that it touches, and what it computes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import script_ops

from lrsweep.digests import digest
from lrsweep.training.identity.reading import Reading

# A constant counts where it is used. An assertion's are only its message, which quotes names.
_NO_EFFECT = ("Const", "Placeholder", "Assert", "NoOp")
_GENERATED = ("token", "shared_name", "metadata")  # attributes that hold serial numbers


def variables(functions: Iterable[Any], known: Iterable[Any] = ()) -> list[Any]:
    """The known variables, then the others that the functions touch, in order of use.

    A model's own lists leave out the state of unseeded `keras.random` calls, and of its metrics.
    """
    found = {id(variable.handle): variable for variable in known}
    for function in functions:
        by_handle = {id(variable.handle): variable for variable in function.graph.variables}
        for handle in map(id, function.captured_inputs):
            if handle in by_handle:
                found[handle] = by_handle[handle]
    return list(found.values())


def contents(tensor: Any) -> str:
    """A hash of a tensor or a variable: dense, ragged or sparse."""
    if isinstance(tensor, tf.RaggedTensor | tf.SparseTensor):
        return digest(*map(np.asarray, tf.nest.flatten(tensor, expand_composites=True)))
    return digest(np.asarray(tensor))


class Graph:
    """A concrete function. Its hashes cover ops, wiring, constants and tables, but no names."""

    def __init__(self, function: Any, numbered: Sequence[Any] = ()) -> None:
        """The `numbered` variables stand in a hash by their place, and others by their value."""
        self._definition = function.graph.as_graph_def()
        self._library = {f.signature.name: f for f in self._definition.library.function}
        bodies = [self._definition.node, *(inner.node_def for inner in self._library.values())]
        self._nodes = [node for body in bodies for node in body]
        self._outputs = [tensor.name for tensor in function.graph.outputs]
        self._variables = {id(variable.handle): variable for variable in variables([function])}
        self._places = {id(variable.handle): at for at, variable in enumerate(numbered)}
        self._digests: dict[str | None, str] = {}
        self._called: dict[str, str] = {}
        self._tokens: list[str] = []  # of callbacks, in order of use: the library's own varies
        captures = {
            inner.op.name: self._captured(outer) for outer, inner in function.graph.captures
        }
        self._is_readable = None not in captures.values()
        given = [tensor.op.name for tensor in function.graph.inputs]
        self._inputs = {name: captures.get(name, f"input {at}") for at, name in enumerate(given)}

    @cached_property
    def reading(self) -> Reading:
        whole = self.digest()
        return Reading(
            digest=whole,
            ops=frozenset(map(_op, self._nodes)),
            callbacks=tuple(script_ops._py_funcs._funcs[token] for token in self._tokens),
            variables=frozenset(map(id, self._variables.values())),
            unread=None if self._is_readable else "a TensorFlow resource that cannot be read",
        )

    def digest(self, without: str | None = None) -> str:
        """`without` is a name scope, whose ops are left out."""
        if without not in self._digests:
            nodes = self._definition.node
            left_out = {node.name for node in nodes if without and without in node.name}
            known = dict.fromkeys(left_out, without) | self._inputs
            self._digests[without] = self._body(nodes, known, self._outputs)
        return self._digests[without]

    def _body(self, nodes: Any, known: Mapping[str, object], outputs: Iterable[str]) -> str:
        by_name, hashes = {node.name: node for node in nodes}, dict(known)

        def tensor(name: str) -> object:
            source, _, output = name.partition(":")
            if source not in hashes:
                node = by_name[source]
                if "PyFunc" in node.op:
                    self._tokens.append(node.attr["token"].s.decode())
                inputs = [tensor(each) for each in node.input if not each.startswith("^")]
                hashes[source] = digest(node.op, inputs, self._attributes(node))
            return hashes[source], output or "0"

        # In their order, which is that of their side effects.
        ops = [tensor(n.name) for n in nodes if n.op not in _NO_EFFECT and n.name not in known]
        return digest(ops, list(map(tensor, outputs)))

    def _attributes(self, node: Any) -> dict[str, object]:
        keys = sorted(k for k in node.attr if not k.startswith("_") and k not in _GENERATED)
        return {key: self._attribute(node.attr[key]) for key in keys}

    def _attribute(self, value: Any) -> object:
        names = [function.name for function in (value.func, *value.list.func)]
        called = [self._function(name) for name in names if name in self._library]
        return called or digest(value.SerializeToString(deterministic=True))

    def _function(self, name: str) -> str:
        if name not in self._called:
            inner = self._library[name]
            inputs = {each.name: at for at, each in enumerate(inner.signature.input_arg)}
            outputs = [inner.ret[each.name] for each in inner.signature.output_arg]
            self._called[name] = self._body(inner.node_def, inputs, outputs)
        return self._called[name]

    def _captured(self, tensor: Any) -> str | None:
        """What stands for it in a hash, if it can be read."""
        if id(tensor) in self._places:
            return f"variable {self._places[id(tensor)]}"
        if id(tensor) in self._variables:
            return contents(self._variables[id(tensor)])
        if tensor.dtype == tf.resource:
            return self._table(tensor)
        return None if tensor.dtype == tf.variant else contents(tensor)

    def _table(self, handle: Any) -> str | None:
        """A handle does not tell a table's types, so those of each look-up are tried."""
        lookups = (node.attr for node in self._nodes if node.op == "LookupTableFindV2")
        for keys, values in {(each["Tin"].type, each["Tout"].type) for each in lookups}:
            with suppress(tf.errors.OpError):
                table = tf.raw_ops.LookupTableExportV2(
                    table_handle=handle, Tkeys=keys, Tvalues=values
                )
                order = np.argsort(table.keys.numpy())
                return digest(*(column.numpy()[order] for column in table))
        return None


def _op(node: Any) -> str:
    reshuffles = "reshuffle_each_iteration" in node.attr
    return "Reshuffle" if reshuffles and node.attr["reshuffle_each_iteration"].b else str(node.op)
