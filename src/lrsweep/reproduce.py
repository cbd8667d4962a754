"""The `reproduce/` folder: the sweep's command, configs, sources and library versions."""

import os
import platform
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from lrsweep.errors import redact
from lrsweep.files import atomic, write_text
from lrsweep.origin import IN_MEMORY, Origin, key_of
from lrsweep.usercode import import_root

_SCRIPT = """#!/bin/sh
# Repeats the sweep: pip install -r requirements.txt (on Python {python}), then sh run.sh.
# Data is not copied. Put it at the same relative paths, or add overrides: sh run.sh data.path=...
{warning}cd "$(dirname "$0")" || exit
exec lrsweep run {arguments} "$@"
"""
# They say where and how to run, not what.
_LOCAL = ("hydra.", "hydra/launcher", "tracking.uri", "engine.scheduler")
_OUTPUT = ("multirun", "mlartifacts")


def read_configs(origin: Origin) -> dict[str, dict[Path, str]]:
    """The YAML files under each of Hydra's flags. Read at launch, as they may be edited later."""
    configs: dict[str, dict[Path, str]] = {}
    for flag, source in zip(("config-path", "config-dir"), origin.configs, strict=False):
        configs[flag] = {}
        for folder, inner, names in os.walk(source):
            # The user's config folder may well be the launch folder.
            inner[:] = [name for name in inner if name[0] != "." and name not in _OUTPUT]
            for file in (Path(folder, name) for name in names if name.endswith(".yaml")):
                text = file.read_text(encoding="utf-8", errors="replace")
                configs[flag][file.relative_to(source)] = redact(text)
    return configs


def copy_sources(origin: Origin, sources: Mapping[str, Sequence[Path]]) -> dict[str, str]:
    """`sources` has the user's files by the `file.py:name` that imported them.

    Returns how those references read from inside the folder.
    """
    moved = {}
    for reference, files in sources.items():
        where, _, name = reference.rpartition(":")
        main = (origin.home / Path(where).expanduser()).resolve()
        for file in files:
            bases = origin.home, import_root(main), import_root(file)
            inside = file.relative_to(next(filter(file.is_relative_to, bases)))
            with atomic(origin.folder / "reproduce" / inside) as draft:
                shutil.copyfile(file, draft)
            if file == main:
                moved[reference] = f"{inside}:{name}"
    return moved


def write(
    origin: Origin, configs: Mapping[str, Mapping[Path, str]], sources: Mapping[str, Sequence[Path]]
) -> None:
    folder = origin.folder / "reproduce"
    overrides = [
        override
        for override in origin.overrides
        if not key_of(override).startswith(_LOCAL) or key_of(override).startswith("hydra.sweeper")
    ]
    moved = copy_sources(origin, sources)
    moved[f"{origin.home}{os.sep}"] = ""

    flags = ["-m"] if origin.multirun else []
    for flag, texts in configs.items():
        (folder / flag).mkdir(parents=True, exist_ok=True)
        for file, text in texts.items():
            write_text(folder / flag / file, _relocate(text, moved))
        flags.append(f'--{flag} "$PWD/{flag}"')
    flags += [shlex.quote(flag) for flag in origin.flags if flag.startswith("--config-name")]

    arguments = " ".join([*flags, shlex.join(_relocate(o, moved) for o in overrides)])
    warning = f"# The task lived in a notebook or script: replace {IN_MEMORY} with its file.\n"
    script = _SCRIPT.format(
        python=platform.python_version(),
        arguments=arguments,
        warning=warning * bool(origin.pickled),
    )
    write_text(folder / "run.sh", script)
    write_text(folder / "requirements.txt", "".join(f"{pin}\n" for pin in _pins()))


def _relocate(text: str, moved: Mapping[str, str]) -> str:
    for old, new in moved.items():
        text = text.replace(old, new)
    return text


def _pins() -> list[str]:
    """lrsweep and the libraries that it names, as far as they are installed."""
    names = {re.split(r"[^\w.-]", need)[0] for need in metadata.requires("lrsweep") or ()}
    pins = []
    for name in ["lrsweep", *sorted(names)]:
        with suppress(metadata.PackageNotFoundError):
            pins.append(f"{name}=={metadata.version(name)}")
    return pins
