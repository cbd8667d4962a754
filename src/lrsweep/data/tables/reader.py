"""The reader of tables in text files: from cells to examples, or to one refusal."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lrsweep.data import targets
from lrsweep.data.columns import Column, LeftOut
from lrsweep.data.examples import Examples
from lrsweep.data.problems import Problems, listed, on_lines, quoted
from lrsweep.data.tables import cells, header, kinds, labels, numerals
from lrsweep.data.tables.cells import Cells
from lrsweep.data.tables.layout import NOT_A_TABLE
from lrsweep.data.tables.texts import Texts
from lrsweep.errors import InputError
from lrsweep.prose import counted


def read(path: Path, label: str | None, drop: Sequence[str], asked: str | None) -> Examples:
    problems = Problems(path.name)
    table = cells.read(path, label, problems)
    if len(table.names) < 2:
        raise problems.refusal(NOT_A_TABLE)
    if not len(table.lines):
        raise problems.refusal("there are no rows below the header.")
    label_at, features_at = _chosen_columns(table, label, drop, problems)

    def texts(at: int, kept: Any) -> Texts:
        return Texts.of(table.names[at], table.buffers[at], table.lines, kept)

    kept = None
    unlabelled: list[str] = []
    if label_at is not None:
        kept, unlabelled = _labelled_rows(texts(label_at, None), problems)

    used = features_at if label_at is None else [label_at, *features_at]
    mark = "."
    if table.delimiter == ";" or any(re.search(rb",\d", table.buffers[at]) for at in used):
        mark = numerals.decimal_mark((texts(at, kept) for at in used), table.delimiter, problems)

    target = None if label_at is None else _target(texts(label_at, kept), mark, asked, problems)
    columns: list[Column] = []
    for at in features_at:
        columns.append(kinds.interpret(texts(at, kept), mark, problems))
        table.buffers[at].clear()  # so that the text and its meaning are not both in memory
    if all(isinstance(column, LeftOut) for column in columns):
        names = listed((column.name for column in columns), len(columns))
        reason = f" ({names}: empty, identifiers or free text)" if columns else ""
        problems.add(f"there is no column to learn from besides the label{reason}.")
    if len(problems) or target is None or label_at is None:
        raise problems.refusal()

    notes = [f"the label is column {table.names[label_at]}", *table.notes]
    if not table.has_header:
        notes.append("no header")
    if mark == ",":
        notes.append("decimal commas")
    return Examples(columns, target, len(target.y), notes, [*table.skipped, *unlabelled])


def _chosen_columns(
    table: Cells, label: str | None, drop: Sequence[str], problems: Problems
) -> tuple[int | None, list[int]]:
    """The positions of the label and of the features."""
    choices = header.choices(table.names, table.has_header)

    def locate(key: str, wanted: str) -> int | None:
        at = header.locate(str(wanted), table.names)
        if at is None:
            problems.add(f"{key}={wanted}: name one of the columns: {choices}.")
        return at

    if label is None:
        problems.add(f"Set data.label to the column to predict: {choices}.")
    label_at = None if label is None else locate("data.label", label)
    dropped = {locate("data.drop", name) for name in drop} - {label_at}
    remaining = [at for at in range(len(table.names)) if at not in dropped]
    if again := header.repeated([table.names[at] for at in remaining]):
        names = listed(map(quoted, again), len(again))
        problems.add(f"the header repeats {names}. Rename one, or drop one by its position.")
    return label_at, [at for at in remaining if at != label_at]


def _labelled_rows(texts: Texts, problems: Problems) -> tuple[Any, list[str]]:
    """Whether each row has a label (None if all have), and a note on those that have none."""
    missing = labels.missing(texts, problems)
    if missing.all():
        raise problems.refusal(f"column {texts.name} holds no labels. Check data.label.")
    if not missing.any():
        return None, []
    is_unlabelled = missing[texts.codes]
    lines = texts.lines[is_unlabelled].tolist()
    return ~is_unlabelled, [f"{counted(len(lines), 'row')} without a label ({on_lines(lines)})"]


def _target(
    texts: Texts, mark: str, asked: str | None, problems: Problems
) -> targets.Target | None:
    before = len(problems)
    values = labels.values(texts, mark, asked, problems)
    if len(problems) > before:
        return None
    try:
        return targets.of(values, texts.codes, asked)
    except InputError as error:
        problems.add(str(error))
        return None
