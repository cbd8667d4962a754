"""From raw arrays to the splits that a network trains on."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.data.arrays import Arrays
from lrsweep.errors import InputError
from lrsweep.identity import digest
from lrsweep.settings import Settings


@dataclass(frozen=True)
class Description:
    """What a network needs to know of its data. Statistics come from the training split alone."""

    sizes: dict[str, int]
    shape: list[int]
    classes: int  # 0 where the target is a number
    x_offset: list[float]  # by column for a table, else one value
    x_scale: list[float]
    y_offset: float
    y_scale: float
    content: str

    @classmethod
    def load(cls, folder: Path) -> "Description":
        return cls(**json.loads((folder / "description.json").read_text()))


def save(raw: Arrays, settings: Settings, folder: Path) -> None:
    """Check, split and describe the data, and write it where workers can map it."""
    source = f"data.path={settings['data.path']}" if "data.path" in settings else "The data"
    parts = [
        _checked(raw[f"x_{name}"], raw[f"y_{name}"], name, source)
        for name in ("train", "test")
        if f"x_{name}" in raw
    ]
    if len({(x.shape[1:], y.dtype.kind in "US") for x, y in parts}) > 1:
        raise InputError(f"{source}: its training and test examples differ in shape or kind.")
    x, y = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    classes = 0
    if _target(x, y, settings, source) == "class":
        names, y = np.unique(y, return_inverse=True)
        if not 2 <= (classes := len(names)) <= len(y) / 2:
            raise InputError(
                f"{source}: {classes} classes among {len(y)} examples. "
                "Check data.label, or set data.target=number."
            )
    chosen = _choose(y if classes else np.zeros(len(y), int), len(parts[0][0]), settings)

    arrays = {f"x_{name}": x[rows] for name, rows in chosen.items()}
    y = y.astype(np.int32) if classes else y.astype(np.float32)[:, None]
    arrays |= {f"y_{name}": y[rows] for name, rows in chosen.items()}
    x, y = arrays["x_train"], arrays["y_train"]
    if x.ndim == 2:
        offset, scale = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
    else:
        offset, scale = np.zeros(1), np.array([max(float(x.max()), -float(x.min()))])
    description = Description(
        sizes={name: len(rows) for name, rows in chosen.items()},
        shape=list(x.shape[1:]),
        classes=classes,
        x_offset=offset.tolist(),
        x_scale=np.where(scale > 0, scale, 1).tolist(),
        y_offset=float(y.mean(dtype=np.float64)),
        y_scale=float(y.std(dtype=np.float64)) or 1.0,
        content=digest(classes, list(arrays), *arrays.values()),
    )
    folder.mkdir()
    for name, array in arrays.items():
        np.save(folder / name, array)
    (folder / "description.json").write_text(json.dumps(asdict(description)))


def load(folder: Path, split: str) -> tuple[NDArray[Any], ...]:
    return tuple(np.load(folder / f"{axis}_{split}.npy", mmap_mode="r") for axis in "xy")


def _checked(x: NDArray[Any], y: NDArray[Any], split: str, source: str) -> tuple[Any, Any]:
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.ndim != 1 or not 1 <= x.ndim <= 4 or x.dtype.kind not in "biuf":
        raise InputError(
            f"{source}: x is {x.dtype} of shape {x.shape} and y has shape {y.shape}. "
            "Give numeric rows or images, and one label for each (not one-hot)."
        )
    if len(x) != len(y):
        raise InputError(f"{source}: x_{split} has {len(x)} examples and y_{split} has {len(y)}.")
    x = x[..., None] if x.ndim in (1, 3) else x
    with np.errstate(over="ignore"):
        x = x if x.dtype == np.uint8 else x.astype(np.float32)
    for name, array in {"x": x, "y": y}.items():
        if array.dtype.kind == "f" and (bad := np.argwhere(~np.isfinite(array))).size:
            raise InputError(
                f"{source}: {name}_{split}[{bad[0, 0]}] is missing or infinite. "
                "Fill or remove such examples."
            )
    return x, y


def _target(x: NDArray[Any], y: NDArray[Any], settings: Settings, source: str) -> str:
    asked: str | None = settings.get("data.target")
    if y.dtype.kind in "US":
        if asked == "number":
            raise InputError(f"data.target=number: the labels are text, such as {str(y[0])!r}.")
        return "class"
    if asked:
        return asked
    if (y % 1).any():
        return "number"
    if x.ndim > 2 or settings["data"] != "file" or np.isin(y, (0, 1)).all():
        return "class"
    raise InputError(
        f"{source}: its labels are whole numbers from {y.min():g} to {y.max():g}, which could be "
        "classes or amounts. Set data.target=class or data.target=number."
    )


def _choose(strata: NDArray[Any], own_test_from: int, settings: Settings) -> dict[str, Any]:
    """The rows of each split that has any. Asking for fewer training rows leaves the others."""

    def take(split: str, rows: NDArray[Any], default: int) -> NDArray[Any]:
        count = settings.get(f"data.{split}", default)
        if count > len(rows):
            raise InputError(f"data.{split}={count}: there are only {len(rows)} examples for it.")
        return rows[:count]

    pool = _interleave(strata[:own_test_from])
    if own_test_from < len(strata):
        test = own_test_from + _interleave(strata[own_test_from:])
        test = take("test", test, len(test))
    else:
        test = take("test", pool, len(pool) // 5 if settings["data"] == "digits" else 0)
        pool = pool[len(test) :]
    validation = take("validation", pool, len(pool) // 10)
    pool = pool[len(validation) :]
    if not len(pool):
        raise InputError("data.validation and data.test leave no training examples. Lower them.")
    chosen = {"train": take("train", pool, len(pool)), "validation": validation, "test": test}
    return {name: rows for name, rows in chosen.items() if len(rows)}


def _interleave(strata: NDArray[Any]) -> NDArray[Any]:
    """A fixed shuffle in which every stretch holds each class in its overall proportion."""
    shuffled = np.random.default_rng(0).permutation(len(strata))
    by_class = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sizes = np.bincount(strata)
    rank = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return by_class[np.argsort((rank + 0.5) / np.repeat(sizes, sizes), kind="stable")]
