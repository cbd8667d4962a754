"""What this process may really use, and how trials are spread over it."""

import os
from functools import cache
from pathlib import Path

import psutil

from lrsweep.config import schema


def cores() -> int:
    import joblib  # it sees both the CPU affinity and a container's quota

    return int(joblib.cpu_count())


@cache
def memory_limit(root: Path = Path("/")) -> int:
    """The machine's memory, or the tightest limit on this process's control groups."""
    limits = [int(psutil.virtual_memory().total)]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else []:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for level in (group, *group.parents):
            for name in (f"{level}/memory.max", f"memory/{level}/memory.limit_in_bytes"):
                file = root / "sys/fs/cgroup" / name
                if file.exists() and (text := file.read_text().strip()).isdigit():
                    limits.append(int(text))
    return min(limits)


def threads(engine: schema.Engine, width: int, memory: int) -> int:
    """Threads per trial. It depends on nothing that changes when a sweep is resumed."""
    if engine.threads != "auto":
        return int(engine.threads)
    if engine.scheduler:
        return 1
    fitting = memory_limit() // memory if engine.workers == "auto" else engine.workers
    side_by_side = max(1, min(fitting, width))
    share = max(1, cores() // side_by_side)
    allowed = os.environ.get("OMP_NUM_THREADS", "")  # how joblib tells its jobs their share
    return min(share, max(1, int(allowed))) if allowed.isdigit() else share


def workers(engine: schema.Engine, threads: int, gpus: int, memory: int, held: int) -> int:
    """Concurrent trials: one per GPU, or as many as the cores and the free memory hold.

    What the sweep's own workers hold already is free for them.
    """
    if engine.workers != "auto":
        return int(engine.workers)
    free = min(int(psutil.virtual_memory().available) + held, memory_limit())
    places = gpus or cores() // threads
    return max(1, min(places, free // memory))
