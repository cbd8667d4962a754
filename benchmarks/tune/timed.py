"""The time to an answer, whole process: python benchmarks/tune/timed.py PYTHON [TASK...]

PYTHON is an interpreter that has lrsweep and the current Optuna.
"""

import sys
from pathlib import Path
from statistics import fmean, geometric_mean

from tables import HERE, TASKS, Task

sys.path.append(str(HERE.parent))
from own_models import EPOCHS
from timing import measure

# The file of each factory, and how it is trained.
TIMED = {
    **{name: (HERE / "tasks.py", TASKS[name]) for name in ("convolutional", "attention")},
    **{
        name: (HERE.parent / "models.py", Task("adam", epochs, lowest=1e-4))
        for name, epochs in EPOCHS.items()
        if name != "large"
    },
}
STEPS_PER_CALL = 1, 40  # `fit` as it comes, and at its fastest


def compare(python, name):
    """Each peer's seconds, and the mean of ours before and after each, as speeds drift."""
    file, task = TIMED[name]
    settings = [f"{file}:{name}", f"epochs={task.epochs}", "batch_size=32", "budget=24"]
    if file.name == "tasks.py":  # the others are compiled
        settings.append(f"optimizer={task.optimizer}")
    theirs, ours = [], [measure("lrsweep", "tune", *settings).seconds]
    for per_call in STEPS_PER_CALL:
        theirs.append(measure(python, HERE / "with_fit.py", name, per_call).seconds)
        ours.append(measure("lrsweep", "tune", *settings).seconds)
    return theirs, fmean(ours)


if __name__ == "__main__":
    python, speed_ups = Path(sys.argv[1]).absolute(), []
    print("| task | tune | Optuna with fit | speed-up | at 40 steps a call | speed-up |")
    print("|---" * 6 + "|")
    for name in sys.argv[2:] or TIMED:
        theirs, ours = compare(python, name)
        speed_ups.append([seconds / ours for seconds in theirs])
        cells = (f"{seconds:.1f} s | {seconds / ours:.1f}x" for seconds in theirs)
        print(f"| {name} | {ours:.1f} s | {' | '.join(cells)} |", flush=True)
    means = (f"{geometric_mean(of_peer):.2f}x" for of_peer in zip(*speed_ups, strict=True))
    print(f"Geometric means: {' and '.join(means)}")
