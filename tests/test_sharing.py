"""Seeds share a trace exactly where that changes no byte."""

import numpy as np
import pytest
import tensorflow as tf

import lrsweep
from lrsweep.store.records import Record
from lrsweep.training import seeding
from lrsweep.training.runtime import Runtime
from running import TASKS, sweep

PLAIN = Runtime(compile="false")


@pytest.mark.parametrize(
    ("name", "values", "shares"),
    [
        ("weights_only", {}, True),
        ("weights_only", {"optimizer": "schedule_free"}, True),
        ("the_data", {}, True),
        ("a_shuffled_dataset", {}, True),
        ("an_optimizer_s_copies", {}, False),
        ("an_adapted_layer", {}, False),
        ("a_constant_in_the_graph", {}, False),
        ("a_global_of_the_loss", {}, False),
        ("a_draw_in_the_trace", {}, False),
        ("the_activation", {}, False),
        ("a_function_that_uses_the_model", {}, False),
        ("a_pipeline_that_uses_the_model", {}, False),
    ],
)
def test_a_seed_trains_alike_on_another_s_trace_and_on_its_own(here, name, values, shares):
    def trained(seed, like=None):
        task = here.task(f"{TASKS}/by_seed.py:{name}", (), PLAIN, like, seed=seed, **values)
        probe = task.probe()
        history = here.train(task, probe, np.full(7, 0.05)).history
        return task, (probe.fingerprint, history.losses.tobytes(), history.validation)

    first, of_first = trained(0)
    second, after_first = trained(1, like=first)
    assert (second.program is first.program) == shares
    assert after_first == trained(1)[1] != of_first


@pytest.mark.parametrize("kind", ["eager", "traced"])
def test_a_library_s_random_kernel_starts_afresh_for_each_call(here, monkeypatch, kind):
    def draw():
        return tf.random.uniform([], seed=1)

    # Unlike the user's own modules, a library is not imported anew.
    monkeypatch.setattr(np, "draw", tf.function(draw) if kind == "traced" else draw, raising=False)
    tasks = [here.task(f"{TASKS}/by_seed.py:a_library_s_draw", (), PLAIN) for _ in range(3)]
    assert len({task.identity.fingerprint for task in tasks}) == 1


def test_another_seed_keeps_the_optimised_graphs(here, monkeypatch):
    dropped = []
    monkeypatch.setattr(seeding, "_drawn_from", set())  # by the tests before
    monkeypatch.setattr(seeding.pywrap_tfe, "TFE_ContextClearCaches", dropped.append)
    first = here.task(f"{TASKS}/by_seed.py:weights_only", (), PLAIN)
    here.task(f"{TASKS}/by_seed.py:weights_only", (), PLAIN, first, seed=1)
    assert not dropped


def test_the_factory_is_called_once_a_seed_and_once_more_as_a_check(zoo, home):
    options = *zoo("counted"), "seed=0,1,2", "lr=0.1,0.2", "epochs=1", "engine.workers=1"
    assert list(sweep(*options).summary.status) == ["finished"] * 6
    assert (home / "calls").read_text().count("call") == 4
    assert (home / "calls").read_text().count("trace") == 1


def test_each_optimizer_is_traced_once_and_trains_as_it_does_alone(zoo, home):
    options = *zoo("counted"), "seed=0,1,2", "epochs=1", "engine.workers=1"
    together = sweep(*options, "optimizer=adam,momentum").summary
    assert (home / "calls").read_text().count("trace") == 2
    alone = sweep(*options, "optimizer=adam", "engine.reuse=false").summary
    assert sorted(together[together.optimizer == "adam"].val_loss) == sorted(alone.val_loss)


def test_a_search_s_workers_each_call_the_factory_once_a_seed_at_most(zoo, home):
    lrsweep.tune(*zoo("counted"), "budget=12", "epochs=2", "engine.workers=2")
    seeds = {Record.load(file.parent).settings["seed"] for file in home.rglob("trial.json")}
    assert len(seeds) > 1
    assert len(seeds) + 1 < (home / "calls").read_text().count("call") <= 2 * len(seeds) + 1


def test_the_last_task_s_data_is_freed_before_the_next_is_loaded(home):
    factory = f"workload.factory={TASKS}/by_seed.py:alone_in_memory"
    options = "grid=none", "workload=custom", factory, "epochs=1", "engine.workers=1"
    assert list(sweep(*options, "workload.args.shift=1,2,3").summary.status) == ["finished"] * 3
