"""The check that every rule and game must pass, gpusom's own and users' alike."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.games.rule import count_at_bmu
from gpusom.io.files import AnyPath
from gpusom.io.plugins import module_of
from gpusom.kernels.devices import has_fast_gpu
from gpusom.kernels.engine import choose_engine
from gpusom.runtime.loop import CONSENSUS, PEAK
from gpusom.settings import Experiment
from gpusom.settings.registry import GAMES
from gpusom.settings.runs import Runs
from gpusom.simulation.simulation import Simulation
from gpusom.simulation.snapshot import Snapshot, joined
from gpusom.simulation.unread import settings_read
from gpusom.simulation.validation import check_inputs

SMALL = {"population.size": 4, "map.rows": 3, "map.cols": 2, "map.steps": 200, "stimuli.topics": 6, "device": "cpu"}
SMALL |= {"channels.word_width": 8, "game.objects": 5, "game.words": 6}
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
FURTHER: list[dict[str, object]] = [
    {"channels.tailor": True, "channels.autonomy": 0.25, "channels.sigma": 1.5},
    {"population.laymen": 0.5, "population.lay_side": 2, "channels.autonomy": 1, "channels.allow": False},
    {"game.topic_choice": "laps"},
]
TURNOVER = 45  # games
CHAIN = {"population.generations": 3, "population.bottleneck": 10}
CHAIN |= {"population.turnover": 0, "population.committed": 0}  # whatever settings were given


def check_rule(
    rule: AnyPath, games: int = 200, engines: Sequence[str] | None = None, settings: Mapping[str, object] | None = None
) -> list[str]:
    """Raise GpusomError unless the rule or game, a name or a file, gives the same games however it is run.

    It is played on each engine, alone and in a batch, measured or not, and across a snapshot, with newcomers. A rule
    with its own `learn_example` also plays a chain of generations. Triton takes part if there is a GPU. Returns the
    engines that were compared.

    The runs are small. `settings` changes them, as in `{"game.own.rate": 0.5}`.
    """
    if engines is None:
        engines = ["python", "torch", "triton"] if has_fast_gpu() else ["python", "torch"]
    runs = variants(rule, games, {"population.turnover": TURNOVER, **(settings or {})})
    _check_runs(rule, runs, engines)
    naming_rule = game_of(runs.points[0]).rule
    if naming_rule and naming_rule.learn_example is not count_at_bmu:
        _check_runs(rule, variants(rule, max(3, games // 4), {**(settings or {}), **CHAIN}), engines)
    return ["numba", *engines]


def _check_runs(rule: AnyPath, runs: Runs, engines: Sequence[str]) -> None:
    whole = Simulation(runs).advance()
    state = whole.snapshot()
    measures = whole.measure()

    def compare(other: Simulation, which: slice, what: str) -> None:
        keep = torch.zeros(len(runs), dtype=torch.bool)
        keep[which] = True
        if not _same(state.select(keep), [values[keep] for values in measures.values()], other):
            raise GpusomError(f"{rule} plays other games {what}")

    for run in range(len(runs)):
        compare(Simulation(runs[run : run + 1]).advance(), slice(run, run + 1), "alone than in a batch")
    halfway = Simulation(runs).advance(runs.points[0].games // 2)
    restored = Simulation.restore(halfway.snapshot(), "cpu")
    if not _same(halfway.snapshot(), list(halfway.measure().values()), restored):
        raise GpusomError(f"{rule} has other measures after a snapshot")
    compare(restored.advance(), slice(None), "after a pause and a snapshot")
    for engine in engines:
        runner = choose_engine("cuda" if engine == "triton" else "cpu", engine)
        compare(Simulation(runs, engine=runner).advance(), slice(None), f"on {engine} than on numba")


def variants(rule: AnyPath, games: int, changes: Mapping[str, object] | None = None) -> Runs:
    """Two small runs under each variant that the rule or game can take."""
    name = str(rule)
    is_game = name in GAMES or (name.endswith(".py") and hasattr(module_of(name), "game"))
    base = Experiment().replace({"game.kind" if is_game else "game.rule": name, "games": games})
    base = base.replace(_part_read(SMALL, base)).replace(changes or {})
    check_inputs([base])
    points = []
    for variant in (*VARIANTS, *FURTHER):
        with suppress(GpusomError):
            check_inputs([point := base.replace(_part_read(variant, base))])
            points += [point] * (point not in points)
    run = torch.arange(2 * len(points))
    return Runs(points, run // 2, run)


def _part_read(changes: Mapping[str, object], point: Experiment) -> dict[str, object]:
    read = settings_read(point.replace(changes))
    return {key: value for key, value in changes.items() if key in read}


def _same(ours: Snapshot, measures: list[torch.Tensor], other: Simulation) -> bool:
    theirs = other.snapshot()
    pairs: list[Any] = [(ours.entries, theirs.entries), (ours.per_run["weights"], theirs.per_run["weights"])]
    pairs.append([snapshot.per_run["status"][:, [PEAK, CONSENSUS]] for snapshot in (ours, theirs)])
    pairs += [joined([array, theirs.per_run[name]]).chunk(2) for name, array in ours.own_arrays.items()]
    pairs += zip(measures, other.measure().values(), strict=True)
    return all(a.shape == b.shape and bool(((a == b) | ((a != a) & (b != b))).all()) for a, b in pairs)
