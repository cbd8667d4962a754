"""A task's identity: what it computes, and not how its source is spelled."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

from lrsweep.digests import digest, digest_path
from lrsweep.errors import InputError
from lrsweep.task import Task
from lrsweep.training.feeds.arrays import ArrayFeed
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.feeds.pipeline import PipelineFeed
from lrsweep.training.feeds.stream import StreamFeed
from lrsweep.training.identity import graphs, objects
from lrsweep.training.identity.reading import Reading
from lrsweep.training.optimizers import SCOPE
from lrsweep.training.program import Program
from lrsweep.training.trainer import State
from lrsweep.training.watched import Watched
from lrsweep.trials.trial import INITIAL_WEIGHTS

_DATA = {"train": "training data", "validation": "validation data", "test": "test data"}
_STEPS = {"train": "training step", "validation": "evaluation step", "test": "evaluation step"}
_ANY_BATCH_SIZE = 32


@dataclass(frozen=True)
class Described:
    parts: dict[str, str]  # hashes, by the names that the plan gives them
    version: str  # the same for every optimizer and batch size
    why_not_reusable: str | None
    why_whole: str | None


class Identity:
    """Taking it runs no pipeline, which would move the state that some of them hide."""

    def __init__(
        self, task: Task, feeds: Mapping[str, Feed], program: Program, initial: State, home: Path
    ) -> None:
        self._feeds, self._program = feeds, program
        self._steps_per_epoch, self._lists_files = task.steps_per_epoch, task.files is not None
        self._steps = {split: graph.reading for split, graph in program.graphs.items()}
        data = [feed.reading for feed in feeds.values()]
        self._all = Reading.joined(task.steps_per_epoch, [*self._steps.values(), *data])

        listed = [home / file for file in task.files or ()]
        if missing := [path for path in listed if not path.exists()]:
            raise InputError(f"Task.files lists {missing[0]}, which does not exist.")
        if not (self._all.reads_files or self._all.callbacks or self._pipelines):
            listed = []  # what the factory read from them is in the task by now
        arrays = (feed for feed in feeds.values() if isinstance(feed, ArrayFeed))
        self.watched = Watched([*listed, *(file for feed in arrays for file in feed.mapped)])
        self._files = digest(list(map(self.watched.content, listed)))
        tallies = {id(tally) for step in program.steps.values() for tally in step.tallies}
        pairs = zip(program.task_variables, initial, strict=False)  # the optimizer's come last
        self._weights = digest(*(value for each, value in pairs if id(each) not in tallies))
        self._metrics = [evaluation.names for evaluation in program.evaluations.values()]
        of_optimizer = digest(*initial[len(program.task_variables) :])
        self.fingerprint = digest(
            self._all.digest, self._files, self._weights, of_optimizer, self._metrics
        )

    @property
    def _pipelines(self) -> list[PipelineFeed]:
        return [feed for feed in self._feeds.values() if isinstance(feed, PipelineFeed)]

    def code(self, sources: Sequence[Path]) -> str:
        """A hash of the source, if an edit during the sweep could get past the fingerprint."""
        return digest(list(map(digest_path, sources))) if self._all.callbacks else ""

    def describe(
        self, batches: Mapping[str, str], unrepeatable: Sequence[PipelineFeed], uses_own: bool
    ) -> Described:
        """`batches` has the hashes of the pipelines' first ones."""
        at_any_size = Reading.joined(None, map(self._at_any_size, self._feeds.values()))
        of_steps = [callback for step in self._steps.values() for callback in step.callbacks]
        python, unread = "", self._all.unread
        try:
            python = objects.state((*of_steps, *at_any_size.callbacks))
        except objects.Unreadable as error:
            unread = f"a {error}, whose state cannot be read"
        if any(not feed.reading.variables for feed in unrepeatable):
            unread = "a function that builds another pipeline each time"

        common = {
            "training step": self._program.graphs["train"].digest(without=SCOPE),
            "evaluation step": digest(
                [step.digest for split, step in self._steps.items() if split != "train"],
                self._metrics,
            ),
            "weight constraints": _constraints(self._program),
            INITIAL_WEIGHTS: self._weights,
            "listed files": self._files,
            "Python that runs during training": python,
        }
        own = self._program.own_optimizer
        optimizer = own.digest if own else ""
        data = {
            _DATA[split]: digest(feed.reading.digest, batches.get(split), self._builder(feed))
            for split, feed in self._feeds.items()
        }
        data[_DATA["train"]] = digest(data[_DATA["train"]], self._steps_per_epoch)
        return Described(
            parts=common | data | {"compiled optimizer": optimizer if uses_own else ""},
            version=digest(common, at_any_size.digest, optimizer, self._steps_per_epoch),
            why_not_reusable=f"it uses {unread}" if unread else self._unlisted(),
            why_whole=next(self._reasons_for_whole(unrepeatable), None),
        )

    def _builder(self, feed: Feed) -> str:
        """A function that builds the pipeline is Python that runs in every epoch."""
        return objects.code(feed.build) if isinstance(feed, PipelineFeed) else ""

    def _at_any_size(self, feed: Feed) -> Reading:
        if isinstance(feed, PipelineFeed):
            with suppress(Exception):  # it may take only some sizes
                reading = PipelineFeed(feed.name, feed.build, _ANY_BATCH_SIZE).reading
                return Reading.joined(self._builder(feed), [reading])
        return feed.reading

    def _unlisted(self) -> str | None:
        if self._lists_files:
            return None
        if self._all.reads_files:
            return "it reads files during training and does not list them in Task.files"
        if self._all.callbacks:
            return (
                "it runs Python during training, which may read files. List those in "
                "Task.files, or say that there are none: files=[]"
            )
        return None

    def _reasons_for_whole(self, unrepeatable: Sequence[PipelineFeed]) -> Iterator[str]:
        for split, step in self._steps.items():
            if step.hidden_state:
                yield f"its {_STEPS[split]} {step.hidden_state}"
        for split, feed in self._feeds.items():
            if isinstance(feed, StreamFeed) and feed.hidden_state:
                yield f"Task.{split} {feed.hidden_state}"
        for feed in unrepeatable:
            yield f"Task.{feed.name} gives other batches when it is built again with one seed"


def _constraints(program: Program) -> str:
    """They run among the optimizer's ops."""

    def constrained() -> list[tf.Tensor]:
        weights = program.model.trainable_weights
        return [weight.constraint(weight) for weight in weights if weight.constraint]

    function = tf.function(constrained, autograph=False).get_concrete_function()
    return graphs.Graph(function, program.variables).digest()
