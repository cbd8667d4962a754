"""Numbers in sentences."""

from datetime import timedelta


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_time(seconds: float) -> str:
    """Such as "0:01:30"."""
    return str(timedelta(seconds=round(seconds)))
