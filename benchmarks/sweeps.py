"""lrsweep against the plain peer, side by side: python benchmarks/sweeps.py [NAME...]"""

import re
import sys

import joblib

from timing import FASHION, HERE, measure

DATA = f"data=fashion_mnist data.path={FASHION} data.train=10000 data.validation=2000 data.test=0"
CELLS = "rate=0.5,0.7 staircase=false,true"
GRID = f"decay=exponential,polynomial,natural_exp,inverse_time {CELLS}"
OWN = f"workload=custom grid=none +workload.args.folder={FASHION} workload.factory={HERE}/own.py"
PEER_OWN = f"workload=custom data={FASHION} factory={HERE}/own.py"

# Our overrides, and the peer's.
SWEEPS = {
    "quadratic": ("decay=exponential,polynomial", f"decay=exponential,polynomial {CELLS}"),
    "mlp": (f"workload=mlp {DATA} seed=0,1,2", f"workload=mlp data={FASHION} {GRID} seed=0,1,2"),
    "cooldown": (
        f"experiment=cooldown {DATA}",
        f"workload=cnn data={FASHION} decay=wsd cooldown=0.1,0.2,0.3 epochs=6,8,10",
    ),
    "cnn": (f"workload=cnn {DATA}", f"workload=cnn data={FASHION} {GRID}"),
    "tiny": ("workload.size=32 seed=range(16)", f"size=32 {GRID} seed=range(16)"),
    "own-arrays": (f"{OWN}:arrays", f"{PEER_OWN}:arrays"),
    "own-pipeline": (f"{OWN}:pipeline", f"{PEER_OWN}:pipeline"),
    "own-pipeline-long": (f"{OWN}:pipeline epochs=60", f"{PEER_OWN}:pipeline epochs=60"),
}
JOBLIB = "hydra/launcher=joblib", f"hydra.launcher.n_jobs={joblib.cpu_count()}", "threads=1"

if __name__ == "__main__":
    print("| sweep | peer | lrsweep | speed-up | steps trained | worker |")
    print("|---" * 6 + "|")
    for name in sys.argv[1:] or SWEEPS:
        ours, theirs = (text.split() for text in SWEEPS[name])
        launcher = () if name.startswith("own") else JOBLIB  # which would only slow a single run
        peer = measure("python", HERE / "peer.py", "-m", *theirs, *launcher).seconds
        run = measure("lrsweep", "run", "-m", *ours)
        steps = re.findall(r"([\d,]+) steps(?:$| to train)", run.output, re.MULTILINE)
        print(
            f"| {name} | {peer:.1f} s | {run.seconds:.1f} s | {peer / run.seconds:.2f}x "
            f"| {steps[-1]} of {steps[0]} | {run.worker_mb:,.0f} MB |",
            flush=True,
        )
