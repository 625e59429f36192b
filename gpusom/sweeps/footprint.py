"""The memory that runs need whatever happens in their games. The words that they come to hold are not foreseen."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from gpusom.agents.lexicon.rows import EXTRA_ROWS
from gpusom.agents.population.networks import edge_count
from gpusom.games.catalogue import game_of
from gpusom.games.game import BatchMeasures, Game
from gpusom.kernels.engine import Engine
from gpusom.kernels.lattice import Lattice, most_nearby
from gpusom.maps.training import lattice_of, sample_bytes
from gpusom.measures.catalogue import ask_the_survey, expand
from gpusom.measures.success import LONGEST_SHORT_WINDOW
from gpusom.runtime.declared import declared_by, size_of
from gpusom.runtime.scheduling import layout_for
from gpusom.runtime.waves import lanes_for
from gpusom.settings import Experiment
from gpusom.settings.plan import Plan
from gpusom.settings.registry import TASKS
from gpusom.settings.runs import Runs
from gpusom.stimuli import feature_count
from gpusom.stimuli.wcs.archive import CHIPS

LONGEST_CHUNK = 1 << 24  # games whose outcomes are in memory at once


class Need(NamedTuple):
    size: int  # in bytes
    what: str  # with the settings that it grows with
    shared: bool = False  # whether one serves all runs of a batch


def needs_of(point: Experiment, engine: Engine) -> list[Need]:
    """Of one run."""
    game = game_of(point)
    procedures = sum(each.memory(point) for each in game.measures if isinstance(each, BatchMeasures))
    needs = [Need(procedures, f"the measures of {_name_of(point, game)}, with map.steps={point.map.steps}")]
    point = point if game.concepts else game.as_played(point)
    needs += [
        _agents(point, game),
        _curves(point, game),
        _next_generation(point),
        *_declared(point, game),
        *_network(point),
        *_tables(point, engine),
    ]
    return [*needs, _window(point), _chunk(point, engine)] if game.play else needs


def total(needs: Sequence[Need]) -> Need:
    """Their sum, by the name of the largest."""
    return Need(sum(need.size for need in needs), max(needs).what)


def batch_need(runs: Runs, engine: Engine) -> Need:
    needs = []
    shared: dict[str, Need] = {}
    for point, count in zip(runs.points, torch.bincount(runs.point).tolist(), strict=True):
        for need in needs_of(point, engine):
            if need.shared:
                shared[need.what] = need
            else:
                needs.append(Need(count * need.size, need.what))
    # The table of each radius is as wide as the widest.
    tables = {_near_table(point) for point in runs.points}
    shared |= {table.what: max(tables) for table in tables}
    return total([*needs, *shared.values()])


def results_need(plan: Plan, at_the_end: bool) -> Need:
    """Of the sums and rows that grow during a sweep; or also of the tables and figures that are made from them."""
    labels = 8 * (2 + len(plan.swept))
    kinds = {(point.task, point.game.kind, point.game.rule, point.measures): point for point in plan.points}.values()
    curves = len({name for point in kinds for name in expand(point.measures.curves, game_of(point))})
    finals = len({name for point in kinds for name in _measured(point, game_of(point))})
    lengths = [min(point.measures.times, point.games) for point in plan.points]
    times = sum(lengths)
    events = 400 * curves * max(lengths)  # TensorBoard's, for one point at a time
    per_time = 20 * curves
    per_run = 8 * (2 + finals)
    if at_the_end:
        per_time += 40 + 3 * (24 * curves + labels)
        per_run = 4 * per_run + 2 * labels
    rows = plan.runs + 4 * len(plan.points)  # a summary has four numbers for each measure
    of_curves = f"the curves of {len(lengths):,} points with measures.times={max(lengths)}"
    of_runs = f"the table of {plan.runs:,} runs, from the points and their repetitions"
    return total([Need(times * per_time + events, of_curves), Need(rows * per_run, of_runs)])


def loading_bytes(path: Path) -> int:
    """At most: the words are read a piece at a time. The batch that is made from the file asks for its own room."""
    return path.stat().st_size


def _measured(point: Experiment, game: Game) -> set[str]:
    return set(expand((*point.measures.curves, *point.measures.final), game))


def _name_of(point: Experiment, game: Game) -> str:
    """The setting that chose the game."""
    if point.task in TASKS:
        return f"task={point.task}"
    return f"game.rule={point.game.rule}" if game.rule else f"game={point.game.kind}"


def _declared(point: Experiment, game: Game) -> Iterator[Need]:
    """A checkpoint takes a copy of the arrays. What a growing axis will come to is not foreseen."""
    declared = declared_by(game)
    settings = f"population.size={point.population.size}, map.rows={point.map.rows}, map.cols={point.map.cols}"
    for array in declared.arrays:
        shape = [size_of(axis, point) for axis in array.axes]
        yield Need(2 * math.prod(shape) * array.dtype.itemsize, f"a run's array {array.name} {shape}, with {settings}")
    if size := sum(table.memory(point) for table in declared.tables):
        yield Need(size, f"the tables of {_name_of(point, game)}, with {settings}", shared=True)


def _agents(point: Experiment, game: Game) -> Need:
    agents = point.population.size
    nodes = point.map.rows * point.map.cols * point.stimuli.domain_count
    topics = point.stimuli.topics * point.stimuli.domain_count
    features = feature_count(point.stimuli)
    measured = _measured(point, game)
    # Training and loading take a copy of the weights. Joining domains takes two more.
    each = (4 if point.stimuli.domains else 2) * 4 * nodes * features
    each += 2 * topics * (3 if point.blind else 1)  # BMUs
    each += 24 * (nodes + EXTRA_ROWS) + 100  # the heads of lexicon rows, and what training needs
    if measured - {"cs", *game.measure_names}:
        each += 12 * nodes  # the words that are said, their numbers, and a table to sum their uses in
    if point.population.languages or point.population.committed:
        each += 64 * topics  # while the words are given out
    if ask_the_survey(measured):
        each += 64 * CHIPS
    settings = f"population.size={agents}, map.rows={point.map.rows}, map.cols={point.map.cols}"
    what = f"the agents of a run with {settings} and stimuli.topics={point.stimuli.topics}"
    return Need(agents * each + 16 * topics * (features + 1), what)


def _curves(point: Experiment, game: Game) -> Need:
    """They are held by the simulation, by its checkpoint, by its part and by the part before."""
    times = min(point.measures.times, point.games)
    what = f"a run's curves, with measures.times={point.measures.times}"
    return Need(times * (32 + 32 * len(expand(point.measures.curves, game))), what)


def _next_generation(point: Experiment) -> Need:
    """Its examples, and its maps with a copy and their BMUs."""
    population = point.population
    nodes = point.map.rows * point.map.cols
    maps = 8 * nodes * feature_count(point.stimuli) + 2 * point.stimuli.topics if population.generations > 1 else 0
    what = f"a new generation, with population.size={population.size} and population.bottleneck={population.bottleneck}"
    return Need(population.size * (8 * population.examples + maps * point.stimuli.domain_count), what)


def _window(point: Experiment) -> Need:
    """The latest outcomes are held twice while a chunk's are joined to them, and once by a checkpoint."""
    window = point.measures.window
    return Need(window * (4 + _running_total_bytes(point)), f"a run's latest games, with measures.window={window}")


def _running_total_bytes(point: Experiment) -> int:
    return 4 * (point.measures.window > LONGEST_SHORT_WINDOW)


def _network(point: Experiment) -> Iterator[Need]:
    population = point.population
    if edges := edge_count(population):
        network = population.network_kind
        cause = (
            f"population.degree={population.mean_degree}" if network.degree else f"population.size={population.size}"
        )
        cause = "population.edges" if network.reads_edges else cause
        what = f"the {edges:,} links of population.network={population.network}, with {cause}"
        yield Need(4 * edges + 16 * population.size, what, shared=not network.is_random)
        if network.is_random:
            yield Need(10 * edges, f"drawing {what}", shared=True)


def _near_table(point: Experiment) -> Need:
    game = game_of(point)
    lattice = lattice_of(point.map) if game.concepts else Lattice(1, 1, False)
    radius = game.rule.radius if game.rule and game.rule.radius is not None else point.game.radius
    size = 2 * lattice.nodes * point.stimuli.domain_count * most_nearby(lattice, radius)
    what = (
        f"the nodes within game.radius={radius:g} of each node, with map.rows={lattice.rows}, map.cols={lattice.cols}"
    )
    return Need(size, what, shared=True)


def _tables(point: Experiment, engine: Engine) -> Iterator[Need]:
    yield _near_table(point)
    if size := sample_bytes(point.map, feature_count(point.stimuli), engine):
        yield Need(size, f"a map's samples, with map.steps={point.map.steps}", shared=True)


def _chunk(point: Experiment, engine: Engine) -> Need:
    """Outcomes, and in waves their schedule."""
    games = min(point.games, LONGEST_CHUNK)
    size = (3 + _running_total_bytes(point)) * games
    agents = point.population.size
    if (lanes := lanes_for(agents, 1, size_of("node", point), engine)) > 1:
        size += layout_for(agents, agents, 1, lanes, engine).size(games * point.repetitions)
    return Need(size, "the games in play", shared=True)
