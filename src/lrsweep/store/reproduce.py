"""The `reproduce/` folder: the sweep's command, configs, sources and library versions."""

import os
import platform
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from lrsweep.config.origin import CONF, Origin
from lrsweep.config.overrides import IN_MEMORY, key_of, sets_environment
from lrsweep.files import atomic, relative, write_text
from lrsweep.masking import mask_passwords
from lrsweep.store import names
from lrsweep.trials.usercode import import_root

_SCRIPT = """#!/bin/sh
# Repeats the sweep: pip install -r requirements.txt (on Python {python}), then sh run.sh.
# Data is not copied. Put it at the same relative paths, or add overrides: sh run.sh data.path=...
{warning}cd "$(dirname "$0")" || exit
exec lrsweep {subcommand} {arguments} "$@"
"""
# They say where and how to run, not what.
_LOCAL = ("hydra.", "hydra/launcher", "tracking.uri", "engine.scheduler")
_FLAGS = ("config-path", "config-dir")


def read_configs(origin: Origin, composed: Callable[[], Iterable[str]]) -> dict[Path, str]:
    """All of lrsweep's YAML, and of the user's what was composed, by its place in the folder."""
    configs = {}
    for flag, source in zip(_FLAGS, origin.configs, strict=False):
        if source.resolve() == CONF:
            files = list(source.rglob("*.yaml"))
        else:
            files = [source / f"{name.removesuffix('.yaml')}.yaml" for name in composed()]
        for file in filter(Path.is_file, files):
            inside = Path(os.path.normpath(flag / file.relative_to(source)))
            if inside.is_relative_to(flag):
                configs[inside] = mask_passwords(file.read_text(encoding="utf-8"))
    return configs


def copy_sources(origin: Origin, sources: Mapping[str, Sequence[Path]]) -> None:
    """`sources` has the user's files by the `file.py:name` that imported them."""
    for reference, files in sources.items():
        for file in files:
            with atomic(origin.folder / names.REPRODUCE / _place(origin, reference, file)) as draft:
                shutil.copyfile(file, draft)


def _main(origin: Origin, reference: str) -> Path:
    return (origin.home / Path(reference.rpartition(":")[0]).expanduser()).resolve()


def _place(origin: Origin, reference: str, file: Path) -> Path:
    bases = origin.home, import_root(_main(origin, reference)), import_root(file)
    return file.relative_to(next(filter(file.is_relative_to, bases)))


def _travels(override: str) -> bool:
    key = key_of(override)
    return (
        not key.startswith(_LOCAL) or key.startswith("hydra.sweeper") or sets_environment(override)
    )


def write(
    origin: Origin, configs: Mapping[Path, str], sources: Mapping[str, Sequence[Path]]
) -> None:
    folder = origin.folder / names.REPRODUCE
    overrides = list(filter(_travels, origin.overrides))
    moved = {
        reference: f"{_place(origin, reference, file)}:{reference.rpartition(':')[2]}"
        for reference, files in sources.items()
        for file in files
        if file == _main(origin, reference)
    }
    moved[f"{origin.home}{os.sep}"] = ""

    flags = [shlex.quote(relative(sweep, folder)) for sweep in origin.earlier]
    if origin.multirun and origin.subcommand == "run":
        flags.append("-m")
    for flag in _FLAGS[: len(origin.configs)]:
        flags.append(f'--{flag} "$PWD/{flag}"')
    flags += [shlex.quote(flag) for flag in origin.flags if flag.startswith("--config-name")]

    arguments = " ".join([*flags, shlex.join(_relocate(o, moved) for o in overrides)])
    warning = f"# The task lived in a notebook or script: replace {IN_MEMORY} with its file.\n"
    script = _SCRIPT.format(
        python=platform.python_version(),
        subcommand=origin.subcommand,
        arguments=arguments,
        warning=warning if origin.memory.factory else "",
    )
    write_text(folder / names.SCRIPT, script)  # first, as it marks the folder as lrsweep's
    for flag in _FLAGS[: len(origin.configs)]:
        (folder / flag).mkdir(exist_ok=True)
    for file, text in configs.items():
        write_text(folder / file, _relocate(text, moved))
    copy_sources(origin, sources)
    write_text(folder / "requirements.txt", "".join(f"{pin}\n" for pin in _pins()))


def _relocate(text: str, moved: Mapping[str, str]) -> str:
    for old, new in moved.items():
        text = text.replace(old, new)
    return text


def _pins() -> list[str]:
    """lrsweep and the libraries that it names, as far as they are installed."""
    needed = {re.split(r"[^\w.-]", need)[0] for need in metadata.requires("lrsweep") or ()}
    pins = []
    for name in ["lrsweep", *sorted(needed)]:
        with suppress(metadata.PackageNotFoundError):
            pins.append(f"{name}=={metadata.version(name)}")
    return pins
