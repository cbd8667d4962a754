"""What a single cell or name looks like."""

import re
import unicodedata

MISSING = ("", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "\\n", "?", "-")
# Among numbers these can mean nothing else, but among labels they can be a class.
MISSING_NUMBER = (*MISSING, "none", "nat", ".", "..", "--", "\N{EN DASH}", "\N{EM DASH}")

_VALUE = re.compile(r"[-+]?[$€£¥]?[.,]?\d+([-+.,/:T ]\d+)*\.?([eE][-+]?\d+)?[%Z]?|(?i:true|false)")


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a date or a truth value, and so unlikely to be a name."""
    return bool(_VALUE.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    return not is_value(cell) and cell.strip().lower() not in MISSING_NUMBER


def composed(text: str) -> str:
    """The text without its padding, and in one Unicode form."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def plain(text: str) -> str:
    """Likewise, and without its case or look-alikes such as full-width letters."""
    return composed(unicodedata.normalize("NFKC", text).casefold())
