"""`lrsweep ui`: MLflow's own UI, small and on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote, urlencode

from lrsweep import environment, masking
from lrsweep.errors import InputError
from lrsweep.process import kill_family
from lrsweep.store import Store
from lrsweep.tracking import addresses, backend

_HOST = "127.0.0.1"


def serve(asked: str | None, port: int | None) -> None:
    home = Path.cwd()
    uri = addresses.resolve(asked, home)
    if (file := addresses.sqlite_file(uri)) and not file.exists():
        raise InputError(f"There is no {file} yet. Run a sweep here first: lrsweep run -m")
    page = _curves_page(uri, home)
    if uri.startswith("http"):
        print(f"Your tracker has its own UI: {masking.mask(uri).rstrip('/')}/{page}")
        return

    port = _free_port(port)
    quiet = {
        "MLFLOW_BACKEND_STORE_URI": uri,  # not an argument, where others could read its password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
    }
    arguments = ["server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "mlflow", *arguments],
            env=os.environ | quiet | environment.SAFE_PATH,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while server.poll() is None and not _listens(port):
                time.sleep(0.1)
            if server.poll() is None:
                print(f"The curves: http://{_HOST}:{port}/{page}\nCtrl-C stops the UI.", flush=True)
            server.wait()
            log.seek(0)
            raise InputError(f"MLflow's server has ended:\n{log.read()[-2000:]}")
        except KeyboardInterrupt:
            pass  # the way to stop it
        finally:
            if server.poll() is None:
                kill_family(server.pid)
            server.wait()


def _curves_page(uri: str, home: Path) -> str:
    """The chart view of the experiment that was last swept."""
    try:
        client = backend.connect(uri, Store(home), print)
        latest = [
            run.info
            for some in backend.batches(list(backend.experiment_ids(client)))
            for run in client.search_runs(some, "tags.`lrsweep.kind` != ''", max_results=1)
        ]
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{uri} cannot be opened: {error}") from None
    if not latest:
        return ""
    experiment = max(latest, key=lambda run: run.start_time).experiment_id
    view = {
        "workflowType": "machine_learning",
        "compareRunsMode": "CHART",
        "searchFilter": "tags.`lrsweep.kind` = 'trial'",
    }
    query = urlencode(view, quote_via=quote)
    return f"#/experiments/{experiment}/runs?{query}"


def _listens(port: int) -> bool:
    with socket.socket() as attempt:
        return attempt.connect_ex((_HOST, port)) == 0


def _free_port(asked: int | None) -> int:
    for port in [asked] if asked else [5000, 0]:
        try:
            with socket.create_server((_HOST, port)) as trial:
                return int(trial.getsockname()[1])
        except (OSError, OverflowError):
            continue
    raise InputError(f"--port {asked} cannot be used. Choose another, or leave it out.")
