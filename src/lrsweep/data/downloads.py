"""Fetching the named data sets into Keras's cache, where `keras.datasets` finds them too."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from lrsweep.errors import InputError
from lrsweep.files import atomic

Watch = Callable[[str, Iterable[bytes], int], Iterator[bytes]]
"""Passes on the chunks of a download of so many bytes from an address, showing its progress."""

_SILENT_SECONDS = 30
_KERAS = "https://storage.googleapis.com/tensorflow/tf-keras-datasets"
_TORONTO = "https://www.cs.toronto.edu/~kriz"
_CHECKSUMS = {
    "mnist": {"mnist.npz": "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"},
    "fashion_mnist": {
        "train-labels-idx1-ubyte.gz": (
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"
        ),
        "train-images-idx3-ubyte.gz": (
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"
        ),
        "t10k-labels-idx1-ubyte.gz": (
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"
        ),
        "t10k-images-idx3-ubyte.gz": (
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"
        ),
    },
    "cifar10": {"cifar-10-binary.tar.gz": "c32a1d4ab5d03f1284b67883e8d87530"},
}


def unwatched(address: str, chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    return iter(chunks)


def download(name: str, watch: Watch) -> Path:
    """The set's file, or the folder of its files."""
    site = _TORONTO if name == "cifar10" else _KERAS
    cache = Path(os.environ.get("KERAS_HOME", "~/.keras")).expanduser() / "datasets"
    folder = cache / "fashion-mnist" if name == "fashion_mnist" else cache
    files = {folder / file: checksum for file, checksum in _CHECKSUMS[name].items()}
    try:
        for file, checksum in files.items():
            if not _matches(file, checksum):
                _fetch(f"{site}/{file.name}", file, checksum, watch)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"data={name} could not be downloaded. Point data.path at a copy, or use data=digits, "
            f"which needs no network.\n({error})"
        ) from None
    return folder if len(files) > 1 else next(iter(files))


def _fetch(address: str, file: Path, checksum: str, watch: Watch) -> None:
    with urlopen(address, timeout=_SILENT_SECONDS) as response, atomic(file) as draft:
        chunks = iter(lambda: response.read(1 << 16), b"")
        with draft.open("wb") as output:
            output.writelines(watch(address, chunks, response.length or 0))
        if not _matches(draft, checksum):
            raise OSError(f"{address} arrived cut short or damaged")


def _matches(file: Path, checksum: str) -> bool:
    if not file.exists():
        return False
    with file.open("rb") as content:
        algorithm = "md5" if len(checksum) == 32 else "sha256"  # as each set's makers publish it
        return hashlib.file_digest(content, algorithm).hexdigest() == checksum
