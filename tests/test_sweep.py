"""`Sweep` in rounds, as a search uses it."""

from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from building import job
from lrsweep.config.origin import Origin
from lrsweep.engine.listener import Listener
from lrsweep.errors import InputError
from lrsweep.store.records import Record
from lrsweep.sweeps.sweep import Sweep
from lrsweep.trials.workloads import TENSORFLOW_BYTES
from lrsweep.workers import sizing
from running import latest, rows, sweep


class Notes(Listener):
    def __init__(self):
        self.trainings, self.events = [], []

    def training(self, training):
        self.trainings.append(training)

    def claimed(self, batch):
        self.events.append(batch.purpose)

    def ended(self, trial, record, history):
        assert len(rows(record.folder)) == history.steps  # its folder is complete
        self.events.append(record.job)

    def concluded(self, records, complete):
        self.events.append((len(records), complete))


@pytest.fixture
def first(home):
    return job(home / "out/0", workload__size=32, epochs=1)


def opened(first, width, listener):
    return Sweep(Origin(Path.cwd(), first.folder.parent), first.engine, width, [listener])


def test_a_round_of_eight_after_a_round_of_one_uses_all_the_workers(first, home, monkeypatch):
    monkeypatch.setattr(sizing, "cores", lambda: 3)
    with opened(first, 8, notes := Notes()) as rounds:
        [alone] = rounds.run([first], purpose="search")
        more = rounds.run([first.with_(seed=seed) for seed in range(1, 9)], purpose="confirm")
    assert [(each.workers, each.threads) for each in notes.trainings] == [(3, 1), (3, 1)]
    assert len(list(home.glob("out/logs/*"))) == 3
    assert [(r.job, r.folder.name, r.settings["seed"]) for r in [alone, *more]] == [
        (number, str(number), number) for number in range(9)
    ]
    assert Record.load(home / "out/8").purpose == "confirm"
    assert notes.events[:3] == ["search", 0, "confirm"]
    assert notes.events[-1] == (9, True)


def test_warm_workers_do_not_count_against_free_memory(first, monkeypatch):
    def memory():
        """There is room for two workers and a half, less what the workers hold."""
        workers = [w for child in psutil.Process().children() for w in child.children()]
        held = sum(worker.memory_info().rss for worker in workers)
        return SimpleNamespace(total=10**11, available=2.5 * TENSORFLOW_BYTES - held)

    sizing.memory_limit()  # before the stand-in, since it is cached
    monkeypatch.setattr(sizing, "cores", lambda: 4)
    monkeypatch.setattr(psutil, "virtual_memory", memory)
    with opened(first, 4, notes := Notes()) as rounds:
        for lr in (0.1, 0.2, 0.3):
            rounds.run([first.with_(lr=lr, seed=seed) for seed in range(4)])
    assert [training.workers for training in notes.trainings] == [2, 2, 2]


def test_a_refused_round_loses_nothing_of_the_earlier_ones(first):
    with (
        pytest.raises(InputError, match="warmup=2ep"),
        opened(first, 2, notes := Notes()) as rounds,
    ):
        rounds.run([first])
        rounds.run([first.with_(warmup="2ep")])
    assert notes.events == ["grid", 0, (1, False)]


def test_the_seeds_of_a_custom_task_are_probed_side_by_side(zoo, home):
    sweep(*zoo("meeting"), "seed=range(4)", "engine.workers=2", "dry_run=true")
    assert len(list(home.glob("called/*"))) == 2


@pytest.mark.parametrize(
    "changes",
    [
        {"lr": 1, "seed": 3},
        {"decay": "polynomial"},  # whose YAML would bring another end_lr
        {"optimizer": "adamw", "optimizer.exclude": ["weights"]},  # and this one another lr
        {"decay": "piecewise", "decay.boundaries": ["10%", 50], "warmup": "0.05ep"},
    ],
)
def test_the_overrides_of_a_changed_job_repeat_it(command, first, changes):
    changed = first.with_({"workload.size": 32, "epochs": 1}).with_(changes)
    assert {key: changed.settings[key] for key in changes} == changes
    command("run", *changed.overrides)
    assert Record.load(latest() / "0").settings == changed.settings


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"lrr": 1}, "Did you mean lr"), ({"lr": 0}, "above 0"), ({"epochs": "many"}, "epochs=many")],
)
def test_a_change_is_checked_like_an_override(first, changes, message):
    with pytest.raises(InputError, match=message):
        first.with_(changes)
