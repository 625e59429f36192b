"""Time every feature at a usual size and at ten times that, on shapes that no kernel was tuned to.

Run: python benchmarks/features.py [--command] [PART_OF_A_NAME ...]

`--command` times the experiments through the command line instead. Each row has a digest of the answers, which must
stay the same from one commit to the next. More agents hold more words each, so where a job reads all of those, its row
also gives their growth and the cost of one. The first run after a change may time a compilation.
"""

import argparse
import hashlib
import io
import logging
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from commands import GPUSOM, measure
from matplotlib.cbook import get_sample_data
from matplotlib.figure import Figure
from PIL import Image
from sklearn.cluster import KMeans

import gpusom
from gpusom import learners, plots, som_pak
from gpusom.measures.catalogue import BUILT_IN
from gpusom.reports.page import write_report
from gpusom.sklearn import SelfOrganizingMap, SOMClassifier
from gpusom.stimuli import stimulus_set_of

Job = tuple[str, Callable[[int], Callable[[], Any]]]  # a name, and for a scale of 1 or 10, what is timed
WCS = os.environ.get("GPUSOM_DATA") and Path(os.environ["GPUSOM_DATA"], "wcs").resolve()
RULES = ["likelihood", "posterior", "association", "inhibition", "minimal", "memory", "learning"]
OWN_GAME = Path(__file__).with_name("own_game.py").resolve()
EXPERIMENTS: dict[str, dict[str, Any]] = {
    **{f"rule {rule}": {"game.rule": rule} for rule in RULES},
    "rule of one's own": {"game.rule": Path("examples/imitation.py").resolve()},
    "game category": {"game": "category"},
    "game adaptive": {"game": "adaptive"},
    "game objects": {"game": "objects", "game.stop_at_consensus": False},
    "game of one's own": {"game.kind": OWN_GAME},
    "reading pooled": {"game.likelihood": "pooled"},
    "reading source": {"game.credit": "source"},
    "reading lexicon": {"game.unknown": "lexicon"},
    "reading radius 3": {"game.radius": 3},
    **{f"network {kind}": {"population.network": kind} for kind in ("ring", "lattice", "small_world", "scale_free")},
    "network communities": {"population.network": "communities"},
    "network file": {"population.network": "file", "population.edges": "{files}/edges.csv"},
    "option turnover": {"population.turnover": 1000},
    "option generations": {"population.generations": 4, "population.bottleneck": 100},
    "option languages": {"population.languages": 2, "population.committed": 0.1},
    "option lexicon": {"population.lexicon": "{files}/lexicon.csv"},
    "option laymen": {"population.laymen": 0.5},
    "option shared maps": {"population.maps": "shared"},
    "option distractors": {"game.distractors": 3},
    "option perception": {"game.perception_noise": 0.1},
    "option transmission": {"game.transmission_noise": 0.05},
    "stimuli uniform": {"stimuli": "uniform"},
    "stimuli size": {"stimuli": "size"},
    "stimuli lab": {"stimuli.space": "lab"},
    "stimuli colour-blind": {"stimuli.colour_blind": 0.25},
    "stimuli domains": {"stimuli.domains": ["size"]},
    "stimuli image": {"stimuli": "image", "stimuli.path": "{files}/photo.jpg"},
    "stimuli table": {"stimuli": "table", "stimuli.path": "{files}/table.csv"},
    **({"stimuli wcs": {"stimuli": "wcs", "stimuli.path": WCS, "measures.final": ["wcs"]}} if WCS else {}),
    "map gtm": {"map": "gtm", "map.steps": 1000},
    "map batch": {"map.training": "batch", "map.steps": 1000},
    "map pca": {"map.start": "pca"},
    "map torus bubble": {"map.torus": True, "map.rows": 10, "map.neighbourhood": "bubble"},
    "measure curves": {"measures.curves": ["all"]},
    "measure per_run": {"measures.per_run": True, "measures.times": 1000},
}


@cache
def files(scale: int) -> Path:
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    agents = population(scale)
    random = np.random.default_rng(0)
    pd.DataFrame(random.normal(size=(50_000 * scale, 6)).round(4), columns=list("uvwxyz")).to_csv(folder / "table.csv")
    ends = np.arange(agents).repeat(5)
    edges = pd.DataFrame({"source": ends, "target": (ends + random.integers(1, agents, len(ends))) % agents})
    edges.to_csv(folder / "edges.csv", index=False)
    known = pd.DataFrame(random.random((len(ends), 3)), columns=list("rgb"))
    known.assign(agent=ends, word=random.choice(list("abcdefg"), len(ends))).to_csv(folder / "lexicon.csv", index=False)
    Image.open(get_sample_data("grace_hopper.jpg")).resize((1000 * scale, 1200)).save(folder / "photo.jpg")
    return folder


def population(scale: int) -> int:
    return {1: 25, 10: 256}[scale]  # squares, for the lattice


def settings(scale: int, changes: dict[str, Any]) -> dict[str, Any]:
    """A thousand games for each agent."""
    base = {"population.size": population(scale), "games": 1000 * population(scale), "repetitions": 8}
    changes = {k: str(v).format(files=files(scale)) if isinstance(v, str | Path) else v for k, v in changes.items()}
    has_maps = "game" not in changes and "game.kind" not in changes
    return base | ({"map.rows": 9, "map.cols": 11} if has_maps else {}) | changes


def experiment(scale: int, changes: dict[str, Any]) -> gpusom.Experiment:
    groups = {"stimuli": "stimuli.kind", "map": "map.kind", "game": "game.kind"}
    return gpusom.Experiment().replace({groups.get(k, k): value for k, value in settings(scale, changes).items()})


@cache
def played(scale: int, rule: str = "likelihood") -> gpusom.Simulation:
    games = (100 if rule == "learning" else 1000) * population(scale)
    return gpusom.Simulation(experiment(scale, {"game.rule": rule, "games": games})).advance()


@cache
def samples(scale: int, features: int = 5) -> np.ndarray:
    random = np.random.default_rng(0)
    centres = random.normal(size=(12, features))
    return (
        centres[random.integers(12, size=20_000 * scale)] + random.normal(size=(20_000 * scale, features)) / 3
    ).astype(np.float32)


@cache
def fitted(scale: int, kind: str = "SOM") -> Any:
    """Ten times the nodes."""
    return getattr(gpusom, kind)(15 * scale, 11, 4).fit(samples(1))


@cache
def taught(scale: int) -> gpusom.Minds:
    """Ten times the agents."""
    x = np.random.default_rng(0).random((2000, 2))
    return gpusom.Minds(2, maps=4 * scale).learn(x, (x[:, 0] * 20).astype(int), (x[:, 1] * 5).astype(int))


def experiments() -> Iterator[Job]:
    for name, changes in EXPERIMENTS.items():
        yield name, lambda scale, changes=changes: partial(lambda e: gpusom.run(e).runs, experiment(scale, changes))


def commands() -> Iterator[Job]:
    def run(scale: int, changes: dict[str, Any]) -> None:
        measure(*GPUSOM, *(f"{key}={value}".replace("'", "") for key, value in settings(scale, changes).items()))

    for name, changes in EXPERIMENTS.items():
        yield name, lambda scale, changes=changes: partial(run, scale, changes)


def simulations() -> Iterator[Job]:
    for name in (name for name in BUILT_IN if not name.startswith(("wcs", "other_domains"))):
        yield f"measure {name}", lambda scale, name=name: partial(played(scale).measure, name)
    for name in ("names", "gloss"):
        yield f"simulation {name}", lambda scale, name=name: getattr(played(scale), name)
    yield "simulation entries", lambda scale: played(scale).lexicon.entries
    yield "simulation minds", lambda scale: partial(lambda sim: sim.minds().weights, played(scale, "learning"))
    yield "simulation list_games", lambda scale: partial(gpusom.list_games, experiment(scale, {}))
    yield "simulation save", lambda scale: partial(played(scale).save, f"{scale}.safetensors")
    yield "simulation load", lambda scale: played(scale).save("s") or (lambda: gpusom.Simulation.load("s").cs)
    if WCS:
        yield "simulation take_survey", lambda scale: partial(played(scale).take_survey, WCS)
        yardstick = gpusom.Yardstick(WCS)
        yield "survey measures", lambda scale: partial(yardstick.measure, played(scale).take_survey(WCS), True)


def readers() -> Iterator[Job]:
    """The experiments above read a file only once, and so may time no reading."""

    def read(scale: int, changes: dict[str, Any]) -> str:
        stimuli = experiment(scale, changes).stimuli
        os.utime(stimuli.path)  # as if it had been saved again
        return stimulus_set_of(stimuli).digest

    for kind in ("image", "table"):
        yield f"read {kind}", lambda scale, kind=kind: partial(read, scale, EXPERIMENTS[f"stimuli {kind}"])


def sweeps() -> Iterator[Job]:
    """Ten times the points, or trials."""
    base = gpusom.Experiment().replace({"games": 1000, "map.steps": 1000})

    def sweep(scale: int, changes: dict[str, Any], out: str | None = None) -> str:
        out = out or tempfile.mkdtemp(dir=".")
        gpusom.sweep(base.replace(changes), {"seed": range(10 * scale), "game.radius": [0, 1, 2]}, out=out)
        return out

    finished = cache(lambda scale: sweep(scale, {"measures.per_run": True}))

    def grown(scale: int, out: str) -> pd.DataFrame:
        copy = shutil.copytree(out, tempfile.mkdtemp(dir="."), dirs_exist_ok=True)
        return gpusom.load(sweep(scale, {"measures.per_run": True, "repetitions": base.repetitions + 1}, copy)).runs

    def design(scale: int) -> pd.DataFrame:
        values = np.random.default_rng(0).uniform(0.05, 0.3, (30 * scale, 2))
        return gpusom.sweep(base, points=pd.DataFrame(values, columns=["stimuli.noise", "map.rate_start"])).runs

    def fit(scale: int) -> float:
        space = {"game.radius": (0, 3), "stimuli.noise": (0.05, 0.3)}
        return gpusom.fit(base, space, "coherence", direction="maximize", trials=30 * scale).loss

    yield "sweep to a folder", lambda scale: lambda: gpusom.load(sweep(scale, {})).runs
    yield "sweep load", lambda scale: partial(lambda out: gpusom.load(out).curves, finished(scale))
    yield "sweep run_curves", lambda scale: partial(lambda out: gpusom.load(out).run_curves, finished(scale))
    yield "sweep points", lambda scale: partial(design, scale)
    yield "sweep growing", lambda scale: partial(grown, scale, finished(scale))
    yield "sweep fit", lambda scale: partial(fit, scale)
    yield "sweep report", lambda scale: partial(write_report, gpusom.load(finished(scale)), Path(finished(scale)))
    for kind in ("curves", "lines", "heat", "scatter"):
        yield f"sweep plot {kind}", lambda s, kind=kind: partial(drawn, gpusom.load(finished(s)).plot, "cs", kind)


def maps() -> Iterator[Job]:
    for name, options in {
        "online": {},
        "batch": {"training": "batch", "epochs": 20},
        "batch bubble": {"training": "batch", "epochs": 20, "neighbourhood": "bubble"},
        "pca": {"start": "pca"},
        "cosine": {"metric": "cosine"},
        "feature weights": {"feature_weights": [1, 2, 3, 0.5, 1], "scale": True},
    }.items():
        yield (
            f"som fit {name}, nodes",
            lambda s, o=options: lambda: gpusom.SOM(15 * s, 11, 4, steps=10_000, **o).fit(samples(1)).weights,
        )
        yield (
            f"som fit {name}, samples",
            lambda s, o=options: lambda: gpusom.SOM(15, 11, 4, steps=20_000 * s, **o).fit(samples(s)).weights,
        )
    yield (
        "som fit, own settings",
        lambda s: (
            lambda: gpusom.SOM(maps=10 * s, steps=10_000, sigma_end=np.linspace(0.3, 2, 10 * s)).fit(samples(1)).weights
        ),
    )
    yield (
        "som partial_fit",
        lambda s: (
            lambda: [
                gpusom.SOM(15, 11, 4).partial_fit(x).weights
                for x in samples(1)[: 5000 * 2].reshape(100, -1, 5)[: 10 * s]
            ]
        ),
    )
    weights = np.random.default_rng(0).random(len(samples(10)))
    for training in ("online", "batch"):
        yield (
            f"som fit {training}, sample weights",
            lambda s, t=training: (
                lambda: (
                    gpusom.SOM(15, 11, 4, steps=20_000 * s, training=t)
                    .fit(samples(s), sample_weight=weights[: 20_000 * s])
                    .weights
                )
            ),
        )
    yield "som compare_maps", lambda s: lambda: gpusom.compare_maps(samples(1), [(9, 7), (15, 11)], 2 * s).table
    yield "som cluster", lambda s: partial(fitted(s).cluster, KMeans(12, random_state=0), samples(1))
    yield "sklearn transformer", lambda s: partial(SelfOrganizingMap(15, 11, random_state=0).fit_transform, samples(s))
    yield (
        "sklearn classifier",
        lambda s: (
            lambda: SOMClassifier(15, 11, random_state=0).fit(samples(s), samples(s).argmax(1)).predict(samples(s))
        ),
    )
    yield "gtm fit, nodes", lambda s: lambda: gpusom.GTM(15 * s, 11, 4).fit(samples(1)).weights
    yield "gtm fit, samples", lambda s: lambda: gpusom.GTM(15, 11, 4).fit(samples(s)).weights
    for kind, names in (
        ("SOM", ("bmu", "quantization_error", "topographic_error", "hits")),
        ("GTM", ("responsibilities", "log_likelihood")),
    ):
        for name in names:
            yield (
                f"{kind.lower()} {name}, nodes",
                lambda s, k=kind, n=name: partial(getattr(fitted(s, k), n), samples(1)),
            )
            yield (
                f"{kind.lower()} {name}, samples",
                lambda s, k=kind, n=name: partial(getattr(fitted(1, k), n), samples(s)),
            )
    yield "som labels", lambda s: partial(fitted(1).labels, samples(s), samples(s).argmax(1))
    yield "som u_matrix", lambda s: fitted(s).u_matrix
    yield "som save and load", lambda s: lambda: fitted(s).save("m") or gpusom.SOM.load("m").weights
    yield (
        "som_pak write and read",
        lambda s: lambda: som_pak.write_dat("d.dat", samples(s)) or som_pak.read_dat("d.dat")[0],
    )
    x = np.random.default_rng(0).random((1000, 20, 2))
    yield "learner tenenbaum", lambda s: partial(learners.tenenbaum, x[: 100 * s], x[:, 0])
    yield "learner tenenbaum_on_grid", lambda s: partial(learners.tenenbaum_on_grid, x[: 100 * s], x[:, 0], 20)
    yield "learner dowman", lambda s: partial(learners.dowman, x[: 100 * s, :, 0], x[:, 0, 0])


def minds() -> Iterator[Job]:
    x = np.random.default_rng(1).random((1000, 2))
    yield "minds learn", lambda scale: lambda: taught.__wrapped__(scale).weights
    yield "minds save and load", lambda scale: lambda: taught(scale).save("m") or gpusom.Minds.load("m").weights
    for name, arguments in {
        "name": [x],
        "name_for": [x, 1],
        "point_at": [3, x],
        "point_as_meant_by": [3, 1, x],
        "judge": [3, x],
        "who_said": [3, x],
        "active_vocabulary": [x],
        "passive_vocabulary": [x],
        "neighbours_of": [3],
        "goes_with": [3, dict(enumerate(x)), 0.1],
    }.items():
        yield f"minds {name}", lambda scale, n=name, given=arguments: partial(getattr(taught(scale), n), *given)


def drawn(plot: Callable[..., Any], *arguments: Any) -> None:
    if isinstance(figure := plot(*arguments), Figure):
        figure.savefig(io.BytesIO())


def figures() -> Iterator[Job]:
    for plot in (plots.u_matrix, plots.component_planes):
        yield f"plot {plot.__name__}", lambda scale, plot=plot: partial(drawn, plot, fitted(scale))
    yield "plot hits", lambda scale: partial(drawn, plots.hits, fitted(scale), samples(1))
    for plot in (plots.word_shares, plots.maps_animation):
        yield f"plot {plot.__name__}", lambda scale, plot=plot: partial(drawn, plot, experiment(scale, {}))
    yield "plot who_says_what", lambda scale: partial(drawn, plots.who_says_what, played(scale))


def timed(job: Callable[[], Any], clock: Callable[[], float]) -> tuple[float, Any]:
    """A job of under a second gets a second go."""
    best = np.inf
    answer = None
    for _ in range(2):
        start = clock()
        answer = job()
        if (best := min(best, clock() - start)) > 1:
            break
    return best, answer


def as_bytes(answer: Any) -> bytes:
    if isinstance(answer, dict | list | tuple):
        return b"".join(map(as_bytes, answer.values() if isinstance(answer, dict) else answer))
    if isinstance(answer, torch.Tensor):
        answer = answer.cpu()
    array = np.asarray(sorted(answer) if isinstance(answer, set) else answer)
    return repr(array.tolist()).encode() if array.dtype == object else array.tobytes()


def entries(scale: int) -> int:
    """An entry is a word that one agent holds at one node, at the end of the run."""
    return int(played(scale).lexicon.held.sum())


def terms(scale: int) -> int:
    """Each run's words for the survey's chips."""
    return int(played(scale).take_survey(WCS).groupby("language")["term"].nunique().sum())


# What a job has to read, where that grows faster than the population.
UNITS = {
    **{f"measure {name}": entries for name in ("curves", "decoding_accuracy", "passive_vocabulary", "words_alive")},
    **{f"simulation {name}": entries for name in ("entries", "save", "load")},
    "survey measures": terms,
}


def unit_costs(count: Callable[[int], int], usual: float, large: float) -> str:
    few = count(1)
    many = count(10)
    costs = f"{1e9 * usual / few:,.0f} and {1e9 * large / many:,.0f} ns each"
    return f"  {many / few:.1f} times the {count.__name__}, at {costs}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", action="store_true")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy with other work")
    parser.add_argument("parts", nargs="*", default=[""])
    asked = parser.parse_args()
    clock = time.process_time if asked.cpu_time else time.perf_counter
    logging.getLogger("gpusom").setLevel(logging.ERROR)
    print(f"{torch.get_num_threads()} thread(s)\n{'':40}   usual  10 times  growth  answers")
    for group in [commands] if asked.command else [experiments, readers, simulations, sweeps, maps, minds, figures]:
        for name, prepare in group():
            if any(part in name for part in asked.parts):
                prepare(1)()  # compiles
                usual, one = timed(prepare(1), clock)
                large, ten = timed(prepare(10), clock)
                digest = hashlib.sha256(as_bytes([one, ten])).hexdigest()[:8] if one is not None else ""
                note = unit_costs(UNITS[name], usual, large) if name in UNITS else ""
                print(f"{name:40} {usual:7.3f}s {large:8.3f}s {large / usual:7.1f}  {digest}{note}")
                sys.stdout.flush()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        os.chdir(place)
        main()
