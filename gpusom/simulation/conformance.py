"""The check that every rule must pass, gpusom's own and users' alike."""

from collections.abc import Sequence

import torch

from gpusom.errors import GpusomError, describe
from gpusom.io.files import AnyPath
from gpusom.kernels.devices import has_fast_gpu
from gpusom.runtime.loop import CONSENSUS, PEAK
from gpusom.settings import Experiment
from gpusom.settings.runs import Runs
from gpusom.simulation.simulation import Simulation

SMALL = {"population.size": 4, "map.rows": 3, "map.cols": 2, "map.steps": 200, "stimuli.topics": 6, "device": "cpu"}
VARIANTS: list[dict[str, object]] = [
    {},
    {"game.radius": 0, "game.success": "any"},
    {"game.likelihood": "pooled", "game.ties": "oldest", "game.credit": "source", "game.beta": 0.5},
    {"game.unknown": "lexicon", "game.success": "best", "game.first_score": 2},
    {"game.distractors": 2},
    {"game.perception_noise": 0.4, "game.transmission_noise": 0.2},
    {"population.network": "ring", "population.committed": 0.25},
    {"population.network": "communities", "population.mixing": 0.3, "population.languages": 2},
]
LEARNING: list[dict[str, object]] = [
    {"channels.tailor": True},
    {"channels.autonomy": 1, "channels.allow": False, "game.perception_noise": 0.2},
    {"channels.autonomy": 0.25, "channels.sigma": 1.5, "game.distractors": 1},
    {"population.laymen": 0.5, "population.lay_side": 2, "channels.identity": 0},
]


def check_rule(rule: AnyPath, games: int = 200, engines: Sequence[str] | None = None) -> list[str]:
    """Raise GpusomError unless the rule, a name or a file, gives the same games however it is run.

    It is played on each engine, alone and in a batch, and across a snapshot. Triton takes part if
    there is a GPU. Returns the engines that were compared.
    """
    if engines is None:
        engines = ["torch", "triton"] if has_fast_gpu() else ["torch"]
    runs = variants(rule, games)
    start = Simulation(runs).snapshot()
    whole = Simulation.restore(start, "cpu", "numba").advance(games)

    def compare(other: Simulation, which: slice, what: str) -> None:
        keep = torch.zeros(len(runs), dtype=torch.bool)
        keep[which] = True
        ours = whole.snapshot().select(keep)
        theirs = other.snapshot()
        marks = (snapshot.per_run["status"][:, [PEAK, CONSENSUS]] for snapshot in (ours, theirs))
        if not (
            torch.equal(ours.entries, theirs.entries) and torch.equal(whole.cs[keep], other.cs) and torch.equal(*marks)
        ):
            raise GpusomError(f"game.rule={rule} plays other games {what}")

    for run in range(len(runs)):
        compare(Simulation(runs[run : run + 1]).advance(games), slice(run, run + 1), "alone than in a batch")
    halfway = Simulation.restore(start, "cpu").advance(games // 2).snapshot()
    resumed = Simulation.restore(halfway, "cpu").advance(games - games // 2)
    compare(resumed, slice(None), "after a snapshot")
    for engine in engines:
        device = "cuda" if engine == "triton" else "cpu"
        try:
            played = Simulation.restore(start, device, engine).advance(games)
        except (RuntimeError, IndexError) as error:
            advice = "A rule must not branch on a value, or read past the end of a row"
            raise GpusomError(f"game.rule={rule} fails on {engine}: {describe(error)}. {advice}") from error
        compare(played, slice(None), f"on {engine} than on numba")
    return ["numba", *engines]


def variants(rule: AnyPath, games: int) -> Runs:
    """Two small runs under each of VARIANTS."""
    base = Experiment().replace(SMALL | {"game.rule": rule, "games": games, "channels.word_width": 8})
    points = [base.replace(variant) for variant in (LEARNING if rule == "learning" else VARIANTS)]
    run = torch.arange(2 * len(points))
    return Runs(points, run // 2, run)
