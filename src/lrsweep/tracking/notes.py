"""The descriptions that MLflow shows on a run's page."""

import textwrap
from collections.abc import Mapping

from lrsweep.store.records import Record

TAG = "mlflow.note.content"

_STUDIES = 8
_WIDTH = 110


def of_trial(record: Record) -> str:
    return f"To repeat it:\n\n{_verbatim(record.command)}"


def of_sweep(verdicts: Mapping[str, str], command: str) -> str:
    texts = [f"{title}\n{verdict}" for title, verdict in verdicts.items()][:_STUDIES]
    lines = [textwrap.fill(line, _WIDTH) for line in "\n\n".join(texts).splitlines()]
    verdict = _verbatim("\n".join(lines))
    return f"{verdict}\n\nIts report is under Artifacts. To repeat it:\n\n{_verbatim(command)}"


def _verbatim(text: str) -> str:
    """A description is Markdown."""
    return "\n".join(f"    {line}" for line in text.splitlines())
