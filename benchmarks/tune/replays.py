"""What all searches are replayed on, and how a pick is scored."""

import json
import subprocess
from functools import cache

import numpy as np

from tables import CACHE, FAMILIES, HERE, SEEDS, TASKS, Table, dense_part

_random = np.random.default_rng(0)
_orders = [_random.permutation(SEEDS).tolist() for _ in range(24)]
SPLITS = [(order[: SEEDS // 2], order[SEEDS // 2 :]) for order in _orders]
"""For each replay: the seeds that a search may see, and those that its pick is scored on."""


@cache
def curves(name):
    """val_loss by seed, cell and epoch. It is infinite from a divergence on."""
    with Table(name) as table:
        cells = [table.cells(dense_part(name, seed)) for seed in range(SEEDS)]
    losses = np.full((SEEDS, len(cells[0]), TASKS[name].epochs), np.inf)
    for seed, of_seed in enumerate(cells):
        for at, cell in enumerate(of_seed):
            losses[seed, at, : len(cell["val_loss"])] = cell["val_loss"]
    return losses


def regret(name, losses, unseen):
    """How much worse a pick's mean loss is than the best cell's, up to 100%."""
    best = curves(name)[unseen, :, -1].mean(axis=0).min()
    return min(np.mean(losses) / best - 1, 1.0)


def peers(name, python):
    """Each peer's picks by replay and budget, from an environment that has Optuna."""
    found = CACHE / f"{name}.peers.json"
    if not found.exists():
        shape = SEEDS, len(FAMILIES), -1, len(TASKS[name].rates), TASKS[name].epochs
        np.save(file := CACHE / f"{name}.npy", curves(name).reshape(shape))
        seeds = json.dumps([seen[0] for seen, _ in SPLITS])
        found.write_bytes(subprocess.check_output([python, HERE / "peers.py", file, seeds]))
    return json.loads(found.read_text())
