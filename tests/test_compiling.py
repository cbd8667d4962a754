"""Where XLA is used, and the GPU's path, as far as a CPU can run or trace it."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from building import job
from lrsweep.config.origin import Origin
from lrsweep.engine.requests import Hardware
from lrsweep.store.records import Record
from lrsweep.store.store import Store
from lrsweep.training import devices
from lrsweep.training.identity.graphs import Graph
from lrsweep.training.identity.reading import Reading
from lrsweep.training.runtime import Runtime, Xla
from lrsweep.workers.workers import Workers
from running import SMALL, TASKS, runs, sweep

FILE = TASKS / "as_written.py"
ON_GPU = Runtime(on_gpu=True)


@pytest.mark.parametrize(
    ("runtime", "op", "is_stackable", "fit_would", "expected"),
    [
        (Runtime(), "MatMul", True, False, Xla.LOOP),
        (Runtime(), "Conv2D", True, False, Xla.NONE),
        (Runtime(), "MatMul", False, False, Xla.NONE),
        (Runtime(), "RandomUniform", True, False, Xla.NONE),
        (Runtime(compile="false"), "MatMul", True, False, Xla.NONE),
        (Runtime(compile="true"), "Conv2D", True, False, Xla.STEP),
        (ON_GPU, "Conv2D", False, True, Xla.STEP),
        (ON_GPU, "MatMul", True, False, Xla.NONE),
    ],
)
def test_the_rule(runtime, op, is_stackable, fit_would, expected):
    model = SimpleNamespace(jit_compile=fit_would)
    assert runtime.xla(Reading("", frozenset([op])), model, is_stackable) is expected


@pytest.mark.parametrize(
    ("name", "runtime", "expected"),
    [
        ("recurrent", Runtime(), Xla.LOOP),
        ("bare_dataset", Runtime(compile="true"), Xla.STEP),
        ("weighted_metrics", Runtime(on_gpu=True, compile="true"), Xla.STEP),
        ("integer_table", Runtime(), Xla.NONE),  # which XLA cannot compile
    ],
)
def test_compiled_or_not_the_numbers_agree(here, name, runtime, expected):
    def trained(runtime):
        task = here.task(f"{FILE}:{name}", runtime=runtime)
        history = here.train(task, task.probe(), np.full(9, 0.1)).history
        return task.program.update.xla, [*history.losses, history.validation[-1]["val_loss"]]

    used, numbers = trained(runtime)
    assert used is expected
    assert numbers == pytest.approx(trained(Runtime(compile="false"))[1], 1e-5)


def test_a_factory_left_in_eager_mode_is_compiled_all_the_same(here, request):
    request.addfinalizer(lambda: tf.config.run_functions_eagerly(False))
    tasks = (here.task(f"{FILE}:{name}") for name in ("recurrent", "left_in_eager_mode"))
    usual, eager = (here.train(task, task.probe(), np.full(9, 0.1)).history for task in tasks)
    assert (eager.losses.tobytes(), eager.validation) == (usual.losses.tobytes(), usual.validation)


@pytest.mark.parametrize("what", ["label", "token"])
def test_an_index_out_of_range_is_an_error_although_xla_would_not_see_it(here, what):
    with pytest.raises(tf.errors.InvalidArgumentError, match="99"):
        here.task(f"{FILE}:out_of_range", {"what": what}).probe()


def test_the_setting_is_recorded_and_replayed(command):
    best = sweep("workload=mlp", "epochs=1", "engine.compile=false").best
    assert Record.load(best.dir).machines[0].compile == "false"
    assert runs()[0].data.tags["lrsweep.compile"] == "false"
    assert "Warning" not in command("replay", best.dir)
    assert "use auto, true or false" in command("run", SMALL, "engine.compile=yes", status=2)


@pytest.mark.parametrize(("runtime", "waits"), [(ON_GPU, False), (Runtime(compile="false"), True)])
def test_on_a_gpu_no_step_waits_for_its_loss(here, runtime, waits):
    task = here.task(f"{FILE}:weighted_metrics", runtime=runtime)
    history = here.train(task, task.probe(), [0.1, 3e38, 3e38, 3e38, *[0.1] * 8]).history
    assert ("IsFinite" in Graph(task.program.update._function).reading.ops) == waits
    assert list(np.isfinite(history.losses)) == [True] * (history.steps - 1) + [False]


def test_a_task_is_the_same_where_keras_traces_it_for_cudnn(here, monkeypatch):
    on_cpu = here.task(f"{FILE}:recurrent")
    listed, gpu = tf.config.list_logical_devices, SimpleNamespace(device_type="GPU")
    monkeypatch.setattr(
        tf.config,
        "list_logical_devices",
        lambda kind=None: [gpu] if kind == "GPU" else listed(kind),
    )
    on_gpu = here.task(f"{FILE}:recurrent", runtime=ON_GPU)
    assert "CudnnRNNV3" in Graph(on_gpu.program.steps["train"].function).reading.ops
    assert on_gpu.identity.fingerprint == on_cpu.identity.fingerprint


@pytest.mark.parametrize(
    ("gpus", "asked", "expected"),
    [
        (0, {}, ([], 1, True)),
        (0, {"exact": "false"}, ([], 1, False)),
        (4, {}, (["gpu 1"], 8, False)),
        (4, {"exact": "true", "free_cores": 0, "first_slot": 2}, (["gpu 3"], 1, True)),
    ],
)
def test_a_worker_s_gpu_threads_and_determinism(monkeypatch, gpus, asked, expected):
    done = {"exact": False}
    config = SimpleNamespace(
        list_physical_devices=lambda _: [f"gpu {at}" for at in range(gpus)],
        set_visible_devices=lambda used, _: done.update(used=used),
        threading=SimpleNamespace(
            set_intra_op_parallelism_threads=lambda count: done.update(threads=count),
            set_inter_op_parallelism_threads=lambda count: None,
        ),
        experimental=SimpleNamespace(
            set_memory_growth=lambda *_: None,
            get_device_details=lambda _: {},
            enable_op_determinism=lambda: done.update(exact=True),
        ),
    )
    monkeypatch.setattr(devices, "tf", SimpleNamespace(config=config))
    machine = devices.take(Hardware("auto", 1, **{"free_cores": 32} | asked), slot=1).machine
    assert (done["used"], done["threads"], done["exact"]) == expected
    assert (machine.threads, machine.exact) == expected[1:]


def test_a_stock_launcher_s_jobs_get_a_slot_each(home, monkeypatch):
    pools = []

    def pool(setup):
        pools.append(setup.hardware.first_slot)
        return SimpleNamespace(submit=lambda _: None, close=lambda: None)

    def started():
        workers = Workers(Origin(home, home, delegated=True), job().engine, 1, Store(home), print)
        workers.start(1)
        return workers

    monkeypatch.setattr("lrsweep.workers.workers.LocalPool", pool)
    first, _second = started(), started()
    first.close()
    started()
    assert pools == [0, 1, 0]


@pytest.mark.parametrize(("threads", "is_tuned"), [(1, False), (8, True)])
def test_a_pipeline_keeps_to_its_threads_and_is_tuned_if_it_has_several(
    here, monkeypatch, threads, is_tuned
):
    task, seen = here.task(f"{FILE}:bare_dataset", runtime=Runtime(threads)), []
    iterate = tf.data.Dataset.__iter__
    monkeypatch.setattr(
        tf.data.Dataset,
        "__iter__",
        lambda dataset: seen.append(dataset.options()) or iterate(dataset),
    )
    task.trainer.restore(0, 0, None)
    task.trainer.evaluate("validation", 0)
    found = [(each.threading.private_threadpool_size, each.autotune.enabled) for each in seen]
    assert found == [(threads, is_tuned)] * 2


@pytest.mark.parametrize(
    ("typed", "loads_early"),
    [
        ("tune model.py:build budget=9", True),
        ("run -m workload=custom workload.factory=model.py:build", True),
        ("run workload=custom workload.factory=model.py:build +hydra.job.env_set.TF_X=0", False),
        ("run -m workload=mlp", False),  # which may all be reused
        ("run -m workload.factory=model.py:build hydra/launcher=submitit_slurm", False),
        ("tune model.py:build engine.scheduler=tcp://127.0.0.1:1", False),
    ],
)
def test_tensorflow_loads_beside_hydra_only_where_it_is_sure_to_serve(
    command, monkeypatch, typed, loads_early
):
    events = []
    monkeypatch.setattr("lrsweep.workers.starting.preload", lambda: events.append("preload"))
    for name in ("lrsweep.commands.tune.command", "lrsweep.launch.entry.launch"):
        monkeypatch.setattr(name, lambda *_: events.append("launch"))
    command(*typed.split())
    assert events == (["preload", "launch"] if loads_early else ["launch"])
