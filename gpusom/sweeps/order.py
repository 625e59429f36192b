"""One fixed order for all runs of a plan. A batch, a shard and a stored part are each a range of it."""

import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from gpusom.settings.keys import map_key
from gpusom.settings.plan import Plan
from gpusom.settings.runs import Runs
from gpusom.simulation.shapes import shape_key
from gpusom.sweeps.stages import Stage, earlier_stages


class Block(NamedTuple):
    """Some points that share maps, with the same repetitions of each."""

    points: list[int]
    repetitions: range


class Order:
    """Runs of one shape lie together, and within those, runs that share their maps.

    The runs that a sweep gains when it grows come after all that it had, so whatever is stored keeps its place.
    """

    def __init__(self, plan: Plan, shaping: Sequence[str] = (), earlier: Sequence[Stage] = ()) -> None:
        """`shaping` names the settings under `game.own` that size arrays."""
        self.plan = plan
        self.shapes: list[range] = []
        self.stages: list[range] = []
        self._blocks: list[Block] = []
        self._starts = [0]  # of the blocks
        stages = [*earlier, Stage.of(plan, shaping)]
        self._numberings = [np.array(stage.points) for stage in stages]
        before: dict[int, int] = {}
        for stage in stages:
            self._add_stage(stage, before)
            before |= zip(stage.points, stage.repetitions, strict=True)
        # Growth can change a point's number. Its id, under which it is stored, is its turn in joining the sweep.
        self.numbers = np.array(list(before))  # [id]
        self.ids = np.argsort(self.numbers)  # [point]
        # The place of the first point's first run.
        block = next(k for k, block in enumerate(self._blocks) if 0 in block.points)
        self.first_run = self._starts[block] + self._blocks[block].points.index(0)

    @classmethod
    def of(cls, plan: Plan, record: Mapping[str, Any]) -> Self:
        return cls(plan, record.get("shaping", ()), earlier_stages(record))

    @property
    def has_grown(self) -> bool:
        return len(self.stages) > 1

    def _add_stage(self, stage: Stage, before: Mapping[int, int]) -> None:
        shapes: dict[Hashable, dict[tuple[Hashable, range], list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, count in zip(stage.points, stage.repetitions, strict=True):
            point = self.plan.points[number]
            first = point.first_repetition
            if added := range(first + before.get(number, 0), first + count):
                shape = shape_key(point), tuple(map(point.game.own.get, stage.shaping))
                shapes[shape][map_key(point), added].append(number)
        stage_start = self._starts[-1]
        for blocks in shapes.values():
            shape_start = self._starts[-1]
            for (_, repetitions), points in blocks.items():
                self._blocks.append(Block(points, repetitions))
                self._starts.append(self._starts[-1] + len(points) * len(repetitions))
            self.shapes.append(range(shape_start, self._starts[-1]))
        self.stages.append(range(stage_start, self._starts[-1]))

    def points_of_stage(self, stage: int) -> np.ndarray:
        """[point as it was numbered then]: its number now."""
        return self._numberings[stage]

    def moved_up(self) -> np.ndarray:
        """The points that once had a higher number."""
        return np.unique(np.concatenate([points[points < np.arange(len(points))] for points in self._numberings]))

    def locate(self, span: range) -> tuple[torch.Tensor, torch.Tensor]:
        """[run]: the number of each run's point in the plan, and its repetition."""
        point = []
        repetition = []
        first = bisect.bisect_right(self._starts, span.start) - 1
        last = bisect.bisect_left(self._starts, span.stop)
        for block in range(first, last):
            points, repetitions = self._blocks[block]
            start, stop = self._starts[block : block + 2]
            place = np.arange(max(span.start, start), min(span.stop, stop)) - start
            point.append(np.array(points)[place % len(points)])
            repetition.append(place // len(points) + repetitions.start)
        return torch.from_numpy(np.concatenate(point)).long(), torch.from_numpy(np.concatenate(repetition)).long()

    def runs(self, span: range) -> Runs:
        return Runs(self.plan.points, *self.locate(span))[:]

    def share(self, shard: int, shards: int) -> Iterator[range]:
        """An equal part of each shape. The shards take turns at the remainders."""
        for turn, shape in enumerate(self.shapes):
            place = (shard + turn) % shards
            yield shape[len(shape) * place // shards : len(shape) * (place + 1) // shards]


def gaps(span: range, taken: Iterable[range]) -> Iterator[range]:
    """The ranges within `span` that none of `taken` covers."""
    at = span.start
    for other in sorted(taken, key=lambda r: r.start):
        if at < min(other.start, span.stop):
            yield range(at, min(other.start, span.stop))
        at = max(at, other.stop)
    if at < span.stop:
        yield range(at, span.stop)
