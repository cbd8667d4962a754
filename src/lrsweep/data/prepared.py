"""A folder of prepared data: written safely beside other launches, and checked before use."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from lrsweep.data.description import FILE_NAME
from lrsweep.digests import digest_path

_CHECKSUMS = "checksums.json"


def is_whole(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUMS).read_bytes() == _checksums(folder)
    except OSError:
        return False


@contextmanager
def writing(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, whose files then take the place of those that differ in `folder`.

    Sound files stay as they are, since the workers of another launch may have mapped them.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".draft-") as name:
        draft = Path(name)
        yield draft
        (draft / _CHECKSUMS).write_bytes(_checksums(draft))
        with FileLock(folder.with_suffix(".lock")):
            folder.mkdir(exist_ok=True)
            for file in list(draft.iterdir()):
                old = folder / file.name
                if not old.exists() or digest_path(old) != digest_path(file):
                    file.replace(old)


def _checksums(folder: Path) -> bytes:
    files = sorted([*folder.glob("[xy]_*.npy"), folder / FILE_NAME])
    return json.dumps({file.name: digest_path(file) for file in files}).encode()
