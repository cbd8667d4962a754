"""Verdicts on real training."""

import pytest

from lrsweep.errors import InputError
from running import SMALL, latest, runs, summary, sweep

QUADRATIC = SMALL, "workload.examples=400", "epochs=1"


def test_the_order_at_a_shared_rate_reverses_at_each_family_s_best(command):
    # At a small rate, the family that keeps it longest gets furthest. Given room, the decay that
    # passes through 1 ends the quadratic in a step, and the constant rate can only come near.
    options = *QUADRATIC, "seed=range(6)", "decay=constant,linear"
    output = command("run", "-m", "grid=none", *options, "lr=0.3")
    assert "constant leads; linear is behind. Each had only one rate" in output
    shared = latest()
    wider = sweep(*options, "lr=0.3,1.33,1.9")
    assert next(iter(wider.verdicts.values())).startswith("linear wins. Best: decay=linear lr=1.33")
    assert list(wider.contenders.place) == ["wins", "behind"]
    assert "linear wins." in command("report", shared, wider.dir)
    assert len(summary()) == 36
    assert "lr=1.33 wins." in command("report", wider.dir, "compare=lr")


def test_a_baseline_is_trained_on_the_sweep_s_seeds_and_lengths():
    axes = "decay=linear,wsd", "lr=0.3,0.5", "warmup=0,1", "seed=0,1,2", "epochs=1,2"
    result = sweep(*QUADRATIC, *axes, "baseline={decay:constant,lr:0.01}")
    own = result.summary[result.summary.decay == "constant"]
    assert sorted(zip(own.epochs, own.seed, own.lr, own.warmup, strict=True)) == [
        (epochs, seed, 0.01, 0) for epochs in (1, 2) for seed in range(3)
    ]
    for verdict in result.verdicts.values():
        assert "It beats the baseline, decay=constant lr=0.01 warmup=0, by" in verdict
    assert not any("baseline" in run.data.tags["lrsweep.command"] for run in runs())


@pytest.mark.parametrize("launcher", ["lrsweep", "basic"])
def test_a_baseline_that_is_in_the_grid_is_trained_once(launcher):
    baseline = "baseline={lr:0.3,decay.rate:0.5}"
    result = sweep(
        *QUADRATIC, "lr=0.1,0.3", "decay.rate=0.5", baseline, f"hydra/launcher={launcher}"
    )
    assert len(result.summary) == 2
    assert next(iter(result.verdicts.values())).endswith("That is the baseline: keep it.")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("baseline=cosine", "give settings, as in"),
        ("baseline={lrr:1}", "Did you mean lr"),
        ("baseline={decay:[cosine,linear]}", "one setting"),
        ("baseline={seed:1}", "cannot set seed"),
        ("baseline={epochs:9}", "Add compare=epochs"),
        ("baseline={decay:constant,decay.rate:0.5}", "decay.rate=0.5 has no effect"),
        ("compare=seed", "other than seed"),
        ("compare=lr,warmup", r"compare=\[optimizer,warmup\]"),
        ("compare=workload.args.depth", "no job reads that setting"),
        ("tolerance=1ep", "use a share"),
    ],
)
def test_a_bad_question_is_refused_before_training(override, message):
    with pytest.raises(InputError, match=message):
        sweep(SMALL, override)


def test_tasks_with_other_arguments_can_be_compared(zoo):
    options = *zoo("dropping"), "workload.args.dropout=0.0,0.95", "seed=0,1", "epochs=2"
    assert len(sweep(*options).verdicts) == 2
    result = sweep(*options, "compare=workload.args.dropout")
    assert all(result.summary.reused)
    assert list(result.contenders.contender) == [f"workload.args.dropout={p}" for p in (0.0, 0.95)]


def test_batch_sizes_are_said_to_differ_in_steps_or_to_be_ignored(zoo, command):
    options = "run", "-m", "grid=none", "epochs=1"
    output = command(*options, *zoo("piped"), "batch_size=16,64")
    assert "An epoch has 12 at batch_size=16, 3 at batch_size=64." in output
    assert "epoch 1 of 1" in output

    output = command(*options, *zoo("deaf"), "batch_size=16,64", "lr=0.01,0.1")
    assert output.count("gives the same batches for every batch_size") == 2
    assert "batch_size=" not in output.partition("epochs=1\n")[2]
    assert len(summary()) == 4
