import itertools

import pytest
import torch
from support import assert_same_tables, one_run_each, small

import gpusom
from gpusom import GpusomError, Simulation
from gpusom.kernels.engine import choose_engine
from gpusom.runtime import waves

CHAIN = {"population.generations": 3, "population.bottleneck": 20, "games": 100, "stimuli.topics": 12}
TINY = {"map.rows": 3, "map.cols": 2, "map.steps": 50, "channels.word_width": 8}
MINIMAL_AND_COUNTING = """
from dataclasses import replace
from gpusom.games.rule import count_at_bmu
from gpusom.games.rules import minimal

rule = replace(minimal.rule, learn_example=count_at_bmu)
"""


def chain(changes=None):
    return small(CHAIN | TINY | (changes or {}))


def same(one, other):
    ours = one.snapshot()
    theirs = other.snapshot()
    names = ["weights", "recent", "curve.cs", *ours.own_arrays]
    return torch.equal(ours.entries, theirs.entries) and all(
        torch.equal(ours.per_run[name], theirs.per_run[name]) for name in names
    )


@pytest.mark.slow
def test_no_word_survives_a_bottleneck_of_nothing():
    simulation = Simulation(chain({"population.bottleneck": 0}))
    for first, end in itertools.pairwise([0, 34, 67, 100]):
        words = simulation.advance(end - first).lexicon.entries()[:, 3]
        assert first <= words.min()  # a word's number is that of the game which coined it


@pytest.mark.slow
def test_every_name_survives_with_shared_maps_and_every_topic_heard(tmp_path):
    rule = tmp_path / "counting.py"
    rule.write_text(MINIMAL_AND_COUNTING)
    exact = {"population.maps": "shared", "game.radius": 0, "game.rule": rule, "population.bottleneck": 400}
    simulation = Simulation(chain(exact | {"games": 9000, "population.communication": "founders"})).advance(3000)
    assert simulation.measure(["consensus"])["consensus"].all()
    names = simulation.names()
    assert torch.equal(simulation.advance().names(), names)
    assert (simulation.cs == 1).all()
    counts = simulation.lexicon.counts().sum((2, 3))
    assert (counts == 400).all()  # they are newcomers, who have counted each example once and learnt nothing since


def test_each_generation_has_fresh_maps_and_the_same_topics():
    simulation = Simulation(chain())
    topics = simulation.topics.clone()
    maps = [simulation.advance(games).weights.clone() for games in (1, 33, 1, 32, 1)]
    assert torch.equal(maps[0], maps[1])
    assert torch.equal(maps[2], maps[3])
    assert len(torch.stack(maps[::2]).flatten(0, 2).unique(dim=0)) == 3 * 4 * 3
    assert torch.equal(simulation.topics, topics)


@pytest.mark.slow
def test_examples_come_evenly_from_all_elders_and_topics():
    changes = {"population.languages": 3, "population.communication": "none", "population.bottleneck": 30_000}
    simulation = Simulation(chain(changes | {"game.radius": 0, "game.ties": "oldest", "repetitions": 1})).advance(34)
    names = simulation.names()[0]  # [elder, topic]
    simulation.advance(1)
    bmus = torch.cdist(simulation.topics[0], simulation.weights[0]).argmin(2)  # [newcomer, topic]
    expected = torch.zeros(3, 6, 24)
    for newcomer, elder, topic in itertools.product(range(3), range(3), range(12)):
        expected[newcomer, bmus[newcomer, topic], names[elder, topic]] += 30_000 / 36
    _, agent, node, word, count = simulation.lexicon.entries().unbind(1)
    found = torch.zeros_like(expected).index_put_((agent, node, word), count.float())
    assert ((found - expected).abs() <= 4 * expected.sqrt()).all()


def test_without_communication_games_change_nothing():
    simulation = Simulation(chain({"population.communication": "founders", "game.transmission_noise": 0.3}))
    founders = Simulation(chain({"game.transmission_noise": 0.3})).advance(34)
    assert torch.equal(simulation.advance(34).lexicon.entries(), founders.lexicon.entries())
    taught = simulation.advance(1).lexicon.entries()
    assert torch.equal(simulation.advance(32).lexicon.entries(), taught)
    assert not torch.equal(founders.advance(33).lexicon.entries(), taught)


def mixed_batch(rule):
    variants = [
        {},
        {"population.bottleneck": 0},
        {"population.bottleneck": 7, "population.communication": "founders"},
        {"population.maps": "shared", "game.perception_noise": 0.1},
        {"population.laymen": 0.4, "population.lay_side": 2, "population.network": "ring"},
    ]
    return one_run_each([chain({"game.rule": rule, "games": 45} | variant) for variant in variants])


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["likelihood", "learning"])
def test_a_chain_is_the_same_alone_and_across_saving(rule, tmp_path):
    runs = mixed_batch(rule)
    whole = Simulation(runs).advance()
    for played in (15, 16):  # just before a change, and just after
        Simulation(runs).advance(played).save(tmp_path / "state")
        assert same(Simulation.load(tmp_path / "state", "cpu").advance(), whole)
    for run in range(len(runs)):
        alone = Simulation.restore(whole.snapshot().select(torch.arange(len(runs)) == run), "cpu")
        assert same(Simulation(runs[run : run + 1], engine=choose_engine("cpu", "python")).advance(), alone)


@pytest.mark.slow
def test_engines_agree(on):
    start = Simulation(mixed_batch("likelihood")).snapshot()
    ours = Simulation.restore(start, **on).advance()
    assert same(ours, Simulation.restore(start, "cpu", "python").advance())


@pytest.mark.slow
def test_batches_and_checkpoints_of_a_sweep_change_nothing(tmp_path):
    grid = {"population.bottleneck": [0, 5, 20], "population.generations": [2, 3]}
    swept = gpusom.sweep(chain(), grid)
    assert_same_tables(gpusom.sweep(chain({"out": str(tmp_path / "out"), "checkpoint_seconds": 0}), grid), swept)
    last = swept.runs[swept.runs["point"] == 5]
    assert list(last["coherence"]) == list(gpusom.run(chain()).runs["coherence"])


@pytest.mark.slow
def test_a_chain_in_waves_equals_one_in_order(monkeypatch):
    experiment = chain({"population.size": 30, "repetitions": 1, "games": 600})
    in_order = Simulation(experiment).advance()
    monkeypatch.setattr(waves, "lanes_for", lambda *_: 4)
    in_waves = Simulation(experiment).advance()
    assert in_waves.lexicon.lanes == 4
    assert same(in_waves, in_order)


@pytest.mark.slow
def test_laymen_and_domains_are_renewed_too():
    simulation = Simulation(chain({"stimuli.domains": ["size"], "population.laymen": 0.4, "population.lay_side": 2}))
    before = simulation.weights.clone()
    after = simulation.advance().weights
    trained = (before > 0) & (before < 1)  # the rest is padding, the domain's mark, and nodes that laymen lack
    assert trained[:, :, 6:].any()
    assert torch.equal(after[~trained], before[~trained])
    assert (after[trained] != before[trained]).all()


@pytest.mark.slow
def test_learning_maps_take_their_words_from_the_examples():
    changes = {"game.rule": "learning", "population.communication": "founders", "channels.autonomy": 0, "games": 3000}
    simulation = Simulation(chain(changes | {"population.bottleneck": 300})).advance()
    assert (simulation.names() >= 0).all()
    assert simulation.cs.mean() > 0.7
    assert (simulation.weights == simulation.weights[:, :1]).all()  # each generation is given one map


OWN_RULE = """
from gpusom.rules import Rule, add, array, highest_count, own_array

LESSONS = own_array("lessons", int, "agent")

def count(world, agent, word):
    add(world.lexicon, agent.bmu, word, 1)

def learn_example(world, agent, word):
    array(world, LESSONS)[agent.number] += 1
    add(world.lexicon, agent.bmu, word, 3)

rule = Rule(highest_count, count, count, count, learn_example=learn_example)
"""


@pytest.mark.slow
def test_a_rule_says_how_examples_are_learnt(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_RULE)
    changes = {"game.rule": str(tmp_path / "mine.py"), "population.languages": 1, "population.communication": "none"}
    simulation = Simulation(chain(changes | {"game.radius": 32})).advance()
    assert (simulation.array("lessons") == 20).all()  # and not 40, as the last generation's were forgotten
    assert (simulation.lexicon.counts().sum((2, 3)) == 60).all()
    (tmp_path / "slip.py").write_text(OWN_RULE.replace("[agent.number]", "[agent.partner]"))
    with pytest.raises(GpusomError, match=r"slip\.py.*10"):
        Simulation(chain(changes | {"game.rule": str(tmp_path / "slip.py")})).advance()


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"population.turnover": 5}, "population.turnover=0"),
        ({"population.committed": 0.4}, "population.committed=0"),
        ({"game.stop_at_consensus": True}, "game.stop_at_consensus"),
        ({"games": 2}, "games=2"),
        ({"population.communication": "none"}, "nobody would ever have a word"),
        ({"task": "interval"}, "task=interval"),
    ],
)
def test_what_has_no_meaning_in_a_chain_is_refused(changes, named):
    with pytest.raises(GpusomError, match=named):
        Simulation(chain(changes))
