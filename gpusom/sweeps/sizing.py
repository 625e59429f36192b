"""What a run costs, and how many fit in a batch."""

import sys

import psutil
import torch

from gpusom.errors import GpusomError
from gpusom.games.waves import lanes_for
from gpusom.kernels.engine import Engine
from gpusom.settings import Experiment
from gpusom.settings.experiment import parse_bytes
from gpusom.stimuli import palette_of

HEADROOM = 400_000_000  # bytes for the compiler, the tables and the figures
# A CPU gains nothing from a batch of more than a few seconds, and a kill then loses little.
CPU_WORK_PER_THREAD = 20_000_000


def training_work(point: Experiment) -> float:
    """In games that would take as long."""
    passes = 1 if point.map.kind == "som" and point.map.training == "online" else point.map.epochs
    return passes * point.population.size * point.map.steps * point.map.rows * point.map.cols / 400


def game_work(point: Experiment) -> float:
    return 40 if point.game.plastic else 1


def work(point: Experiment) -> float:
    return training_work(point) + point.games * game_work(point)


def budget(experiment: Experiment, engine: Engine) -> int:
    """Bytes that a batch may use."""
    on_gpu = engine.device.type == "cuda"
    if on_gpu:
        torch.cuda.empty_cache()
    free = int(0.8 * torch.cuda.mem_get_info(engine.device)[0]) if on_gpu else sys.maxsize
    free = min(free, int(0.8 * psutil.virtual_memory().available))  # checkpoints pass through the host
    if experiment.memory is None:
        return free
    taken = 0 if on_gpu else psutil.Process().memory_info().rss + HEADROOM
    if parse_bytes(experiment.memory) <= taken:
        raise GpusomError(f"memory={experiment.memory} is too small: gpusom itself needs {taken / 1e9:.2f}GB")
    return min(free, parse_bytes(experiment.memory) - taken)


def batch_size(point: Experiment, allowed: int, engine: Engine) -> int:
    """Runs per batch, for points of this shape. Refuses a run whose fixed state alone is too large."""
    agents, nodes, features = point.population.size, point.map.rows * point.map.cols, _features(point)
    nodes, topics = nodes * point.stimuli.domain_count, point.stimuli.topics * point.stimuli.domain_count
    fixed = agents * (nodes * (4 * features + 24) + 2 * topics + 100) + 8 * topics * features
    if point.game.plastic or point.task != "game":
        fixed += 4 * max(agents * nodes, point.map.steps) * (features + point.channels.word_width + point.agent_width)
    if fixed > allowed:
        raise GpusomError(
            f"one run with population.size={agents} needs {fixed / 1e9:.2f}GB, "
            f"and memory leaves {allowed / 1e9:.2f}GB for it"
        )
    # A generous guess at the words held, with room to grow the pool and to write a checkpoint.
    growing = 64 * min(point.games, agents * nodes * (4 + agents)) + 64 * point.measures.times
    count = allowed // (3 * fixed + growing + 3 * min(point.games, 1 << 24))
    if engine.name == "numba":
        threads = torch.get_num_threads()
        count = min(count, threads * max(4, int(CPU_WORK_PER_THREAD / work(point))))
    elif lanes_for(point, engine) > min(count, point.repetitions):
        count = 1  # one run in waves keeps more of the device busy
    return max(1, count)


def _features(point: Experiment) -> int:
    return palette_of(point.stimuli).table.shape[1]
