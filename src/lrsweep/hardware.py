"""What this process may really use, and how trials are spread over it."""

import os
import platform
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import psutil

from lrsweep import schema
from lrsweep.errors import InputError
from lrsweep.settings import Settings

_TENSORFLOW_BYTES = 800_000_000


def cores() -> int:
    import joblib  # it sees both the CPU affinity and a container's quota

    return int(joblib.cpu_count())


@cache
def cpu_model() -> str:
    info = Path("/proc/cpuinfo")
    pattern = r"^(?:model name|cpu family|model)\s*: (.*)"
    found = re.findall(pattern, info.read_text(), re.MULTILINE)[:3] if info.exists() else []
    return f"{found[2]} ({found[0]}/{found[1]})" if len(found) == 3 else platform.machine()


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


def worker_memory(settings: Settings) -> int:
    """What a worker needs, as far as the settings tell."""
    if settings["workload"] != "quadratic":
        return _TENSORFLOW_BYTES
    slots = {"sgd": 0, "momentum": 1}.get(settings["optimizer"], 2)
    state = 1 + slots + settings.get("optimizer.amsgrad", 0)
    # Clipping works on the whole matrix, with copies of the state going in and coming out.
    matrices = 1 + state * (4 if "optimizer.global_clipnorm" in settings else 1)
    return int(_TENSORFLOW_BYTES + 4 * settings["workload.size"] ** 2 * matrices)


def threads(engine: schema.Engine, trials: int, memory: int) -> int:
    """Threads per trial. It depends on nothing that changes when a sweep is resumed."""
    if engine.threads != "auto":
        return int(engine.threads)
    if engine.scheduler:
        return 1
    side_by_side = memory_limit() // memory if engine.workers == "auto" else engine.workers
    share = max(1, cores() // max(1, min(side_by_side, trials)))
    allowed = os.environ.get("OMP_NUM_THREADS", "")  # how joblib tells its jobs their share
    return min(share, max(1, int(allowed))) if allowed.isdigit() else share


def workers(engine: schema.Engine, threads: int, gpus: int, memory: int) -> int:
    """Concurrent trials: one per GPU, or as many as the cores and the free memory hold."""
    if engine.workers != "auto":
        return int(engine.workers)
    free = min(int(psutil.virtual_memory().available), memory_limit())
    return max(1, min(gpus or cores() // threads, free // memory))


def gpu_for(device: str, visible: Sequence[object], slot: int) -> int | None:
    """Which of the GPUs that TensorFlow sees a worker takes; None for the CPU."""
    if device == "gpu" and not visible:
        raise InputError(
            "engine.device=gpu: TensorFlow sees no GPU. Install lrsweep[gpu] and check "
            "CUDA_VISIBLE_DEVICES, or use engine.device=auto."
        )
    return slot % len(visible) if visible and device != "cpu" else None
