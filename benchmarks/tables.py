"""Time and peak memory of reading 200 MB tables: python benchmarks/tables.py [KIND...]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from timing import measure

SIZE = 200_000_000
ROWS_AT_ONCE = 10_000


def numeric(random, rows):
    return pd.DataFrame(random.normal(size=(len(rows), 20)).round(6)).add_prefix("x")


def mixed(random, rows):
    count = len(rows)
    seconds = random.integers(1_600_000_000, 1_700_000_000, count)
    return pd.DataFrame(
        {
            "id": rows,
            "when": pd.to_datetime(seconds, unit="s"),
            "shop": [f"shop {number}" for number in random.integers(50_000, size=count)],
            "drink": random.choice(["café", "thé", "milk, hot"], count),
            "remark": [f"order {row}, paid at the till" for row in rows],
            "weight": np.where(random.random(count) < 0.1, np.nan, random.random(count).round(4)),
            "price": random.lognormal(3, size=count).round(2),
            "items": random.integers(10, size=count),
        }
    )


def pixels(random, rows):
    """Short cells, so the most cells for its size."""
    values = random.integers(256, size=(len(rows), 784))
    return pd.DataFrame(values * (random.random(values.shape) < 0.2)).add_prefix("pixel")


def narrow(random, rows):
    """The most rows for its size."""
    return pd.DataFrame(random.normal(size=(len(rows), 2)).round(6)).add_prefix("x")


def write(path, kind):
    random, count = np.random.default_rng(0), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        while file.tell() < SIZE:
            block = kind(random, np.arange(count, count + ROWS_AT_ONCE))
            block["label"] = random.integers(2, size=ROWS_AT_ONCE)
            block.to_csv(file, header=count == 0, index=False)
            count += ROWS_AT_ONCE
    return count


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (numeric, mixed, pixels, narrow)}
    for name in sys.argv[1:] or kinds:
        with tempfile.TemporaryDirectory() as home:
            count = write(Path(home, "table.csv"), kinds[name])
            settings = "workload=mlp", "data=file", "data.path=table.csv", "data.label=label"
            plan = "lrsweep", "run", *settings, "epochs=1", "dry_run=true"
            first, again = measure(*plan, folder=home), measure(*plan, folder=home)
        print(
            f"{name}: {count:,} rows in {first.seconds:.0f} s, with a peak of "
            f"{first.driver_mb:.0f} MB; again in {again.seconds:.1f} s"
        )
