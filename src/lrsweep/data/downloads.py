"""Fetching the named data sets into Keras's cache.

`keras.datasets` would unpickle CIFAR-10, so Keras only downloads and `lrsweep.data` reads.
"""

from pathlib import Path

import keras

from lrsweep.errors import InputError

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


def download(name: str) -> Path:
    """The set's file, or the folder of its files."""
    site = _TORONTO if name == "cifar10" else _KERAS
    subdir = "datasets/fashion-mnist" if name == "fashion_mnist" else "datasets"
    try:
        files = [
            Path(keras.utils.get_file(file, f"{site}/{file}", file_hash=sum_, cache_subdir=subdir))
            for file, sum_ in _CHECKSUMS[name].items()
        ]
    except Exception as error:  # Keras raises a plain Exception
        raise InputError(
            f"data={name} could not be downloaded. Point data.path at a copy, or use data=digits, "
            f"which needs no network.\n({error})"
        ) from None
    return files[0] if len(files) == 1 else files[0].parent
