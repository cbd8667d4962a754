"""Each of Keras's optimizers, against `fit`."""

import inspect
import runpy

import keras
import numpy as np
import pytest
import yaml

from building import settings
from lrsweep.config.optimizers import OPTIMIZERS
from lrsweep.data.datasets import Datasets
from lrsweep.errors import InputError
from lrsweep.training import networks, optimizers
from lrsweep.training.quadratic import QuadraticTrainer, initial_weights
from lrsweep.training.runtime import Runtime
from lrsweep.training.seeding import reseed
from running import ROOT, SMALL, TASKS, sweep

FILE = TASKS / "as_written.py"
RATES = np.float32([0.02, 0.01, 0.005])  # by epoch, of three steps

# Ours, and the arguments of Keras's class.
CASES = [
    *((name, {}) for name in OPTIMIZERS),
    ("rmsprop", {"rho": 0.8, "momentum": 0.5, "centered": True, "weight_decay": 0.1}),
    ("muon", {"ns_steps": 3, "momentum": 0.8}),
    ("adam", {"clipnorm": 0.01}),
    ("sgd", {"clipvalue": 0.01}),
    ("adam", {"gradient_accumulation_steps": 2}),
    ("sgd", {"use_ema": True, "ema_momentum": 0.7}),
]


def chosen(name, arguments):
    """The values of `optimizer=name` with these overrides."""
    if name in optimizers.lacking():
        pytest.skip(f"this Keras has no {name}")
    written = yaml.safe_load((ROOT / f"conf/optimizer/{name}.yaml").read_text())
    own = written.get("optimizer", written) | arguments
    return {f"optimizer__{key}": value for key, value in own.items()}


def keras_s(name, arguments):
    own = {"momentum": 0.9} if name == "momentum" else {}
    return getattr(keras.optimizers, OPTIMIZERS[name].keras_class)(**own | arguments)


@pytest.mark.parametrize(("name", "arguments"), CASES)
def test_its_weights_and_validation_match_fit(here, name, arguments):
    task = here.task(f"{FILE}:class_weights_from_json", **chosen(name, arguments))
    trained = here.train(task, task.probe(), np.repeat(RATES, 3), save_model=True)

    reseed(0)
    written = runpy.run_path(str(FILE))
    reseed(0)
    own = written["class_weights_from_json"]()
    own.model.compile(optimizer := keras_s(name, arguments), written["LOSS"])
    optimizer.build(own.model.trainable_weights)  # within `fit`, schedule-free's z would start at 0
    fast = []  # schedule-free's z after each step
    callback = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, _: optimizer.learning_rate.assign(RATES[epoch]),
        on_train_batch_end=lambda *_, **__: fast.append(
            [v.numpy() for v in optimizer.variables[2::2]]
        ),
    )
    options = {"shuffle": False, "class_weight": {0: 0.1, 2: 10}, "verbose": 0}
    own.model.fit(*own.train, 16, 3, callbacks=[callback], **options)
    if name == "schedule_free":
        # It trains at y = 0.1 z + 0.9 x. On TensorFlow, Keras's x is only near the mean of z.
        last = own.model.get_weights()
        own.model.set_weights([(y - 0.1 * z) / 0.9 for y, z in zip(last, fast[-1], strict=True)])
        for x, each in zip(own.model.get_weights(), zip(*fast, strict=True), strict=True):
            np.testing.assert_allclose(x, np.mean(each, axis=0), atol=0.005)

    saved = keras.saving.load_model(trained.model)
    for mine, theirs in zip(saved.get_weights(), own.model.get_weights(), strict=True):
        np.testing.assert_allclose(mine, theirs, 1e-3, 1e-5)
    expected = own.model.evaluate(*own.validation, verbose=0)
    assert trained.history.validation[-1]["val_loss"] == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_its_keys_and_default_rate_are_keras_s(name):
    chosen(name, {})
    theirs = inspect.signature(getattr(keras.optimizers, OPTIMIZERS[name].keras_class)).parameters
    not_ours = {"learning_rate", "name", "kwargs", "warmup_steps"}
    if name in ("sgd", "momentum", "adam"):  # for those, there are momentum and adamw
        not_ours |= {"momentum", "nesterov", "weight_decay"}
    assert set(theirs) - not_ours <= set(OPTIMIZERS[name].keys)
    written = yaml.safe_load((ROOT / f"conf/optimizer/{name}.yaml").read_text())
    if name not in ("sgd", "momentum"):
        assert written["lr"] == theirs["learning_rate"].default


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(n, {}) for n in ("nadam", "adagrad", "adafactor", "schedule_free")]
    + [("sgd", {"gradient_accumulation_steps": 3})],
)
def test_the_quadratic_follows_it_wherever_it_is_cut(name, arguments):
    values = settings(workload__size=200, workload__stddev=1.0, **chosen(name, arguments))
    trainer, rates = QuadraticTrainer(values, on_gpu=False), np.full(21, 0.01, np.float32)
    trainer.restore(0, 0, None)
    found = np.concatenate([trainer.advance(0, rates[:11]), trainer.advance(11, rates[11:])])

    initial_weights(values, 0, weights := np.empty(200**2, np.float32))
    matrix, optimizer, expected = (
        keras.Variable(weights.reshape(200, 200)),
        keras_s(name, arguments),
        [],
    )
    optimizer.learning_rate = 0.01
    for _ in rates:
        expected.append(np.square(matrix.numpy(), dtype=np.float64).sum() / 2)
        optimizer.apply([keras.ops.copy(matrix)], [matrix])
    np.testing.assert_allclose(found, expected, 1e-5)


def test_schedule_free_starts_from_each_seed_s_own_weights(home):
    values = settings(workload="mlp", **chosen("schedule_free", {}))
    data = Datasets(home, home / "data").get(values)
    trainer = networks.trainer(values, data.folder, Runtime())
    trainer.restore(1, 0, None)
    start = trainer.evaluate("validation", 0)
    trainer.advance(0, np.zeros(5, np.float32))  # at rate 0, x moves only if z is elsewhere
    assert trainer.evaluate("validation", 0) == pytest.approx(start, 1e-4)


def test_schedule_free_has_no_decay_unless_one_is_typed():
    chosen("schedule_free", {})
    result = sweep(SMALL, "optimizer=schedule_free,lion", "epochs=1").summary.sort_values("job")
    assert list(zip(result.decay, result.lr, strict=True)) == [
        ("constant", 0.0025),
        ("exponential", 0.001),
    ]
    assert (
        sweep(SMALL, "optimizer=schedule_free", "decay=cosine", "epochs=1").best.decay == "cosine"
    )


def test_one_that_keras_lacks_is_named(monkeypatch):
    monkeypatch.delattr(keras.optimizers, "Lion")
    with pytest.raises(InputError, match="optimizer=lion: the installed Keras has no Lion"):
        optimizers.named(settings(optimizer="lion"))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("optimizer.clipnorm=1 optimizer.clipvalue=1", "clips in one way only"),
        ("optimizer.ema_momentum=0.9", "needs optimizer.use_ema=true"),
        ("optimizer.gradient_accumulation_steps=1", "2 or more"),
        ("optimizer=adam optimizer.rho=0.9", "Use optimizer=rmsprop or adadelta"),
        ("warmup_from=0", "there is no warm-up"),
    ],
)
def test_what_would_have_no_effect_or_keras_refuses_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        sweep(SMALL, *overrides.split())
