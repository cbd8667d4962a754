"""Seeds share a trace exactly where that changes no byte."""

import numpy as np
import pytest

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
