"""The learning rule against its independent model, through the public interface alone."""

import numpy as np
import pytest
from plain_learning import Learning
from support import small

import gpusom

GAMES = 250
BASE = {"game.rule": "learning", "stimuli": "uniform", "population.size": 5, "repetitions": 2, "games": GAMES}
SETTINGS = {
    "defaults": {},
    "given map": {"channels.autonomy": 0},
    "some given": {"channels.autonomy": 0.3},
    "half open": {"channels.autonomy": 0.75},
    "autonomous": {"channels.autonomy": 1},
    "no allowance": {"channels.allow": False, "game.ties": "oldest"},
    "tailoring": {"channels.tailor": True, "channels.allow": False},
    "weights": {"channels": {"context": 2, "expression": 0.9, "identity": 0.5, "rate": 0.4, "sigma": 1.2}},
    "wide and narrow codes": {"channels.word_width": 128, "channels.agent_width": 2},
    "odd lattice": {"map": {"rows": 5, "cols": 7, "topology": "rect"}},
    "laymen": {"population.laymen": 0.4, "population.lay_side": 3, "channels.autonomy": 0.1},
    "noise": {"game.perception_noise": 0.1, "game.transmission_noise": 0.1},
    "guessing": {"game.distractors": 2, "game.perception_noise": 0.05},
    "communities": {"population": {"network": "communities", "mixing": 0.3}},
}


def plain_model_of(experiment, run):
    frozen = gpusom.Simulation(experiment.replace({"game.rule": "likelihood"}))
    return Learning(experiment, run, frozen.weights[run].cpu().numpy(), frozen.topics[run].cpu().numpy())


@pytest.mark.slow
@pytest.mark.parametrize("name", SETTINGS)
def test_every_game_and_map_equals_the_plain_model(name):
    experiment = small(BASE).replace(SETTINGS[name])
    run = 1
    model = plain_model_of(experiment, run)
    simulation = gpusom.Simulation(experiment)
    games = gpusom.list_games(experiment, run)
    exists = np.stack([own.exists for own in model.maps])

    for game in games.itertuples():
        speaker, hearer, topic, said, heard, success = model.play()
        assert (game.speaker, game.hearer, game.topic) == (speaker, hearer, topic)
        assert (game.said, game.heard, game.success) == (simulation.spell(said), simulation.spell(heard), success)
        if model.played <= 20 or model.played % 25 == 0:
            weights = simulation.advance(model.played - simulation.played).minds(run).weights.cpu().numpy()
            expected = np.stack([own.weights() for own in model.maps])
            np.testing.assert_allclose(weights[exists], expected[exists], rtol=0, atol=1e-5)

    assert model.played == GAMES and 0 < games["success"].sum() < GAMES
    entries = simulation.lexicon.entries().cpu()
    assert entries[entries[:, 0] == run, 1:].tolist() == model.entries()


@pytest.mark.slow
def test_with_one_map_allowing_for_the_speaker_costs_success_and_no_coherence():
    """The identity channel then holds only who was last met at a node, and draws the hearer off the speaker's."""
    experiment = small(BASE | {"channels.autonomy": 0, "games": 6000, "map.steps": 2000, "repetitions": 8})
    allowing, plain = gpusom.sweep(experiment, {"channels.allow": [True, False]}).summary.itertuples()
    assert allowing.coherence == pytest.approx(plain.coherence, abs=0.02)
    assert plain.cs == pytest.approx(plain.coherence, abs=0.03)
    assert allowing.cs < allowing.coherence - 0.07
