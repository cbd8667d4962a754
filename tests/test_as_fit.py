"""Whatever `Model.fit` trains, lrsweep trains alike: from the same weights, on the same batches."""

import runpy

import keras
import numpy as np
import pytest
import tensorflow as tf

from lrsweep.training import defaults, optimizers
from lrsweep.training.runtime import Runtime
from lrsweep.training.seeding import reseed
from running import TASKS

FILE = TASKS / "as_written.py"
RATES = 0.05, 0.02, 0.03  # by epoch
SEED = 3

# Why each trains whole, or None if it forks.
TASKS_AS_WRITTEN = {
    "compiled_with_rmsprop": None,
    "two_outputs_with_weights": None,
    "weighted_metrics": None,
    "class_weights_from_json": None,
    "ignored_class": None,
    "loss_that_knows_training": None,
    "vae": None,
    "distillation_with_its_own_compile": None,
    "sharpness_aware": None,
    "test_step_with_its_own_logs": None,
    "metrics_without_loss": None,
    "subclassed_after_build": None,
    "fixed_batch_shape": None,
    "stateful_rnn": None,
    "mixed_float16": None,
    "pure_bfloat16": None,
    "recurrent": None,
    "lookup_table": None,
    "data_frame": None,
    "sparse_matrix": None,
    "ragged": None,
    "masked_missing_labels": None,
    "bare_dataset": None,
    "endless_dataset": None,
    "similar_metric_names": None,
    "loss_in_the_task": None,
    "tf_random_in_the_model": "its training step draws from tf.random",
    "shuffled_dataset": "Task.train shuffles anew in each epoch",
    "unseeded_image_ops": "Task.train draws from tf.random",
    "py_dataset": "Task.train runs Python",
    "generator": "Task.train runs Python",
}
# There `fit` reports a val_loss of 0, or none.
WITHOUT_VAL_LOSS = "test_step_with_its_own_logs", "metrics_without_loss"
# XLA draws other random numbers from the same seed.
RANDOM = "compiled_with_rmsprop", "vae"


def fitted(name):
    """The model after `fit`, and its last validation."""
    defaults.for_factory()
    reseed(0)
    written = runpy.run_path(str(FILE))
    reseed(SEED)
    task = written[name]()
    model, train, steps = task.model, task.train, task.steps_per_epoch
    if task.loss:
        model.compile("adam", task.loss, loss_weights=0.5, metrics=["accuracy"])
    if isinstance(train, tf.data.Dataset):
        train, steps = train.repeat(), steps or len(train)
    x, y, weights = (
        train + (None,) * (3 - len(train)) if type(train) is tuple else (train, None, None)
    )
    optimizer = getattr(model, "student_optimizer", model.optimizer)
    history = model.fit(
        x,
        y,
        16 if hasattr(x, "shape") else None,
        epochs=len(RATES),
        verbose=0,
        callbacks=[
            keras.callbacks.LambdaCallback(
                on_epoch_begin=lambda epoch, _: optimizer.learning_rate.assign(RATES[epoch])
            )
        ],
        validation_data=(task.validation,) if name == "vae" else task.validation,
        shuffle=False,
        class_weight=task.class_weight and {int(k): v for k, v in task.class_weight.items()},
        sample_weight=weights,
        steps_per_epoch=steps,
    ).history
    validated = {key: values[-1] for key, values in history.items() if key.startswith("val_")}
    if name in WITHOUT_VAL_LOSS:
        x, y = task.validation
        validated["val_loss"] = float(written["LOSS"](y, model(x)))
    return model, validated


def numbers(history):
    return history.losses.tobytes(), history.validation


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("name", "why_whole"), TASKS_AS_WRITTEN.items())
def test_it_trains_as_fit_does_and_forks_change_nothing(here, name, why_whole):
    runtime = Runtime(compile="false" if name in RANDOM else "auto")

    def built():
        return here.task(f"{FILE}:{name}", runtime=runtime, seed=SEED)

    task = built()
    probe = task.probe()
    assert probe.why_whole == why_whole
    rates = np.repeat(RATES, probe.steps_per_epoch)
    if why_whole:
        first, task = here.train(built(), probe, rates), built()
        second = here.train(task, probe, rates)
    else:
        first = here.train(task, probe, rates)
        fork = here.train(task, probe, rates[: probe.steps_per_epoch + 1], forks=True).snapshot
        here.train(task, probe, rates[::-1][:-1])  # a sibling, which leaves its own state
        second = here.train(task, probe, rates, fork)
    assert numbers(second.history) == numbers(first.history)
    assert np.ptp(first.history.losses) > 0

    ours = [np.asarray(weight, float) for weight in task.program.model.get_weights()]
    model, validated = fitted(name)
    tolerance = 2e-2 if "16" in name else 1e-4
    for mine, theirs in zip(ours, model.get_weights(), strict=True):
        np.testing.assert_allclose(mine, np.asarray(theirs, float), tolerance, tolerance / 10)
    assert [validated] == [
        pytest.approx(v, tolerance) for v in first.history.validation[-1:] or [{}]
    ]


def test_the_loss_of_a_step_is_that_of_its_batch_and_no_running_mean(here):
    task = here.task(f"{FILE}:sharpness_aware")
    losses = here.train(task, task.probe(), np.zeros(3)).history.losses
    written = runpy.run_path(str(FILE))
    x, y = written["X"][:40], written["Y"][:40]
    batches = [(y[at : at + 16], task.program.model(x[at : at + 16])) for at in (0, 16, 32)]
    assert losses == pytest.approx([float(written["LOSS"](*batch)) for batch in batches], 1e-5)

    task = here.task(f"{FILE}:vae")
    here.train(task, probe := task.probe(), np.zeros(2), forks=True)
    assert task.program.model.total.count == 1
    assert probe.metrics == ("val_loss", "val_kl_loss")


@pytest.mark.parametrize("optimizer", ["sgd", "compiled"])
def test_float16_gets_loss_scaling_with_any_optimizer(here, optimizer):
    scaled = here.task(f"{FILE}:mixed_float16", optimizer=optimizer).program.model.optimizer
    assert isinstance(scaled, keras.optimizers.LossScaleOptimizer)
    assert type(optimizers.inner(scaled)).__name__ == {"sgd": "SGD", "compiled": "Adam"}[optimizer]
