"""The few lines that `tune` ends with."""

from collections.abc import Iterator
from datetime import timedelta

from lrsweep.report.sentences import difference, gain_over, mean_of
from lrsweep.report.terminal import count
from lrsweep.verdict.answer import Answer
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

_MOST_RIVALS = 3


def lines(answer: Answer) -> list[str]:
    """The first says what to use."""
    study, recommended = answer.study, answer.recommended
    if study is None or recommended is None:
        return [_no_answer(answer), _spent(answer)]
    verb = "Keep the baseline:" if recommended is answer.baseline else "Use"
    return [
        f"{verb} {study.definition(recommended)}",
        *_gain(answer, study),
        *_rivals(answer, study),
        *_rates(answer),
        _spent(answer),
    ]


def _no_answer(answer: Answer) -> str:
    if answer.confirmation:
        return "No answer: every setting that was confirmed failed or diverged on a fresh seed."
    return "No answer: every full-length trial failed or diverged."


def _gain(answer: Answer, study: Study) -> Iterator[str]:
    choice, baseline, metric = answer.choice, answer.baseline, study.objective.metric
    if choice is None:
        yield "Nothing else kept a finite objective on every fresh seed."
        return
    if answer.confirmation is None:
        yield (
            f"Unconfirmed: it gave {metric} {mean_of(choice)} in the search, which flatters it. "
            "The budget left no room for fresh seeds and the baseline."
        )
        return
    result = f"{metric} {mean_of(choice)} on {count(len(choice.scores), 'fresh seed')}"
    if baseline is None or answer.gain is None:
        yield f"The search found nothing better. It gives {result}."
    elif baseline.lost_seeds or not answer.gain.gap:
        lost = baseline.lost_seeds or len(baseline.records)
        named = study.definition(baseline)
        yield f"It gives {result}. The baseline, {named}, diverges or fails on {lost} of them."
    elif answer.recommended is choice:
        yield f"It gives {result}, against {mean_of(baseline)} for {study.definition(baseline)}."
        yield f"Gain over that baseline: {gain_over(baseline, answer.gain)}."
    else:
        yield (
            f"The best found, {study.definition(choice)}, gives {result}, "
            f"against {mean_of(baseline)}."
        )
        yield f"Its gain, {gain_over(baseline, answer.gain)}, is {answer.gain.place}."


def _rivals(answer: Answer, study: Study) -> Iterator[str]:
    for rival in answer.rivals[:_MOST_RIVALS] if answer.choice else ():
        role = "The search's own choice" if rival is answer.frozen else "Its rival"
        yield f"{role}, {study.definition(rival)}, {_place(answer, rival)}."


def _place(answer: Answer, rival: Setting) -> str:
    assert answer.choice
    if rival.lost_seeds:
        return f"diverged or gave no number on {count(rival.lost_seeds, 'fresh seed')}"
    comparison = answer.compare(rival, answer.choice)
    if comparison.gap is None:
        return "failed"
    return f"is {comparison.place}: worse by {difference(comparison)}"


def _rates(answer: Answer) -> Iterator[str]:
    choice = answer.choice
    if answer.tuning.good_rates and choice and choice is answer.frozen:
        lowest, highest, margin = answer.tuning.good_rates
        span = f"Rates from {lowest:.2g} to {highest:.2g} do about as well"
        if f"{lowest:.2g}" == f"{highest:.2g}":
            span = "No other rate does about as well"
        yield f"{span}: within {margin:.2g}, as estimated from the search."
    if answer.search and (open_edges := answer.tuning.open_edges):
        yield f"The budget ended with the best rate at an open edge: {', '.join(open_edges)}."


def _spent(answer: Answer) -> str:
    tuning = answer.tuning
    time = timedelta(seconds=round(tuning.seconds))
    return f"Spent {tuning.trials:.1f} full-length trials and {time}, of budget={tuning.budget}."
