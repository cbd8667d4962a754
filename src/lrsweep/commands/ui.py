"""`lrsweep ui`: MLflow's own UI, small and on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from lrsweep import environment, masking
from lrsweep.config import concealed
from lrsweep.errors import InputError
from lrsweep.report.links import UI_HOST, UI_PORT
from lrsweep.tracking.quiet import quiet
from lrsweep.workers.starting import kill_family


def ui(asked: str | None, port: int | None) -> None:
    if asked and asked.isdecimal():
        port, asked = int(asked), None
    if asked and ":" not in asked and not asked.startswith("databricks"):
        raise InputError(
            f"{asked} is neither a port nor a store's address. Write it as in "
            "tracking.uri=sqlite:///mlflow.db."
        )
    with quiet():
        from lrsweep.tracking import addresses, lookup

        uri = addresses.resolve(concealed.resolved(asked), Path.cwd())
        pages = lookup.pages(uri, Path.cwd())
        if uri.startswith("http"):
            print(f"Your tracker has its own UI.\n{_links(masking.mask(uri).rstrip('/'), pages)}")
        else:
            _serve(uri, pages, port)


def _links(host: str, pages: Mapping[str, str]) -> str:
    return "\n".join(f"{what + ':':<11} {host}/{page}" for what, page in pages.items())


def _serve(uri: str, pages: Mapping[str, str], port: int | None) -> None:
    port = _free_port(port)
    small = {
        "MLFLOW_BACKEND_STORE_URI": uri,  # not an argument, where others could read its password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
    }
    arguments = ["server", "--host", UI_HOST, "--port", str(port), "--workers", "1"]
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
                print(_links(f"http://{UI_HOST}:{port}", pages))
                print("Ctrl-C stops the UI.", flush=True)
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
        return attempt.connect_ex((UI_HOST, port)) == 0


def _free_port(asked: int | None) -> int:
    for port in [asked] if asked else [UI_PORT, 0]:
        try:
            with socket.create_server((UI_HOST, port)) as trial:
                return int(trial.getsockname()[1])
        except (OSError, OverflowError):
            continue
    raise InputError(f"Port {asked} cannot be used. Choose another, or leave it out.")
