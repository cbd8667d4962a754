"""One trace and one compilation for all the seeds of a task whose graphs are the same."""

from collections.abc import Mapping

from lrsweep.config.schema import Settings
from lrsweep.task import Task
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.identity.blueprint import Blueprint
from lrsweep.training.program import Program
from lrsweep.training.runtime import Runtime
from lrsweep.training.trainer import State


class Traced:
    """A program, and what lets another call of the factory use it."""

    def __init__(
        self,
        task: Task,
        feeds: Mapping[str, Feed],
        settings: Settings,
        runtime: Runtime,
        blueprint: Blueprint | None,
    ) -> None:
        self.program = Program(task, feeds, settings, runtime)
        self.initial = self.program.state()
        self._blueprint = blueprint if blueprint and self._covers(blueprint) else None

    def initial_for(self, other: Blueprint | None) -> State | None:
        """The state in which the program is that other call's model, if there is one."""
        own, program = self._blueprint, self.program
        if own is None or other is None or own.digest != other.digest:
            return None
        program.assign(self.initial)
        for ours, theirs in zip(own.variables, other.variables, strict=True):
            ours.assign(theirs)
        if not set(map(id, own.variables)) >= {
            id(c.value) for c in program.optimizer.weight_copies
        }:
            program.optimizer.start_from_weights()
        return program.state()

    def _covers(self, blueprint: Blueprint) -> bool:
        """Whether all that the trace has added starts the same for every seed."""
        program = self.program
        known = set(map(id, blueprint.variables))
        if not all(id(variable.value) in known for variable in program.model.variables):
            return False
        known |= {id(copy.value) for copy in program.optimizer.weight_copies}
        pairs = zip(program.variables, self.initial, strict=True)
        added = (value for variable, value in pairs if id(variable) not in known)
        readings = [graph.reading for graph in program.graphs.values()]
        is_in_variables = not any(each.hidden_state or each.callbacks for each in readings)
        is_alike = is_in_variables and not program.drew
        return is_alike and all((value == value.flat[:1]).all() for value in added)
