"""The time to an answer, whole process: python benchmarks/tune/timed.py PYTHON [TASK...]

PYTHON is an interpreter that has lrsweep and the current Optuna.
"""

import sys
from pathlib import Path
from statistics import geometric_mean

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

if __name__ == "__main__":
    python, speed_ups = Path(sys.argv[1]).absolute(), []
    print("| task | Optuna with fit | tune | speed-up |\n" + "|---" * 4 + "|")
    for name in sys.argv[2:] or TIMED:
        file, task = TIMED[name]
        theirs = measure(python, HERE / "with_fit.py", name).seconds
        settings = [f"epochs={task.epochs}", "batch_size=32"]
        if file.name == "tasks.py":  # the others are compiled
            settings.append(f"optimizer={task.optimizer}")
        ours = measure("lrsweep", "tune", f"{file}:{name}", *settings, "budget=24").seconds
        speed_ups.append(theirs / ours)
        print(f"| {name} | {theirs:.1f} s | {ours:.1f} s | {theirs / ours:.1f}x |", flush=True)
    print(f"Geometric mean: {geometric_mean(speed_ups):.1f}x")
