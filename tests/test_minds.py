import numpy as np
import pytest
import torch
from support import assert_same_tables, small

import gpusom
from gpusom import GpusomError, Minds
from gpusom.agents.concepts import FAR

RANDOM = np.random.default_rng(0)
X = RANDOM.random(4000)
WHO = RANDOM.choice(["ann", "bo"], 4000)
# The two use the same two words the other way round, and share a third.
WORD = np.where(X > 0.7, "high", np.where((X < 0.35) == (WHO == "ann"), "tik", "tok"))
LEARNING = {"game.rule": "learning", "population.size": 4}


@pytest.fixture(scope="module")
def minds():
    return Minds(1, maps=3).learn(X, WORD, WHO)


def everywhere(answer, expected):
    return answer.tolist() == [expected] * 3


def test_naming_follows_the_context(minds):
    assert everywhere(minds.name([0.85, 0.95]), ["high", "high"]) and set(minds.name(0.1).flat) <= {"tik", "tok"}


def test_pointing_follows_the_word(minds):
    assert everywhere(minds.point_at("high", [0.2, 0.9]), 1) and everywhere(minds.point_at("tik", [0.2, 0.9]), 0)


def test_naming_follows_the_addressee(minds):
    assert everywhere(minds.name_for([0.1, 0.1, 0.55], ["ann", "bo", "ann"]), ["tik", "tok", "tok"])


def test_pointing_follows_the_speaker(minds):
    assert everywhere(minds.point_as_meant_by("tik", "ann", [0.15, 0.55]), 0)
    assert everywhere(minds.point_as_meant_by("tik", "bo", [0.15, 0.55]), 1)


def test_acceptance_is_graded(minds):
    would_say, acceptance = minds.judge("high", [0.9, 0.62, 0.45, 0.1])
    assert everywhere(would_say[:, [0, 2, 3]], [True, False, False]) and (np.diff(acceptance) < 0).all()
    assert acceptance[:, 0].min() > 0.95 and acceptance[:, 1].min() > 0.1 and acceptance[:, 3].max() < 0.01
    assert minds.judge("tik", 0.9).acceptance.max() < 0.1


def test_the_speaker_follows_from_word_and_context_together(minds):
    assert everywhere(minds.who_said(["tik", "tok", "tik"], [0.1, 0.1, 0.55]), ["ann", "bo", "bo"])


def test_the_passive_vocabulary_is_wider(minds):
    assert minds.passive_vocabulary([0.1]) == [{"tik", "tok"}] * 3
    assert [len(words) for words in minds.active_vocabulary([0.1])] == [1] * 3


@pytest.mark.parametrize("given", ["C", "CE", "CEA", "E", "A", "EA"])
def test_a_lesson_changes_only_its_channels(given):
    minds = Minds(1, 4, 3, steps=100)
    before = minds.weights.clone()
    minds.learn(*(values if channel in given else None for channel, values in zip("CEA", (X, WORD, WHO), strict=True)))
    changed = [bool(part.any()) for part in (minds.weights - before).split([1, 64, 128], 2)]
    assert changed == [channel in given for channel in "CEA"]


def test_a_later_lesson_adds_a_word_and_keeps_the_rest():
    minds = Minds(1, steps=2000).learn(X, WORD, WHO).learn([1.5], "beyond", "cy")
    assert minds.name_for([1.5, 0.1], ["cy", "ann"]).tolist() == [["beyond", "tik"]]


@pytest.mark.slow
def test_identity_helps_with_a_hundred_speakers_in_four_dialects():
    """Each dialect cuts the interval into 50 words, shifted by a quarter of it. Nothing shows who speaks which."""
    x = RANDOM.random(60_000)
    who = RANDOM.integers(100, size=60_000)
    word = ((x + who % 4 / 4) % 1 * 50).astype(int)
    minds = Minds(1, 40, 40, channels={"context": 20}, steps=60_000, sigma_start=6, sigma_end=0.3, rate_end=0.05)
    minds.learn(x[2000:], word[2000:], who[2000:])
    # The four dialects differ everywhere, so without identity at most a quarter can be right.
    assert (minds.name(x[:2000]) == word[:2000]).mean() < 0.28
    assert (minds.name_for(x[:2000], who[:2000]) == word[:2000]).mean() > 0.5


def test_agreement_without_a_shared_percept():
    names = np.array(["red", "orange", "yellow", "green", "blue"])
    one = Minds(1).learn(X, names[(5 * X).astype(int)])
    stretched = Minds(1).learn(1 - X**0.7, names[(5 * X).astype(int)])
    muddled = Minds(1).learn(X, names[[2, 0, 4, 1, 3]][(5 * X).astype(int)])
    assert one.neighbours_of("orange") == stretched.neighbours_of("orange") == [{"red", "yellow"}]
    assert gpusom.overlap(one.neighbours_of("orange"), muddled.neighbours_of("orange")) == [0]
    assert one.goes_with("green", {"grass": [0.7], "moss": [0.75], "blood": [0.05]}) == [{"grass", "moss"}]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda minds: minds.point_at("zork", [0.1]), "the word 'zork' has never been met"),
        (lambda minds: minds.name_for(0.1, "cy"), "the agent 'cy' has never been met"),
        (lambda minds: minds.point_at("tik", []), "no contexts"),
        (lambda minds: minds.name(None), "no contexts"),
        (lambda minds: minds.name(np.nan), "at least one channel"),
        (lambda minds: minds.who_said(None, 0.1), "needs a word"),
        (lambda minds: minds.learn(), "at least one"),
        (lambda minds: minds.learn([0.1, 0.2], ["a", "b", "c"]), "equally many"),
        (lambda minds: minds.name([[0.1, 0.2]]), "1 features"),
    ],
)
def test_bad_queries_are_named_and_change_nothing(minds, call, message):
    with pytest.raises(GpusomError, match=message):
        call(minds)
    assert len(minds.words.places) == 3


def test_an_untaught_agent_has_no_answer():
    assert Minds(1).name([0.5]).tolist() == [[None]]


def test_the_interval_example():
    base = gpusom.Experiment().replace(
        {"task": "interval", "repetitions": 100, "population.size": 2, "channels.word_width": 4}
    )
    result = gpusom.sweep(base, {"channels.identity": [0, 0.3]})
    without, with_identity = result.summary.to_dict("records")
    assert 0.75 < without["naming_accuracy"] <= 0.83
    assert with_identity["naming_accuracy"] >= 0.94 and with_identity["speaker_accuracy"] >= 0.65
    alone = gpusom.run(base.replace({"first_repetition": 7, "repetitions": 1}))
    assert alone.runs["naming_accuracy"][0] == result.runs["naming_accuracy"][107]


@pytest.mark.slow
def test_the_learning_rule_conforms():
    assert gpusom.check_rule("learning", 50, ["torch"]) == ["numba", "torch"]


def test_learning_runs_resume_exactly(tmp_path):
    experiment = small(LEARNING | {"population.turnover": 70, "measures.curves": ["map_likeness"], "save_state": True})
    result = gpusom.run(experiment, out=tmp_path)
    assert_same_tables(result, gpusom.run(experiment.replace({"save_state": False, "measures.times": 6})))
    resumed = result.simulation(0, "cpu").advance(150)
    straight = gpusom.Simulation(experiment).advance(450)
    assert torch.equal(resumed.minds(1).weights, straight.minds(1).weights) and torch.equal(resumed.cs, straight.cs)


def test_autonomy_says_what_shapes_a_map():
    def weights(autonomy, expression):
        changes = {"channels.autonomy": autonomy, "channels.expression": expression, "channels.identity": 0}
        return gpusom.Simulation(small(LEARNING | changes)).advance().weights

    start = gpusom.Simulation(small(LEARNING)).weights
    assert torch.equal(weights(0, 0.3), start[:, -1:].expand_as(start))
    assert torch.equal(weights(1, 0.3), weights(1, 3)) and not torch.equal(weights(1, 0.3), start)
    assert not torch.equal(weights(0.5, 0.3), weights(0.5, 3))
    assert (
        gpusom.Simulation(small(LEARNING | {"channels.autonomy": 0})).measure(["map_likeness"])["map_likeness"].min()
        == 1
    )


def test_players_can_be_questioned_afterwards():
    simulation = gpusom.Simulation(small(LEARNING | {"games": 3000, "stimuli.topics": 30})).advance()
    spelt = [[simulation.spell(word) for word in words] for words in simulation.names()[2]]
    assert simulation.minds(2).name(simulation.topics[2]).tolist() == spelt and simulation.cs.mean() > 0.7


@pytest.mark.parametrize("rule", ["likelihood", "learning"])
def test_laymen_have_fewer_nodes(rule):
    changes = {"game.rule": rule, "population.size": 4, "population.laymen": 0.5, "population.lay_side": 2}
    simulation = gpusom.Simulation(small(changes)).advance()
    assert (simulation.weights[0, ..., 0] < FAR).sum(1).tolist() == [4, 4, 96, 96]
    found = simulation.measure(["lay_vocabulary", "expert_vocabulary"])
    words = [len(set(names.tolist()) - {-1}) for names in simulation.names()[1]]
    assert max(words[:2]) <= 4
    assert (found["lay_vocabulary"][1], found["expert_vocabulary"][1]) == (sum(words[:2]) / 2, sum(words[2:]) / 2)


def test_communities_meet_only_after_the_contact():
    changes = {"size": 4, "network": "communities", "mixing": 1, "contact": 100}
    games = gpusom.list_games(small({"population": changes}))
    assert list(games["speaker"] // 2 != games["hearer"] // 2) == [False] * 100 + [True] * 200


def test_consensus_is_not_defined_while_maps_learn():
    experiment = small(LEARNING | {"stimuli.topics": 1})
    found = gpusom.Simulation(experiment).advance().measure(["consensus", "consensus_game"])
    assert found["cs"].max() == 1 and found["consensus"].isnan().all() and found["consensus_game"].isnan().all()
    with pytest.raises(GpusomError, match="frozen maps"):
        gpusom.Simulation(experiment.replace({"game.stop_at_consensus": True}))
