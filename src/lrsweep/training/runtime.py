"""How a worker runs TensorFlow: its device, its threads, and where XLA is used."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

from lrsweep.training.identity.reading import Reading

_SLOW_UNDER_XLA = re.compile("^Conv|^Depthwise")  # on a CPU, several times slower than oneDNN's


class Xla(Enum):
    NONE = "none"
    STEP = "each step"
    LOOP = "the loop over many steps"


@dataclass(frozen=True)
class Runtime:
    threads: int = 1
    on_gpu: bool = False
    compile: str = "auto"  # or true, or false

    def xla(self, step: Reading, model: Any, is_stackable: bool) -> Xla:
        """A rule of the graph and the device, and never of a timing, so that results repeat.

        `is_stackable` says that the batches can be handed over as one tensor.
        """
        if self.compile == "false" or step.hidden_state:  # XLA ignores the seeds of tf.random
            return Xla.NONE
        if not self.on_gpu and is_stackable and not any(map(_SLOW_UNDER_XLA.match, step.ops)):
            return Xla.LOOP
        as_in_fit = self.on_gpu and model.jit_compile
        return Xla.STEP if as_in_fit or self.compile == "true" else Xla.NONE
