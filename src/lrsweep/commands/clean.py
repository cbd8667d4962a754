"""`lrsweep clean`: empty the store."""

from pathlib import Path

from lrsweep.store.store import Store


def clean() -> None:
    freed = Store(Path.cwd()).clean()
    print(f"Freed {freed / 1e6:,.1f} MB. Sweep folders and MLflow runs are untouched.")
