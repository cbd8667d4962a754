"""`tune` with `dry_run=true`: the plan and its cost."""

from collections.abc import Sequence

from lrsweep.config import naming
from lrsweep.config.budget import Budget
from lrsweep.config.jobs import Job
from lrsweep.prose import counted
from lrsweep.report.sentences import listed
from lrsweep.report.terminal import Terminal
from lrsweep.search import choice, rounds
from lrsweep.search.space import LADDER, Space
from lrsweep.store.records import Record
from lrsweep.sweeps.tune import range_test_steps
from lrsweep.verdict.analysis import analyse


def say(space: Space, baseline: Job, budget: Budget, terminal: Terminal) -> None:
    anchor = rounds.anchor(space.shapes)
    finding = []
    if steps := range_test_steps(space, anchor):
        finding.append(f"a range test of {steps:,} steps")
    if len(space.rates) > 1 and (lengths := rounds.short_lengths(anchor.steps)):
        finding.append(f"short runs of {listed([f'{length:,}' for length in lengths])} steps")
    families = listed(list(dict.fromkeys(shape.family for shape in space.shapes)), "families")
    if len(space.rates) == 1:
        finding = ["not needed"]
    rates = "any rate" if len(space.rates) == len(LADDER) else counted(len(space.rates), "rate")
    arms = f", in {len(space.arms)} groups with rates of their own" if len(space.arms) > 1 else ""

    terminal.say(f"Plan: {_cost(budget, anchor.steps)}", "bold")
    terminal.say(f"  1. Find the range: {' and '.join(finding) or 'at full length'}.")
    shapes = counted(len(space.shapes), "shape")
    terminal.say(f"  2. Search {shapes} ({families}) at {rates}{arms}.")
    today = naming.describe(baseline.settings, ["lr", "optimizer"])
    terminal.say(
        f"  3. {_confirmation(budget, f'the choice, its rival and the baseline ({today})')}"
    )
    terminal.say("Nothing was trained or tracked.")


def say_carrying_on(
    records: Sequence[Record], first: Job, budget: Budget, terminal: Terminal
) -> None:
    study = analyse(records, first.question)[0]
    steps = records[0].settings["epochs"] * records[0].steps_per_epoch
    edges = [contender.name for contender in study.contenders if contender.edge]
    terminal.say(f"Plan: {_cost(budget, steps)}", "bold")
    terminal.say(f"  1. Close the open edges: {listed(edges, 'contenders') if edges else 'none'}.")
    terminal.say(f"  2. {_confirmation(budget, 'the best contenders and the baseline')}")
    terminal.say("Nothing was trained or tracked.")


def _cost(budget: Budget, steps: int) -> str:
    if budget.trials is None:
        return f"as many trials of {steps:,} steps as fit in {budget.seconds:,.0f} s"
    return f"up to {budget.trials:g} x {steps:,} steps, {budget.trials * steps:,.0f} in all"


def _confirmation(budget: Budget, what: str) -> str:
    if budget.trials is None:
        return f"Train {what} on fresh seeds, if the time holds 15 trials."
    if seeds := choice.seeds_to_confirm(budget.trials):
        return f"Train {what} on at least {seeds} fresh seeds."
    return "The budget is too small to confirm the choice. That takes 15 trials."
