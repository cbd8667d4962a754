"""The model's own `train_step` and `test_step`, traced, and what their logs mean."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from lrsweep.errors import InputError
from lrsweep.training.identity import graphs

COMPUTED = "lrsweep loss"  # a log of our own: what `compute_loss` returned


class Step:
    """A log is of its batch alone, or *running*: the result of a metric that the step adds to."""

    def __init__(self, model: Any, name: str, run: Callable[[Any], Any], spec: Any) -> None:
        """`name` is the method that `run` calls."""
        self._logged = _logged(model, run)
        self._spec, self.function = _trace(self._logged, spec)
        outputs = self.function.graph.structured_outputs
        metrics = {id(v.value) for metric in _metrics(model) for v in metric.variables}
        self.tallies = _tallies(self.function, metrics, {id(v.value) for v in model.variables})
        read = {key: _variables_behind(self.function, value) for key, value in outputs.items()}
        self.running = {
            key: found
            for key in outputs
            if (found := [v for v in self.tallies if id(v) in read[key]])
        }
        # A metric that the step never adds to stays at 0, as "loss" does in many Keras 2 steps.
        self.shapes = {
            key: value.shape
            for key, value in outputs.items()
            if key in self.running or not read[key] & metrics
        }
        self.loss = _loss_among(list(self.shapes), name)

    def __call__(self, batch: Any) -> dict[str, Any]:
        def sized(part: Any, spec: Any) -> Any:
            return tf.ensure_shape(part, spec.shape) if isinstance(part, tf.Tensor) else part

        return dict(self.function(tf.nest.map_structure(sized, batch, self._spec)))

    def retraced(self, batch: Any) -> dict[str, Any]:
        """Into the caller's graph, with the batch's own shapes. XLA needs them for an RNN."""
        return self._logged(batch)


def train_step(model: Any, spec: Any, class_weight: Mapping[Any, float] | None) -> Step:
    by_class = _by_class(class_weight or {})

    def run(batch: Any) -> Any:
        return model.train_step(_weighted(batch, by_class) if by_class else batch)

    def run_without_metrics(batch: Any) -> Any:
        with _replaced(model, "compute_metrics", lambda *_, **__: {}):  # nobody would read them
            return run(batch)

    is_own = is_overridden(model, "train_step") or is_overridden(model, "compute_metrics")
    return Step(model, "train_step", run if is_own else run_without_metrics, spec)


def is_overridden(model: Any, method: str) -> bool:
    return getattr(getattr(model, method), "__func__", None) is not getattr(keras.Model, method)


def _logged(model: Any, run: Callable[[Any], Any]) -> Callable[[Any], dict[str, Any]]:
    def logged(batch: Any) -> dict[str, Any]:
        compute, computed = model.compute_loss, []

        def watched(*arguments: Any, **keywords: Any) -> Any:
            computed.append(compute(*arguments, **keywords))
            return computed[-1]

        with _replaced(model, "compute_loss", watched):
            logs = run(batch)
        logs = dict(logs) if isinstance(logs, Mapping) else {}
        graph = tf.compat.v1.get_default_graph()
        if computed and getattr(computed[0], "graph", None) is graph:  # not inside a branch
            logs[COMPUTED] = computed[0]
        return {str(key): _numbers(value) for key, value in logs.items() if value is not None}

    return logged


def _trace(logged: Callable[[Any], Any], spec: Any) -> tuple[Any, Any]:
    """For batches of any size if the model allows, so that the graph is one for all batch sizes."""

    def traced(spec: Any) -> tuple[Any, Any]:
        return spec, tf.function(logged, autograph=False).get_concrete_function(spec)

    any_size = tf.nest.map_structure(_of_any_size, spec)
    if any_size == spec:
        return traced(spec)
    try:
        return traced(any_size)
    except Exception:
        return traced(spec)


def _of_any_size(spec: Any) -> Any:
    if isinstance(spec, tf.TensorSpec) and spec.shape.rank:
        return tf.TensorSpec((None, *spec.shape[1:]), spec.dtype)
    return spec


def _numbers(log: Any) -> Any:
    """One that has a number for each example is averaged."""
    numbers = tf.cast(keras.ops.convert_to_tensor(log), tf.float64)
    return numbers if numbers.shape.is_fully_defined() else tf.reduce_mean(numbers)


@contextmanager
def _replaced(model: Any, method: str, stand_in: Callable[..., Any]) -> Iterator[None]:
    own = vars(model).get(method)
    vars(model)[method] = stand_in
    try:
        yield
    finally:
        del vars(model)[method]
        if own:
            vars(model)[method] = own


def _loss_among(logs: list[str], method: str) -> str:
    named = [key for key in logs if "loss" in key.lower()]
    if loss := next((k for k in ("loss", "total_loss", COMPUTED, *named) if k in logs), None):
        return loss
    raise InputError(
        f"The model's {method} logs {', '.join(logs) or 'nothing'}, and no loss that it has "
        'computed. Return that too: {"loss": loss, ...}.'
    )


def _metrics(model: Any) -> list[Any]:
    inner = (metric for layer in model._flatten_layers() for metric in layer.metrics)
    return [*inner, model._loss_tracker]


def _placeholders(function: Any) -> Iterator[tuple[Any, Any]]:
    """Each variable, and what stands for it in the graph."""
    inner = {id(outer): placeholder for outer, placeholder in function.graph.captures}
    for variable in graphs.variables([function]):
        yield variable, inner[id(variable.handle)]


def _tallies(function: Any, metrics: set[int], own: set[int]) -> list[Any]:
    """The metrics' variables that the step adds to, also of metrics that the model omits."""
    found = []
    for variable, placeholder in _placeholders(function):
        ops = {op.type for op in placeholder.consumers()} - {"ReadVariableOp"}
        is_unlisted = id(variable) not in own and variable.dtype.is_floating
        is_assigned = any(op.startswith("Assign") for op in ops)
        is_of_a_metric = variable.name.rpartition("/")[2].startswith(("total", "count"))
        if ops and (id(variable) in metrics or (is_unlisted and is_assigned and is_of_a_metric)):
            found.append(variable)
    return found


def _variables_behind(function: Any, output: Any) -> set[int]:
    """The ids of those that it is computed from."""
    reached, pending = {output.op}, [output.op]
    while pending:
        new = {tensor.op for tensor in pending.pop().inputs} - reached
        reached |= new
        pending += new
    return {id(v) for v, placeholder in _placeholders(function) if placeholder.op in reached}


def _by_class(class_weight: Any) -> dict[int, float]:
    try:
        return {int(label): float(weight) for label, weight in class_weight.items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"Task.class_weight={class_weight!r}: map each class's index to its weight, "
            "as in {0: 1.0, 1: 5.0}."
        ) from None


def _weighted(batch: Any, by_class: Mapping[int, float]) -> Any:
    """As in `fit`: labels may be indices or one-hot, and an unlisted class weighs 1."""
    x, y, weights = keras.utils.unpack_x_y_sample_weight(batch)
    if weights is not None:
        raise InputError("The task has both class_weight and sample weights. Keep one.")
    if y is None or tf.nest.is_nested(y):
        raise InputError("class_weight needs labels for one output. Use sample weights.")
    if y.shape.rank > 1:
        y = y[..., 0] if y.shape[-1] == 1 else tf.argmax(y, axis=-1)
    labels = tf.cast(tf.round(tf.cast(y, tf.float32)), tf.int32)
    classes = sorted(by_class)
    table = tf.constant([*map(by_class.get, classes), 1.0], keras.config.floatx())
    places = tf.searchsorted(tf.constant(classes), tf.reshape(labels, [-1]))
    places = tf.reshape(places, tf.shape(labels))
    is_listed = tf.gather([*classes, classes[-1]], places) == labels
    return x, y, tf.where(is_listed, tf.gather(table, places), table[-1])


def zero(variables: list[Any]) -> None:
    for variable in variables:
        variable.assign(tf.zeros(variable.shape, variable.dtype))
