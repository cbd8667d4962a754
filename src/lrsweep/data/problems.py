"""All that is wrong with a table, gathered so that one refusal can list it."""

from collections.abc import Iterable
from itertools import islice

from lrsweep.errors import InputError

_MOST_PROBLEMS = 12
_LONGEST_CELL = 40


class Problems:
    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._found: list[str] = []

    def add(self, problem: str) -> None:
        self._found.append(problem)

    def __len__(self) -> int:
        return len(self._found)

    def refusal(self, *last: str) -> InputError:
        found = [*self._found, *last]
        if len(found) == 1:
            return InputError(f"{self._file_name}: {found[0]}")
        lines = [f"{self._file_name} has {len(found)} problems:"]
        lines += [f"- {problem}" for problem in found[:_MOST_PROBLEMS]]
        if len(found) > _MOST_PROBLEMS:
            lines.append(f"- and {len(found) - _MOST_PROBLEMS} more.")
        return InputError("\n".join(lines))


def listed(items: Iterable[object], count: int, most: int = 3) -> str:
    """The first few of `count` items: "a, b, c and 7 more"."""
    shown = ", ".join(map(str, islice(items, most)))
    return shown if count <= most else f"{shown} and {count - most:,} more"


def on_lines(lines: list[int]) -> str:
    noun = "line" if len(lines) == 1 else "lines"
    return f"{noun} {listed(lines, len(lines))}"


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."


def quoted(cell: str) -> str:
    return repr(shortened(cell))
