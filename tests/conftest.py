import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from lrsweep import cli
from running import TASKS, Processes

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # before anything imports MLflow


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test launches from an empty folder, and inherits no tracker."""
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    (folder := tmp_path / "home").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    from lrsweep.tracking import databases

    databases.create(file := tmp_path_factory.mktemp("mlflow") / "empty.db")
    return file


@pytest.fixture(autouse=True)
def quick_database(request, monkeypatch, empty_database):
    """Making MLflow's tables takes longer than most sweeps here, so most tests get a copy."""

    def copy(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(empty_database, file)

    if not request.node.get_closest_marker("real_database"):
        monkeypatch.setattr("lrsweep.tracking.databases.create", copy)


@pytest.fixture
def zoo(home):
    """The overrides that choose a factory of tasks/zoo.py, too small to repay XLA."""
    shutil.copy(TASKS / "zoo.py", home)
    common = "batch_size=16", "engine.compile=false"
    return lambda name: ["workload=custom", f"workload.factory=zoo.py:{name}", *common]


@pytest.fixture
def command(capsys):
    """`lrsweep ARGS` in this process, which keeps TensorFlow loaded between tests."""

    def run(*arguments, status=0):
        capsys.readouterr()
        handlers = {
            number: signal.getsignal(number)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        }
        with pytest.raises(SystemExit) as ending:
            cli.main(list(map(str, arguments)))
        for number, handler in handlers.items():
            signal.signal(number, handler)
        output = "".join(capsys.readouterr())
        assert ending.value.code == status, output
        return output

    return run


@pytest.fixture
def processes(tmp_path):
    started = Processes(tmp_path)
    yield started
    started.end_all()


def _installed(found, package):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs Debian's {package}")
    return found


@pytest.fixture
def fashion():
    folder = Path("/usr/share/datasets/fashion-mnist")
    return _installed(folder.is_dir() and folder, "dataset-fashion-mnist")


@pytest.fixture
def chromium():
    return _installed(shutil.which("chromium"), "chromium")


@pytest.fixture
def postgres_programs():
    return _installed(max(Path("/usr/lib/postgresql").glob("*/bin"), default=None), "postgresql")


@pytest.fixture
def here():
    """With TensorFlow set up as in a worker, and as it was afterwards."""
    from tensorflow.python.framework import config

    from in_process import Here
    from lrsweep.training import defaults

    config.enable_op_determinism()
    yield (worker := Here())
    worker.forget()
    defaults.for_built_in()
    config.disable_op_determinism()


@pytest.fixture
def browser(chromium):
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=chromium, args=[*quiet, only_loopback])
        yield opened
        opened.close()


@pytest.fixture
def page(browser):
    return browser.new_page(viewport={"width": 1280, "height": 800})
