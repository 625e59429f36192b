"""Several domains, and laymen, together with the other things that a population can have."""

import pandas as pd
import pytest
import torch
from support import public_data, small

from gpusom import GpusomError, Simulation
from gpusom.agents.concepts import FAR, lay_nodes
from gpusom.agents.domains import in_domain

NODES = 16
TOPICS = 40
BASE = {"population.size": 4, "map.rows": 4, "map.cols": 4, "stimuli.topics": TOPICS, "repetitions": 2}
WITH_SIZE = BASE | {"stimuli.domains": ["size"]}


def bmus_of(simulation):
    return simulation.games.concepts.bmus[simulation.games.concepts.map_set].long()


def assert_each_domain_is_as_alone(experiment, games):
    together = Simulation(experiment).advance(games)
    for domain in range(experiment.stimuli.domain_count):
        alone = Simulation(in_domain(experiment, domain)).advance(games)
        nodes = slice(domain * NODES, (domain + 1) * NODES)
        topics = slice(domain * TOPICS, (domain + 1) * TOPICS)
        assert torch.equal(together.weights[:, :, nodes, : alone.weights.shape[3]], alone.weights)
        assert torch.equal(bmus_of(together)[..., topics], bmus_of(alone) + nodes.start)
    return together


@pytest.mark.slow
@pytest.mark.parametrize("others", [{}, {"population.laymen": 0.5, "population.lay_side": 2}])
def test_a_newcomer_gets_a_fresh_map_for_each_domain(others):
    experiment = small(WITH_SIZE | others | {"population.turnover": 50})
    simulation = assert_each_domain_is_as_alone(experiment, 151)
    changed = (simulation.weights != Simulation(experiment).weights).any(3).unflatten(2, (2, NODES)).any(3)
    assert changed[:, :3].all() and not changed[:, 3].any()


@pytest.mark.slow
@pytest.mark.parametrize(("first", "further"), [("corners", ["size", "uniform"]), ("size", ["corners"])])
def test_the_colour_blind_are_so_in_each_domain_of_colours(first, further):
    changes = BASE | {"stimuli": first, "stimuli.domains": further, "population.turnover": 50}
    blind = assert_each_domain_is_as_alone(small(changes | {"stimuli.colour_blind": 0.5}), 51)
    sighted = Simulation(small(changes)).advance(51)
    size = [first, *further].index("size")
    assert torch.equal(*(each.weights.unflatten(2, (-1, NODES))[:, :, size] for each in (blind, sighted)))
    assert not torch.equal(blind.weights[:, :2], sighted.weights[:, :2])


def test_colour_blindness_needs_a_domain_of_colours():
    with pytest.raises(GpusomError, match="colour_blind needs colours"):
        small({"stimuli": "size", "stimuli.domains": ["size"], "stimuli.colour_blind": 0.5})


@pytest.mark.parametrize("maps", ["private", "shared"])
def test_a_newcomer_in_a_laymans_place_is_a_layman(maps):
    changes = BASE | {"population.maps": maps, "population.turnover": 50}
    experiment = small(changes | {"population.laymen": 0.5, "population.lay_side": 2})
    first = Simulation(experiment).weights
    weights = Simulation(experiment).advance(201).weights
    for agent in (0, 1):
        assert (weights[:, agent, :, 0] < FAR).nonzero()[:, 1].tolist() == 2 * lay_nodes(experiment.map, 2).tolist()
        assert torch.equal(weights[:, agent], first[:, agent]) == (maps == "shared")
    assert torch.equal(weights[:, 2:], Simulation(small(changes)).advance(201).weights[:, 2:])


def test_a_language_has_a_word_for_each_category_of_each_domain():
    changes = {"population.languages": 1, "population.committed": 0.25, "stimuli.noise": 0.01, "map.steps": 2000}
    simulation = Simulation(small(WITH_SIZE | changes | {"map.sigma_end": 0.1, "game.radius": 0}))
    language = simulation.names() // 11
    word = simulation.names() % 11
    assert (language == torch.tensor([0, 0, 0, 1])[:, None]).all()
    assert (word[..., :TOPICS] < 8).all() and word[..., TOPICS:].unique().tolist() == [8, 9, 10]
    assert (word == simulation.categories[:, None]).double().mean() > 0.9
    assert simulation.measure(["given_share"])["given_share"].tolist() == [1, 1]


def words_at_nodes(simulation, agent):
    entries = simulation.lexicon.as_stored().tolist()
    return {simulation.spell(word): node for run, own, node, word, _ in entries if (run, own) == (0, agent)}


def test_a_table_gives_words_in_any_domain(tmp_path):
    file = tmp_path / "words.csv"
    file.write_text("agent,word,domain,colour,size\n1,red,0,#ff0000,\n1,big,1,,0.9\n")
    simulation = Simulation(small(WITH_SIZE | {"population.lexicon": file}))
    weights = simulation.weights[0, 1]
    red = (weights[:NODES, :3] - torch.tensor([1, 0, 0])).norm(dim=1).argmin()
    big = NODES + (weights[NODES:, 0] - 0.9).abs().argmin()
    assert words_at_nodes(simulation, 1) == {"red": red, "big": big}

    colours = pd.DataFrame({"agent": [1], "word": ["red"], "colour": ["#ff0000"]})
    assert words_at_nodes(Simulation(small(WITH_SIZE | {"population.lexicon": colours})), 1) == {"red": red}
    with pytest.raises(GpusomError, match="domain must be a whole number from 0, the first, to 1"):
        Simulation(small(WITH_SIZE | {"population.lexicon": colours.assign(domain=2)}))


def test_the_surveys_speakers_can_have_a_further_domain():
    changes = BASE | {"stimuli": "wcs", "stimuli.path": public_data("wcs"), "population.wcs_language": 16}
    alone = Simulation(small(changes)).lexicon.as_stored()
    assert len(alone) and torch.equal(Simulation(small(changes | WITH_SIZE)).lexicon.as_stored(), alone)


def test_the_colour_blind_hold_given_words_at_the_colours_that_they_see():
    corners = [f"#{r}{g}{b}" for r in "0f" for g in "0f" for b in "0f"]
    words = pd.DataFrame([(agent, code, code) for agent in range(4) for code in corners])
    changes = {"stimuli.noise": 0, "stimuli.colour_blind": 0.5, "map.steps": 2000, "map.sigma_end": 0.3}
    changes |= {"population.lexicon": words.set_axis(["agent", "word", "colour"], axis=1)}
    simulation = Simulation(small(BASE | changes))
    for agent in range(4):
        held = words_at_nodes(simulation, agent)
        assert [held[corners[k]] for k in simulation.categories[0]] == bmus_of(simulation)[0, agent].tolist()


@pytest.mark.slow
def test_maps_that_learn_keep_to_their_domains(tmp_path):
    changes = {"game.rule": "learning", "channels.word_width": 8, "population.turnover": 120, "population.laymen": 0.25}
    experiment = small(WITH_SIZE | changes | {"game.perception_noise": 0.01, "games": 400})
    simulation = Simulation(experiment)
    before = simulation.weights.unflatten(2, (2, NODES))
    simulation.advance(1)
    moved = (simulation.weights.unflatten(2, (2, NODES)) != before).flatten(3).any(3)  # [run, agent, domain]
    assert moved.any(1).sum(1).tolist() == [1, 1]
    simulation.advance(199).save(tmp_path / "state")
    simulation.advance()
    assert (bmus_of(simulation) // NODES == torch.arange(2 * TOPICS) // TOPICS).all()
    assert (simulation.weights[:, 0, :, 0] < FAR).sum(1).tolist() == [18, 18]
    assert torch.equal(Simulation.load(tmp_path / "state").advance().weights, simulation.weights)
    assert (simulation.cs > 0.3).all()
    minds = simulation.minds()
    topics = simulation.topics[0].numpy()
    named = [[simulation.spell(word) or None for word in words] for words in simulation.names()[0].tolist()]
    assert (minds.name(topics) == named).mean() > 0.9  # they break ties in different ways
    with pytest.raises(GpusomError, match="take no lessons"):
        minds.learn(topics)


def test_maps_of_several_domains_can_be_given():
    experiment = small(WITH_SIZE)
    trained = Simulation(experiment).advance()
    given = Simulation(experiment.replace({"map.steps": 0}), weights=trained.weights).advance()
    assert torch.equal(given.lexicon.as_stored(), trained.lexicon.as_stored())
    with pytest.raises(GpusomError, match="last feature of weights"):
        Simulation(experiment, weights=trained.weights.flip(2))
