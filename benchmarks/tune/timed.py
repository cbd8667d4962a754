"""The time to an answer, whole process: python benchmarks/tune/timed.py PYTHON [TASK...]

PYTHON is an interpreter that has lrsweep and the current Optuna.
"""

import sys
from pathlib import Path

from tables import HERE, TASKS

sys.path.append(str(HERE.parent))
from timing import measure

if __name__ == "__main__":
    python = Path(sys.argv[1]).absolute()
    print("| task | Optuna with fit | at 40 steps a call | tune | speed-up |\n" + "|---" * 5 + "|")
    for name in sys.argv[2:] or ("convolutional", "attention"):
        task = TASKS[name]
        theirs = [measure(python, HERE / "with_fit.py", name, steps).seconds for steps in (1, 40)]
        settings = f"optimizer={task.optimizer}", f"epochs={task.epochs}", "batch_size=32"
        ours = measure("lrsweep", "tune", f"{HERE / 'tasks.py'}:{name}", *settings, "budget=24")
        cells = [f"{seconds:.1f} s" for seconds in (*theirs, ours.seconds)]
        print(f"| {name} | {' | '.join(cells)} | {min(theirs) / ours.seconds:.1f}x |", flush=True)
