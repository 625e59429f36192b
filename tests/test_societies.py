import io

import networkx as nx
import pandas as pd
import pytest
import torch
from PIL import Image
from support import small

import gpusom
from gpusom import GpusomError, plots
from gpusom.reports.style import as_png


def pairs(changes, repetition=0):
    games = gpusom.list_games(small({"games": 4000} | changes), repetition)
    return set(zip(games["speaker"], games["hearer"], strict=True))


def both_ways(graph):
    return set(nx.convert_node_labels_to_integers(graph, ordering="sorted").to_directed().edges)


@pytest.mark.parametrize(
    ("changes", "graph"),
    [
        ({}, nx.complete_graph(9)),
        ({"network": "ring"}, nx.cycle_graph(9)),
        ({"network": "ring", "degree": 4}, nx.circulant_graph(9, [1, 2])),
        ({"network": "small_world", "rewiring": 0}, nx.circulant_graph(9, [1, 2])),
        ({"network": "lattice"}, nx.grid_2d_graph(3, 3, periodic=True)),
        ({"network": "communities", "communities": 3, "mixing": 0}, nx.caveman_graph(3, 3)),
        ({"network": "communities", "mixing": 1}, nx.complete_bipartite_graph(5, 4)),
    ],
)
def test_games_follow_the_network(changes, graph):
    assert pairs({"population": {"size": 9} | changes}) == both_ways(graph)


@pytest.mark.parametrize(("network", "edges"), [("small_world", 40), ("scale_free", 36)])
def test_each_repetition_draws_its_own_random_network(network, edges):
    changes = {"population.size": 20, "population.network": network}
    assert len(pairs(changes)) == 2 * edges and pairs(changes) != pairs(changes, 1)
    alone = gpusom.run(small(changes | {"first_repetition": 3, "repetitions": 1})).runs
    assert alone["coherence"][0] == gpusom.run(small(changes)).runs["coherence"][3]


def test_a_graph_with_labels_loops_and_repeats(tmp_path):
    graph = nx.MultiGraph([("ann", "bo"), ("ann", "bo"), ("bo", "bo"), ("bo", "cy"), ("cy", "di")])
    assert pairs({"population.network": graph, "population.size": 4}) == both_ways(nx.path_graph(4))
    result = gpusom.run(small().replace({"population.network": graph}), out=tmp_path)
    assert gpusom.load(tmp_path).plan.base == result.plan.base
    graph.add_edge("ed", "ed")
    with pytest.raises(GpusomError, match="'ed' has nobody"):
        small().replace({"population.network": graph})


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 10\n10 11\n",
        "# a comment\n1 2 {}\n2 10 {}\n\n10 11 {}\n",
        "Source,Target,Weight\r\n1,2,0.5\r\n2,10,1\r\n10,11,1\r\n2,1,1\r\n2,2,1\r\n",
        "My network\n\nfrom;to\nAnn A;Bö\nBö;NA\nNA;zed\n",
        "a\tb\nb\tc\nc\td\n",
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "edges.txt").write_bytes(text.encode("cp1252"))
    changes = {"population": {"network": "file", "edges": tmp_path / "edges.txt", "size": 4}}
    assert pairs(changes) == both_ways(nx.path_graph(4))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\nc,c\n", "'c' has nobody"),
        ("a,b\nb,c\nc,d\n", "has 4 agents"),
        ("a,b\nb,c\nd,\n", "two agents"),
        ("", "no rows"),
        ("one,two\na,b\nb,c\nc,a\n", "a header or an edge"),
    ],
)
def test_bad_edge_lists_are_refused(tmp_path, text, cause):
    (tmp_path / "edges.csv").write_text(text)
    with pytest.raises(GpusomError, match=cause):
        gpusom.run(small({"population.network": "file", "population.edges": tmp_path / "edges.csv"}))


def test_newcomers_have_fresh_maps_and_no_words(tmp_path):
    experiment = small({"population.turnover": 100, "game.unknown": "lexicon", "games": 1000})
    simulation = gpusom.Simulation(experiment).advance(100)
    weights = simulation.weights
    counts = simulation.lexicon.counts().sum((2, 3))
    simulation.advance(1)
    assert (simulation.weights != weights).flatten(2).any(2).tolist() == [[True, False, False]] * 4
    after = simulation.lexicon.counts().sum((2, 3))
    assert counts[:, 0].min() > 10 and after[:, 0].max() <= 1 and (after[:, 1:] >= counts[:, 1:]).all()
    simulation.advance(199).save(tmp_path / "state")
    resumed = gpusom.Simulation.load(tmp_path / "state", "cpu").advance()
    straight = gpusom.Simulation(experiment).advance()
    assert torch.equal(resumed.lexicon.entries(), straight.lexicon.entries()) and torch.equal(
        resumed.weights, straight.weights
    )
    assert straight.lexicon.held.tolist() == straight.lexicon.entries()[:, 0].bincount().tolist()


def test_committed_agents_never_change():
    changes = {"population": {"size": 10, "committed": 0.3, "languages": 1, "turnover": 50}, "game.rule": "inhibition"}
    simulation = gpusom.Simulation(small(changes))
    before = simulation.lexicon.entries()
    after = simulation.advance(2000).lexicon.entries()
    assert torch.equal(before[before[:, 1] >= 7], after[after[:, 1] >= 7]) and len(before[before[:, 1] == 7])
    assert not torch.equal(before, after)


def test_shared_maps_are_one_map():
    weights = gpusom.Simulation(small({"population.maps": "shared"})).weights
    assert torch.equal(weights, gpusom.Simulation(small()).weights[:, :1].expand_as(weights))


def test_a_lexicon_given_in_a_table(tmp_path):
    clash = gpusom.spell(2)
    (tmp_path / "words.csv").write_text(f"Agent;Word;R;G;B;Count\n0;NA;1;0;0;3\n2;{clash};0;0;0,9;1\n")
    simulation = gpusom.Simulation(small({"population.lexicon": tmp_path / "words.csv"}))
    red, blue = (gpusom.bmu(simulation.weights[1, a], [x]).item() for a, x in ((0, [1, 0, 0]), (2, [0, 0, 0.9])))
    assert simulation.lexicon.entries()[2:4].tolist() == [[1, 0, red, 0, 3], [1, 2, blue, 1, 1]]
    assert [simulation.spell(word) for word in range(3)] == ["NA", clash, clash + "'"]


def test_the_list_of_games_is_the_run():
    experiment = small({"game.transmission_noise": 0.2, "games": 2000, "game.rule": "inhibition"})
    games = gpusom.list_games(experiment, 2)
    assert list(games["game"]) == list(range(2000))
    assert games["success"][-100:].mean() == gpusom.run(experiment).runs["cs"][2]
    garbled = games["said"] != games["heard"]
    assert garbled.mean() == pytest.approx(0.2, abs=0.03) and not games["success"][garbled].any()


@pytest.mark.parametrize("network", ["complete", "lattice", "scale_free", "communities"])
def test_the_network_plot_names_the_words(network):
    simulation = gpusom.Simulation(small({"population.size": 9, "population.network": network})).advance()
    figure = plots.who_says_what(simulation, 1, [5])
    commonest = pd.Series(simulation.names()[1, :, 5].numpy()).loc[lambda words: words >= 0].mode()
    assert figure.axes[0].get_legend().texts[0].get_text() in [simulation.spell(word) for word in commonest]
    assert as_png(figure).startswith(b"\x89PNG")


def test_shares_and_animation():
    experiment = small({"games": 8, "map.rows": 2, "map.cols": 2})
    assert plots.word_shares(experiment).legends[0].texts[-1].get_text() == gpusom.spell(0)
    assert Image.open(io.BytesIO(plots.maps_animation(experiment))).n_frames == 8


def test_swept_graphs_can_be_told_apart(tmp_path):
    gpusom.sweep(small(), {"population.network": [nx.path_graph(4), nx.path_graph(6), "ring"]}, out=tmp_path)
    result = gpusom.load(tmp_path)
    assert list(result.summary["network"]) == ["graph 1 (4)", "graph 2 (6)", "ring"]
    assert [point.population.size for point in result.plan.points] == [4, 6, 3]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"population.committed": 0.1}, "is nobody"),
        ({"population.edges": "a.txt"}, "network=file"),
        ({"stimuli.path": "a"}, "not read"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(changes, cause):
    with pytest.raises(GpusomError, match=cause):
        gpusom.Simulation(small(changes))


def test_a_log_axis_shows_plain_numbers():
    figure = plots.word_shares(small({"measures.spacing": "log"}))
    as_png(figure)
    assert {"1", "10", "100"} <= {label.get_text() for label in figure.axes[0].get_xticklabels()}


@pytest.mark.parametrize("success", ["best", "any"])
def test_listed_games_have_the_hearers_own_word(success):
    experiment = small({"games": 600, "game": {"success": success, "likelihood": "pooled"}})
    games = gpusom.list_games(experiment)
    agree = games["hearers_word"] == games["heard"]

    assert games["hearers_word"][0] == ""
    assert 0 < agree.mean() < 1
    assert games["success"][agree].all()
    assert games["success"][~agree].any() == (success == "any")
    assert games["success"][-100:].mean() == gpusom.Simulation(experiment).advance().cs[0]
