"""Passwords and text from the environment: they are used, but never recorded or shown."""

import json
import os
import re
from collections.abc import Iterable

# Hydra saves its arguments in several files, so it is given masks. The passwords behind them wait
# in this variable, which the processes of its launchers inherit.
WITHHELD = "LRSWEEP_PASSWORDS"

_NO_REFERENCE = r"(?!\$\{)"
_NO_WEB_PORT = r"""(?!\d+[/?#])"""  # in a database's URL, that may be how a password starts
_NO_PORT = r"""(?!\d+[,\]}'"])"""
_IN_ONE_URL = r"(?:(?!://)[^@\s])+"
_FURTHER_AT_SIGNS = r"""(?:@(?:(?!://)[^@\s,'"])+)*"""
_USER = rf"(?:(?<=http)|(?<=https))://[^/:\[\s]*:{_NO_WEB_PORT}|(?<!http)(?<!https)://[^/:\[\s]*:"
_PASSWORDS = (  # each has three groups: before, the password, after
    re.compile(rf"({_USER}){_NO_REFERENCE}{_NO_PORT}({_IN_ONE_URL}{_FURTHER_AT_SIGNS})(@[\w.-]*)"),
    re.compile(rf"""([?&;](?:password|pwd)=){_NO_REFERENCE}([^&;\s'"]+)()""", re.IGNORECASE),
    re.compile(r"""(pwd%3D)((?:(?!%3B)[^&\s'"])+)()""", re.IGNORECASE),  # within odbc_connect=
)
_REFERENCE = re.compile(r"\$\{\s*oc\.env\s*:\s*(\w+)")
_SHORTEST_SECRET = 4  # replacing shorter text would garble messages, and hide nothing

_variables: set[str] = set()  # those that settings have read


def mask(text: str) -> str:
    """The text with references for what settings took from the environment, and no password."""
    for name in sorted(_variables, key=lambda name: -len(os.environ.get(name, ""))):
        if len(value := os.environ.get(name, "")) >= _SHORTEST_SECRET:
            text = text.replace(value, f"${{oc.env:{name}}}")
    return mask_passwords(text)


def mask_passwords(text: str) -> str:
    for pattern in _PASSWORDS:
        text = pattern.sub(lambda url: url[0] if _is_mask(url[2]) else f"{url[1]}***{url[3]}", text)
    return text


def note_variables(texts: Iterable[str]) -> None:
    """From now on, `mask` hides the variables that these interpolations read."""
    for text in texts:
        _variables.update(_REFERENCE.findall(text))


def reads_environment(text: str) -> bool:
    return "${" in text and "oc.env" in text


def withhold(text: str) -> str:
    """Mask the passwords so that `reveal` can put them back."""
    withheld = _withheld()

    def exchange(url: re.Match[str]) -> str:
        if _is_mask(url[2]):
            return url[0]
        stars = "***"
        while withheld.setdefault(f"{url[1]}{stars}{url[3]}", url[0]) != url[0]:
            stars += "*"  # the same address has another password too
        return f"{url[1]}{stars}{url[3]}"

    for pattern in _PASSWORDS:
        text = pattern.sub(exchange, text)
    if withheld:
        os.environ[WITHHELD] = json.dumps(withheld)
    return text


def reveal(text: str) -> str:
    for pattern in _PASSWORDS:
        text = pattern.sub(lambda url: _withheld().get(url[0], url[0]), text)
    return text


def is_masked(text: str) -> bool:
    return any(_is_mask(url[2]) for pattern in _PASSWORDS for url in pattern.finditer(text))


def with_password(masked: str, password: str) -> str:
    """The URL with this password in the place of its mask."""
    for pattern in _PASSWORDS:
        masked = pattern.sub(lambda url: f"{url[1]}{password}{url[3]}", masked)
    return masked


def _is_mask(password: str) -> bool:
    return password.startswith("***") and not password.strip("*")


def _withheld() -> dict[str, str]:
    return dict(json.loads(os.environ.get(WITHHELD) or "{}"))
