"""Sweeps of users' models against Keras's `fit`: python benchmarks/own_models.py [--gpu] [NAME...]

The peer is tried in three ways on four trials, and the fastest way does the whole sweep.
"""

import sys
from statistics import geometric_mean

from sweeps import GRID, JOBLIB
from timing import HERE, measure

EPOCHS = dict.fromkeys(("recurrent", "deep", "transformer", "residual", "autoencoder", "text"), 5)
EPOCHS["large"] = 2
WAYS = {"plain": (), "50 steps a call": ("per_call=50",), "XLA": ("per_call=50", "xla=true")}


def compare(name, on_gpu):
    """The peer's way, and both sides' seconds for 48 trials and for one."""
    factory = f"{HERE}/models.py:{name}"
    common = "workload=custom", "batch_size=32", "lr=0.001", f"epochs={EPOCHS[name]}"
    side_by_side = () if on_gpu else JOBLIB

    def peer(*more):
        return measure(
            "python", HERE / "peer.py", "-m", f"factory={factory}", *common, *more
        ).seconds

    def ours(*more):
        own = f"workload.factory={factory}", f"engine.device={'gpu' if on_gpu else 'cpu'}"
        return measure("lrsweep", "run", *own, *common, *more).seconds

    way = min(WAYS, key=lambda way: peer("seed=0,1,2,3", *WAYS[way], *side_by_side))
    sweep = peer(*GRID.split(), "seed=0,1,2", *WAYS[way], *side_by_side), ours("-m", "seed=0,1,2")
    return way, sweep, (peer(*WAYS[way]), ours())


if __name__ == "__main__":
    print("| model | the peer's way | 48 trials: peer | lrsweep | speed-up | one: peer | lrsweep |")
    print("|---" * 7 + "|")
    speed_ups = []
    for name in [word for word in sys.argv[1:] if word != "--gpu"] or EPOCHS:
        way, sweep, single = compare(name, on_gpu="--gpu" in sys.argv)
        speed_ups += [sweep[0] / sweep[1]] if name != "large" else []
        times = [f"{seconds:.1f} s" for seconds in (*sweep, *single)]
        cells = name, way, *times[:2], f"{sweep[0] / sweep[1]:.1f}x", *times[2:]
        print(f"| {' | '.join(cells)} |", flush=True)
    if speed_ups:
        print(f"Geometric mean, without large: {geometric_mean(speed_ups):.1f}x")
