import collections
import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import one_run_each, small

import gpusom
from gpusom.kernels import group_by
from gpusom.kernels.engine import Engine
from gpusom.measures import blocks
from gpusom.stimuli.cube import CORNERS


def measured(words_of):
    """Four agents with a node for each of eight topics, one per category. words_of(agent, topic) lists words."""
    changes = {"population.size": 4, "repetitions": 1, "map.rows": 1, "map.cols": 8, "stimuli.topics": 8}
    snapshot = gpusom.Simulation(small(changes | {"game.radius": 0}), CORNERS.expand(1, 4, 8, 3)).snapshot()
    snapshot.per_run.update(views=CORNERS[None, None], categories=torch.arange(8)[None])
    simulation = gpusom.Simulation.restore(snapshot)
    entries = [[0, a, t, word, 9 - k] for a in range(4) for t in range(8) for k, word in enumerate(words_of(a, t))]
    simulation.lexicon.fill(torch.tensor(entries).view(-1, 5))
    return {name: values.item() for name, values in simulation.measure().items()}


NAMES = [
    *("coherence", "agreement_within", "agreement_between", "active_vocabulary", "passive_vocabulary"),
    *("words_alive", "synonymy", "polysemy", "mutual_information", "decoding_accuracy", "top_word_share"),
]
NAN = math.nan


@pytest.mark.parametrize(
    ("words_of", "expected"),
    [
        pytest.param(lambda a, t: [t], [1, 1, 1, 8, 8, 8, 1, 1, 3, 1, 1 / 8], id="perfect agreement"),
        pytest.param(lambda a, t: [8 * a + t], [0, 0, 0, 8, 8, 32, 4, 1, 3, 0, 1 / 32], id="private languages"),
        pytest.param(lambda a, t: [t << 57], [1, 1, 1, 8, 8, 8, 1, 1, 3, 1, 1 / 8], id="words of high numbers"),
        pytest.param(lambda a, t: [5], [1, 1, 1, 1, 1, 1, 1, 8, 0, 1 / 8, 1], id="one word for everything"),
        pytest.param(lambda a, t: [t + a // 2 * 8], [1 / 3, 1, 0, 8, 8, 16, 2, 1, 3, 1 / 3, 1 / 16], id="two dialects"),
        pytest.param(
            lambda a, t: [t, t + 8][:: 1 - a % 2 * 2],
            [1 / 3, 0, 1 / 2, 8, 16, 16, 2, 1, 3, 1, 1 / 16],
            id="two words each",
        ),
        pytest.param(lambda a, t: [], [0, 0, 0, 0, 0, 0, NAN, NAN, NAN, 0, NAN], id="silence"),
    ],
)
def test_known_answers(words_of, expected):
    found = measured(words_of)
    assert {name: found[name] for name in NAMES} == pytest.approx(dict(zip(NAMES, expected, strict=True)), nan_ok=True)


def test_measures_equal_brute_force_on_a_real_run():
    changes = {"population.size": 5, "stimuli": "uniform", "stimuli.topics": 40, "population.languages": 2}
    simulation = gpusom.Simulation(small(changes | {"game.transmission_noise": 0.1})).advance()
    found = simulation.measure()
    names = simulation.names()[2]
    category = simulation.categories[2]
    counts = simulation.lexicon.counts()[2]
    words = simulation.lexicon.words()[2].tolist()
    bmus = gpusom.bmu(simulation.weights[2], simulation.topics[2])
    agree = 0
    right = 0
    for (a, b), topic in itertools.product(itertools.permutations(range(5), 2), range(40)):
        agree += names[a, topic] == names[b, topic]
        evidence = torch.zeros(8).index_add(0, category, counts[b, bmus[b], words.index(names[a, topic])].float())
        picked = (evidence == evidence.max()) & (evidence > 0)
        right += picked[category[topic]] / picked.sum().clamp(min=1)
    assert (found["coherence"][2], found["decoding_accuracy"][2]) == pytest.approx(
        (float(agree) / 800, float(right) / 800)
    )
    assert found["given_share"][2] == (names < 16).double().mean() < 1
    assert found["passive_vocabulary"][2] == (counts.sum(1) > 0).sum().double() / 5


@pytest.mark.slow
def test_engines_count_the_same(monkeypatch):
    monkeypatch.setattr("gpusom.measures.agreement.CELLS", 2000)
    points = [
        small({"population.size": 7, "population.communities": count, "stimuli.topics": 30}) for count in (2, 3, 5)
    ]
    simulation = gpusom.Simulation(one_run_each(points)).advance(60)
    expected = simulation.measure()
    monkeypatch.setattr("gpusom.measures.naming_table.Engine", lambda _, device: Engine("torch", device))
    torch.testing.assert_close(simulation.measure(), expected, rtol=0, atol=0, equal_nan=True)
    assert all(expected[name].any() for name in NAMES)


@pytest.mark.parametrize("per_lane", [1, 3])
def test_full_counters_and_small_blocks_change_no_bit(monkeypatch, per_lane):
    simulation = gpusom.Simulation(small({"population.size": 5, "game.transmission_noise": 0.2})).advance()
    expected = simulation.measure()
    monkeypatch.setitem(blocks.AGENTS_PER_LANE, True, per_lane)
    monkeypatch.setitem(blocks.FIRST_ROOM, True, 1)
    monkeypatch.setitem(blocks.BLOCK_BYTES, True, 10_000)
    torch.testing.assert_close(simulation.measure(), expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("changes", [{"population.turnover": 40}, {"game.rule": "learning"}])
def test_measures_follow_maps_that_change(changes):
    simulation = gpusom.Simulation(small(changes))
    simulation.advance(30).measure()
    afresh = gpusom.Simulation.restore(simulation.advance().snapshot())
    torch.testing.assert_close(simulation.measure(), afresh.measure(), rtol=0, atol=0, equal_nan=True)


@given(st.lists(st.integers(0, 30)), st.sampled_from([1, 10**9]))
def test_sums_are_the_same_by_table_and_by_sort(keys, spacing):
    counts = collections.Counter(keys)
    keys = spacing * torch.tensor(keys, dtype=torch.int64)
    different, sums = group_by.sum_by(keys, torch.ones_like(keys))
    assert list(zip((different // spacing).tolist(), sums.tolist(), strict=True)) == sorted(counts.items())


def test_more_measures_give_the_same_games(tmp_path):
    @gpusom.add_measure
    def counted(simulation):
        return simulation.lexicon.counts().sum((1, 2, 3))

    (tmp_path / "mine.py").write_text("def entries(simulation):\n    return simulation.lexicon.held")
    changes = {"curves": ["coherence", "counted"], "final": ["all", f"{tmp_path}/mine.py:entries"], "spacing": "log"}
    result = gpusom.run(small({"measures": changes}))
    plain = gpusom.run(small())
    assert result.runs[list(plain.runs)].equals(plain.runs) and result.runs["entries"].equals(plain.runs["peak_words"])
    assert list(result.curves["game"]) == [1, 3, 10, 31, 96, 300] and result.curves["counted"][0] == 2


def test_an_unknown_measure_is_refused():
    with pytest.raises(gpusom.GpusomError, match="coherance is not a measure"):
        gpusom.run(small({"measures.curves": ["coherance"]}))
