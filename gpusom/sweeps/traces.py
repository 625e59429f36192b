"""Follow single runs more closely than a sweep does, and give tables of what figures show of them."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gpusom.agents.population.networks import edges_of
from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.kernels.streams import Purpose
from gpusom.measures.success import times_of
from gpusom.settings import Experiment
from gpusom.settings.plan import Plan
from gpusom.settings.runs import Runs
from gpusom.simulation.simulation import Simulation
from gpusom.sweeps.collector import maps_table
from gpusom.sweeps.part import map_snapshot
from gpusom.sweeps.result import Result, write_table

MOST_WORDS = 18
MOST_AGENTS = 2500
MOST_SURVEYED = 8  # points
FRAMES = 24


def shares_of(experiment: Experiment) -> pd.DataFrame:
    """A row per time and word of the first run, oldest word first. The rarer words come last, together, as ""."""
    simulation = _first_run(experiment)
    shares = {}
    for time in times_of(experiment).tolist():
        words, counts = simulation.advance(time - simulation.played).names().cpu().unique(return_counts=True)
        shares[time] = pd.Series((counts / counts.sum()).numpy(), words.numpy())
    table = pd.DataFrame(shares).T.fillna(0).drop(columns=-1, errors="ignore")
    shown = table.max().nlargest(MOST_WORDS).index.sort_values()
    columns = {simulation.spell(word): table[word] for word in shown} | {"": table.drop(columns=shown).sum(axis=1)}
    return pd.DataFrame(columns).rename_axis(index="game", columns="word").stack().reset_index(name="share")  # type: ignore[call-overload]


def network_of(simulation: Simulation, run: int = 0, topics: Sequence[int] | None = None) -> pd.DataFrame:
    """A row per topic and agent: its place, the neighbours that lines lead to, and its word or ""."""
    point = simulation.runs.settings_of(run)
    _check_drawable(point)
    names = simulation.names()[run].cpu()
    if topics is None:
        topics = np.unique(simulation.categories[run].cpu().numpy(), return_index=True)[1][:3].tolist()
    places, edges = _layout(point, int(simulation.runs.keys(Purpose.NETWORK)[run]) % 2**64)
    neighbours: list[list[int]] = [[] for _ in places]
    for one, other in edges.tolist():
        neighbours[one].append(other)
    agents = pd.DataFrame({"agent": range(len(places)), "x": places[:, 0], "y": places[:, 1], "neighbours": neighbours})
    words = {topic: [simulation.spell(word, run) for word in names[:, topic].tolist()] for topic in topics}
    return pd.concat([agents.assign(topic=topic, word=said) for topic, said in words.items()], ignore_index=True)


def frames_of(experiment: Experiment) -> pd.DataFrame:
    """The rows of `Result.maps` at logarithmic times of the first run, with the game and its CS."""
    simulation = _first_run(experiment)
    frames = []
    for time in times_of(experiment.replace({"measures.times": FRAMES, "measures.spacing": "log"})).tolist():
        maps = maps_table(map_snapshot(simulation.advance(time - simulation.played)), experiment)
        frames.append(maps.assign(game=time, cs=float(simulation.cs)))
    return pd.concat(frames, ignore_index=True)


def answers_of(result: Result) -> pd.DataFrame:
    """To the survey, from the first run of each of the first points."""
    path = str(result.plan.base.stimuli.path)
    surveys = [
        _first_run(result.plan.points[point]).advance().take_survey(path).assign(point=point)
        for point in result.summary["point"][:MOST_SURVEYED]
    ]
    return pd.concat(surveys, ignore_index=True)


# For those of `study.figures` that need more than a result's tables.
TRACES: dict[str, Callable[[Result], pd.DataFrame]] = {
    "shares": lambda result: shares_of(result.plan.base),
    "network": lambda result: network_of(_first_run(result.plan.base).advance()),
    "animation": lambda result: frames_of(result.plan.base),
    "modes": answers_of,
}


def check_traces(plan: Plan) -> None:
    """Refuse a figure that could not be drawn, before the games and not after them."""
    game = game_of(plan.base)
    for name in plan.study.figures:
        if name in ("modes", "plane"):
            if not plan.base.stimuli.source.is_survey:
                raise GpusomError(f"study.figures={name} needs stimuli=wcs")
        elif game.choose is None or (name == "animation" and game.concepts is None):
            raise GpusomError(f"study.figures={name} needs agents with maps, which game={plan.base.game.kind} lacks")
        if name == "network":
            _check_drawable(plan.base)


def write_traces(result: Result, out: Path) -> None:
    """Each plays its runs once more."""
    for name in result.plan.study.figures:
        if name in TRACES and 0 not in result.failures:
            write_table(trace_file(out, name), TRACES[name](result))


def trace_file(out: Path, name: str) -> Path:
    return out / "figures" / f"{name}.parquet"


def _first_run(experiment: Experiment) -> Simulation:
    return Simulation(Runs.of(experiment.replace({"repetitions": 1, "measures.curves": []})))


def _check_drawable(point: Experiment) -> None:
    if point.population.size > MOST_AGENTS:
        raise GpusomError(f"a network of up to {MOST_AGENTS:,} agents can be drawn, not {point.population.size:,}")


def _layout(point: Experiment, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """[agent, 2] and [edge, 2]. Communities are drawn as rings, without edges."""
    population = point.population
    network = population.network_kind
    agent = np.arange(point.population.size)
    edges = edges_of(population, seed) if network.has_lists else np.zeros((0, 2), int)
    turns = np.exp(2j * np.pi * agent / len(agent))
    if network.has_communities:
        count = population.communities
        turns = np.exp(2j * np.pi * (agent * count // len(agent) + 0.5) / count) + min(0.7, 2 / count) * turns**count
    places = np.stack([turns.real, turns.imag], 1)
    if network.is_square:
        places = np.stack(np.divmod(agent, round(len(agent) ** 0.5)), 1)
        edges = edges[abs(places[edges[:, 0]] - places[edges[:, 1]]).sum(1) == 1]
    elif network.has_hubs:
        import networkx

        found = networkx.spring_layout(networkx.Graph(edges.tolist()), seed=0)
        places = np.array([found[k] for k in agent])
    return places, edges
