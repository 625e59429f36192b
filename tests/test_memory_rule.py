import ast
import inspect
from collections import Counter, defaultdict, deque

import pandas as pd
import pytest
import torch
from support import small

import gpusom
from gpusom import Simulation, rules
from gpusom.games.rules import memory
from gpusom.kernels.engine import choose_engine
from gpusom.simulation.conformance import variants

ONE_TOPIC = {"game.rule": "memory", "stimuli.topics": 1, "map": {"rows": 1, "cols": 1, "steps": 0}}


def test_it_uses_only_public_names():
    imports = [node for node in ast.parse(inspect.getsource(memory)).body if isinstance(node, ast.ImportFrom)]
    for name in (alias.name for node in imports for alias in node.names):
        assert getattr(rules, name) is getattr(memory, name)


@pytest.mark.parametrize("length", [None, 1, 3])
def test_agents_say_the_commonest_of_the_last_words_that_they_heard(length):
    changes = {"game.rule": "memory", "game.memory": length, "game.transmission_noise": 0.2, "engine": "python"}
    experiment = small(changes | {"map.rows": 2, "map.cols": 2, "repetitions": 1})
    simulation = Simulation(experiment).advance()
    bmus = torch.cdist(simulation.topics[0], simulation.weights[0]).argmin(2).tolist()
    memories = defaultdict(lambda: deque(maxlen=length or 12))
    for game in gpusom.list_games(experiment).itertuples():
        counts = Counter(memories[game.speaker, bmus[game.speaker][game.topic]])
        assert counts[game.said] == max(counts.values(), default=0)
        memories[game.hearer, bmus[game.hearer][game.topic]].append(game.heard)
    held = Counter()
    for _, agent, node, word, count in simulation.lexicon.entries().tolist():
        held[agent, node, simulation.spell(word)] = count
    assert held == Counter((*place, word) for place, words in memories.items() for word in words)


def test_given_words_fill_a_memory_in_proportion():
    table = pd.DataFrame({"agent": [0, 1, 1], "word": ["a", "a", "b"], "count": [1, 100, 300], "colour": "#ff0000"})
    simulation = Simulation(small(ONE_TOPIC | {"population.lexicon": table, "repetitions": 1}))
    assert simulation.lexicon.counts()[0, :, 0].tolist() == [[12, 0], [3, 9], [0, 0]]
    assert simulation.array("memories")[0, :, 0].sort().values.tolist() == [[0] * 12, [0] * 3 + [1] * 9, [-1] * 12]


def test_a_newcomer_remembers_nothing():
    simulation = Simulation(small(ONE_TOPIC | {"population.languages": 1, "population.turnover": 50})).advance(51)
    assert ((simulation.array("memories")[:, 0] >= 0).sum((1, 2)) <= 1).all()
    assert torch.equal(simulation.lexicon.counts().sum(3), (simulation.array("memories") >= 0).sum(3))


def test_minority_share_counts_the_free_agents_memories():
    changes = ONE_TOPIC | {"population.size": 10, "population.languages": 1}
    assert Simulation(small(changes)).measure()["minority_share"].isnan().all()
    simulation = Simulation(small(changes | {"population.committed": 0.2})).advance(200)
    memories = simulation.array("memories")
    expected = (memories[:, :8] == memories[:, 9:]).double().mean((1, 2, 3))
    assert (expected > 0).all()
    torch.testing.assert_close(simulation.measure()["minority_share"], expected)


@pytest.mark.slow
def test_a_committed_quarter_tips_the_convention():
    population = {"population.size": 5000, "population.languages": 1, "games": 10**7, "repetitions": 10}
    experiment = small(ONE_TOPIC | population | {"game.stop_at_consensus": True, "measures.final": ["consensus"]})
    assert list(gpusom.sweep(experiment, {"population.committed": [0.235, 0.25]}).summary["consensus"]) == [0, 1]


@pytest.mark.slow
def test_it_passes_check_rule():
    assert rules.check_rule("memory", 100, ["python", "torch"]) == ["numba", "python", "torch"]


@pytest.mark.slow
def test_triton_agrees(cuda):
    runs = variants("memory", 60, {"population.generations": 2, "population.bottleneck": 5})
    one, other = (Simulation(runs, engine=choose_engine(d)).advance() for d in ("cpu", "cuda"))
    assert torch.equal(one.array("memories"), other.array("memories").cpu())
    torch.testing.assert_close(one.measure(), other.measure(), rtol=0, atol=0, equal_nan=True)
