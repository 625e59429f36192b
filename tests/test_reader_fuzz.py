"""Damaged files end in a result or a GpusomError. GPUSOM_FUZZ sets how many of each kind are tried."""

import gzip
import io
import os
import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gpusom import Experiment, GpusomError, som_pak
from gpusom.agents.population.networks import edges_of
from gpusom.agents.population.start import given_of
from gpusom.io.spreadsheets.networks import read_network
from gpusom.settings import Population, Stimuli
from gpusom.stimuli import stimulus_set_of

ROUNDS = int(os.environ.get("GPUSOM_FUZZ", 250))
PIECES = [
    *'\n\n\r\t\t  ,,;|""\'#%(){}[]<>*.-+e0019x\0\ufeff\u00a0\u0301\u2028−²٣',
    *("", "# ", "NA", "inf", "1e999", "1e-999", "9" * 30, "#ff0000", "label", "frequency", "count", "source", "\n\n"),
]
TABLE = pd.DataFrame(np.random.default_rng(0).random((10, 3)).round(2), columns=["r", "g", "b"])
TABLE = TABLE.assign(label=list("aéb") * 3 + ["c d"], frequency=range(10))
GRAPH = nx.wheel_graph(6)
EDGES = nx.to_pandas_edgelist(GRAPH).assign(weight=0.5)
WORDS = TABLE.rename(columns={"label": "word", "frequency": "agent"})


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def forms_of(table):
    return [
        (".csv", table.to_csv(index=False)),
        (".csv", "A title\n\n" + table.to_csv(sep=";", decimal=",")),
        (".txt", table.to_csv(sep=" ", index_label=False)),
        (".txt", "# " + table.to_csv(sep="\t", index=False)),
        (".txt", table.to_csv(sep=" ", index=False, header=False)),
        (".csv.gz", gzip.compress(table.to_csv().encode(), mtime=0)),
        (".parquet", table.to_parquet()),
        (".npy", written(lambda file: np.save(file, table.iloc[:, :2].to_numpy()))),
    ]


def damaged(content, draws):
    is_text = isinstance(content, str)
    for _ in range(draws.choice([0, 1, 1, 2, 3, 8])):
        start = draws.choice([0, draws.randrange(len(content) + 1), draws.randrange(len(content) + 1)])
        end = start + draws.choice([0, 0, 1, 1, 5, 40, len(content)])
        piece = draws.choice(PIECES) if is_text else draws.randbytes(end - start if end < len(content) else 0)
        content = content[:start] + draws.choice([piece, piece, content[start:end] * 2]) + content[end:]
    if is_text and draws.random() < 0.2:
        content = content.replace(draws.choice(PIECES) or "1", draws.choice(PIECES))
    return content.encode(draws.choice(["utf-8"] * 4 + ["utf-16", "cp1252"]), "replace") if is_text else content


def read_stimuli(path):
    stimulus_set = stimulus_set_of(Stimuli(kind="table", path=path, missing="drop"))
    assert stimulus_set.table.isfinite().all() and stimulus_set.rows >= 8


def read_edges(path):
    agents = len(read_network(path).agents)
    edges = edges_of(Population(agents, "file", edges=path), 0)
    assert set(edges[:, 0]) == set(range(agents)) >= set(edges[:, 1])


def read_words(path):
    assert given_of(Experiment(population={"lexicon": path})).stimulus.isfinite().all()


SOM_PAK = (".dat", "3 hexa 5 2 bubble\n" + TABLE.to_csv(sep=" ", index=False, header=False))
CASES = {
    read_stimuli: [*forms_of(TABLE), SOM_PAK, (".txt", "#ff8800\n#123\n" * 5), (".csv", "L,a,b\n" + "50,-9,3.5\n" * 9)],
    read_edges: [
        *forms_of(EDGES),
        (".txt", "\n".join(nx.generate_edgelist(nx.grid_2d_graph(2, 3)))),
        (".csv", nx.to_pandas_adjacency(GRAPH).to_csv()),
        (".csv", nx.to_pandas_adjacency(GRAPH, dtype=int).to_csv(index=False, header=False)),
        (".graphml", "\n".join(nx.generate_graphml(GRAPH))),
        (".gml", "\n".join(nx.generate_gml(GRAPH))),
        (".gexf", "\n".join(line for line in nx.generate_gexf(GRAPH) if "meta" not in line)),
        (".net", "\n".join(nx.generate_pajek(GRAPH))),
    ],
    read_words: forms_of(WORDS),
    som_pak.read_cod: [SOM_PAK],
}


@pytest.mark.slow
@pytest.mark.parametrize("read", CASES)
def test_damaged_files_end_in_a_result_or_a_clear_error(tmp_path, read):
    outcomes = set()
    for seed in range(ROUNDS):
        draws = random.Random(seed)
        suffix, content = draws.choice(CASES[read])
        path = tmp_path / f"{seed}{suffix}"
        path.write_bytes(damaged(content, draws))
        try:
            read(path)
            outcomes.add("read")
        except GpusomError as error:
            assert "\n" not in str(error), path
            outcomes.add("refused")
        path.unlink()
    assert outcomes == {"read", "refused"}
