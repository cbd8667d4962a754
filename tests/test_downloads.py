import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest

from lrsweep.data import downloads
from lrsweep.errors import InputError
from running import free_port, sweep


@pytest.fixture
def served(home, monkeypatch):
    """A site on loopback with a small mnist.npz."""
    np.savez(file := home / "mnist.npz", x=np.arange(160).reshape(40, 2, 2), y=np.arange(40) % 2)
    checksums = {"mnist": {file.name: hashlib.sha256(file.read_bytes()).hexdigest()}}
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=home)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(downloads, "_KERAS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(downloads, "_CHECKSUMS", checksums)
        monkeypatch.setenv("KERAS_HOME", str(home / "keras"))
        yield file
        server.shutdown()


def test_a_download_says_that_it_is_one_and_happens_once(served, home, capsys):
    for said in (True, False):
        sweep("workload=mlp", "data=mnist", "dry_run=true")
        assert ("Downloading http://127.0.0.1" in capsys.readouterr().out) == said
    assert (home / "keras/datasets/mnist.npz").read_bytes() == served.read_bytes()


def test_a_damaged_download_is_not_kept(served, home):
    served.write_bytes(served.read_bytes()[:-9])
    with pytest.raises(InputError, match="cut short or damaged"):
        sweep("workload=mlp", "data=mnist")
    assert list((home / "keras/datasets").iterdir()) == []


def test_offline_the_error_names_the_ways_out(processes, home):
    offline = {
        "https_proxy": f"http://127.0.0.1:{free_port()}",
        "no_proxy": "",
        "KERAS_HOME": str(home),
    }
    output = processes.sweep("workload=mlp", "data=cifar10", env=offline).finish(2)
    assert "Point data.path at a copy, or use data=digits" in output
