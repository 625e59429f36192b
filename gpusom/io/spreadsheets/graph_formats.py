"""Files in graph formats, which networkx reads."""

import io
import re
from collections.abc import Callable
from pathlib import Path

import networkx

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets.text import read_bytes, read_text, reading, suffix_of


def _graphml(path: Path) -> networkx.Graph:
    graphs = list(networkx.GraphMLReader()(path=io.BytesIO(read_bytes(path))))
    if len(graphs) > 1:
        raise GpusomError(f"{path} holds {len(graphs)} graphs; save the one to read on its own")
    return graphs[0] if graphs else networkx.read_graphml(io.BytesIO(read_bytes(path)))  # which allows for no namespace


def _gexf(path: Path) -> networkx.Graph:
    return networkx.read_gexf(io.BytesIO(read_bytes(path)))


def _gml(path: Path) -> networkx.Graph:
    """Nodes go by their labels if those tell them apart. Unless told, networkx refuses repeated edges."""
    text = re.sub(r"\bmultigraph\s+[01]\b", "", read_text(path), count=1)
    graph = networkx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label="id")
    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    return networkx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def _pajek(path: Path) -> networkx.Graph:
    """networkx takes all sections after the vertices as one, so it is given each on its own."""
    lines = [line.strip() for line in read_text(path).split("\n")]
    text = "\n".join(line for line in lines if line and not line.startswith("%"))
    sections = [section.strip().split("\n") for section in re.split(r"(?m)^(?=\*)", text)]
    kinds = [re.split(r"\s", section[0].lower())[0] for section in sections]
    if unknown := set(kinds) - {"", "*network", "*vertices", "*edges", "*arcs", "*matrix"}:
        raise GpusomError(f"{path}: of Pajek's sections, *Edges, *Arcs and *Matrix are read, not {min(unknown)[:40]!r}")
    if kinds.count("*vertices") != 1:
        raise GpusomError(f"{path} needs one section *Vertices")
    title, *listed = sections[kinds.index("*vertices")]
    count = int(title.split()[1])
    if count > len(text):
        raise GpusomError(f"{path} has too few edges for its {count:,} vertices: some have nobody to talk to")
    vertices = [f"*vertices {count}", *listed]
    if len(listed) != count or len(networkx.parse_pajek(vertices)) != count:  # labels are missing, or repeat
        vertices[1:] = [f"{number} {number}" for number in range(1, count + 1)]
    graph = networkx.DiGraph(networkx.parse_pajek(vertices))
    for kind, section in zip(kinds, sections, strict=True):
        if kind in ("*edges", "*arcs", "*matrix"):
            graph.add_edges_from(networkx.parse_pajek(vertices + section).to_directed(as_view=True).edges())
    if len(graph) != count:
        raise GpusomError(f"{path} has an edge to a vertex that is not among its {count}")
    return graph


def _adjacency_list(path: Path) -> networkx.Graph:
    return networkx.parse_adjlist(line for line in read_text(path).split("\n") if line.partition("#")[0].strip())


# By name: the suffixes, how the text of such a file starts, and the reader.
FORMATS: dict[str, tuple[tuple[str, ...], str, Callable[[Path], networkx.Graph]]] = {
    "GraphML": ((".graphml",), r"\A\s*<(?s:.*)<graphml\b|\A\s*<graphml\b", _graphml),
    "GEXF": ((".gexf",), r"\A\s*<(?s:.*)<gexf\b|\A\s*<gexf\b", _gexf),
    "GML": ((".gml",), r"(?m)^ *graph\s*\[", _gml),
    "Pajek": ((".paj",), r"(?mi)^ *\*vertices +[0-9]", _pajek),
    "an adjacency list": ((".adjlist",), r"\A#.*\n# GMT .*\n#", _adjacency_list),
}


def graph_by_suffix(path: Path) -> networkx.Graph | None:
    return next((_read(path, name) for name, (suffixes, *_) in FORMATS.items() if suffix_of(path) in suffixes), None)


def graph_by_content(text: str, path: Path) -> networkx.Graph | None:
    return next((_read(path, name) for name, (_, start, _) in FORMATS.items() if re.search(start, text[:4096])), None)


def _read(path: Path, name: str) -> networkx.Graph:
    with reading(path, name):
        return FORMATS[name][2](path)
