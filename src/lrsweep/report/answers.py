"""The few lines that `tune` ends with."""

from collections.abc import Iterator

from lrsweep.prose import as_time, counted
from lrsweep.report.sentences import difference, gain_over, mean_of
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
        *_rates(answer, study),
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
    result = f"{metric} {mean_of(choice)} on {counted(len(choice.scores), 'fresh seed')}"
    if baseline is None or answer.gain is None:
        yield f"The search found nothing better. It gives {result}."
    elif not answer.holds(baseline) or not answer.gain.gap:
        lost = answer.bad_seeds(baseline) or len(baseline.records)
        named = study.definition(baseline)
        yield f"It gives {result}. The baseline, {named}, blows up or fails on {lost} of them."
    elif answer.recommended is choice:
        yield f"It gives {result}, against {mean_of(baseline)} for {study.definition(baseline)}."
        yield f"Gain over that baseline: {gain_over(baseline, answer.gain)}."
    else:
        yield (
            f"The best found, {study.definition(choice)}, gives {result}, "
            f"against {mean_of(baseline)}."
        )
        yield f"It {_place(answer, choice, baseline)}."
        if answer.gain.place == "undecided" and answer.gain.gap.mean > 0:
            yield "A larger budget has more fresh seeds to settle that, and reuses these trials."


def _rivals(answer: Answer, study: Study) -> Iterator[str]:
    if answer.choice is None:
        return
    for rival in answer.rivals[:_MOST_RIVALS]:
        role = "The search's own choice" if rival is answer.frozen else "Its rival"
        yield f"{role}, {study.definition(rival)}, {_place(answer, rival, answer.choice)}."


def _place(answer: Answer, setting: Setting, other: Setting) -> str:
    if bad := answer.bad_seeds(setting):
        return f"diverged or blew up on {counted(bad, 'fresh seed')}"
    comparison = answer.compare(setting, other)
    if comparison.gap is None:
        return "failed"
    if comparison.gap.mean >= 0:
        return f"is {comparison.place}: worse by {difference(comparison)}"
    reverse = answer.compare(other, setting)
    place = "ahead beyond doubt" if reverse.place == "behind" else reverse.place
    return f"is {place}: better by {gain_over(other, reverse)}"


def _rates(answer: Answer, study: Study) -> Iterator[str]:
    frozen, tuning = answer.frozen, answer.tuning
    if tuning.good_rates and frozen and frozen.is_ranked:
        lowest, highest = (f"{rate:.2g}" for rate in tuning.good_rates[:2])
        span = f"rates from {lowest} to {highest} do"
        if lowest == highest:
            span = "no other rate that was tried does"
        margin = f"within {tuning.good_rates[2]:.2g} in {study.objective.metric}"
        yield f"For {frozen.family}, {span} about as well ({margin}, estimated from the search)."
    if tuning.open_edges:
        yield f"A better rate may lie beyond those tried for {', '.join(tuning.open_edges)}."


def _spent(answer: Answer) -> str:
    tuning = answer.tuning
    time = as_time(tuning.seconds)
    return f"Spent {tuning.trials:.1f} full-length trials and {time}, of budget={tuning.budget}."
