import networkx as nx
import numpy as np
import pytest
from support import one_run_each, small

from gpusom import GpusomError
from gpusom.agents.population.networks import edge_count, edges_of, neighbours_of
from gpusom.settings import Population


def assert_is_graph(population, seed, graph):
    assert edges_of(population, seed).tolist() == sorted(map(list, graph.to_directed().edges))
    assert edge_count(population) == 2 * graph.number_of_edges()


@pytest.mark.parametrize(("size", "degree"), [(2, 2), (3, 2), (5, 4), (8, 6), (40, 2), (200, 4), (90, 40)])
def test_generated_networks_are_those_of_networkx(size, degree):
    ring = nx.circulant_graph(size, range(1, degree // 2 + 1))
    assert_is_graph(Population(size, "ring", degree), 0, ring)
    for seed in (0, 1, 2**63 + 5):
        graph = nx.barabasi_albert_graph(size, degree // 2, seed=seed)
        assert_is_graph(Population(size, "scale_free", degree), seed, graph)
        for rewiring in (0.1, 1):
            graph = nx.connected_watts_strogatz_graph(size, degree, rewiring, seed=seed)
            assert_is_graph(Population(size, "small_world", degree, rewiring), seed, graph)


@pytest.mark.parametrize("side", [2, 3, 6])
def test_a_lattice_is_a_torus(side):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side, periodic=True), ordering="sorted")
    assert_is_graph(Population(side**2, "lattice"), 0, graph)


def test_each_run_of_a_batch_finds_its_own_lists():
    points = [small({"population.size": 9, "population.network": kind}) for kind in ("ring", "complete", "lattice")]
    starts, lists, graph = neighbours_of(one_run_each(points))
    for run in (0, 2):
        own = starts[9 * graph[run] :][:10]
        edges = edges_of(points[run].population, 0)
        assert lists[own[0] : own[-1]].tolist() == edges[:, 1].tolist()
        assert own.diff().tolist() == np.bincount(edges[:, 0]).tolist()
    assert edge_count(points[1].population) == 0


@pytest.mark.parametrize(("network", "degree"), [("ring", 1000), ("small_world", 20), ("scale_free", 20)])
def test_a_network_too_large_to_build_is_refused_at_once(network, degree):
    with pytest.raises(GpusomError, match="too large to build"):
        Population(10_000_000, network, degree)


def test_a_small_world_that_falls_apart_is_an_error(monkeypatch):
    monkeypatch.setattr("gpusom.agents.population.random_networks.TRIES", 2)
    with pytest.raises(GpusomError, match=r"raise population\.degree"):
        edges_of(Population(5000, "small_world", 2, 0.5), 0)
