"""What a network needs to know of its data. Statistics come from the training split alone."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from lrsweep.data.columns import Form

FILE_NAME = "description.json"
UNKNOWN = -1  # the index of a category that training has not seen


@dataclass(frozen=True)
class Number:
    """A raw value is encoded as ((fill if it is missing, else itself) - shift) / scale."""

    name: str
    form: Form
    fill: float
    shift: float
    scale: float
    has_gaps: bool  # in the training split; another column then says where they are


@dataclass(frozen=True)
class Category:
    name: str
    size: int
    indices: dict[str, int]  # by spelling


@dataclass(frozen=True)
class Encoding:
    """The encoded matrix holds the numbers, then their gaps' indicators, then the categories."""

    numbers: list[Number]
    categories: list[Category]
    matrix: list[str]  # the columns of a saved model's input; none if it takes them by name

    @property
    def changes_nothing(self) -> bool:
        is_changed = any(n.has_gaps or n.shift or n.scale != 1 for n in self.numbers)
        return len(self.matrix) == len(self.numbers) and not self.categories and not is_changed


@dataclass(frozen=True)
class Description:
    sizes: dict[str, int]
    shape: list[int]  # of an encoded example
    classes: int  # 0 where the target is a number
    x_offset: list[float]  # by column for a table, without its categories; else one value
    x_scale: list[float]
    y_shift: float  # taken from the targets where float32 could not tell them apart
    y_offset: float
    y_scale: float
    encoding: Encoding
    content: str
    notes: list[str]  # what was read, for the user

    def save(self, folder: Path) -> None:
        (folder / FILE_NAME).write_text(json.dumps(asdict(self)), encoding="ascii")

    @classmethod
    def load(cls, folder: Path) -> "Description":
        fields = json.loads((folder / FILE_NAME).read_bytes())
        saved = fields.pop("encoding")
        numbers = [Number(**number) for number in saved["numbers"]]
        categories = [Category(**category) for category in saved["categories"]]
        return cls(encoding=Encoding(numbers, categories, saved["matrix"]), **fields)
