"""Time the games of this checkout beside those of another, on one thread.

    git worktree add ../old 6cc8d09
    python benchmarks/against_release.py ../old [JOB ...] [--rounds 3]

The two take turns, and each keeps its best round of CPU time. Training and compiling are left out. Both must end with
the same lexicons. Without another checkout, give `-`.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

ONE_OBJECT = {"stimuli.topics": 1, "map.rows": 1, "map.cols": 1, "map.steps": 0, "measures.times": 1}
MINIMAL = {"game.rule": "minimal", "game.stop_at_consensus": True, "games": 10**12} | ONE_OBJECT
# Agents, runs, and other settings. Unless those say otherwise, there are 1,000 games for each agent.
JOBS = {
    "default": (10, 512, {}),
    "default-2": (2, 2048, {}),
    "default-4": (4, 1024, {}),
    "default-25": (25, 128, {}),
    "minimal-100": (100, 2000, MINIMAL),
    "pooled": (10, 128, {"game.likelihood": "pooled"}),
    "distractors": (10, 128, {"game.distractors": 3}),
    "posterior": (10, 128, {"game.rule": "posterior"}),
    "noise": (10, 128, {"game.perception_noise": 0.1}),
    "learning": (10, 32, {"game.rule": "learning"}),
    "posterior-256": (256, 2, {"game.rule": "posterior"}),
    "learning-256": (256, 1, {"game.rule": "learning"}),
    "likelihood-1000": (1000, 1, {}),
    "inhibition-1000": (1000, 1, {"game.rule": "inhibition"}),
}


def serve() -> None:
    """Time each job that is named on the standard input, with whichever gpusom is imported."""
    import gpusom

    simulations = {}
    for name in map(str.strip, sys.stdin):
        agents, runs, changes = JOBS[name]
        settings = {"population.size": agents, "repetitions": runs, "games": 1000 * agents, "device": "cpu"}
        experiment = gpusom.Experiment().replace(settings | changes)
        if name not in simulations:
            simulations = {name: gpusom.Simulation(experiment).advance(10)}
        simulation = gpusom.Simulation(experiment, weights=simulations[name].weights).advance(1)
        start = time.process_time()
        simulation.advance()
        seconds = time.process_time() - start
        games = int(simulation.games.last_game.sum())
        digest = hashlib.sha256(simulation.lexicon.entries().numpy().tobytes()).hexdigest()
        print(json.dumps([games / seconds, digest]), flush=True)


def start(checkout: Path) -> subprocess.Popen[str]:
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, __file__, "--serve", "-"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True)


def ask(server: subprocess.Popen[str], name: str) -> tuple[float, str]:
    print(name, file=server.stdin, flush=True)
    return tuple(json.loads(server.stdout.readline()))


def compare(other: str, names: list[str], rounds: int) -> None:
    checkouts = [Path(__file__).parent.parent] + ([] if other == "-" else [Path(other)])
    servers = [start(checkout) for checkout in checkouts]
    print(f"{'games a second':16} {'here':>9} {'there':>9}  ratio")
    for name in names:
        answers = [[ask(server, name) for server in servers] for _ in range(rounds)]
        rates = [max(rate for rate, _ in each) for each in zip(*answers, strict=True)]
        agree = len({digest for each in answers for _, digest in each}) == 1
        figures = " ".join(f"{rate:9.3g}" for rate in rates)
        print(f"{name:16} {figures}  {rates[0] / rates[-1]:5.2f}  {'' if agree else 'OTHER LEXICONS'}", flush=True)
    for server in servers:
        server.communicate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", help="the folder of another checkout")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve()
    else:
        compare(options.other, options.jobs or list(JOBS), options.rounds)
