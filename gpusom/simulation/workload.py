"""How much work runs are, in games of the paper's rule that would take as long, and which engine should do it."""

from collections.abc import Callable, Sequence

from gpusom.games.catalogue import built_in_game_of, game_of
from gpusom.games.game import Game
from gpusom.kernels.devices import Workload
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.maps.training import training_workload
from gpusom.runtime.waves import FEWEST_AGENTS
from gpusom.settings import Experiment
from gpusom.settings.runs import Runs

AGENTS_PER_WAVE_GAME = 1000  # about, with the launches that a wave takes


FindGame = Callable[[Experiment], Game | None]  # None for one that is taken to cost as much as the paper's


def training_work(point: Experiment, find: FindGame = game_of) -> float:
    return _training(point, point.population.size, find).total


def game_work(point: Experiment, find: FindGame = game_of) -> float:
    """Of one game, with its share of the changes of generation."""
    game = find(point)
    cost = game.cost if game else 1
    population = point.population
    if population.generations == 1:
        return cost
    change = training_work(point, find) + population.size * population.bottleneck * cost
    return cost + (population.generations - 1) * change / point.games


def work(point: Experiment, find: FindGame = game_of) -> float:
    return training_work(point, find) + point.games * game_work(point, find)


def workload_of(
    points: Sequence[Experiment], runs: Sequence[float] | None = None, find: FindGame = game_of
) -> Workload:
    """Of so many runs of each point; by default, its repetitions."""
    counts = runs or [point.repetitions for point in points]
    total = sum(count * work(point, find) for point, count in zip(points, counts, strict=True))
    return Workload(total, max(_serial_work(point, find) for point in points))


def engine_for(runs: Runs, device: str, engine: str) -> Engine:
    """The runs may be stored ones, so no file of a user's is run to find out what they cost."""
    return choose_engine(device, engine, workload_of(runs.points, runs.point.bincount().tolist(), built_in_game_of))


def _training(point: Experiment, maps: int, find: FindGame) -> Workload:
    game = find(point)
    return Workload(0, 0) if game and game.concepts is None else training_workload(point.map, maps)


def _serial_work(point: Experiment, find: FindGame) -> float:
    game = find(point)
    in_waves = point.population.size >= FEWEST_AGENTS and (game is None or game.meet is not None)
    at_once = point.population.size / AGENTS_PER_WAVE_GAME if in_waves else 1
    return _training(point, 1, find).serial + point.games * game_work(point, find) / at_once
