"""Numbers as people write them. A file has one decimal mark, which its clear cases show."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lrsweep.data.problems import Problems
from lrsweep.data.tables.texts import Mask, Texts

_MINUS = "\N{MINUS SIGN}"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCIES = "$€£¥₹"
_OTHER_MARK = {".": ",", ",": "."}
_SIGN = f"[-+{_MINUS}]?"


def _decorated(number: str) -> str:
    before = f"(?:[{_CURRENCIES}][{_SPACES}]?{_SIGN})?"
    after = f"(?:[{_SPACES}]?[%{_CURRENCIES}])?"
    return f"{_SIGN}{before}(?:{number}){after}"


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[mark]}{_SPACES}{_APOSTROPHES}]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return _decorated(rf"(?:{digits})(?:[eE][-+]?\d+)?")


def _decimal_or_thousands(mark: str) -> str:
    return _decorated(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}")


def decimal_mark(columns: Iterable[Texts], delimiter: str, problems: Problems) -> str:
    clear: dict[str, str] = {}  # by mark, a cell that only that mark can explain
    unclear: dict[str, str] = {}
    for texts in columns:
        readable = {mark: texts.matching(_pattern(mark)) for mark in _OTHER_MARK}
        if texts.share(readable["."] | readable[","]) <= 0.5:
            continue
        for mark, other in _OTHER_MARK.items():
            if (only := readable[mark] & ~readable[other]).any():
                clear.setdefault(mark, texts.cite(only, most=1))
            if (either := texts.matching(_decimal_or_thousands(mark))).any():
                unclear.setdefault(mark, texts.cite(either, most=1))

    if len(clear) == 2:
        problems.add(
            f"{clear['.']} and {clear[',']} disagree. Save the file with one decimal mark."
        )
    if len(clear) == 1:
        return next(iter(clear))
    doubt = unclear.get(",") or (unclear.get(".") if delimiter == ";" else None)
    if doubt and not clear:
        problems.add(
            f"{doubt}: this could be a decimal or a number of thousands. Save the file with commas "
            "between cells, decimal points and no thousands separators."
        )
    return "."


def parse(texts: Texts, mark: str) -> NDArray[np.float64]:
    """The value of each distinct text, or NaN where it is no number."""
    values = np.full(len(texts.spellings), np.nan)
    readable = texts.matching(_pattern(mark))
    values[readable] = _values(texts.trimmed.filter(readable), mark)
    values[texts.among(("false",))] = 0
    values[texts.among(("true",))] = 1
    values[texts.among(("inf", "+inf", "-inf", "infinity", "-infinity"))] = np.inf
    return values


def _values(numbers: Any, mark: str) -> Any:
    if mark == ".":
        with suppress(pa.ArrowInvalid):  # plain numbers, the usual case, need no rewriting
            return numbers.cast(pa.float64()).to_numpy()
    numbers = pc.replace_substring(numbers, _MINUS, "-")
    numbers = pc.replace_substring_regex(numbers, rf"[^-+\deE{mark}]", "")
    numbers = pc.replace_substring_regex(numbers, "^[-+]([-+])", r"\1")
    return pc.replace_substring(numbers, mark, ".").cast(pa.float64()).to_numpy()


def odd_units(texts: Texts, is_number: Mask) -> Mask:
    """The numbers whose unit is not the column's: 5% among plain numbers, or $5 among euros."""
    if not texts.matching(f".*[%{_CURRENCIES}].*").any():
        return np.zeros_like(is_number)
    symbols = pc.replace_substring_regex(texts.trimmed, f"[^%{_CURRENCIES}]", "")
    units = symbols.dictionary_encode().indices.to_numpy()
    usual = np.bincount(units, texts.counts * is_number, minlength=1).argmax()
    return np.asarray(is_number & (units != usual))


def with_trimmings(texts: Texts) -> Mask:
    """The texts that are a number and a little else, such as 5 kg, <0.1, (12.50), 3- or '7'."""
    return texts.matching(
        rf"[<>~=('\"{_CURRENCIES}]* ?{_SIGN}\d[\d.,]*(?:[-)'\"*]+| ?[\pL°][\pL°/²³.]{{0,5}})?"
    )
