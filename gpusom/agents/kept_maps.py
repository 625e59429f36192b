"""Keep trained maps from one batch to the next, for a caller who will ask for the same ones again."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps

import torch

from gpusom.kernels.engine import Engine, Progress
from gpusom.settings.keys import map_key
from gpusom.settings.runs import Runs

# They decide the shape of a batch, but training does not read them. One that is missing here only costs time.
NOT_OF_MAPS = ("games", "game.rule", "game.memory", "population.generations")
ENTRY_BYTES = 2000  # a generous guess at a key and a tensor's own overhead


class KeptMaps:
    """The maps [agent, node, feature] of some runs, on the host. The least recently used make room for others."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.bytes = 0
        self._maps: OrderedDict[Hashable, torch.Tensor] = OrderedDict()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """The files of stimuli must stay as they are meanwhile."""
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)

    def get(self, key: Hashable) -> torch.Tensor | None:
        if key in self._maps:
            self._maps.move_to_end(key)
        return self._maps.get(key)

    def add(self, key: Hashable, maps: torch.Tensor) -> None:
        if key in self._maps or maps.nbytes + ENTRY_BYTES > self.most_bytes:
            return
        self._maps[key] = maps.to("cpu", copy=True)  # games may change the original
        self.bytes += maps.nbytes + ENTRY_BYTES
        while self.bytes > self.most_bytes:
            _, oldest = self._maps.popitem(last=False)
            self.bytes -= oldest.nbytes + ENTRY_BYTES


_in_use: ContextVar[KeptMaps | None] = ContextVar("kept_maps", default=None)


def unless_kept(train: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """For the function that gives maps [run, agent, node, feature]: it trains only those that are not at hand."""

    @wraps(train)
    def maps_of(
        runs: Runs, agents: torch.Tensor, engine: Engine, progress: Progress, births: torch.Tensor | None = None
    ) -> torch.Tensor:
        kept = _in_use.get()
        if kept is None:
            return train(runs, agents, engine, progress, births)
        keys = _keys(runs, agents, agents if births is None else births)
        found = [kept.get(key) for key in keys]
        missing = [run for run, maps in enumerate(found) if maps is None]
        trained = train(runs[torch.tensor(missing)], agents, engine, progress, births) if missing else torch.empty(0)
        fresh = dict(zip(missing, trained, strict=True))
        for run, maps in fresh.items():
            kept.add(keys[run], maps)
        if len(missing) == len(runs):
            return trained
        return torch.stack([fresh[run] if maps is None else maps.to(engine.device) for run, maps in enumerate(found)])

    return maps_of


def _keys(runs: Runs, agents: torch.Tensor, births: torch.Tensor) -> list[Hashable]:
    """[run]. Either one agent is trained, or all in order, so the first and the count say which."""
    who = (int(agents[0]), int(births[0]), len(agents))
    kinds, kind = runs.kinds(lambda point: map_key(point, NOT_OF_MAPS))
    return [(kinds[k], repetition, who) for k, repetition in zip(kind.tolist(), runs.repetition.tolist(), strict=True)]
