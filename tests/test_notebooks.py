"""lrsweep from a notebook or a script, whose tasks and values exist only in memory."""

import base64
import re
import sys
import threading

import keras
import numpy as np
import pytest

import lrsweep
from lrsweep.errors import InputError
from running import SMALL, runs, sweep

X = np.linspace(-1, 1, 50, dtype="float32")[:, None]


def said(capsys):
    return " ".join(capsys.readouterr().out.split())


def picture_in(html):
    return base64.b64decode(re.search('base64,([^"]*)', html)[1])


def test_a_task_from_a_notebook_is_reused_until_what_it_captures_changes(capsys):
    slope = 3

    def line():
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
        split = X, slope * X
        return lrsweep.Task(model=model, loss="mse", train=split, validation=split)

    def launch():
        return sweep(task=line, decay="constant", lr=[0.001, 0.3], epochs=40)

    assert list(launch().summary.reused) == [False, False]
    assert list(launch().summary.reused) == [True, True]
    slope = 2
    result = launch()
    assert "last trained: its training data and validation data." in said(capsys)
    assert (result.best.lr, result.best.reused) == (0.3, False)
    assert result.best.val_loss < 1e-4
    assert runs()[0].data.tags["lrsweep.command"].endswith("task=line)")  # to be pasted there

    assert "lr=0.3 leads" in repr(result)
    assert "lr=0.3 leads" in result._repr_html_()
    assert picture_in(result._repr_html_()) == (result.dir / "curves.png").read_bytes()


@pytest.mark.parametrize("is_captured", [True, False])
def test_seeds_that_share_their_initial_weights_are_pointed_out(capsys, is_captured):
    def network():
        return keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])

    captured = network()

    def task():
        return lrsweep.Task(model=captured if is_captured else network(), loss="mse", train=(X, X))

    sweep(task=task, seed=[0, 1], dry_run=True)
    assert ("Every seed starts from the same weights" in said(capsys)) == is_captured


def test_values_that_the_caller_has_set_in_any_module_reach_the_workers(home, monkeypatch, capsys):
    (home / "early.py").write_text("SCALE = 2 - 1\nclass Config:\n    target = 1.0\n")
    (home / "late.py").write_text("OFFSETS = {'y': 0.0}\n")
    (home / "tunable.py").write_text(
        "import keras, lrsweep, numpy as np, early\n"
        "def build():\n"
        "    import late\n"
        "    y = early.SCALE * early.Config.target + late.OFFSETS['y']\n"
        "    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])\n"
        "    return lrsweep.Task(model=model, loss='mse', train=(np.zeros((1, 1)), [y]))\n"
    )
    monkeypatch.syspath_prepend(home)
    import early
    import late
    import tunable

    try:
        assert sweep(task=tunable.build, epochs=1).best.train_loss == 1
        assert "taken from there" not in said(capsys)
        early.SCALE, early.Config.target, late.OFFSETS["y"] = 2, 3.0, 1.0
        assert sweep(task=tunable.build, epochs=1).best.train_loss == 7**2
        assert "there: early.SCALE, early.Config.target, late.OFFSETS." in said(capsys)
    finally:
        for name in ("early", "late", "tunable"):
            del sys.modules[name]


def test_a_capture_that_cannot_be_pickled_is_named():
    guard = threading.Lock()

    def load():
        return guard

    with pytest.raises(InputError, match="uses `guard`, a lock"):
        sweep(task=lambda: load())


def test_the_range_test_gives_rates_and_shows_its_picture():
    result = lrsweep.range_test(SMALL, seed=1)
    assert len(result.rates) == 5
    assert min(result.rates) < 1 < max(result.rates)  # at a rate of 1, one step solves it
    assert picture_in(result._repr_html_()) == (result.dir / "range_test.png").read_bytes()


def test_the_package_lists_its_public_names():
    assert dir(lrsweep) == ["InputError", "Task", "load_schedule", "range_test", "sweep", "tune"]
    assert all(callable(getattr(lrsweep, name)) for name in dir(lrsweep))
