"""The sweep to run next. Each command repeats the study, so that reuse supplies what is known."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lrsweep.config.naming import show
from lrsweep.config.overrides import command, key_of
from lrsweep.config.rules import check
from lrsweep.errors import InputError
from lrsweep.schedules import durations
from lrsweep.schedules.rates import compute_rates
from lrsweep.verdict.analysis import Entry, Study

_MOST_SEEDS = 20  # a gap that so many cannot show is too small to matter


@dataclass(frozen=True)
class Advice:
    reason: str
    command: str


def advise(study: Study) -> list[Advice]:
    if not study.leader and not any(entry.diverged for entry in study.entries):
        return []
    if study.records[0].searched or (study.leader and len(study.entries) == 1):
        return []
    changes = [*_ranges(study), *_seeds(study)]
    return [Advice(reason, _command(study, key, values)) for reason, key, values in changes]


_Change = tuple[str, str, Sequence[object]]  # the reason, a key, and values to add to it


def _ranges(study: Study) -> Iterator[_Change]:
    rates = sorted({entry.settings["lr"] for entry in study.entries if "lr" in entry.settings})
    if not study.leader:
        if rates:
            yield "Everything diverged. Try lower rates", "lr", _tidy(rates[0] / 10, rates[0] / 100)
        return
    if len(rates) == 1 and study.several_families:
        reason = "The families share one lr, and their order can reverse when each has its own"
        yield reason, "lr", [float(f"{rates[0] * by:.1g}") for by in (0.3, 3)]

    for key in study.keys:
        # Every family needs its best lr for the comparison to be fair.
        fair = key == "lr" and study.several_families
        bests = [s.entry for s in study.standings if s.entry.ranked] if fair else [study.leader]
        found = {entry.family: beyond for entry in bests if (beyond := _beyond(study, entry, key))}
        if found:
            places = " or ".join(sorted({place for place, _ in found.values()}))
            values = [value for _, more in found.values() for value in more]
            yield f"The best {key} of {', '.join(found)} is {places}", key, values


def _beyond(study: Study, best: Entry, key: str) -> tuple[str, list[object]] | None:
    """Values past the end of the range where `best` lies, or between it and a diverged one."""
    if not (here := _number(best.settings.get(key))):
        return None
    value, unit = here
    family = [entry for entry in study.entries if entry.family == best.family]
    tried = {
        entry: n[0] for entry in family if (n := _number(entry.settings.get(key))) and n[1] == unit
    }
    values = sorted(set(tried.values()))
    if len(values) < 2:
        return None
    at = values.index(value)
    if at in (0, len(values) - 1):
        ratio = value / values[1 if at == 0 else -2]
        ratio = min(max(ratio, 0.1), 10)
        place, new = (
            "at the edge of the range",
            [value * ratio, value * ratio**2][: 1 + (key == "lr")],
        )
        if key == "lr" and f"{value:e}"[:3] in ("1.0", "3.0") and 2.9 < max(ratio, 1 / ratio) < 3.4:
            new = [series(round(2 * math.log10(rate))) for rate in new]
        if key != "lr" and not unit and value < 1 <= new[0]:  # a factor, such as decay.rate
            new = [(value + 1) / 2]
    elif key == "lr" and any(e.diverged and v == values[at + 1] for e, v in tried.items()):
        place, new = "next to one that diverged", [math.sqrt(value * values[at + 1])]
    else:
        return None
    whole = isinstance(best.settings[key], int)
    spelled = [f"{n:g}{unit}" if unit else max(1, round(n)) if whole else n for n in _tidy(*new)]
    fresh: list[object] = [n for n in spelled if n != best.settings[key] and _fits(best, key, n)]
    return (place, fresh) if fresh else None


def series(index: int) -> float:
    """..., 0.1, 0.3, 1, 3, 10, ...: the rate nearest to 10^(index / 2)."""
    return float(f"{(1, 3)[index % 2]}e{index // 2}")


def _number(value: object) -> tuple[float, str] | None:
    """A positive number and its unit."""
    if parsed := durations.quantity(value):
        return float(parsed[0]), parsed[1]
    if isinstance(value, int | float) and not isinstance(value, bool) and value > 0:
        return value, ""
    return None


def _tidy(*numbers: float) -> list[float]:
    """Two significant digits; just below 1, of the distance from 1."""
    return [
        round(1 - float(f"{1 - n:.2g}"), 12) if 0.9 < n < 1 else float(f"{n:.2g}") for n in numbers
    ]


def _fits(entry: Entry, key: str, value: object) -> bool:
    try:
        check(key, value)
        if entry.family != "custom":
            compute_rates({**entry.settings, key: value}, entry.records[0].steps_per_epoch)
    except InputError:
        return False
    return True


def _seeds(study: Study) -> Iterator[_Change]:
    places = {standing.place for standing in study.standings}
    seeds = {record.settings["seed"] for record in study.records}
    if places & {"tied", "one seed"} and len(seeds) < _MOST_SEEDS:
        reason = (
            "The leaders are tied" if len(seeds) > 1 else "One seed cannot tell luck from merit"
        )
        more = [seed for seed in range(2 * _MOST_SEEDS) if seed not in seeds]
        yield f"{reason}. Add seeds", "seed", more[: max(len(seeds), 5 - len(seeds))]


def _command(study: Study, key: str, added: Sequence[object]) -> str:
    axes: dict[str, dict[str, None]] = {}  # values by key, in order and without repeats
    spelling: dict[str, str] = {}
    for record in sorted(study.records, key=lambda record: record.job):
        typed = {key_of(override): override.partition("=") for override in record.overrides}
        spelling |= {name: left + equals for name, (left, equals, _) in typed.items()}
        values = {k: show(v) for k, v in record.settings.items() if k in (*study.keys, "seed", key)}
        for name, text in (values | {name: parts[2] for name, parts in typed.items()}).items():
            axes.setdefault(name, {})[text] = None
    axes[key] |= dict.fromkeys(map(show, added))
    overrides = [
        spelling.get(name, f"{name}=") + ",".join(_in_order(values))
        for name, values in axes.items()
        if name not in ("grid", "engine.reuse") and (name, [*values]) != ("seed", ["0"])
    ]
    return command(study.records[0].program, ["grid=none", *overrides], multirun=True)


def _in_order(texts: Mapping[str, None]) -> list[str]:
    try:
        return sorted(texts, key=float)
    except ValueError:
        return list(texts)
