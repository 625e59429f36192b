"""Choose a device and an engine, and run kernels on them."""

import importlib
import importlib.util
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.kernels import memory, samples
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.schedule import Schedule

BACKENDS = {"torch": "gpusom.kernels.twin", "numba": "gpusom.kernels.cpu", "triton": "gpusom.kernels.cuda"}
TABLE_SIZE = 1 << 22  # numbers in one stretch of a schedule's tables
# Weight updates per kernel call. Between calls, progress is shown and Ctrl-C is heard.
CALL_SIZE = {"cpu": 1 << 32, "cuda": 1 << 39}

Progress = Callable[[float], None]  # told each further fraction of a job that is done


@dataclass(frozen=True)
class Engine:
    name: str
    device: torch.device

    @property
    def _backend(self) -> Any:
        return importlib.import_module(BACKENDS[self.name])

    @property
    def _cpu_or_twin(self) -> Any:
        """For what Triton has no kernel of its own for."""
        return importlib.import_module(BACKENDS["numba" if self.name == "numba" else "torch"])

    def launch(self, program: Program, state: Any, count: int) -> None:
        """Call `program.entry(state, lane, live)` for lanes 0 to `count - 1`."""
        self._backend.launch(program, state, count, self.device)

    def draw(self, source: samples.Source, steps: int) -> torch.Tensor:
        """[map, step, feature]: the first samples of each stream."""
        maps = len(source.picks)
        out = torch.empty(maps, steps, source.features, dtype=torch.float32, device=self.device)
        self.launch(Program(samples.fill), samples.Request(source, out, 0, steps), maps * steps)
        return out

    def train(
        self,
        weights: torch.Tensor,
        source: samples.Source,
        lattice: Lattice,
        schedule: Schedule,
        missing: bool = False,
        progress: Progress = lambda _: None,
        steps: range | None = None,
    ) -> None:
        """Train weights [map, node, feature] online, in place. `missing` skips NaNs in the samples."""
        steps = range(schedule.steps) if steps is None else steps
        call_size = CALL_SIZE.get(self.device.type, CALL_SIZE["cpu"]) // weights[0].numel()
        stretch = max(1, min(TABLE_SIZE // (2 * lattice.cols + lattice.rows), call_size))
        for first in steps[::stretch]:
            last = min(first + stretch, steps.stop)
            pull = schedule.pull(lattice, first, last, self.device)
            block = max(call_size // (last - first), torch.get_num_threads())
            for start in range(0, len(weights), block):
                maps = slice(start, start + block)
                self._backend.train(weights[maps], source.select(maps), lattice, pull, missing)
                progress(len(weights[maps]) / len(weights) * (last - first) / len(steps))

    def search(
        self,
        weights: torch.Tensor,
        queries: torch.Tensor,
        dtype: torch.dtype = torch.int64,
        skip: torch.Tensor | None = None,
        missing: bool = False,
    ) -> torch.Tensor:
        """[map, query]: the nearest node, other than skip [map, query].

        Queries are [group, query, feature]; each group serves an equal stretch of the maps.
        """
        out = memory.empty((len(weights), queries.shape[1]), dtype, self.device)
        if out.numel():
            self._backend.search(weights, queries, out, skip, missing)
        return out

    def expect(
        self, centres: torch.Tensor, data: torch.Tensor, precision: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The expectation step for equal Gaussians [map, node, feature] on data [1 or map, sample, feature].

        Gives, in float64, each node's responsibility-weighted sum of (sample, 1), and each map's sum
        over the samples of log Σ exp(-precision * distance² / 2).
        """
        return self._cpu_or_twin.expect(centres.contiguous(), data.contiguous(), precision)

    def deal(
        self, pairs: torch.Tensor, scratch: torch.Tensor, lanes: int
    ) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Sort games between pairs [game, 2] of agents into waves. `scratch` has an int64 for each agent.

        A wave lists places in `pairs`, and gives the edges [lane + 1] of each lane's share of that list. If lanes
        play their shares at once, and wave follows wave, each agent has its games in order.
        """
        return self._cpu_or_twin.deal(pairs, scratch, lanes)


def choose_engine(device: str | torch.device = "auto", engine: str = "auto") -> Engine:
    """`auto` takes CUDA if there is any, and the device's compiled engine if it has one."""
    place = _usable(str(device))
    has_triton = importlib.util.find_spec("triton") is not None
    on_triton = place.type == "cuda" or (engine == "triton" and os.environ.get("TRITON_INTERPRET") == "1")
    able = {"numba": place.type == "cpu", "triton": on_triton and has_triton, "torch": True}
    allowed = [name for name in able if able[name]]
    if engine not in ("auto", *allowed):
        raise GpusomError(f"engine={engine} cannot run on device {place}: use auto, {' or '.join(allowed)}")
    return Engine(allowed[0] if engine == "auto" else engine, place)


def _usable(device: str) -> torch.device:
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    present = ["cpu"]
    if device != "cpu" and (other := torch.accelerator.current_accelerator(check_available=True)):
        present += [other.type, *(f"{other.type}:{k}" for k in range(torch.accelerator.device_count()))]
    if device not in present:
        raise GpusomError(f"device={device} is not available here: use auto, {' or '.join(present)}")
    return torch.device(device)
