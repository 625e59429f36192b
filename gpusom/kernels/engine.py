"""Choose a device and an engine, and run kernels on them."""

import importlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.kernels import devices, memory, samples
from gpusom.kernels.compiler import translation
from gpusom.kernels.devices import Workload
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.reference import python
from gpusom.kernels.schedule import Schedule

log = logging.getLogger("gpusom")
# The Python engine runs only models itself, and leaves maps to Numba.
BACKENDS = {"numba": "cpu", "triton": "cuda", "torch": "reference", "python": "cpu"}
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
        return importlib.import_module(f"gpusom.kernels.{BACKENDS[self.name]}")

    @property
    def float64_device(self) -> torch.device:
        """Where float64 sums are kept. torch's own sums on a GPU have no fixed order, and Apple's lack float64."""
        return self.device if self.name == "triton" else torch.device("cpu")

    @property
    def model_device(self) -> torch.device:
        """Where a model's settings and arrays are kept. They hold float64, which Apple's GPUs lack."""
        return torch.device("cpu") if self.device.type == "mps" else self.device

    def launch(self, entry: translation.Entry, state: Any, lanes: int) -> None:
        """Call `entry(state, lane)` for each lane. It is plain Python, and `compiler/state.py` says what it gets."""
        self.bind(entry, state, lanes)()

    def bind(self, entry: translation.Entry, state: Any, lanes: int) -> Callable[[], None]:
        """A launch that can be made again and again, at little cost to the host."""
        if self.name == "python":
            return partial(python.launch, entry, state, lanes)
        return translation.bind(self._backend.TARGET, entry, state, lanes, self.device)

    def draw(self, source: samples.Source, steps: int) -> torch.Tensor:
        """[map, step, feature]: the first samples of each stream."""
        maps = len(source.picks)
        out = torch.empty(maps, steps, source.features, dtype=torch.float32, device=self.device)
        self._backend.draw(source, out)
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

    def add_by_node(self, sums: torch.Tensor, counts: torch.Tensor, data: torch.Tensor, bmus: torch.Tensor) -> None:
        """Add data [1 or map, sample, feature] to sums [map, node, feature] at bmus [map, sample], in order.

        `counts` is [map, node, 1], or [map, node, feature] if there are NaNs to leave out. Both are on
        `float64_device`.
        """
        self._backend.add_by_node(sums, counts, data, bmus)

    def expect(
        self, centres: torch.Tensor, data: torch.Tensor, precision: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The expectation step for equal Gaussians [map, node, feature] on data [1 or map, sample, feature].

        Gives, in float64, each node's responsibility-weighted sum of (sample, 1), and each map's sum
        over the samples of log Σ exp(-precision * distance² / 2). Those and `precision` [map] are on the CPU.
        """
        return self._backend.expect(centres.contiguous(), data.contiguous(), precision)


def choose_engine(
    device: str | torch.device = "auto", engine: str = "auto", workload: Workload | None = None
) -> Engine:
    """`auto` takes the device that would finish the workload sooner, and that device's compiled engine."""
    if device == "auto":
        on_gpu = engine == "triton" or (engine == "auto" and devices.gpu_is_sooner(workload or Workload()))
        device = "cuda" if on_gpu else "cpu"
    place = devices.check_present(str(device))
    obstacle = devices.why_no_triton(place) if place.type == "cuda" else None
    on_cpu = place.type == "cpu"
    able = {"numba": on_cpu, "triton": place.type == "cuda" and not obstacle, "torch": True, "python": on_cpu}
    allowed = [name for name in able if able[name]]
    if engine not in ("auto", *allowed):
        cause = f" ({obstacle})" if obstacle and engine == "triton" else ""
        raise GpusomError(f"engine={engine} cannot run on device {place}: use auto, {' or '.join(allowed)}{cause}")
    if engine == "auto" and obstacle:
        _warn_of_slow_engine(obstacle)
    return Engine(allowed[0] if engine == "auto" else engine, place)


@cache
def _warn_of_slow_engine(obstacle: str) -> None:
    log.warning("%s. Until then CUDA runs engine=torch, which is slower than device=cpu.", obstacle)
