"""What a run costs, and how many fit in a batch."""

from dataclasses import fields
from operator import attrgetter

import torch

from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.kernels import cap
from gpusom.kernels.engine import Engine
from gpusom.runtime.declared import size_of
from gpusom.settings import Experiment
from gpusom.settings.plan import Plan
from gpusom.simulation.simulation import cap_of
from gpusom.simulation.workload import work
from gpusom.sweeps.file_sizes import reading_needs
from gpusom.sweeps.footprint import LONGEST_CHUNK, needs_of, results_need, total

HEADROOM = 250_000_000  # bytes of the process for the compiler, and for the libraries that write tables and figures
# A CPU gains nothing from a batch of more than a few seconds, and a kill then loses little.
CPU_WORK_PER_THREAD = 20_000_000
WITHOUT_SIZE = ("seed", "repetitions", "first_repetition")  # they make up the longest sweeps, and change no run's size
_sizes_of = attrgetter(*(field.name for field in fields(Experiment) if field.name not in WITHOUT_SIZE))


def budget(experiment: Experiment, engine: Engine) -> int:
    """Bytes that batches, and the results that are gathered from them, may use."""
    return _room(experiment, engine.device, engine.device.type == "cuda").size


def host_room(experiment: Experiment) -> cap.Room:
    return _room(experiment, cap.HOST, _on_gpu(experiment))


def check_files(plan: Plan) -> None:
    """Refuse a table that there is no room to read. That is over before the compiler needs its room."""
    if need := max(reading_needs(plan), default=None):
        with cap.capped(cap_of(plan.base, _on_gpu(plan.base))):
            cap.require(need.size, cap.HOST, need.what)


def check_tables(plan: Plan) -> None:
    """Refuse a plan whose results cannot be gathered in this process."""
    need = results_need(plan, at_the_end=True)
    room = host_room(plan.base)
    if need.size > room.size:
        raise cap.shortage(need.size, room, need.what)


def check_runs(plan: Plan, engine: Engine) -> None:
    """Refuse a plan with a run that cannot fit even on its own."""
    room = _room(plan.base, engine.device, engine.device.type == "cuda")
    room = room._replace(size=left_for_batches(plan, room.size, engine))
    alike = {_sizes_of(point): point for point in plan.points}
    need = max(total(needs_of(point, engine)) for point in alike.values())
    if need.size > room.size:
        raise cap.shortage(need.size, room, need.what)


def left_for_batches(plan: Plan, allowed: int, engine: Engine) -> int:
    """Results are gathered on the host."""
    return allowed if engine.device.type == "cuda" else max(0, allowed - results_need(plan, at_the_end=False).size)


def batch_size(point: Experiment, allowed: int, engine: Engine) -> int:
    """Runs per batch, for points of this shape. A batch that turns out too large is halved."""
    needs = needs_of(point, engine)
    shared = sum(need.size for need in needs if need.shared)
    own = sum(need.size for need in needs if not need.shared)
    agents = point.population.size
    game = game_of(point)
    rows = agents * size_of("node", game.as_played(point))
    # A generous guess at the words held, with room to grow the pool.
    words = min(point.games * game.stores // 2, rows * (4 + agents))
    growing = 64 * words + 3 * min(point.games, LONGEST_CHUNK)
    count = (allowed - shared) // (3 * own // 2 + growing)
    if engine.name == "numba":
        threads = torch.get_num_threads()
        count = min(count, threads * max(4, int(CPU_WORK_PER_THREAD / work(point))))
    return max(1, count)


def _on_gpu(experiment: Experiment) -> bool:
    return experiment.device != "cpu" and torch.cuda.is_available()


def _room(experiment: Experiment, device: torch.device, on_gpu: bool) -> cap.Room:
    with cap.capped(cap_of(experiment, on_gpu)):
        host = cap.room(cap.HOST)
        if host.size <= max(HEADROOM, cap.resident()):
            cap.release()  # of what reading files, or an earlier sweep, has left
            host = cap.room(cap.HOST)
        if host.size <= HEADROOM:
            least = cap.resident() + cap.SLACK + HEADROOM
            raise GpusomError(f"{host.limit} is too small: gpusom and its inputs need {least / 1e9:.2f}GB")
        host = host._replace(size=host.size - HEADROOM)
        if device.type != "cuda":
            return host
        torch.cuda.empty_cache()
        return min(host, cap.room(device))  # checkpoints pass through the host
