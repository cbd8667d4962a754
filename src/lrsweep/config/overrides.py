"""Overrides as text, and the commands that are made of them."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence

from lrsweep.config.naming import show

IN_MEMORY = "__main__"  # the module in `workload.factory` when the factory travels as a pickle


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def sets_environment(override: str) -> bool:
    return key_of(override).startswith(("hydra.job.env_set", "hydra.job.env_copy"))


def spell(key: str, value: object) -> str:
    """The override that gives a setting this value."""
    return f"{key}={_spelled(value)}"


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_spelled(inner)}" for key, inner in value.items()) + "}"
    if not isinstance(value, str):
        return show(value)
    is_word = re.fullmatch(r"[\d.]+(%|ep)|[A-Za-z_/][\w./:-]*", value)
    is_keyword = value.lower() in ("null", "true", "false", "inf", "nan")
    return value if is_word and not is_keyword else json.dumps(value, ensure_ascii=False)


def command(program: Sequence[str], overrides: Sequence[str], multirun: bool = False) -> str:
    """Text to paste: into a shell, or into Python if the factory exists only there."""
    marker = f"workload.factory={IN_MEMORY}:"
    task = next((o.removeprefix(marker) for o in overrides if o.startswith(marker)), None)
    if task is None:
        return shlex.join([*program, *(["-m"] if multirun else []), *overrides])
    arguments = [word for word in program[2:] if word not in ("-m", "src.run")]
    arguments += [o for o in overrides if key_of(o) not in ("workload", "workload.factory")]
    function = "tune" if program[1] == "tune" else "sweep"
    if function == "sweep" and not multirun and "grid" not in map(key_of, overrides):
        arguments.append("grid=none")
    return f"lrsweep.{function}({', '.join(map(repr, arguments))}, task={task})"
