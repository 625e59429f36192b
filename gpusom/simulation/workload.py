"""How much work runs are, in games of the paper's rule that would take as long, and which engine should do it."""

from collections.abc import Sequence

from gpusom.games.catalogue import built_in_game_of
from gpusom.kernels.devices import Workload
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.maps.training import training_workload
from gpusom.runtime.waves import FEWEST_AGENTS
from gpusom.settings import Experiment
from gpusom.settings.runs import Runs

AGENTS_PER_WAVE_GAME = 1000  # about, with the launches that a wave takes


def training_work(point: Experiment) -> float:
    game = built_in_game_of(point)
    return 0 if game and game.concepts is None else training_workload(point.map, point.population.size).total


def game_work(point: Experiment) -> float:
    """Of one game. A user's file is not run to find out."""
    game = built_in_game_of(point)
    return game.cost if game else 1


def work(point: Experiment) -> float:
    return training_work(point) + point.games * game_work(point)


def workload_of(points: Sequence[Experiment], runs: Sequence[float] | None = None) -> Workload:
    """Of so many runs of each point; by default, its repetitions."""
    counts = runs or [point.repetitions for point in points]
    total = sum(count * work(point) for point, count in zip(points, counts, strict=True))
    return Workload(total, max(map(_serial_work, points)))


def engine_for(runs: Runs, device: str, engine: str) -> Engine:
    return choose_engine(device, engine, workload_of(runs.points, runs.point.bincount().tolist()))


def _serial_work(point: Experiment) -> float:
    game = built_in_game_of(point)
    in_waves = point.population.size >= FEWEST_AGENTS and (game is None or game.meet is not None)
    at_once = point.population.size / AGENTS_PER_WAVE_GAME if in_waves else 1
    return training_workload(point.map, 1).serial + point.games * game_work(point) / at_once
