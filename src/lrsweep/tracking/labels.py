"""What runs are called. MLflow's list shows only a name's start, so what varies comes first."""

from collections.abc import Sequence

from lrsweep.config import naming
from lrsweep.config.schema import GROUPS, Settings
from lrsweep.store.records import Record

_VISIBLE = 19  # characters
_LONGEST = 200


class Labels:
    """For the trials of one sweep."""

    def __init__(self, many: Sequence[Settings]) -> None:
        self._keys = naming.varying(many)
        keyed = {self._words(settings, with_keys=True) for settings in many}
        self._has_room = len({words[:_VISIBLE] for words in keyed}) == len(keyed)

    def name(self, record: Record) -> str:
        settings = record.settings
        start = self._words(settings, self._has_room)
        said = start.split(" ")
        rest = " ".join(word for word in naming.name(settings).split(" ") if word not in said)
        name = " · ".join(filter(None, [start, rest]))[:_LONGEST] + version(record)
        return f"diverged: {name}" if record.status == "diverged" else name

    def _words(self, settings: Settings, with_keys: bool) -> str:
        words = (_word(key, settings[key], with_keys) for key in self._keys if key in settings)
        return " ".join(words)


def _word(key: str, value: object, with_key: bool) -> str:
    if key == "decay.staircase":
        return "stairs" if value else "smooth"
    shown = naming.show(naming.rounded(value))
    if key == "seed" and not with_key:
        return f"s{shown}"
    if key in GROUPS or not with_key:
        return shown
    return f"{key.rpartition('.')[2]}={shown}"


def version(record: Record) -> str:
    """What tells runs of the user's code or data from those before an edit."""
    is_own = "workload.factory" in record.settings or record.settings.get("data") == "file"
    versions = {"task": record.task_version if is_own else "", "schedule": record.schedule_version}
    return "".join(f" {what}@{digest[:6]}" for what, digest in versions.items() if digest)
