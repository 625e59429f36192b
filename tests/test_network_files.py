"""Networks as people and their programs save them."""

import gzip
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import assert_same_tables, small

import gpusom
from gpusom import GpusomError
from gpusom.agents.population.networks import edge_count, edges_of
from gpusom.cli.main import main
from gpusom.io import held_data
from gpusom.io.spreadsheets.networks import read_network
from gpusom.settings import Population

EDGES = [(0, 1), (0, 2), (1, 2), (2, 10), (10, 3), (3, 4), (4, 0), (4, 2)]
GRAPH = nx.Graph(EDGES)
nx.set_edge_attributes(GRAPH, 1, "weight")
nx.set_edge_attributes(GRAPH, "kin, by birth", "tie")
NAMED = nx.relabel_nodes(GRAPH, {0: "Ann Lee", 1: "Bö", 2: "Cy", 3: "NA", 4: "to", 10: "zoë"})
MATRIX = nx.to_pandas_adjacency(GRAPH, dtype=int)


def rows(form, edges=EDGES):
    return "".join(form.format(*edge, n=k + 1, weight=k % 3 + 1) + "\n" for k, edge in enumerate(edges))


def assert_holds(path, graph):
    """The agents have the graph's names, in their order, and its edges."""
    agents = sorted(graph)
    assert read_network(path).agents == list(map(str, agents))
    population = Population(len(graph), "file", edges=path)
    found = [(agents[speaker], agents[hearer]) for speaker, hearer in edges_of(population, 0)]
    assert found == sorted(graph.to_directed().edges) and edge_count(population) == len(found)


@pytest.mark.parametrize(
    "text",
    [
        "weight,source,target\n" + rows("{weight},{0},{1}"),
        "id,source,target\n" + rows("{n},{0},{1}"),
        "Target;Type;Source\n" + rows("{1};Undirected;{0}"),
        "id,weight,person,friend\n" + rows("{n},{weight},{0},{1}"),
        "year,source_id,target_id\n" + rows("{weight},{0},{1}"),
        "person,friend,since\n" + rows("{0},{1},199{n}"),
        "# weight source target\n" + rows("{weight} {0} {1}"),
        "#weight,source,target\n" + rows("{weight},{0},{1}"),
        "# Nodes: 6 Edges: 8\n# FromNodeId\tToNodeId\n" + rows("{0}\t{1}"),
        rows("{0} {1} {{'weight': 1, 'tie': 'kin'}}"),
        rows("{0},{1},{{'weight': 1, 'tie': 'kin'}}").replace("{'weight': 1, 'tie': 'kin'}", "{}", 3),
        rows("{0} {1}.0").replace("1.0", "1", 1),
        rows("{0:.18e} {1:.18e}"),
        rows("{0:03} {1}"),
        rows("{0} {1} 0.{n}"),
        rows("{0:>4}{1:>4} "),
        rows("{0}\t{1}").replace("\t", "\t\t", 2),
        rows("{0},\t{1}"),
        '"from" "to"\n' + rows('"{n}" {0} {1}'),
        "V1 V2\n" + rows("{n} {0} {1}"),
        '"","V1","V2"\n' + rows('"{n}",{0},{1}'),
        rows('"{n}" {0} {1}'),
        pd.DataFrame(EDGES).to_csv(),
        rows("{0} {1}").replace("\n", "\n# more\n", 3),
        rows("{0} {1}").replace("\n", "\n#more edges\n#more\n", 3),
        rows("{0},{1}").replace("\n", " # checked\n", 3),
        rows("{0} {1}").replace("\n", " # checked\n", 3),
        "source,target\n" + rows("{0},{1}").replace("\n", "\nsource,target\n", 1),
        "source,target,weight\n" + rows("{0},{1}").replace("\n", ",2\n", 1),
        MATRIX.to_csv(),
        MATRIX.astype(bool).to_csv(),
        "u,v\n" + rows("{0},{1}"),
        rows("{0} {1} {weight}"),
        MATRIX.to_csv(index=False),
        MATRIX.iloc[::-1].to_csv(sep="\t"),
        MATRIX.replace(0, "").to_csv(),
        MATRIX.rename(columns=str).to_csv(sep=" ", index_label=False, quoting=2),
    ],
)
def test_the_graph_that_was_written(tmp_path, text):
    (tmp_path / "edges.txt").write_text(text)
    assert_holds(tmp_path / "edges.txt", GRAPH)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("12345678901234567890 12345678901234567891\n9 12345678901234567891\n", None),
        ("hub 1\n1 2\n2 hub\n", None),
        ("to be\nbe or\nor to\n", None),
        ("u v\nv w\n", None),
        ("#a #b\n#b #c\n", None),
        ("0 1 5\n1 2 3\n2 0 1\n", [(0, 1), (1, 2), (2, 0)]),
        ("0 1 1\n1 0 0\n1 0 0\n", [(0, 1), (0, 2)]),
        ("0 1 2\n1 0 3\n2 3 0\n", [(0, 1), (0, 2), (1, 2)]),
        ("O'Neil,Al\nO’Neil,Bo\nBo,Al\n", [("O'Neil", "Al"), ("O'Neil", "Bo"), ("Bo", "Al")]),
        ("0 0.5 2\n0 0 0\n0 0 0\n", [(0, 1), (0, 2)]),
        ("Zoë,Al\nZoe\u0308,Bo\u00a0\nBo,Al\n", [("Zoë", "Al"), ("Zoë", "Bo"), ("Bo", "Al")]),
        ("*Vertices 3\n*Arcs\n*Edges\n1 2\n\n2 3\n", [(1, 2), (2, 3)]),
        ('% a note\n*Vertices 3\n1 "a"\n2 "a"\n3 "b"\n*Edges\n1 2\n2 3\n', [(1, 2), (2, 3)]),
        (
            "graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 ] edge [ source 1 target 0 ] ]",
            [(0, 1)],
        ),
    ],
)
def test_small_networks_that_could_be_misread(tmp_path, text, edges):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    kind = int if text[0].isdigit() else str
    assert_holds(tmp_path / "a.txt", nx.Graph(edges or [tuple(map(kind, row.split())) for row in text.splitlines()]))


@pytest.mark.parametrize(
    ("suffix", "write"),
    [(".graphml", nx.write_graphml), (".gml", nx.write_gml), (".gexf", nx.write_gexf), (".net", nx.write_pajek)],
)
@pytest.mark.parametrize("graph", [GRAPH, NAMED, nx.cycle_graph(5, nx.DiGraph)])
@pytest.mark.filterwarnings("ignore:.*is not processed")
def test_graph_formats(tmp_path, suffix, write, graph):
    path = tmp_path / f"a{suffix}"
    write(graph, path)
    (tmp_path / "a.txt").write_bytes(path.read_bytes())
    (tmp_path / f"a{suffix}.gz").write_bytes(gzip.compress(path.read_bytes()))
    for name in (path.name, "a.txt", f"a{suffix}.gz"):
        assert_holds(tmp_path / name, graph)


def test_other_things_that_networkx_numpy_and_pandas_write(tmp_path):
    grid = nx.grid_2d_graph(2, 3)
    for delimiter in " ,\t":
        nx.write_edgelist(grid, tmp_path / f"grid{ord(delimiter)}", delimiter=delimiter)
        assert_holds(tmp_path / f"grid{ord(delimiter)}", grid)
    nx.write_adjlist(GRAPH, tmp_path / "a.txt")
    nx.to_pandas_edgelist(GRAPH)[["weight", "target", "source"]].to_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", np.array(EDGES, float))
    for name in ("a.txt", "a.parquet", "a.npy"):
        assert_holds(tmp_path / name, GRAPH)
    nx.to_pandas_adjacency(NAMED).to_excel(tmp_path / "a.xlsx")
    assert_holds(tmp_path / "a.xlsx", NAMED)
    for graph in (nx.karate_club_graph(), nx.cycle_graph(4, nx.DiGraph)):
        np.savetxt(tmp_path / f"{len(graph)}.txt", nx.to_numpy_array(graph))
        np.save(tmp_path / f"{len(graph)}.npy", nx.to_numpy_array(graph))
        assert_holds(tmp_path / f"{len(graph)}.txt", graph)
        assert_holds(tmp_path / f"{len(graph)}.npy", graph)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("year,person,friend\n" + rows("199{n},{0},{1}"), "which two of the columns"),
        (rows("0.{n} {0} {1}"), "which two of the columns"),
        (rows("{n},{0},{1}"), "which two of the columns"),
        (rows("{0} -- {1}"), "which two of the columns"),
        (rows("a{0} knows a{1}"), "which two of the columns"),
        (rows("{0}: {1}"), "lists of neighbours"),
        ("1 1 0 0\n0 1 1 0\n0 0 1 1\n", "not square"),
        ("source target\n" + rows("{0} {1} {weight}"), "one name short"),
        ("0 1 2\n1 2\n2 3 4 5\n", "has 2 cells"),
        ("a b\n" + "b c 1\nc a 1\nc d 1\n", "fewer or more cells"),
        (rows("{0},{1}") + "3,NA\n", "two agents in each row"),
        (rows("{0},{1}") + "#REF!,3\n", "spreadsheet error"),
        ("source,weight\n" + rows("{0},{weight}"), "one column"),
        ("a b\nb c\n#c d\n", "a comment or an edge"),
        ("1,1.23457E+19\n1,2\n", "lost digits"),
        ("[0, 1],[0, 2]\n[0, 2],[0, 1]\n", "seems cut"),
        ("0 1 -1\n1 0 1\n-1 1 0\n", "negative"),
        ('{"nodes": [], "links": []}', "JSON"),
        ("<graphml><graph>", "as GraphML"),
        ("*Vertices 3\n*Edgeslist\n1 2 3\n", "not '.edgeslist'"),
        ("*Vertices 2\n*Arcs\n1 2\n", "'2' has nobody to talk to; in a directed"),
        ("*Vertices 2\n*Edges\n1 2\n2 3\n", "not among its 2"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(GpusomError, match=cause):
        read_network(tmp_path / "a.txt")


@pytest.mark.slow
def test_a_graph_in_a_sweep_is_stored_once_as_an_array(tmp_path, monkeypatch):
    graph = nx.circulant_graph(600, range(1, 101))
    changes = {"map": {"rows": 1, "cols": 2, "steps": 1}, "repetitions": 1, "games": 20, "measures.final": ["cs"]}
    experiment = small(changes | {"save_state": True}).replace({"population.network": graph})
    result = gpusom.sweep(experiment, {"seed": range(100)}, out=tmp_path)
    (stored,) = (tmp_path / "data").iterdir()
    assert len(pd.read_parquet(stored)) == 2 * 60_000 and (tmp_path / "config.yaml").stat().st_size < 20_000
    monkeypatch.setattr(held_data, "_held", {})
    point = gpusom.load(tmp_path).plan.points[99]
    assert point == result.plan.points[99]
    assert edges_of(point.population, 0).tolist() == sorted(map(list, graph.to_directed().edges))


def test_a_graph_stored_as_text_plays_as_the_graph(tmp_path, monkeypatch):
    experiment = small().replace({"population.network": nx.path_graph(3)})
    as_text = small({"population.network": "given", "population.edges": "0 1 1 0 1 1 1 2 2 1"})
    packed = pickle.dumps(experiment)
    monkeypatch.setattr(held_data, "_held", {})
    with pytest.raises(GpusomError, match="is not here"):
        gpusom.run(experiment)
    assert_same_tables(gpusom.run(as_text), gpusom.run(pickle.loads(packed)))


@pytest.fixture
def two_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nx.write_edgelist(nx.path_graph(4), "four.txt")
    nx.write_graphml(nx.path_graph(12), "twelve.graphml")


def test_the_size_comes_from_the_file_unless_it_is_given(two_files):
    four = gpusom.Experiment(population={"network": "file", "edges": "four.txt"})
    assert four.population == Population(network="file", edges="four.txt") == Population(4, "file", edges="four.txt")
    assert four.replace({"population.edges": "twelve.graphml"}).population.size == 12
    assert four.replace({"population.network": "ring"}).population.size == 4
    assert four.replace({"population": {"network": "ring", "edges": None}}).population.size == 10
    ten = gpusom.Experiment().replace({"population.size": 10})
    with pytest.raises(GpusomError, match=r"size=10, but four\.txt has 4 agents"):
        gpusom.run(ten.replace({"population": {"network": "file", "edges": "four.txt"}}))


@pytest.mark.slow
def test_the_command_takes_each_files_size(two_files, tmp_path):
    arguments = ["run", "population.network=file", "map.steps=10", "repetitions=1", "device=cpu"]
    with pytest.raises(SystemExit, match="2"):
        main([*arguments, "population.edges=four.txt", "population.size=10", "out=refused"])
    swept = ["population.edges=four.txt,twelve.graphml", "games=${product:5,${population.size}}"]
    main([*arguments, *swept, "out=out"])
    (tmp_path / "twelve.graphml").write_text("changed")
    assert [(point.population.size, point.games) for point in gpusom.load("out").plan.points] == [(4, 20), (12, 60)]
