import runpy
import shutil

import keras
import numpy as np
import pytest

import lrsweep
from lrsweep.errors import InputError
from lrsweep.training.seeding import epoch_seed
from running import (
    ROOT,
    SMALL,
    TASKS,
    client,
    curve,
    latest,
    metrics_files,
    rows,
    runs,
    summary,
    sweep,
)

ZOO = runpy.run_path(str(TASKS / "zoo.py"))
OPTIMIZERS = keras.optimizers


def adamw_sparing_biases(schedule):
    optimizer = OPTIMIZERS.AdamW(schedule, weight_decay=0.5)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    return optimizer


@pytest.mark.parametrize(
    ("factory", "overrides", "optimizer"),
    [
        ("pretrained", "optimizer=sgd", OPTIMIZERS.SGD),
        (
            "plain",
            "optimizer=momentum optimizer.nesterov=true optimizer.global_clipnorm=0.3",
            lambda rate: OPTIMIZERS.SGD(rate, 0.9, True, global_clipnorm=0.3),
        ),
        ("subclassed", "optimizer=adam", OPTIMIZERS.Adam),
        (
            "plain",
            "optimizer=adamw optimizer.weight_decay=0.5 optimizer.exclude=[bias]",
            adamw_sparing_biases,
        ),
    ],
)
def test_our_loop_trains_as_fit_does(zoo, factory, overrides, optimizer):
    chosen = "decay=cosine", "lr=0.05", "warmup=5", "epochs=2", "seed=3", "save_model=true"
    best = sweep(*zoo(factory), *chosen, *overrides.split()).best

    keras.utils.set_random_seed(3)
    task = ZOO[factory]()
    task.model.compile(
        optimizer(lrsweep.load_schedule(best.dir)), task.loss, task.loss_weights, task.metrics
    )
    for epoch in range(2):
        order = np.random.default_rng(epoch_seed(3, epoch)).permutation(len(task.train[1]))
        x, y, *weights = keras.tree.map_structure(lambda array: array[order], task.train)  # noqa: B023
        options = {"class_weight": task.class_weight, "sample_weight": (weights or [None])[0]}
        history = task.model.fit(
            x, y, 16, shuffle=False, validation_data=task.validation, verbose=0, **options
        ).history

    ours = keras.saving.load_model(best.dir / "model.keras", {"TwoInputs": Restored})
    for mine, theirs in zip(ours.get_weights(), task.model.get_weights(), strict=True):
        np.testing.assert_allclose(mine, theirs, 1e-4, 1e-6)
    for name in (name for name in history if name.startswith("val_")):
        assert best[name] == pytest.approx(history[name][0], rel=1e-4)


class Restored(ZOO["TwoInputs"]):
    def __init__(self, **_):
        super().__init__()


def test_with_a_constant_gradient_each_weight_change_is_the_logged_rate(zoo):
    table = rows(sweep(*zoo("slope"), "decay=one_cycle", "warmup=2", "epochs=7").best.dir)
    weight = np.float32(0)
    for rate, loss in zip(table.learning_rate, table.train_loss, strict=True):
        assert loss == pytest.approx(weight, rel=1e-6)
        weight -= np.float32(rate)
    assert len(table) == 7 * 3  # the third batch of each epoch is short


def test_a_schedule_is_stretched_and_survives_saving(tmp_path):
    job = sweep(SMALL, "decay=linear", "warmup=10%").best.dir
    own = lrsweep.load_schedule(job)
    assert [float(own(step)) for step in (0, 275, 499, 9999)] == pytest.approx(
        [0.002, 0.05, 1 / 4500, 1 / 4500]
    )
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(OPTIMIZERS.SGD(lrsweep.load_schedule(job, steps_per_epoch=10, epochs=2)), "mse")
    model.fit(np.ones((11, 1)), np.ones(11), batch_size=1, verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert float(loaded.optimizer.learning_rate) == pytest.approx(
        0.05
    )  # halfway from step 2 to step 20


@pytest.mark.parametrize(
    ("why", "message"),
    [
        ("model", "returned a Sequential. Return lrsweep.Task"),
        ("gan", "trains with several optimizers"),
        ("hidden_optimizer", "trains with several optimizers"),
        ("no_loss", "logs accuracy, and no loss"),
        ("frozen", "no trainable weights"),
        ("endless", "Set Task.steps_per_epoch"),
        ("endless_validation", r"ends with .take"),
        ("unbatched", r"Add .batch"),
        ("stateful", "Set batch_size=10"),
        ("moving_validation", "holds other examples for another seed"),
        ("moving_train", "of them are in Task.validation"),
        ("reshuffled_split", "of them are in Task.validation"),
        ("unequal", "hold 230, 229 examples"),
        ("missing", r"missing value \(NaN\)"),
        ("both_weights", "both class_weight and sample weights"),
        ("class_names", "map each class's index"),
        ("files", "absent.tfrecord, which does not exist"),
    ],
)
@pytest.mark.filterwarnings("ignore:The model does not have any trainable weights")
def test_what_cannot_be_honoured_is_refused(zoo, here, why, message):
    with pytest.raises(InputError, match=message):
        here.task("zoo.py:refused", {"why": why}).probe()


@pytest.mark.parametrize(
    ("why", "message"),
    [
        ("raises", r'(?s)most recent call last\):\n  File ".*zoo.py".*KeyError: .missing key'),
        ("unseeded", "two different tasks for one seed"),
        ("both_weights", "^The task has both"),
    ],
)
def test_a_refusal_is_for_the_whole_sweep(zoo, home, why, message):
    with pytest.raises(InputError, match=message):
        sweep(*zoo("refused"), f"workload.args.why={why}", "lr=0.1,0.2")
    assert runs() == []
    assert list(home.glob("multirun/2*")) == []


def test_a_compiled_model_trains_with_its_own_optimizer_and_rate(zoo, capsys):
    result = sweep(*zoo("compiled"), "decay=constant", "epochs=1", "optimizer=auto,sgd")
    assert "compiled, sgd. The model is compiled with RMSprop, at a rate of 0.003" in " ".join(
        capsys.readouterr().out.split()
    )
    table = result.summary.sort_values("job")
    assert list(zip(table.optimizer, table.lr, strict=True)) == [("compiled", 0.003), ("sgd", 0.1)]
    with pytest.raises(InputError, match="the model's own RMSprop is used as it is"):
        sweep(*zoo("compiled"), "optimizer.clipnorm=1")
    with pytest.raises(InputError, match="needs a model of your own"):
        sweep(SMALL, "optimizer=compiled")


def test_what_no_snapshot_can_hold_trains_whole_and_the_plan_says_why(zoo, capsys):
    common = *zoo("augmented_outside"), "decay=wsd", "epochs=4", "engine.workers=1"
    both = sweep(*common, "decay.cooldown=5,9")
    said = " ".join(capsys.readouterr().out.split())
    assert "Each trial trains whole" in said
    assert "saved by sharing" not in said
    assert sweep(*common, "decay.cooldown=9").best.reused
    alone = sweep(*common, "decay.cooldown=9", "engine.reuse=false")
    assert metrics_files(alone.dir)["0"] == metrics_files(both.dir)["1"]


def test_a_pipeline_of_unknown_length_is_counted(zoo):
    table = rows(sweep(*zoo("filtered"), "epochs=2").best.dir)
    steps = -(-(ZOO["Y"] > 0).sum() // 16)
    assert list(table.dropna().step) == [steps - 1, 2 * steps - 1]


@pytest.mark.parametrize("factory", ["parallel", "framed"])
def test_a_factory_may_start_processes_and_use_pandas(zoo, factory):
    assert sweep(*zoo(factory), "epochs=1").best.status == "finished"


def test_a_factory_may_lie_in_a_package(zoo, home):
    (home / "package").mkdir()
    (home / "package/__init__.py").touch()
    (home / "zoo.py").rename(home / "package/zoo.py")
    (home / "package/task.py").write_text("from .zoo import plain")
    factories = "workload.factory=package/task.py:plain,package.task:plain"
    result = sweep("workload=custom", factories, "epochs=1")
    assert result.summary.val_loss[0] == result.summary.val_loss[1]


def test_what_a_factory_prints_goes_to_a_log(zoo, command):
    assert "hello" not in command("run", *zoo("talkative"))
    assert "hello from the factory" in next(latest().glob("logs/*.log")).read_text()


def test_a_diverged_trial_keeps_its_rows_and_ranks_last_everywhere():
    result = sweep("workload=mlp", "decay=constant", "lr=1e9,0.001,0.1", "objective=val_accuracy")
    assert list(summary().status) == ["finished", "finished", "diverged"]
    assert result.best.lr == 0.1
    table = rows(result.dir / "0")
    assert 1 < len(table) < 13
    assert list(np.isfinite(table.train_loss)) == [True] * (len(table) - 1) + [False]
    for key in ("train_loss", "val_loss", "val_accuracy"):
        for way in ("ASC", "DESC"):
            last = runs(order_by=[f"metrics.{key} {way}"])[-1]
            assert last.data.tags["lrsweep.status"] == "diverged"
            assert np.isnan(last.data.metrics[key])
    best = client().get_run(result.best.mlflow_run_id)
    by_epoch = rows(result.best.dir).dropna().val_loss.astype("float32")
    assert curve(best, "val_loss") == list(enumerate(by_epoch))
    assert best.data.metrics["test_accuracy"] == result.best.test_accuracy


def test_a_script_needs_no_main_guard(zoo, processes, home):
    script = "import lrsweep, zoo\nprint('once')\nlrsweep.sweep('grid=none', task=zoo.plain)\n"
    (home / "study.py").write_text(script)
    assert processes.start("python", "study.py").finish().count("once") == 1
    assert list(summary()["workload.factory"]) == ["zoo.py:plain"]


def test_the_examples(command, processes, home):
    shutil.copytree(ROOT / "examples", home / "examples")
    usage = (home / "examples/wine.py").read_text().split('"""')[1]
    command(*usage[usage.index("run -m") :].replace("\\", "").split())
    assert summary().val_accuracy[0] > 0.9
    processes.start("python", "examples/finetune/backbone.py").finish()
    command("run", "-m", "--config-dir", "examples/finetune", "experiment=finetune")
    assert list(summary().status) == ["finished"] * 6
    assert summary().val_accuracy[0] > 0.8


def test_an_epoch_of_another_length_changes_only_when_it_is_validated(zoo):
    options = *zoo("noisy"), "decay=constant"
    usual = rows(sweep(*options, "epochs=3").best.dir)  # of 12 steps each
    short = rows(sweep(*options, "epochs=4", "steps_per_epoch=8").best.dir)
    assert list(short.train_loss) == list(usual.train_loss[:32])
    assert list(short.dropna().step) == [7, 15, 23, 31]
    assert short.val_loss[23] == usual.val_loss[23]
