"""The examples that any source gives, and the checks on those that come as arrays."""

import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.config.schema import Settings
from lrsweep.data import targets
from lrsweep.data.arrays import RawSplits
from lrsweep.data.columns import Column, Numbers
from lrsweep.errors import InputError


@dataclass(frozen=True)
class Examples:
    x: NDArray[Any] | list[Column]
    target: targets.Target
    test_from: int  # the examples from here on are the source's own test set
    notes: list[str] = field(default_factory=list)  # on how the source was read
    skipped: list[str] = field(default_factory=list)


def from_arrays(raw: RawSplits, settings: Settings) -> Examples:
    try:
        return _from_arrays(raw, settings)
    except InputError as error:
        source = f"data.path={settings['data.path']}" if "data.path" in settings else "The data"
        raise InputError(f"{source}: {error}") from None


def _from_arrays(raw: RawSplits, settings: Settings) -> Examples:
    names = [name for name in ("train", "test") if f"x_{name}" in raw]
    parts = [_checked(raw[f"x_{name}"], raw[f"y_{name}"], name) for name in names]
    if len({(x.shape[1:], y.dtype.kind in "US") for x, y in parts}) > 1:
        raise InputError("its training and test examples differ in shape or kind.")
    x, y = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    asked = settings.get("data.target")
    is_images = x.ndim > 2 or settings["data"] != "file"
    if not asked and is_images and targets.are_whole(y):
        asked = "class"
    target = targets.of(y, np.arange(len(y)), asked)
    test_from = len(parts[0][0])
    if x.dtype == np.uint8:
        return Examples(x, target, test_from)
    if x.ndim > 2:
        return Examples(x.astype(np.float32, copy=False), target, test_from)
    return Examples([Numbers(str(at), column) for at, column in enumerate(x.T)], target, test_from)


def _checked(x: NDArray[Any], y: NDArray[Any], split: str) -> tuple[Any, Any]:
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.ndim != 1 or not 1 <= x.ndim <= 4 or x.dtype.kind not in "biuf" or not x.size:
        raise InputError(
            f"x is {x.dtype} of shape {x.shape} and y has shape {y.shape}. "
            "Give rows or images of real numbers, and one label for each (not one-hot)."
        )
    if y.dtype.kind not in "biufSU":
        raise InputError(
            f"y_{split} is {y.dtype}. Give labels as real numbers or text: a date, for example, "
            "as days since a start."
        )
    if len(x) != len(y):
        raise InputError(f"x_{split} has {len(x)} examples and y_{split} has {len(y)}.")
    for name, array in {"x": x, "y": y}.items():
        if array.dtype.kind == "f" and (bad := _not_finite(array)).size:
            raise InputError(
                f"{name}_{split}[{bad[0, 0]}] is missing or infinite. Fill or remove such examples."
            )
    if y.dtype.kind == "S":
        y = np.strings.decode(y, errors="backslashreplace")
    if y.dtype.kind == "U":
        y = np.array([unicodedata.normalize("NFC", label) for label in y])
    return (x[..., None] if x.ndim in (1, 3) else x), y


def _not_finite(array: NDArray[Any]) -> NDArray[np.intp]:
    with np.errstate(over="ignore"):
        return np.argwhere(~np.isfinite(array.astype(np.float32, copy=False)))
