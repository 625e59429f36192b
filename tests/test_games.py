import dataclasses
import itertools

import pytest
import torch
from plain_model import Likelihood, assert_equals_plain_model
from support import one_run_each, small

import gpusom
from gpusom.simulation.snapshot import Snapshot

READINGS = {
    "game.likelihood": ["node", "pooled"],
    "game.ties": ["random", "oldest"],
    "game.unknown": ["node", "lexicon"],
    "game.credit": ["bmu", "source"],
    "game.success": ["best", "any"],
}


def readings(base, radii):
    grid = READINGS | {"game.radius": radii}
    return [base.replace(dict(zip(grid, values, strict=True))) for values in itertools.product(*grid.values())]


@pytest.mark.slow
@pytest.mark.parametrize("topology", ["hex", "rect"])
def test_every_reading_equals_the_plain_model(topology):
    base = small({"population.size": 5, "map.rows": 5, "map.cols": 4, "map.topology": topology})
    assert_equals_plain_model(gpusom.Simulation(one_run_each(readings(base, [0, 1, 2]))), 400)


@pytest.mark.slow
def test_every_engine_plays_every_reading_alike(on):
    base = small({"population.size": 4, "map.rows": 3, "map.cols": 2, "stimuli.topics": 12})
    weights = gpusom.Simulation(one_run_each(readings(base, [0, 1]))).weights
    simulation = gpusom.Simulation(one_run_each(readings(base.replace(on), [0, 1])), weights)
    assert simulation.engine.name == on["engine"]
    assert_equals_plain_model(simulation, 150)


def test_cs_is_a_sliding_window():
    simulation = gpusom.Simulation(small({"repetitions": 1, "games": 250, "measures.times": 250})).advance()
    model = Likelihood(simulation, 0)
    for _ in range(250):
        model.play()
    expected = [sum(model.outcomes[max(0, end - 100) : end]) / min(end, 100) for end in range(1, 251)]
    assert simulation.curves["cs"][0].tolist() == expected


def test_a_hundred_agents_lose_no_word():
    """Under success=any, a game adds exactly 2 counts, or 1 if it fails and coins nothing."""
    changes = {"population.size": 100, "repetitions": 1, "games": 500_000, "measures.times": 5000, "device": "cpu"}
    simulation = gpusom.Simulation(gpusom.Experiment().replace(changes | {"game.success": "any"})).advance()
    wins = round(float(simulation.curves["cs"].sum() * 100))
    assert simulation.lexicon.entries()[:, 4].sum() == 2 * wins + (500_000 - wins) + simulation.lexicon.words().numel()


def test_a_hundred_agents_keep_every_count_under_the_defaults():
    simulation = gpusom.Simulation(gpusom.Experiment().replace({"population.size": 100, "repetitions": 1}))
    before = simulation.advance(5000).lexicon.counts()
    for _ in range(9):
        after = simulation.advance(55_000).lexicon.counts()
        assert (after[..., : before.shape[3]] >= before).all()
        before = after
    assert (after > 0).sum(3).max() > 32
    assert 0.4 < simulation.cs < 0.65


def test_word_numbers_and_counts_pass_32_bits(on):
    start = gpusom.Simulation(small({"repetitions": 8, "map.rows": 2, "map.cols": 2, "game.radius": 0})).snapshot()
    entries = torch.tensor([[run, agent, 0, 7, 2**31 - 2] for run in range(8) for agent in range(3)])
    late = dataclasses.replace(start, played=2**32 - 2, entries=entries)
    after = gpusom.Simulation.restore(late, **on).advance(15).lexicon.entries()
    assert after[:, 3].max() > 2**32 and after[:, 4].max() >= 2**31 and after[:, 3:].min() > 0


def test_large_counts_are_ordered_exactly():
    """Shares of 1,000,000/1,000,001 and 1,000,001/1,000,002 differ by 1e-12."""
    experiment = small({"population.size": 2, "repetitions": 50, "map.rows": 1, "map.cols": 2})
    rows = [[0, 1, 1_000_000], [0, 9, 1], [1, 2, 1_000_001], [1, 9, 1]]
    simulation = gpusom.Simulation(experiment)
    simulation.lexicon.fill(torch.tensor([[run, a, *row] for run in range(50) for a in range(2) for row in rows]))
    entries = simulation.advance(1).lexicon.entries()
    assert simulation.cs.min() == 1
    assert entries[entries[:, 3] == 1, 4].max() == 1_000_000


def test_a_snapshot_plays_on_as_if_never_stopped(tmp_path):
    runs = one_run_each(readings(small(), [1]))
    gpusom.Simulation(runs).advance(130).save(tmp_path / "state.safetensors")
    resumed = gpusom.Simulation.load(tmp_path / "state.safetensors").advance()
    straight = gpusom.Simulation(runs).advance()
    assert torch.equal(resumed.lexicon.entries().cpu(), straight.lexicon.entries())
    assert torch.equal(resumed.curves["cs"], straight.curves["cs"])


def test_a_pickle_is_not_loaded(tmp_path):
    torch.save({"weights": torch.zeros(1)}, tmp_path / "state.pt")
    with pytest.raises(gpusom.GpusomError, match="cannot read"):
        Snapshot.load(tmp_path / "state.pt")
