"""From examples to the splits that a network trains on."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.config.schema import Settings
from lrsweep.data import features, notes
from lrsweep.data.description import Description, Encoding
from lrsweep.data.examples import Examples
from lrsweep.digests import digest
from lrsweep.errors import InputError


def save(examples: Examples, settings: Settings, folder: Path) -> None:
    """Split, encode and describe the data, and write it where workers can map it."""
    x, y, classes = examples.x, examples.target.y, len(examples.target.classes)
    chosen = _choose(y if classes else np.zeros(len(y), np.int8), examples.test_from, settings)
    if isinstance(x, list):
        encoding = features.fit(x, chosen["train"])
        arrays = {f"x_{name}": features.encode(x, encoding, rows) for name, rows in chosen.items()}
    else:
        encoding = Encoding([], [], [])
        arrays = {f"x_{name}": x[rows] for name, rows in chosen.items()}
    y_shift = 0.0 if classes else features.needed_shift(y[chosen["train"]])
    y = y if classes else (y - y_shift).astype(np.float32)[:, None]
    arrays |= {f"y_{name}": y[rows] for name, rows in chosen.items()}

    x_offset, x_scale = _input_statistics(arrays["x_train"], len(encoding.categories))
    sizes = {name: len(rows) for name, rows in chosen.items()}
    # A stored model holds the encoding, so it is no model of equal arrays under other names.
    front = None if encoding.changes_nothing else asdict(encoding)
    Description(
        sizes=sizes,
        shape=list(arrays["x_train"].shape[1:]),
        classes=classes,
        x_offset=x_offset,
        x_scale=x_scale,
        y_shift=y_shift,
        y_offset=float(arrays["y_train"].mean(dtype=np.float64)),
        y_scale=float(arrays["y_train"].std(dtype=np.float64)) or 1.0,
        encoding=encoding,
        content=digest(classes, front, y_shift, list(arrays), *arrays.values()),
        notes=notes.write(examples, sizes),
    ).save(folder)
    for name, array in arrays.items():
        np.save(folder / name, array)


def load(folder: Path, split: str) -> tuple[NDArray[Any], ...]:
    return tuple(np.load(folder / f"{axis}_{split}.npy", mmap_mode="r") for axis in "xy")


def _input_statistics(x: NDArray[Any], categories: int) -> tuple[list[float], list[float]]:
    """The offsets and scales that standardise a table's numbers, or bring pixels within 1."""
    if x.ndim > 2:
        return [0.0], [max(float(x.max()), -float(x.min())) or 1.0]
    offsets, scales = [], []
    for at in range(x.shape[1] - categories):  # one at a time, to spare a float64 copy of all
        column = x[:, at].astype(np.float64)
        offsets.append(float(column.mean()))
        scales.append(float(column.std()) or 1.0)
    return offsets, scales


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
