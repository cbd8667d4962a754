"""A study's verdict in words. Each sentence claims only what was tested."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from lrsweep.config.naming import show
from lrsweep.trials.workloads import workload
from lrsweep.verdict import lengths, ranking
from lrsweep.verdict.comparison import Comparison
from lrsweep.verdict.influence import Influence
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

_MOST_NAMES = 4
_PLACES = ("undecided", "equivalent", "behind")
IGNORED_BATCH_SIZE = (
    "The training pipeline gives the same batches for every batch_size, so batch sizes are not "
    "ranked. Use the function's second argument in .batch()."
)
GLOSSARY = {
    "family": "A family is a shape of schedule, chosen with decay=.",
    "wsd": "wsd is warm-up, stable, decay: a constant rate, then a cooldown at the end.",
}


def headline(study: Study) -> str:
    statuses = Counter(record.status for record in study.records)
    unfinished = ", ".join(f"{n} {name}" for name, n in statuses.items() if name != "finished")
    if study.leader is None:
        sentences = [f"No setting can be ranked: {unfinished or 'the objective is not a number'}."]
    elif level := _level(study, study.leader):
        value = f"{study.objective.metric} {mean_of(study.leader)}"
        sentences = [f"{listed(level, 'contenders')} are level at {value}, so none leads."]
    else:
        sentences = [_outcome(study, study.leader), *_edges(study), _best(study, study.leader)]
    sentences += _baseline(study)
    if study.leader and (statuses["failed"] or statuses["interrupted"]):
        sentences.append(f"The study is incomplete: {unfinished}.")
    return " ".join(sentences)


def listed(names: Sequence[str], plural: str = "others") -> str:
    if len(names) > _MOST_NAMES:
        return f"{len(names):,} {plural}"
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else names[0]


def difference(comparison: Comparison, percent: float | None = None) -> str:
    """Such as "0.012 ± 0.004 (3.1%)"."""
    if comparison.gap is None:
        return ""
    text = f"{comparison.gap.mean:.2g}"
    if comparison.gap.margin is not None:
        text += f" ± {comparison.gap.margin:.2g}"
    percent = comparison.percent if percent is None else percent
    if percent is None:
        return text
    return f"{text} ({float(f'{percent:.2g}'):,g}%)"


def gain_over(baseline: Setting, comparison: Comparison) -> str:
    """Its percentage is of what the user has today."""
    size = abs(baseline.mean_score)
    return difference(
        comparison, 100 * comparison.gap.mean / size if comparison.gap and size else None
    )


def mean_of(setting: Setting) -> str:
    return f"{fmean(setting.objectives):.4g}"


def _level(study: Study, leader: Setting) -> list[str]:
    """The contenders that share the best value exactly, if there are several."""
    bests = {each.name: each.best for each in study.contenders if each.best.is_ranked}
    names = [name for name, best in bests.items() if ranking.deficit(best, leader) == 0]
    return names if len(names) > 1 else []


def _outcome(study: Study, leader: Setting) -> str:
    first, *rivals = study.contenders
    if not rivals:
        return f"{first.name} has no rival."
    if study.is_won:
        return f"{first.name} wins{_own_rates(study, leader)}."
    if len(leader.scores) == 1:
        return f"{first.name} leads on one seed, which decides nothing."
    places = {rival.name: rival.comparison.place for rival in rivals if rival.comparison}
    return f"{first.name} leads; {', '.join(_by_place(places, 'others'))}."


def _own_rates(study: Study, leader: Setting) -> str:
    """The win is the contender's. Its rate has to beat the rates beside it too."""
    if "lr" in study.compared:
        return ""
    line = study.rate_lines.through(leader)
    places = {s: study.judge.compare(s, leader).place for s in line if s is not leader}
    close = [s for s in line if places.get(s) != "behind"]
    if len(close) < 2:
        return ""
    are_equivalent = all(places.get(s, "equivalent") == "equivalent" for s in close)
    rates = [f"{s.values['lr']:g}" for s in close]
    span = listed(rates) if len(rates) <= _MOST_NAMES else f"{rates[0]} to {rates[-1]}"
    return f"; its rates {span} are {'equivalent' if are_equivalent else 'undecided'}"


def _by_place(places: Mapping[str, str], plural: str) -> Iterator[str]:
    for place in _PLACES:
        if names := [name for name in places if places[name] == place]:
            yield f"{listed(names, plural)} {'is' if len(names) == 1 else 'are'} {place}"


def _edges(study: Study) -> Iterator[str]:
    names_by_edge = defaultdict(list)
    for contender in study.contenders:
        if contender.edge:
            names_by_edge[contender.edge].append(contender.name)
    has_rivals = len(study.contenders) > 1
    for edge, names in names_by_edge.items():
        if "lr" in study.compared:
            if edge != "only":
                yield f"That rate is the {edge} tried, so a better one may lie beyond it."
        elif edge != "only":
            whose = listed(names, "contenders")
            yield f"The best rate of {whose} may lie beyond the {edge} that was tried."
        elif has_rivals and len(names) == len(study.contenders):
            yield "Each had only one rate, and the order may change at their best rates."
        elif has_rivals:
            yield f"{listed(names, 'contenders')} had only one rate."


def _best(study: Study, leader: Setting) -> str:
    return f"Best: {study.definition(leader)}, with {study.objective.metric} {mean_of(leader)}."


def _baseline(study: Study) -> Iterator[str]:
    baseline, comparison = study.baseline, study.against_baseline
    if baseline is None:
        return
    named = f"the baseline, {study.definition(baseline)},"
    if baseline is study.leader:
        yield "That is the baseline: keep it."
    elif baseline is study.recommended:
        equivalent = comparison and comparison.place == "equivalent"
        yield f"Keep {named} which is {'equivalent' if equivalent else 'at least as good'}."
    elif baseline.lost_seeds:
        lost = f"{baseline.lost_seeds} of {len(baseline.scores)} seeds"
        yield f"With {named} the objective is not a number on {lost}."
    elif comparison and comparison.gap:
        gain = gain_over(baseline, comparison)
        if comparison.place == "behind":
            yield f"It beats {named} by {gain}."
        else:
            yield f"Its gain over {named} is undecided: {gain}."


def influences(study: Study) -> list[str]:
    return list(map(_influence, study.influences))


def _influence(found: Influence) -> str:
    best, worst = (show(each.best.values.get(found.key)) for each in (found.best, found.worst))
    key = f"{found.key} with {found.within}" if found.within else found.key
    if found.edge in ("highest", "lowest"):
        best += f", the {found.edge} tried,"
    comparison = found.worst.comparison
    if comparison is None or not found.worst.best.is_ranked:
        return f"{key}: {best} is best; {worst} cannot be ranked."
    if comparison.gap is None:
        return f"{key}: {best} is best; the worst, {worst}, shares no seed with it."
    trails = f"trails by {difference(comparison)}"
    return f"{key}: {best} is best; the worst, {worst}, {trails}: {comparison.place}."


def notes(study: Study) -> Iterator[str]:
    """What a reader must know to weigh the verdict."""
    if caveat := workload(study.settings[0].values).caveat:
        yield caveat
    elif study.objective.metric == "train_loss":
        yield "train_loss is the loss of one batch. Validation data would rank better."
    if study.ignores_batch_size:
        yield IGNORED_BATCH_SIZE
    elif "batch_size" in study.keys:
        yield _steps(study)
    if held := [c.name for c in study.contenders if c.comparison and c.comparison.is_held_open]:
        yield (
            f"Undecided despite the gap: {listed(held, 'contenders')}. Another setting there has "
            "no result, or is better on the seeds that it kept."
        )
    if len({tuple(setting.scores) for setting in study.settings if setting.scores}) > 1:
        yield "Seeds differ. Two settings are compared on the seeds that they share."
    if any(setting.family == "wsd" for setting in study.settings):
        yield GLOSSARY["wsd"]


def _steps(study: Study) -> str:
    per_epoch = {s.values["batch_size"]: s.records[0].steps_per_epoch for s in study.competing}
    counts = ", ".join(
        f"{steps:,} at batch_size={size}" for size, steps in sorted(per_epoch.items())
    )
    return (
        f"Batch sizes are compared at equal epochs, so their steps differ. An epoch has {counts}."
    )


def trends(studies: Sequence[Study]) -> list[str]:
    return list(map(_trend, lengths.trends(studies)))


def _trend(trend: lengths.Trend) -> str:
    places = [
        f"{best.rate:g} at {best.epochs}" + (f" (the {best.edge} tried)" if best.edge else "")
        for best in trend.bests
    ]
    text = f"The best lr of {trend.family} by epochs: {', '.join(places)}."
    if trend.power is None:
        return text
    return f"{text} Twice the length takes about {2**trend.power:.2g} times the rate."
