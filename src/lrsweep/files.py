"""Writing a file so that it is either whole or absent, whenever the process dies."""

import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def to_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)


def relative(path: Path, start: Path) -> str:
    """The way from `start` to `path`. Between two of Windows's drives there is none."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return str(path)


def is_whole_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            # Where a comment's length is damaged, the members after it are read as that comment.
            hides_members = any(member.comment for member in archive.infolist())
            return not hides_members and archive.testzip() is None
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
        return False
