"""Content hashes, from which fingerprints and trial ids are made."""

import hashlib
import json
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path

import numpy as np


def digest(*parts: object) -> str:
    """Hash arrays, bytes and JSON values."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            whole.update(f"{part.dtype}{part.shape}".encode())
            whole.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
            continue
        if isinstance(part, np.ndarray):
            part = repr(part.tolist())
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        whole.update(len(data).to_bytes(8) + data)
    return whole.hexdigest()[:24]


def digest_path(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def versions() -> dict[str, str]:
    """The versions that a result depends on.

    lrsweep's own includes a hash of its data and training code, which an edit to a checkout
    changes without changing the version number.
    """
    found = {name: metadata.version(name) for name in ("lrsweep", "tensorflow", "keras", "numpy")}
    package = Path(str(files("lrsweep")))
    sources = sorted([*package.glob("data/**/*.py"), *package.glob("training/**/*.py")])
    return found | {"lrsweep": f"{found['lrsweep']}+{digest(*map(digest_path, sources))[:8]}"}
