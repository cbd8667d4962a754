"""Readers of binary data sets: IDX folders, .npz files and CIFAR's binary archive.

Each returns x_train and y_train, and x_test and y_test where the set has them. None unpickles.
"""

import gzip
import math
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.errors import InputError

RawSplits = dict[str, NDArray[Any]]

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile, tarfile.TarError)


def read(path: Path) -> RawSplits:
    reader = _idx_folder if path.is_dir() else _npz if path.suffix.lower() == ".npz" else _cifar
    try:
        return reader(path)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read ({error}). Save or fetch it again.") from None


def _idx_folder(folder: Path) -> RawSplits:
    arrays = {}
    for split, marks in {"train": ("train",), "test": ("t10k", "test")}.items():
        for axis, kind in {"x": "images", "y": "labels"}.items():
            files = sorted(
                file
                for file in folder.glob(f"[!.]*{kind}*")
                if file.is_file() and any(mark in file.name for mark in marks)
            )
            if len({file.name.removesuffix(".gz") for file in files}) > 1:
                names = ", ".join(file.name for file in files)
                raise InputError(f"{folder} has several {split} {kind} files ({names}). Keep one.")
            if files:
                arrays[f"{axis}_{split}"] = _idx(files[0])
    return _paired(arrays, f"{folder} needs IDX files named like train-images* and train-labels*")


def _idx(file: Path) -> NDArray[Any]:
    try:
        raw = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    except _DAMAGE as error:
        raise InputError(f"{file} is truncated or damaged ({error}). Fetch it again.") from None
    if len(raw) < 4 or raw[:2] != b"\0\0" or raw[2] not in _IDX_TYPES:
        raise InputError(f"{file} is not an IDX file.")
    start, dtype = 4 + 4 * raw[3], np.dtype(_IDX_TYPES[raw[2]])
    shape = [int.from_bytes(raw[at : at + 4]) for at in range(4, start, 4)]
    if len(raw) != (size := start + math.prod(shape) * dtype.itemsize):
        raise InputError(
            f"{file} is truncated or damaged: its header promises {size:,} bytes and it has "
            f"{len(raw):,}. Fetch it again."
        )
    return np.frombuffer(raw, dtype, offset=start).reshape(shape)


def _npz(file: Path) -> RawSplits:
    wanted = "x and y, or x_train and y_train with optional x_test and y_test"
    if not zipfile.is_zipfile(file):
        raise InputError(f"{file} is not a whole .npz file. Save it again with numpy.savez.")
    with np.load(file, allow_pickle=False) as archive:
        names = {{"x": "x_train", "y": "y_train"}.get(k.lower(), k.lower()): k for k in archive}
        if len(names) < len(archive) or names.keys() - {"x_train", "y_train", "x_test", "y_test"}:
            raise InputError(f"{file} holds {', '.join(archive)}. It should hold {wanted}.")
        arrays = {name: archive[key] for name, key in names.items()}
    return _paired(arrays, f"{file} needs {wanted}")


def _cifar(file: Path) -> RawSplits:
    batches = {}
    with tarfile.open(file) as archive:
        for member in archive:
            if member.name.endswith(".bin") and (content := archive.extractfile(member)):
                batches[member.name] = np.frombuffer(content.read(), np.uint8).reshape(-1, 3073)
    arrays = {}
    for split, mark in {"train": "data_batch", "test": "test_batch"}.items():
        if chosen := [batches[name] for name in sorted(batches) if mark in name]:
            rows = np.concatenate(chosen)
            arrays[f"x_{split}"] = rows[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            arrays[f"y_{split}"] = rows[:, 0]
    return _paired(arrays, f"{file} should be the binary version, cifar-10-binary.tar.gz")


def _paired(arrays: RawSplits, problem: str) -> RawSplits:
    if not {"x_train", "y_train"} <= arrays.keys() or len(arrays) == 3:
        raise InputError(f"{problem}; found {', '.join(arrays) or 'none of that'}.")
    return arrays
