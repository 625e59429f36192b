"""One fixed order for all runs of a plan. A batch, a shard and a stored part are each a range of it."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

import torch

from gpusom.settings.keys import map_key
from gpusom.settings.plan import Plan
from gpusom.settings.runs import Runs
from gpusom.simulation.shapes import shape_key


class Order:
    """Runs of one shape lie together, and within those, runs that share their maps."""

    def __init__(self, plan: Plan, shaping: Sequence[str] = ()) -> None:
        """`shaping` names the settings under `game.own` that size arrays."""
        self.plan = plan
        shapes: dict[Hashable, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, point in enumerate(plan.points):
            shape = shape_key(point), tuple(map(point.game.own.get, shaping))
            shapes[shape][map_key(point), point.first_repetition, point.repetitions].append(number)
        # A block is some points that share maps, with all of their repetitions.
        self._blocks = [points for blocks in shapes.values() for points in blocks.values()]
        sizes = (len(points) * plan.points[points[0]].repetitions for points in self._blocks)
        self._starts = [0, *itertools.accumulate(sizes)]
        edges = [self._starts[k] for k in (0, *itertools.accumulate(map(len, shapes.values())))]
        self.shapes = [range(*pair) for pair in itertools.pairwise(edges)]

    def locate(self, span: range) -> tuple[torch.Tensor, torch.Tensor]:
        """[run]: the number of each run's point in the plan, and its repetition."""
        point = []
        repetition = []
        first = bisect.bisect_right(self._starts, span.start) - 1
        last = bisect.bisect_left(self._starts, span.stop)
        for block in range(first, last):
            points = self._blocks[block]
            start, stop = self._starts[block : block + 2]
            place = torch.arange(max(span.start, start), min(span.stop, stop)) - start
            point.append(torch.tensor(points)[place % len(points)])
            repetition.append(place // len(points) + self.plan.points[points[0]].first_repetition)
        return torch.cat(point), torch.cat(repetition)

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
