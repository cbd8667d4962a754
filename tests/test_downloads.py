import functools
import hashlib
import http.server
import threading

import keras

from lrsweep.training import downloads
from running import free_port


def test_keras_downloads_into_its_cache(home, monkeypatch):
    (home / "mnist.npz").write_bytes(content := b"digits")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=home)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        checksums = {"mnist": {"mnist.npz": hashlib.sha256(content).hexdigest()}}
        monkeypatch.setattr(downloads, "_KERAS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(downloads, "_CHECKSUMS", checksums)
        monkeypatch.setattr(
            keras.utils, "get_file", functools.partial(keras.utils.get_file, cache_dir=home)
        )
        assert downloads.download("mnist") == home / "datasets/mnist.npz"
    assert (home / "datasets/mnist.npz").read_bytes() == content


def test_offline_the_error_names_the_ways_out(processes, home):
    offline = {
        "https_proxy": f"http://127.0.0.1:{free_port()}",
        "no_proxy": "",
        "KERAS_HOME": str(home),
    }
    output = processes.sweep("workload=mlp", "data=cifar10", env=offline).finish(2)
    assert "Point data.path at a copy, or use data=digits" in output
