"""`lrsweep ui`: MLflow's own UI, small and on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lrsweep import environment, masking
from lrsweep.config import concealed
from lrsweep.errors import InputError
from lrsweep.tracking.quiet import quiet
from lrsweep.workers.starting import kill_family

_HOST = "127.0.0.1"


def ui(asked: str | None, port: int | None) -> None:
    with quiet():
        from lrsweep.tracking import addresses, lookup

        uri = addresses.resolve(concealed.resolved(asked), Path.cwd())
        _serve(uri, lookup.curves_page(uri, Path.cwd()), port)


def _serve(uri: str, page: str, port: int | None) -> None:
    if uri.startswith("http"):
        print(f"Your tracker has its own UI: {masking.mask(uri).rstrip('/')}/{page}")
        return

    port = _free_port(port)
    small = {
        "MLFLOW_BACKEND_STORE_URI": uri,  # not an argument, where others could read its password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
    }
    arguments = ["server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "mlflow", *arguments],
            env=os.environ | small | environment.SAFE_PATH,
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
