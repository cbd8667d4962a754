"""Where a worker trains."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from lrsweep.engine.requests import Hardware, Placement
from lrsweep.errors import InputError
from lrsweep.trials.history import Machine


def take(hardware: Hardware, slot: int) -> Placement:
    """Set TensorFlow up, before its first op, as `engine.*` says."""
    gpus = tf.config.list_physical_devices("GPU")
    index = gpu_for(hardware.device, gpus, hardware.first_slot + slot)
    device, threads, used = "cpu", hardware.threads, [] if index is None else [gpus[index]]
    tf.config.set_visible_devices(used, "GPU")
    for gpu in used:
        tf.config.experimental.set_memory_growth(gpu, True)
        name = tf.config.experimental.get_device_details(gpu).get("device_name", "unnamed")
        device = f"gpu ({name})"
        # There the host's threads only feed it, and each GPU's trial has its share of them all.
        threads = max(threads, hardware.free_cores // len(gpus))
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    # Otherwise oneDNN sets up each convolution's gradient anew at every step, to the same effect.
    os.environ.setdefault("TF_MKL_OPTIMIZE_PRIMITIVE_MEMUSE", "0")
    is_exact = not used if hardware.exact == "auto" else hardware.exact == "true"
    if is_exact:
        tf.config.experimental.enable_op_determinism()
    machine = Machine(device, threads, _cpu_model(), hardware.compile, is_exact)
    return Placement(machine, len(gpus) if used else 0)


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
