"""Where a worker trains."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from lrsweep.engine.requests import Placement
from lrsweep.errors import InputError
from lrsweep.trials.history import Machine


def take(device: str, threads: int, slot: int) -> Placement:
    """Set TensorFlow up, before its first op, as `engine.device` and `engine.threads` say."""
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    tf.config.experimental.enable_op_determinism()
    gpus = tf.config.list_physical_devices("GPU")
    index = gpu_for(device, gpus, slot)
    if index is None:
        tf.config.set_visible_devices([], "GPU")
        return Placement(Machine("cpu", threads, _cpu_model()), gpus=0)
    tf.config.set_visible_devices([gpus[index]], "GPU")
    tf.config.experimental.set_memory_growth(gpus[index], True)
    name = tf.config.experimental.get_device_details(gpus[index]).get("device_name", "unnamed")
    return Placement(Machine(f"gpu ({name})", threads, _cpu_model()), len(gpus))


def gpu_for(device: str, visible: Sequence[object], slot: int) -> int | None:
    """Which of the GPUs that TensorFlow sees a worker takes; None for the CPU."""
    if device == "gpu" and not visible:
        raise InputError(
            "engine.device=gpu: TensorFlow sees no GPU. Install lrsweep[gpu] and check "
            "CUDA_VISIBLE_DEVICES, or use engine.device=auto."
        )
    return slot % len(visible) if visible and device != "cpu" else None


def _cpu_model() -> str:
    info = Path("/proc/cpuinfo")
    pattern = r"^(?:cpu family|model|model name)\s*: (.*)"
    found = re.findall(pattern, info.read_text(), re.MULTILINE) if info.exists() else []
    if len(found) < 3:
        return platform.machine()
    family, model, name = found[:3]
    return f"{name} ({family}/{model})"
