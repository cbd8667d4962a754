"""Dates and times, as seconds since 1970 in UTC."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from lrsweep.data.problems import Problems
from lrsweep.data.tables.texts import Mask, Texts

_TIME = r"(?:,?[T ]+\d\d?:\d\d.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
_NAMED = rf"(?:\d\d?[-/ ]{_MONTH}|{_MONTH}[-/ ]\d\d?),?[-/ ](?:\d\d)?\d\d"
_ISO = r"\d{4}[-/.]\d\d[-/.]\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|\+00:?00| UTC)?)?"


def recognise(texts: Texts) -> Mask:
    return texts.matching(f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}){_TIME}")


def are_iso(texts: Texts) -> bool:
    """Whether every digit has a fixed place, so that a saved model can read the text itself."""
    return texts.share(texts.matching(_ISO)) == 1


def parse(texts: Texts, problems: Problems) -> NDArray[np.float64]:
    """The value of each distinct text, or NaN where it is no date."""
    values = np.full(len(texts.spellings), np.nan)
    year_last = texts.matching(f"(?:{_YEAR_LAST}){_TIME}")
    others = recognise(texts) & ~year_last
    values[others] = _seconds(texts.trimmed.filter(others))
    if not year_last.any():
        return values

    # As in POSIX, the years 69 to 99 are of the 1900s.
    dates = texts.trimmed.filter(year_last)
    for years, century in {r"69|[7-9]\d": "19", r"\d\d": "20"}.items():
        dates = pc.replace_substring_regex(
            dates, rf"^(\d+\D\d+\D)({years})(\D|$)", rf"\1{century}\2\3"
        )
    parts = r"^(\d+)\D(\d+)\D(\d+)"
    day_first = _seconds(pc.replace_substring_regex(dates, parts, r"\3-\2-\1"))
    month_first = _seconds(pc.replace_substring_regex(dates, parts, r"\3-\1-\2"))
    lead = np.isfinite(day_first).sum() - np.isfinite(month_first).sum()
    values[year_last] = day_first if lead >= 0 else month_first

    is_dotted = texts.matching(r"\d+\..*")[year_last]  # only the day comes first with dots
    doubtful = year_last.copy()
    doubtful[year_last] = (np.abs(day_first - month_first) > 0) & ~is_dotted
    if lead == 0 and doubtful.any():
        problems.add(
            f"{texts.cite(doubtful, most=1)}: the day or the month could be first. Write dates "
            f"as 2026-12-31, or use data.drop=[{texts.name}]."
        )
    return values


def _seconds(dates: Any) -> NDArray[np.float64]:
    texts = dates.to_pandas()
    seconds = _parsed(texts, "ISO8601")
    # Month names and a 12-hour clock need the slow parser. It would swap a month of 13 with the
    # day, so it is not shown those.
    is_worded = texts.str.contains("[A-SU-Ya-z]")
    is_impossible = texts.str.match(r"\d{4}\D(?:1[3-9]|[2-9]\d)")
    slow = np.isnan(seconds) & np.asarray(is_worded & ~is_impossible, bool)
    seconds[slow] = _parsed(texts[slow], "mixed")
    return seconds


def _parsed(texts: Any, form: str) -> NDArray[np.float64]:
    moments = pd.to_datetime(texts, format=form, utc=True, errors="coerce").dt.tz_localize(None)
    return np.asarray((moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
