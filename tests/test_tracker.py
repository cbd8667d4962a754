"""The tracker's thread, on a stand-in for MLflow."""

import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from building import record, settings, trial
from lrsweep.config.origin import Origin
from lrsweep.engine.listener import Batch
from lrsweep.tracking.tracker import Report, Tracker
from lrsweep.trials.history import History

A, B = trial([0.1] * 9, "a"), trial([0.1] * 9, "b")


class Runs:
    def __init__(self):
        self.calls, self.broken, self.is_up = [], set(), True
        self.entered, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()

    def experiment(self, name):
        return SimpleNamespace(name=name, experiment_id="7")

    def update(self, experiment, record, history, name):
        self.entered.set()
        self.may_answer.wait()
        self.calls.append((record.trial, history.steps))
        if record.trial in self.broken:
            raise ConnectionError("http://me:hunter2@host is gone")

    def answers(self):
        return self.is_up

    def close(self):
        pass

    def interrupt(self):
        self.calls.append("interrupt")

    def show(self, experiment, records):
        pass

    def summarise(self, experiment, files, verdicts, command, complete):
        self.calls.append(([file.name for file in files], complete))


@pytest.fixture
def runs():
    return Runs()


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def tracker(runs, warnings, home):
    made = Tracker(nullcontext(runs), warnings.append, Report(Origin(home, home), dict))
    made.planned(Batch([A, B], [A, B], "grid"))
    yield made
    made.close()


def tell(tracker, each, steps):
    history = steps and History(np.ones(steps), np.ones(steps))
    tracker.progressed(each, record(0, settings(), job=each.id), history)


def test_training_does_not_wait_and_only_the_latest_news_is_sent(tracker, runs):
    runs.may_answer.clear()
    tell(tracker, A, 1)
    runs.entered.wait()
    for steps in (2, 3, None):  # a start, which has no history, keeps the earlier one
        tell(tracker, A, steps)
    runs.may_answer.set()
    tracker.stopping(complete=True)
    assert runs.calls == [("a", 1), ("a", 3)]
    assert tracker.problem is None


@pytest.mark.parametrize(("is_up", "tried"), [(True, ["a", "b"]), (False, ["a"])])
def test_a_failure_is_said_once_and_a_dead_tracker_is_left_alone(
    tracker, runs, warnings, is_up, tried
):
    runs.broken, runs.is_up = {"a", "b"}, is_up
    tell(tracker, A, 1)
    tell(tracker, B, 1)
    tracker.stopping(complete=True)
    assert [name for name, _ in runs.calls] == tried
    assert len(warnings) == 1
    assert "http://me:***@host is gone" in tracker.problem


def test_an_interruption_drops_what_is_unsent_and_ends_the_runs(tracker, runs, home):
    runs.may_answer.clear()
    tell(tracker, A, 1)
    runs.entered.wait()
    tell(tracker, B, 1)
    tracker.stopping(complete=False)
    runs.may_answer.set()
    (home / "summary.csv").touch()
    tracker.concluded([], complete=False)
    tracker.stopping(complete=True)  # waits for the thread
    assert runs.calls == [("a", 1), "interrupt", (["summary.csv"], False)]
