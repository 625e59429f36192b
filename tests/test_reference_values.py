"""Means of 1,000 runs against an independent dense implementation, whose standard errors are up to 0.004."""

import pytest

import gpusom

TRIO = {"game.likelihood": "pooled", "game.ties": "oldest", "game.credit": "source"}
FINAL_CS = [
    ({}, (0.98, 0.97, 0.80)),
    ({"game.success": "any"}, (1.00, 1.00, 1.00)),
    ({"game.radius": 0}, (0.88, 0.67, 0.41)),
    ({"game.ties": "oldest"}, (1.00, 0.99, 0.90)),
    ({"game.unknown": "lexicon"}, (0.93, 0.71, 0.30)),
    ({"game.credit": "source"}, (0.92, 0.82, 0.52)),
    ({"game.likelihood": "pooled"}, (1.00, 0.96, 0.81)),
    (TRIO, (0.97, 0.93, 0.80)),
    (TRIO | {"stimuli.clip": False, "map.sigma_end": 0.3}, (0.89, 0.84, 0.75)),
]


@pytest.mark.slow
@pytest.mark.parametrize(("column", "agents"), list(enumerate([2, 4, 10])))
def test_cs_is_within_two_hundredths(column, agents):
    experiment = gpusom.Experiment().replace({"population.size": agents, "repetitions": 1000, "measures.final": []})
    result = gpusom.sweep(experiment, [{key: [value] for key, value in row.items()} for row, _ in FINAL_CS])
    assert list(result.summary["cs"]) == pytest.approx([values[column] for _, values in FINAL_CS], abs=0.02)
    early = result.curves.query("point == 0 and game == 1000")["cs"].item()
    assert early == pytest.approx((0.97, 0.86, 0.37)[column], abs=0.02)


@pytest.mark.parametrize(("agents", "words"), [(2, 12), (4, 25), (10, 66)])
def test_words_coined(agents, words):
    simulation = gpusom.Simulation(gpusom.Experiment().replace({"population.size": agents, "repetitions": 100}))
    assert (simulation.advance().lexicon.words() >= 0).sum().item() / 100 == pytest.approx(words, rel=0.08)


def test_map_errors_on_fresh_samples():
    simulation = gpusom.Simulation(gpusom.Experiment().replace({"population.size": 2, "repetitions": 100}))
    som = gpusom.SOM.from_weights(simulation.weights[:, 0], 12, 8)
    fresh = simulation.topics
    assert som.quantization_error(fresh).mean().item() == pytest.approx(0.086, abs=0.002)
    assert som.topographic_error(fresh).mean().item() == pytest.approx(0.02, abs=0.01)
