"""Optuna's samplers, replayed on one table. regret.py runs this in an environment of their own.

Each searches the table's families, warm-ups and rates on one seed, as a user of Optuna would, and
picks its best trial. Work is counted in steps, so a pruned or diverged trial costs less.
"""

import json
import sys

import numpy as np
import optuna

BUDGETS = 4, 12, 24, 48, 96  # full-length trials


def picks(curves, sampler, pruner):
    """The best cell by each budget. `curves` has the losses by family, warm-up, rate and epoch."""
    families, warmups, rates, epochs = curves.shape
    study = optuna.create_study(sampler=sampler, pruner=pruner)
    spent, best, found = 0, (np.inf, 0), {}
    while len(found) < len(BUDGETS):
        trial = study.ask()
        cell = (
            trial.suggest_categorical("family", list(range(families))),
            trial.suggest_categorical("warmup", list(range(warmups))),
            trial.suggest_int("rate", 0, rates - 1),  # the rates are evenly spaced in their log
        )
        trained, loss = train(study, trial, curves[cell])
        spent += trained / epochs
        found |= {budget: best[1] for budget in BUDGETS if spent > budget and budget not in found}
        best = min(best, (loss, int(np.ravel_multi_index(cell, curves.shape[:3]))))
    return found


def train(study, trial, losses):
    """The epochs that were trained, and the final loss; infinite if there is none."""
    for epoch, loss in enumerate(losses, 1):
        if not np.isfinite(loss):
            study.tell(trial, np.inf)
            return epoch, np.inf
        trial.report(loss, epoch)
        if epoch < len(losses) and trial.should_prune():
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            return epoch, np.inf
    study.tell(trial, losses[-1])
    return len(losses), losses[-1]


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    by_seed, seeds = np.load(sys.argv[1]), json.loads(sys.argv[2])
    epochs = by_seed.shape[-1]
    peers = {
        "random search": lambda at: (optuna.samplers.RandomSampler(at), optuna.pruners.NopPruner()),
        "TPE": lambda at: (optuna.samplers.TPESampler(seed=at), optuna.pruners.NopPruner()),
        "TPE with Hyperband": lambda at: (
            optuna.samplers.TPESampler(seed=at),
            optuna.pruners.HyperbandPruner(max(1, epochs // 9), epochs),
        ),
    }
    found = {
        name: [picks(by_seed[seed], *make(at)) for at, seed in enumerate(seeds)]
        for name, make in peers.items()
    }
    print(json.dumps({"version": optuna.__version__, "picks": found}))
